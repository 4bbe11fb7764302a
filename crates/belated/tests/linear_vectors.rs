//! The sparse reference runs of `data/vectors.json`.

use belated::linear::coordinate::{Coordinate, Ftrl, Limits, Omd};
use serde_json::Value;

fn assert_close(found: Option<f64>, expected: &Value, what: &str) {
    match (found, expected.as_f64()) {
        (Some(a), Some(b)) => assert!((a - b).abs() <= 1e-9, "{what}: {a}, expected {b}"),
        (found, expected) => assert_eq!(found, expected, "{what}"),
    }
}

fn check<C: Coordinate>(scenario: &Value, case: &Value) {
    let radius = case["params"]["radius"].as_f64().unwrap();
    let (limits, alpha) = (Limits { radius, l1: 0.0, l2: 0.0 }, radius * radius / 2.0);
    let arrivals = scenario["arrival"].as_array().unwrap();
    let reports = case["reports"].as_array().unwrap();
    let mut learners = vec![C::default(); scenario["mask"][0].as_array().unwrap().len()];
    let mut plays = Vec::new();
    for round in 0..reports.last().unwrap()["after"].as_u64().unwrap() as usize {
        for (i, learner) in learners.iter().enumerate() {
            if scenario["mask"][round][i].as_f64().is_some_and(|mask| mask > 0.0) {
                let play = learner.play(limits, alpha);
                assert_close(Some(play.weight), &case["plays"][round][i], "play");
                plays.push((round, i, play));
            }
        }
        for &(played, i, play) in plays.iter().filter(|play| arrivals[play.0] == round + 1) {
            let gradient = scenario["gradients"][played][i].as_f64().unwrap();
            learners[i].arrive(limits, alpha, play, gradient);
        }
        for report in reports.iter().filter(|report| report["after"] == round + 1) {
            let u = report["u"].as_array().unwrap().iter().map(|u| u.as_f64().unwrap());
            let pairs = learners.iter().zip(u);
            let regret = pairs.clone().map(|(learner, u)| learner.regret(u)).sum();
            let bounds = pairs.map(|(learner, u)| learner.bounds(limits, u));
            assert_close(Some(regret), &report["regret"], "regret");
            assert_close(bounds.clone().map(|b| b.measured).sum(), &report["measured"], "measured");
            assert_close(bounds.map(|b| b.theorem).sum(), &report["theorem"], "theorem");
        }
    }
}

#[test]
fn sparse_plays_and_certificates_match_the_reference() {
    let file: Value = serde_json::from_str(include_str!("data/vectors.json")).unwrap();
    let mut checked = 0;
    for scenario in file["scenarios"].as_array().unwrap() {
        for case in scenario["cases"].as_array().unwrap() {
            match case["params"]["algorithm"].as_str().unwrap() {
                "sparse-ftrl" => check::<Ftrl>(scenario, case),
                "sparse-omd" => check::<Omd>(scenario, case),
                _ => continue,
            }
            checked += 1;
        }
    }
    assert_eq!(checked, 6);
}
