//! `belated simulate`, as a user runs it.

use std::path::Path;

use assert_cmd::Command;
use serde_json::Value;

/// The exit status, the standard output and the standard error of a command line.
fn simulate(folder: &Path, line: &str) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_belated"));
    let output =
        command.current_dir(folder).arg("simulate").args(line.split_whitespace()).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

fn printed(line: &str) -> String {
    let (status, out, errors) = simulate(Path::new("."), line);
    assert_eq!(status, 0, "{line}: {errors}");
    out
}

#[test]
fn named_experiments_print_their_figures() {
    let tuning = printed("tuning");
    assert!(tuning.contains(" 2,111 ") && tuning.contains(" 424."), "{tuning}");
    assert!(printed("counter-example").contains("3.250"));
    for name in belated::simulate::Experiment::NAMES {
        let summary = printed(&format!("{name} --rounds 300 --repeats 2"));
        assert!(
            summary.contains("finding") && summary.contains("stayed under its bound"),
            "{summary}"
        );
    }
}

#[test]
fn json_and_csv_hold_the_same_results_for_any_number_of_threads() {
    let line = "--learner dorm+,boa --pattern random,lossy --delay 0,3,9 --rounds 100 --seed 5";
    let json = printed(&format!("{line} --json --threads 1"));
    assert_eq!(json, printed(&format!("{line} --json --threads 3")));
    let results: Value = serde_json::from_str(&json).unwrap();
    assert_eq!(results["growth"][0]["delays"], serde_json::json!([0, 3, 9]));

    let csv = printed(&format!("{line} -o -"));
    let rows: Vec<Vec<_>> = csv.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!(rows.len(), 1 + 5 * 2 * 3 * 2);
    for (row, outcome) in rows[1..].iter().zip(results["outcomes"].as_array().unwrap()) {
        for name in ["regret", "bound", "standard_error"] {
            let cell = row[rows[0].iter().position(|it| *it == name).unwrap()];
            assert_eq!(cell.parse().ok(), outcome[name].as_f64());
        }
    }
}

#[test]
fn the_help_states_the_defaults_of_the_core() {
    let line = "--learner dorm+,adahedged,mlpoly,omd --pattern constant --delay 24 --dim 8";
    assert_eq!(printed(&format!("{line} --rounds 4096 --repeats 16 --seed 0")), printed(""));
}

#[test]
fn a_file_of_gradients_is_read_however_it_was_saved() {
    let folder = tempfile::tempdir().unwrap();
    for text in [
        "a,b\n0,0.5\n0,0.5\n",
        "\u{feff}a;b\r\n0;0,5\r\n\r\n0;0,5\r\n",
        ",day,a,b\n0,Mon,0,.5\n1,Tue,0,.5\n",
    ] {
        std::fs::write(folder.path().join("g.csv"), text).unwrap();
        let line = "--gradients g.csv --learner dorm --delay 1 -o all.json --curves curves.csv";
        let (status, _, notes) = simulate(folder.path(), line);
        assert_eq!((status, notes.trim()), (0, "Coordinates: \"a\", \"b\""));
        let read = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
        let results: Value = serde_json::from_str(&read("all.json")).unwrap();
        assert_eq!(results["outcomes"][0]["regret"], 0.5);
        assert_eq!(read("curves.csv").lines().count(), 3);
    }
}

#[test]
fn bad_input_names_its_cause_and_leaves_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("gap", "a,b\n1,2\n3,\n"),
        ("word", "a,b\n1,2\nx,4\n"),
        ("bare", "1,2\n3,4\n"),
        ("head", "a,b\n"),
        ("counted", "t,a\n1,0\n2,1\n3,0\n4,1\n"),
    ];
    for (name, text) in files {
        std::fs::write(folder.path().join(format!("{name}.csv")), text).unwrap();
    }
    for (line, cause) in [
        ("--gradients gap.csv", "row 3, column \"b\": has no value"),
        ("--gradients word.csv", "row 3, column \"a\": \"x\" is not a number"),
        ("--gradients bare.csv", "put a row of names"),
        ("--gradients counted.csv", "column \"t\": seems to count the rounds"),
        ("--gradients head.csv", "has no numbers"),
        ("--gradients gap.csv --columns a,c", "has no column \"c\""),
        ("--gradients gap.csv --curves gap.csv", "would be overwritten"),
        ("--gradients absent.csv", "absent.csv"),
        ("--learner hedge", "choose from dorm"),
        ("--learner dorm:step=1", "take a step"),
        ("--pattern late", "heavy-tailed"),
        ("--lost 0.5", "needs --pattern lossy"),
        ("--delay -1", "--delay"),
        ("--rounds 1000000000000", "at most 20,000,000"),
        ("growth --delay 3", "takes only --rounds"),
        ("--json --curves -", "one place"),
    ] {
        let (status, out, errors) = simulate(folder.path(), &format!("{line} -o out.csv"));
        assert!(status == 2 && out.is_empty() && errors.contains(cause), "{line}: {errors}");
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), files.len(), "{line}");
    }
}
