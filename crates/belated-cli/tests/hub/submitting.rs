//! A round's submission.

use serde_json::json;

use crate::world::{ROUNDS, TRUTH, World, cells, day, file};

#[test]
fn a_submission_is_that_round_of_the_replay_and_passes_the_hubs_rules() {
    let world = World::new();
    let (replay, round) = (world.forecasts(&[]), day(7, 0));
    world.run(&["--round", &round, "-o", "model-output/belated-ensemble/"]);
    let written = world.read(&file("belated-ensemble", 7));
    let expected: Vec<_> = replay.iter().filter(|row| row[0] == round).cloned().collect();
    assert_eq!((cells(&written).split_off(1), expected.len()), (expected, 30));

    // Once in the hub it is checked like any file, and is no input.
    assert_eq!(world.forecasts(&[]), replay);
    assert_eq!(
        world.left_out(&[]),
        ["belated-ensemble - ensemble: this ensemble's own submissions"]
    );
    world.run(&["--round", &round, "-o", "model-output/belated-ensemble"]);
    assert_eq!(world.read(&file("belated-ensemble", 7)), written);
}

#[test]
fn the_file_has_the_hubs_name_and_format() {
    let world = World::new();
    world.write("hub-config/admin.json", r#"{"file_format": ["parquet"]}"#);
    world.run(&["--round", "latest", "--name", "our-mix"]);
    assert!(world.path(&format!("{}-our-mix.parquet", day(ROUNDS - 1, 0))).exists());
    world.refuses(&["--name", "../mix"], "team-model");
    world.refuses(&["--round", &day(3, 1)], &format!("try {}", day(3, 0)));
    world.refuses(&["--round", &day(ROUNDS, 0)], "no model has a file for that round");
    world.refuses(&["--round", "last"], &format!("try {}", day(ROUNDS - 1, 0)));
    world.refuses(&["--round", &day(3, 0), "-o", &file("a-good", 5)], "would be overwritten");
    world.refuses(&["--scores", TRUTH], "would be overwritten");
}

#[test]
fn values_keep_to_the_hubs_type_and_range_and_never_decrease() {
    let world = World::new();
    world.configure(|rounds| {
        let range = json!({"type": "integer", "minimum": 0, "maximum": 300});
        rounds["model_tasks"][0]["output_type"]["quantile"]["value"] = range;
    });
    world.edit_rounds(0..ROUNDS, |row| {
        if let Ok(value) = row[7].parse::<f64>() {
            row[7] = value.min(300.0).round().to_string();
        }
    });
    // With only its outer levels, this model drags those across the others' inner ones.
    for round in 0..ROUNDS {
        world.edit(&file("c-wild", round), |row| {
            row.truncate(if row[6] == "0.25" || row[6] == "0.5" { 0 } else { 9 })
        });
    }
    for method in ["auto", "mean", "dorm+", "ridge"] {
        for task in world.forecasts(&["--method", method]).chunks(5) {
            let values: Vec<f64> = task.iter().map(|row| row[7].parse().unwrap()).collect();
            assert!(values.is_sorted(), "{method}: {values:?}");
            assert!(values.iter().all(|it| it.fract() == 0.0 && (0.0..=300.0).contains(it)));
        }
    }
}

#[test]
fn what_the_hub_would_refuse_as_incomplete_is_dropped_and_named() {
    let world = World::new();
    let round = ["--round", &day(5, 0)];
    world.configure(|rounds| {
        rounds["model_tasks"][0]["task_ids"]["horizon"] =
            json!({"required": [0, 1], "optional": [-1]});
    });
    world.edit_rounds(5..6, |row| {
        row.truncate(if row[2..4] == ["1", "US"] && row[6] == "0.25" { 0 } else { 9 })
    });
    let rows = world.forecasts(&round);
    assert!(rows.len() == 15 && rows.iter().all(|row| row[3] == "01"));
    let left_out = world.left_out(&round).join("\n");
    assert!(left_out.contains("horizon 1: no model gives the required level 0.25"), "{left_out}");
    assert!(left_out.contains("horizon 0: the required horizon 1 is missing"), "{left_out}");

    world.configure(|rounds| {
        rounds["model_tasks"][0]["task_ids"]["location"] =
            json!({"required": ["US"], "optional": ["01"]});
    });
    world.refuses(&round, "required");
}

#[test]
fn means_and_medians_are_combined_and_other_types_are_named() {
    let world = World::new();
    for (model, round) in
        ["a-good", "b-high"].into_iter().flat_map(|it| (0..4).map(move |at| (it, at)))
    {
        let task = format!("{0},wk cases,0,01,{0}", day(round, 0));
        let value = if model == "a-good" { 100 } else { 120 };
        let more =
            format!("{task},mean,NA,{value}\n{task},median,,{}\n{task},sample,s1,3\n", value + 1);
        world.write(&file(model, round), &(world.read(&file(model, round)) + &more));
    }
    let args = ["--round", &day(3, 0), "--method", "mean"];
    let points: Vec<_> =
        world.forecasts(&args)[30..].iter().map(|row| row[5..].join(",")).collect();
    assert_eq!(points, ["median,,111.0", "mean,,110.0"]);
    let summary = world.summary(&[]);
    assert_eq!(summary["skipped"], json!({"sample": 8}));
    assert_eq!(summary["targets"][2]["output_type"], "mean");
    assert!(world.run(&[]).contains("MSE"));
}
