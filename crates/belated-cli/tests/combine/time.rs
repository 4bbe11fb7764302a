//! When an actual becomes known.

use crate::tools::*;

/// Whether the last of these rounds, each `cutoff,ds`, used the first one's actual.
fn knows(rounds: &[&str], options: &str) -> bool {
    let mut text = format!("cutoff,ds,y,a,b\n{},0,0,2\n", rounds[0]);
    rounds[1..].iter().for_each(|round| text += &format!("{round},,0,2\n"));
    let run = Desk::new(text).run(&format!("--method dorm+ --delimiter , {options}"));
    run.result.column("Ensemble")[rounds.len() - 1] < 1.0
}

#[test]
fn lags_and_period_ends_decide_to_the_minute() {
    // The first round, the last one's target, its last cutoff without the actual, and the first with.
    for (first, target, before, after, options) in [
        ("1,5", "9", "4", "5", ""),
        ("1,5", "9", "6", "7", "--lag 2"),
        ("2024-01-03,2024-01-05", "2024-01-20", "2024-01-04", "2024-01-05", ""),
        ("2024-01-03,2024-01-05", "2024-01-20", "2024-01-06", "2024-01-07", "--lag 2d"),
        ("2024-01-01,2024-02-01", "2024-05-01", "2024-02-29", "2024-03-01", "--lag 1mo"),
        ("2024-01-01,2024-02-01", "2024-05-01", "2023-12-01", "2024-02-01", ""),
        ("2024-01-15,2024-02-01", "2024-05-01", "2024-02-29", "2024-03-01", ""),
        ("2024-01-15,2024-02-01", "2024-05-01", "2024-01-31", "2024-02-01", "--lag 0"),
        ("2024-01-15,2024-04-01", "2024-10-01", "2024-06-30", "2024-07-01", ""),
        ("2024-01-03 10:00,2024-01-05", "2024-01-20", "2024-01-05 23:59", "2024-01-06 00:00", ""),
        (
            "2024-01-03 10:00Z,2024-01-05 12:00+02:00",
            "2024-01-20 12:00+02:00",
            "2024-01-05 15:59Z",
            "2024-01-05 16:00Z",
            "--lag 6h",
        ),
        // The clocks go forward between the cutoff and the target.
        (
            "2024-03-28 10:00+01:00,2024-03-29 00:00+01:00",
            "2024-04-02 00:00+02:00",
            "2024-03-29 23:30+01:00",
            "2024-03-30 00:00+01:00",
            "",
        ),
        (
            "2024-03-27 00:00+01:00,2024-03-29 00:00+01:00",
            "2024-04-02 00:00+02:00",
            "2024-03-28 00:00+01:00",
            "2024-03-29 00:00+01:00",
            "",
        ),
    ] {
        for (cutoff, is_known) in [(before, false), (after, true)] {
            let last = format!("{cutoff},{target}");
            assert_eq!(knows(&[first, &last], options), is_known, "{first}, then {last} {options}");
        }
    }
}

#[test]
fn a_delay_counts_a_series_targets() {
    let desk = Desk::new(format!("y,a,b\n{}", "0,0,2\n".repeat(6)));
    for delay in [0, 3] {
        let issued = desk.run(&format!("--method dorm+ --delay {delay}")).result.column("Ensemble");
        assert_eq!(issued.iter().position(|&it| it < 1.0), Some(delay + 1));
    }
}

#[test]
fn rows_that_run_backwards_are_refused() {
    for times in [
        ["2024-01-01 12:00", "2024-01-01 11:00", "2024-01-01 10:00"],
        ["03/01/2024", "02/01/2024", "01/01/2024"],
    ] {
        let rows = |rest: &str| times.map(|time| format!("{time},{rest}\n")).concat();
        let desk = Desk::new(format!("when,y,a\n{}", rows("1,2")));
        desk.refuses("--delay 0", &["\"when\"", "goes back in time", "--time-col"]);
        let desk = Desk::new("a\n1\n2\n3\n").with("a.csv", format!("when,y\n{}", rows("1")));
        desk.refuses("--delay 0 --actuals a.csv", &["a.csv", "goes back in time"]);
    }
}

#[test]
fn a_repeated_hour_needs_offsets() {
    let table =
        |a, b| Desk::new(format!("ds,y,a\n2024-10-27 02:00{a},1,1\n2024-10-27 02:00{b},2,1\n"));
    assert_eq!(table("+02:00", "+01:00").run("--delay 0").summary["answered"], 2);
    table("", "").refuses("--delay 0", &["row 3", "duplicate of row 2", "UTC offsets"]);
    table("", "Z").refuses("--delay 0", &["row 3", "with and without a UTC offset"]);
}

#[test]
fn a_nowcast_never_sees_its_own_actual() {
    let desk = Desk::new("cutoff,ds,y,a,b\n5,5,0,0,2\n");
    desk.refuses("", &["row 2", "its own actual", "--lag", "as_of"]);
    assert_eq!(desk.run("--lag 1").result.column("Ensemble"), [1.0]);

    let desk = Desk::new("cutoff,ds,a,b\n4,5,0,2\n5,5,0,2\n6,7,0,2\n")
        .with("a.csv", "ds,as_of,y\n5,5,0\n");
    assert_eq!(
        desk.run("--actuals a.csv --method dorm+").result.column("Ensemble"),
        [1.0, 1.0, 0.0]
    );

    let history = Desk::new("ds,y,a,b\n4,3,,\n5,3,,\n6,,0,2\n").run("--cutoff 5 --method mean");
    assert_eq!(history.result.column("Ensemble")[2], 1.0);
}

#[test]
fn a_revision_counts_from_its_own_date() {
    let actuals = "DS,As Of,y\n1,2,0\n1,4,2\n9,NA,NA\n";
    let desk =
        Desk::new("cutoff,ds,a,b\n0,1,0,2\n1,5,0,2\n2,5,0,2\n4,5,0,2\n").with("a.csv", actuals);
    let run = desk.run("--actuals a.csv --method dorm");
    assert_eq!(run.result.column("Ensemble"), [1.0, 1.0, 0.0, 2.0]);
    assert_eq!(run.summary["revised"], 1);
}
