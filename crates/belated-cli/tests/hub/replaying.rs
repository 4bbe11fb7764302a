//! What a replay knows, and how it scores.

use serde_json::{Value, json};

use crate::world::{ROUNDS, TRUTH, World, actual, cells, day, file, through};

fn overall<'a>(summary: &'a Value, model: &str) -> &'a Value {
    let scores = summary["targets"][0]["scores"].as_array().unwrap();
    scores.iter().find(|it| it["by"] == "overall" && it["model_id"] == model).unwrap()
}

#[test]
fn the_ensemble_learns_and_the_hubs_own_is_only_a_rival() {
    let world = World::new();
    let summary = world.summary(&[]);
    assert_eq!(summary["targets"][0]["models"], json!(["a-good", "b-high", "c-wild"]));
    assert_eq!(overall(&summary, "hub-mix")["role"], "hub_ensemble");
    assert!(overall(&summary, "belated-ensemble")["vs_median"].as_f64().unwrap() < 0.7);
    assert_eq!(summary["warnings"], json!([]));
    let text = world.run(&["--report", "page.html"]);
    assert!(world.read("page.html").contains("US, horizon 1"));
    for part in
        ["3 days before its date", "hub-mix *", "by horizon", "by location", "lost to a-good"]
    {
        assert!(text.contains(part), "{text}");
    }
}

#[test]
fn scores_are_the_weighted_interval_score_on_the_latest_actuals() {
    let world = World::new();
    let (mut total, mut inside, mut count) = (0.0, 0.0, 0.0);
    for task in world.forecasts(&[]).chunks(5).filter(|task| task[0][2] != "-1") {
        let week = (-1..=ROUNDS).find(|&week| day(week, 0) == task[0][4]).unwrap();
        let (y, value) =
            (actual(&task[0][3], week), |at: usize| task[at][7].parse::<f64>().unwrap());
        let interval = |low: f64, high: f64, alpha: f64| {
            alpha / 2.0 * (high - low) + (low - y).max(0.0) + (y - high).max(0.0)
        };
        let intervals = interval(value(0), value(4), 0.05) + interval(value(1), value(3), 0.5);
        total += (0.5 * (y - value(2)).abs() + intervals) / 2.5;
        inside += f64::from(value(0) <= y && y <= value(4));
        count += 1.0;
    }
    let summary = world.summary(&[]);
    let figure = |name: &str| overall(&summary, "belated-ensemble")[name].as_f64().unwrap();
    assert_eq!(figure("forecasts"), count);
    assert!((figure("score") - total / count).abs() < 1e-9);
    assert!((figure("coverage_95") - 100.0 * inside / count).abs() < 1e-9);
    let plain = world.summary(&["--method", "median"]);
    assert!(
        (overall(&plain, "belated-ensemble")["vs_median"].as_f64().unwrap() - 1.0).abs() < 1e-12
    );
}

#[test]
fn deleting_later_vintages_changes_no_earlier_round() {
    let world = World::new();
    let whole = world.forecasts(&[]);
    for round in [9, 5, 2] {
        world.edit(TRUTH, |row| {
            row.truncate(if row[0] != "as_of" && row[0] > day(round, -3) { 0 } else { 9 })
        });
        let cut = world.forecasts(&[]);
        assert_eq!(through(round, &cut), through(round, &whole));
        assert_ne!(through(round + 1, &cut), through(round + 1, &whole));
    }
}

#[test]
fn no_round_sees_its_own_target_even_once_it_is_published() {
    let world = World::new();
    let before = world.forecasts(&[]);
    // Week 6 is out by the deadline of round 7, which forecasts it at horizon -1.
    world.edit(TRUTH, |row| {
        if row[1] == day(6, 0) {
            row[4] = "5".into();
        }
    });
    let after = world.forecasts(&[]);
    let of = |rows: &[Vec<String>], week| -> Vec<_> {
        rows.iter().filter(|row| row[4] == day(week, 0)).cloned().collect()
    };
    assert_eq!(of(&before, 6), of(&after, 6));
    assert_ne!(through(7, &before), through(7, &after));
}

#[test]
fn later_rounds_and_later_teams_change_no_earlier_round() {
    let world = World::new();
    let before = world.forecasts(&[]);
    world.write(&file("a-first", 8), &world.read(&file("c-wild", 8)));
    world.remove(&file("b-high", 9));
    let after = world.forecasts(&["--threads", "1"]);
    assert_eq!(through(7, &before), through(7, &after));
    assert_ne!(before, after);
}

#[test]
fn a_deadline_is_never_after_the_rounds_date() {
    let world = World::new();
    let usual = world.forecasts(&[]);
    world.configure(|rounds| rounds["submissions_due"]["end"] = json!(333));
    assert_eq!(world.summary(&[])["deadlines"][day(3, 0)], day(3, 0));
    assert_eq!(world.forecasts(&["--deadline", "-3"]), usual);
    assert_ne!(world.forecasts(&["--deadline", "-4"]), usual);
    world.refuses(&["--deadline", "1"], "after the round's date");
    world.refuses(&["--round", &day(3, 0), "--deadline", &day(3, 1)], "after the round's date");
    world.refuses(&["--deadline", &day(3, -1)], "with --round a date");
}

#[test]
fn without_vintages_an_actual_is_known_only_after_its_date() {
    let world = World::new();
    world.remove(TRUTH);
    let oracle = |wrong: i64| {
        let rows = (-1..=ROUNDS).map(|week| {
            let (date, value) =
                (day(week, 0), if week == wrong { 5.0 } else { actual("01", week) });
            format!("{date},01,quantile,{value}\n{date},01,pmf,1\n")
        });
        let header = "target_end_date,location,output_type,oracle_value\n".to_owned();
        world.write("target-data/oracle-output.csv", &(header + &rows.collect::<String>()));
        world.forecasts(&["--deadline", "0"])
    };
    let (before, after) = (oracle(99), oracle(6));
    assert_eq!(through(6, &before), through(6, &after));
    assert_ne!(through(7, &before), through(7, &after));
    let warnings = world.summary(&[])["warnings"].to_string();
    assert!(warnings.contains("no vintages") && warnings.contains("for US."), "{warnings}");
}

#[test]
fn weights_and_corrections_add_up_to_the_forecasts() {
    let world = World::new();
    let issued = world.forecasts(&["--round", &day(8, 0), "--weights", "weights.csv"]);
    let inputs = ["a-good", "b-high", "c-wild"].map(|model| cells(&world.read(&file(model, 8))));
    let number = |cell: &String| cell.parse::<f64>().unwrap();
    for (row, weights) in issued.iter().zip(&cells(&world.read("weights.csv"))[1..]) {
        let input =
            |at: usize| number(&inputs[at].iter().find(|it| it[..7] == row[..7]).unwrap()[7]);
        let sum: f64 = (0..3).map(|at| number(&weights[7 + at]) * input(at)).sum();
        assert!((sum + number(&weights[10]) - number(&row[7])).abs() < 1e-6);
    }
}
