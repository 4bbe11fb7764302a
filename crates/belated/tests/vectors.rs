//! The reference runs of `data/vectors.json`.

mod common;

use belated::{Context, Hint, Recipe};
use common::assert_close;
use serde_json::Value;

fn numbers(row: &Value) -> Vec<f64> {
    row.as_array().unwrap().iter().map(|x| x.as_f64().unwrap()).collect()
}

fn recipe(params: &Value, dim: usize) -> Recipe {
    let text = |key: &str| params[key].as_str();
    let plain = Recipe::new(text("algorithm").unwrap().parse().unwrap(), dim);
    Recipe {
        geometry: text("geometry").map(|name| name.parse().unwrap()),
        radius: params["radius"].as_f64(),
        rule: text("rule").map(|name| name.parse().unwrap()),
        lambda: params["lam"].as_f64(),
        hint: text("hint").and_then(|name| name.parse().ok()).unwrap_or(Hint::None),
        centred: params["centred"] == true,
        window: params["window"].as_u64().map_or(plain.window, |window| window as usize),
        pool: params["pool"] == true,
        discount: params["gamma"].as_f64(),
        ..plain
    }
}

fn check(scenario: &Value, case: &Value) {
    let params = &case["params"];
    let what = format!("{} {params}", scenario["name"]);
    let row = |key: &str, round: usize| numbers(&scenario[key][round]);
    let arrivals = scenario["arrival"].as_array().unwrap();
    let reports = case["reports"].as_array().unwrap();
    let mut learner = recipe(params, row("gradients", 0).len()).build().unwrap();
    let mut tickets = Vec::new();
    for round in 0..reports.last().unwrap()["after"].as_u64().unwrap() as usize {
        if round < arrivals.len() {
            let (hint, mask) = (row("hints", round), row("mask", round));
            let context = Context {
                hint: (params["hint"] == "user").then_some(&hint),
                confidence: (params["sleeping"] == true).then_some(&mask),
            };
            let (ticket, play) = learner.play_with(context).unwrap();
            assert_close(play, &numbers(&case["plays"][round]), &format!("{what} play {round}"));
            tickets.push(ticket);
        }
        for (played, _) in arrivals.iter().enumerate().filter(|(_, at)| **at == round + 1) {
            learner.feedback(tickets[played], &row("gradients", played)).unwrap();
        }
        for report in reports.iter().filter(|report| report["after"] == round + 1) {
            let found = learner.certificate();
            assert_close(&found.comparator, &numbers(&report["u"]), &what);
            for (key, value) in [
                ("regret", Some(found.regret)),
                ("measured", found.measured),
                ("theorem", found.bound),
            ] {
                assert_close(
                    value.as_slice(),
                    report[key].as_f64().as_slice(),
                    &format!("{what} {key}"),
                );
            }
        }
    }
}

#[test]
fn plays_and_certificates_match_the_reference() {
    let file: Value = serde_json::from_str(include_str!("data/vectors.json")).unwrap();
    let mut checked = 0;
    for scenario in file["scenarios"].as_array().unwrap() {
        for case in scenario["cases"].as_array().unwrap() {
            let params = &case["params"];
            let sparse = params["algorithm"].as_str().unwrap().starts_with("sparse");
            if !sparse {
                check(scenario, case);
                checked += 1;
            }
        }
    }
    assert_eq!(checked, 3 * 62);
}
