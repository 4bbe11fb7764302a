//! Who is left out, and why.

use crate::world::{ROUNDS, TRUTH, World, day, file, through};

#[test]
fn a_misnamed_or_broken_file_is_never_a_skipped_week() {
    let world = World::new();
    world.remove(&file("a-good", 1));
    let misnamed = format!("model-output/a-good/{}-a_good.csv", day(2, 0));
    std::fs::rename(world.path(&file("a-good", 2)), world.path(&misnamed)).unwrap();
    world.write(&file("b-high", 3), "");
    world.write(&file("b-high", 4), &world.read(&file("b-high", 5)));
    world.edit(&file("b-high", 6), |row| drop(row.remove(3)));
    world.write(&file("c-wild", 7).replace(".csv", ".parquet"), "twin");
    world.remove(&file("c-wild", 8));
    world.write(&file("c-wild", 8).replace(".csv", ".parquet"), "not Parquet");
    world.write(&file("c-wild", 9), &world.read(&file("c-wild", 9))[..100]);
    world.write("model-output/README.md", "No submission.");

    let left_out = world.left_out(&[]);
    let expected = [
        ("a-good", 2, "misnamed", "should be named"),
        ("c-wild", 7, "misnamed", "another file"),
        ("c-wild", 7, "misnamed", "another file"),
        ("b-high", 3, "broken", "is empty"),
        ("b-high", 4, "broken", "not the round in the file's name"),
        ("b-high", 6, "broken", "no column \"location\""),
        ("c-wild", 8, "broken", "cannot be read as Parquet"),
        ("c-wild", 9, "broken", "too few cells"),
        ("a-good", 1, "absent", "no file"),
    ];
    assert_eq!(left_out.len(), expected.len(), "{left_out:#?}");
    for (line, (model, round, reason, detail)) in left_out.iter().zip(expected) {
        assert!(
            line.starts_with(&format!("{model} {} {reason}", day(round, 0)))
                && line.contains(detail),
            "{line}"
        );
    }
    assert!(world.run(&[]).contains("left out for 8 faults"));
}

#[test]
fn an_invalid_forecast_is_left_out_alone() {
    let clean = World::new();
    let is_task = |row: &[String]| row[2..4] == ["0", "01"];
    clean.edit(&file("b-high", 4), |row| row.truncate(if is_task(row) { 0 } else { 9 }));
    let expected = clean.forecasts(&[]);
    for (level, column, value, message) in [
        ("0.5", 7, "1", "quantiles that decrease"),
        ("0.025", 7, "-1", "row 7, column \"value\": \"-1\" is below"),
        ("0.975", 7, "Inf", "not a usable number"),
        ("0.5", 7, "many", "not a usable number"),
        ("0.5", 6, "0.25", "repeats an earlier row"),
        ("0.5", 6, "0.51", "not a level"),
        ("", 3, "1", "\"1\" is not in tasks.json"),
        ("", 4, &day(6, 0), "where the others have"),
    ] {
        let world = World::new();
        world.edit(&file("b-high", 4), |row| {
            if is_task(row) && (level.is_empty() || row[6] == level) {
                row[column] = value.to_owned();
            }
        });
        let left_out = world.left_out(&[]);
        assert!(left_out.len() == 1 && left_out[0].contains(message), "{left_out:?}");
        assert_eq!(world.forecasts(&[]), expected, "{message}");
    }
}

#[test]
fn an_absurd_forecast_does_not_reach_the_ensemble() {
    let world = World::new();
    world.edit(&file("a-good", 8), |row| {
        if row[5] == "quantile" {
            row[7] = "2.3e30".into();
        }
    });
    assert!(world.forecasts(&[]).iter().all(|row| row[7].parse::<f64>().unwrap() < 3e4));
}

#[test]
fn an_exclusion_is_like_a_missing_file_from_its_date_on() {
    let (world, without) = (World::new(), World::new());
    (6..ROUNDS).for_each(|round| without.remove(&file("a-good", round)));
    let args = ["--exclude", &format!("a-good:{}..", day(6, 0))];
    assert_eq!(world.forecasts(&args), without.forecasts(&[]));
    assert_eq!(through(5, &world.forecasts(&args)), through(5, &world.forecasts(&[])));

    let date = day(2, 0);
    world.write(
        "out.csv",
        &format!("model_id,from,to,location,reason\nb-high,{date},{date},US,wrong units\n"),
    );
    let left_out = world.left_out(&["--exclusions", "out.csv"]);
    assert_eq!(left_out, [format!("b-high {date} excluded: wrong units (3 forecasts)")]);
    world.write("out.csv", &format!("model_id,from,to,location\na-good,{},NA,NA\n", day(6, 0)));
    assert_eq!(world.forecasts(&["--exclusions", "out.csv"]), without.forecasts(&[]));
    world.write("out.csv", "model_id,from,to\na-good,,\n");
    assert_eq!(world.left_out(&["--exclusions", "out.csv"]).len(), ROUNDS as usize);
    world.write("out.csv", "model_id,locaton\nb-high,US\n");
    world.refuses(&["--exclusions", "out.csv"], "locaton");
    world.refuses(&["--exclude", "nobody"], "choose from");
    world.refuses(&["--exclude", "a-good:soon"], "not a date");
}

#[test]
fn metadata_and_options_choose_the_inputs() {
    let world = World::new();
    let models = |args: &[&str]| world.summary(args)["targets"][0]["models"].to_string();
    assert_eq!(models(&["--designated"]), r#"["a-good","b-high"]"#);
    assert_eq!(models(&["--models", "hub-mix,c-wild"]), r#"["c-wild","hub-mix"]"#);
    world.write("model-metadata/b-high.yml", "ensemble_of_hub_models: yes");
    world.write("model-metadata/c-wild.yml", "methods: [");
    assert_eq!(models(&[]), r#"["a-good"]"#);
    assert!(world.left_out(&[])[0].starts_with("c-wild - broken: model-metadata/c-wild.yml"));
}

#[test]
fn bad_actuals_and_a_bad_configuration_stop_the_job() {
    let world = World::new();
    let truth = world.read(TRUTH);
    world.write(TRUTH, &format!("{truth}{},{},01,wk cases,1\n", day(3, 4), day(0, 0)));
    world.refuses(&["-o", "out.csv"], "is a different actual");
    world.write(TRUTH, &truth);
    world.edit(TRUTH, |row| row.truncate(if row[2] == "US" { 0 } else { 9 }));
    world.edit(TRUTH, |row| drop(row.remove(2)));
    world.refuses(&["-o", "out.csv"], "has no column \"location\"");
    world.write("hub-config/tasks.json", "{");
    world.refuses(&["-o", "out.csv"], "tasks.json");
    assert!(!world.path("out.csv").exists());
}

#[test]
fn slips_that_would_spoil_a_submission_are_named() {
    let (last, warnings) =
        (ROUNDS - 1, |world: &World, args: &[&str]| world.summary(args)["warnings"].to_string());
    let submitting = ["--round", "latest"];
    let world = World::new();
    assert_eq!(warnings(&world, &submitting), "[]");
    world.refuses(
        &["--exclude", &format!("b-high:{}", day(3, -3))],
        &format!("the nearest is {}", day(3, 0)),
    );
    world.write("target-data/oracle-output.csv", "kept");
    world.refuses(&["-o", "target-data/oracle-output.csv"], "oracle-output.csv");
    assert_eq!(world.read("target-data/oracle-output.csv"), "kept");

    world.edit(&file("b-high", last), |row| {
        let thousands = if row[7] == "value" { "" } else { "e3" };
        row[7] += thousands;
    });
    assert!(warnings(&world, &submitting).contains("Most forecasts of b-high are over 20 times"));
    ["b-high", "c-wild"].iter().for_each(|model| world.remove(&file(model, last)));
    assert!(warnings(&world, &submitting).contains("Only 1 model"));

    let published = world.read(TRUTH);
    world.edit(TRUTH, |row| {
        row.truncate(if row[0] > day(4, 0) && row[0] != "as_of" { 0 } else { 9 })
    });
    assert!(warnings(&world, &submitting).contains(&format!("end on {}", day(3, 0))));
    world.write(TRUTH, &published);
    world.edit(TRUTH, |row| row.truncate(if row[0] < day(ROUNDS + 1, 0) { 0 } else { 9 }));
    assert!(warnings(&world, &[]).contains("every actual was published (as_of) after"));

    world.write("model-metadata/hub-mix.yml", "");
    assert!(
        warnings(&world, &[]).contains("no metadata, and were taken not to be ensembles: hub-mix")
    );
    for model in ["pool", "team-lo-80"] {
        world.write(&file(model, 2), &world.read(&file("a-good", 2)));
        assert!(
            world.left_out(&[]).iter().any(|it| it.starts_with(&format!("{model} - misnamed")))
        );
    }
}
