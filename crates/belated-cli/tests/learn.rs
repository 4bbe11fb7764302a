//! `belated learn`, as a shell runs it.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::Value;

fn learn(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_belated"));
    command.arg("learn").args(arguments.split(' '));
    command
}

fn summary(arguments: &str, input: &str) -> Value {
    let mut command = assert_cmd::Command::from_std(learn(arguments));
    let done = command.arg("--json").write_stdin(input).assert().success();
    serde_json::from_slice(&done.get_output().stdout).unwrap()
}

#[test]
fn interactions_learn_what_no_sum_of_features_can() {
    let line = |at: u32| {
        let random = belated::linear::Name::default().category(&at.to_le_bytes()).key();
        let (user, ad) = (random % 2, random / 2 % 2);
        format!("{} |user u{user} |ad a{ad}\n", user ^ ad)
    };
    let input: String = (0..1000).map(line).collect();
    let loss = |options| {
        let summary = summary(&format!("- --loss logistic --delay 10{options}"), &input);
        assert!(
            summary["certificate"]["regret"].as_f64() <= summary["certificate"]["bound"].as_f64()
        );
        summary["progressive_loss"].as_f64().unwrap()
    };
    assert!(loss("") > 0.68);
    assert!(loss(" -q ua") < 0.2);
    assert_eq!(loss(" -q ua"), loss(" --interactions ad:user"));
}

#[test]
fn a_live_pipe_is_answered_line_by_line() {
    for (header, example) in [("", "3 1:1\n"), ("y,a\n", "3,1\n")] {
        let mut child = learn("- -o -");
        child.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = child.spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
        input.write_all(header.as_bytes()).unwrap();
        for expected in ["0.0", "3.0"] {
            input.write_all(example.as_bytes()).unwrap();
            assert_eq!(answers.next().unwrap().unwrap(), expected);
        }
        drop(input);
        let report = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
        assert!(report.contains("Squared error   4.500"), "{report}");
    }
}

#[test]
fn a_failed_run_exits_with_2_and_changes_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments, input: &str| {
        let mut command = assert_cmd::Command::from_std(learn(arguments));
        command.current_dir(folder.path()).write_stdin(input).assert()
    };
    let files = || ["out", "state"].map(|name| std::fs::read(folder.path().join(name)).unwrap());
    run("- -o out --state state", "1 | a\n").success();
    let before = files();
    let failed = run("- -o out --state state", "1 | a\noops | b\n").code(2);
    let message = String::from_utf8_lossy(&failed.get_output().stderr);
    assert!(message.contains("standard input, line 2: the label is \"oops\""), "{message}");
    run("- --state out", "1 | a\n").code(2);
    run("- -o state --state state", "1 | a\n").code(2);
    run("- --state state --loss logistic", "1 | a\n").code(2);
    assert_eq!(files(), before);
    assert_eq!(folder.path().read_dir().unwrap().count(), 2);
}
