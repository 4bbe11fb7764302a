//! Jobs that would rewrite history, look ahead or change the settings.

use belated::StandardLoss;
use belated::ensemble::Method;
use belated_tables::state::Kind;
use belated_tables::{Batch, Combiner, Options, Outcome, Result, Workers};

use crate::world::{batch, bits, column, method, run};

const HEADER: &str = "unique_id,cutoff,ds,a,b\n";

/// A state that has issued at cutoffs 0 and 2, and has learned at 2.
fn started(options: Options) -> Combiner {
    let mut live = Combiner::in_memory(options).unwrap();
    let rows = "s,0,1,1,3\ns,0,9,1,3\ns,2,3,2,4\ns,2,4,2,6\n";
    run(&mut live, &format!("{HEADER}{rows}"), "unique_id,ds,y\ns,1,1.5\n").unwrap();
    live
}

fn reissue(live: &mut Combiner, rows: &str, actuals: &str) -> Result<Outcome> {
    live.run(
        Batch { reissue: true, ..batch(&format!("{HEADER}{rows}"), actuals) },
        &Workers::default(),
    )
}

/// Checks that a job fails with all these words, and changes nothing.
#[track_caller]
fn assert_refused(
    live: &mut Combiner,
    words: &[&str],
    job: impl FnOnce(&mut Combiner) -> Result<Outcome>,
) {
    let before = live.to_bytes().unwrap();
    let error = job(live).map(drop).unwrap_err();
    assert!(
        error.is_users() && words.iter().all(|word| error.to_string().contains(word)),
        "{error}"
    );
    assert!(live.to_bytes().unwrap() == before);
}

#[test]
fn other_inputs_are_refused_by_row() {
    let live = &mut started(Options::default());
    let changed = format!("{HEADER}s,0,1,1,3\ns,2,3,2,4.5\ns,5,6,1,1\ns,2,4,,6\n");
    let words = ["row 3:", "\"s\" for 3 at cutoff 2", "--reissue", "Likewise row 5"];
    assert_refused(live, &words, |live| run(live, &changed, "unique_id,ds,y\ns,3,1\n"));
    for columns in ["a\ns,2,3,2", "a,b,c\ns,2,3,2,4,5"] {
        let table = format!("unique_id,cutoff,ds,{columns}\n");
        assert_refused(live, &["other inputs"], |live| run(live, &table, ""));
    }
    let shuffled = run(live, "b,c,ds,a,cutoff,unique_id\n4,,3,2,2,s\n", "").unwrap();
    assert_eq!(shuffled.summary.state.unwrap().repeated, 1);
}

#[test]
fn a_mistyped_cutoff_cannot_bar_later_jobs() {
    let live = &mut started(Options::default());
    let words = ["row 3:", "at cutoff 300", "long after its target", "latest cutoff is 2"];
    assert_refused(live, &words, |live| {
        run(live, &format!("{HEADER}s,300,4,1,1\ns,300,5,1,1\n"), "")
    });
    // A job that is a little late, and one after a long pause.
    run(live, &format!("{HEADER}s,7,5,1,1\n"), "").unwrap();
    run(live, &format!("{HEADER}s,300,301,1,1\n"), "").unwrap();

    let live = &mut Combiner::in_memory(Options::default()).unwrap();
    let march = |cutoff| format!("{HEADER}s,{cutoff},2021-03-01,1,1\n");
    run(live, &march("2021-02-28"), "").unwrap();
    assert_refused(live, &["long after"], |live| run(live, &march("2022-03-20"), ""));
    run(live, &march("2021-03-20"), "").unwrap();
}

#[test]
fn a_reissue_replaces_the_first_forecast() {
    for &name in Method::ALL {
        let mut right = started(method(name));
        let mut mended = started(method(name));
        let rows = "s,3,5,1,2\ns,3,6,3,5\n";
        let wanted = bits(&run(&mut right, &format!("{HEADER}{rows}"), "").unwrap());
        run(&mut mended, &format!("{HEADER}s,3,5,1,2\ns,3,6,30,5\n"), "").unwrap();
        let outcome = reissue(&mut mended, rows, "").unwrap();
        let changes = outcome.summary.state.clone().unwrap();
        assert_eq!(
            (bits(&outcome), changes.repeated, changes.reissued),
            (wanted.clone(), 1, 1),
            "{name}"
        );
        assert_eq!(bits(&run(&mut mended, &format!("{HEADER}{rows}"), "").unwrap()), wanted);

        let [right, mended] = [right, mended].map(|mut live| {
            run(&mut live, &format!("{HEADER}s,6,7,1,2\n"), "unique_id,ds,y\ns,5,1\ns,6,4\n")
                .unwrap()
        });
        assert_eq!(right.summary.counts, mended.summary.counts);
        // `auto` has seen the withdrawn inputs when it sizes the models' usual disagreement.
        assert!(name == Method::Auto || bits(&right) == bits(&mended), "{name}");
        let [right, mended] = [right, mended].map(|it| column(&it.certificates(), "loss"));
        assert_eq!(right, mended, "{name}");
    }
}

#[test]
fn a_reissue_may_not_know_more_than_its_cutoff() {
    let live = &mut started(method(Method::DormPlus));
    let known = "unique_id,ds,y\ns,3,2\n";
    assert_refused(live, &["row 2", "actual is known"], |live| reissue(live, "s,2,3,7,7\n", known));
    assert_refused(live, &["dated before 2"], |live| reissue(live, "s,0,9,7,7\n", ""));
    // A later issue that learned nothing is no obstacle.
    run(live, &format!("{HEADER}s,3,5,1,1\n"), "").unwrap();
    assert_eq!(column(&reissue(live, "s,2,4,7,7\n", "").unwrap().added, "Ensemble"), [7.0]);
}

#[test]
fn a_new_forecast_in_the_past_is_refused() {
    let live = &mut started(method(Method::DormPlus));
    let past = format!("{HEADER}s,1,2,1,1\n");
    assert_refused(live, &["row 2", "already reached 2"], |live| run(live, &past, ""));
    assert_refused(live, &["already reached 2"], |live| reissue(live, "s,1,2,1,1\n", ""));
    assert_refused(live, &["already reached 2"], |live| {
        run(live, &format!("{HEADER}s,0,2,1,1\n"), "")
    });
    // Under a plain method, another series has learned nothing.
    let other = run(live, &format!("{HEADER}t,1,2,1,3\n"), "").unwrap();
    assert_eq!(
        (column(&other.added, "Ensemble"), other.summary.state.unwrap().new_series),
        (vec![2.0], 1)
    );
}

#[test]
fn options_are_inherited_and_conflicts_refused() {
    let first = Options {
        loss: Some(StandardLoss::Absolute),
        models: vec!["a".into(), "b".into()],
        ..method(Method::Dub)
    };
    let entries = started(first).entries(&Kind::ALL).unwrap();
    let with = |options| Combiner::from_entries(&entries, options);
    let table = "unique_id,cutoff,ds,a,price\ns,3,4,1,99\n";
    let summary = run(&mut with(Options::default()).unwrap(), table, "").unwrap().summary;
    assert_eq!(
        (summary.method, summary.loss.standard().unwrap(), summary.models),
        (Method::Dub, StandardLoss::Absolute, vec!["a".into()])
    );
    let wider = Options { models: vec!["a".into(), "price".into()], ..Options::default() };
    assert_eq!(
        run(&mut with(wider).unwrap(), table, "").unwrap().summary.state.unwrap().new_models,
        ["price"]
    );

    with(Options { window: Some(30), time_col: Some("DS".into()), ..method(Method::Dub) }).unwrap();
    for (options, words) in [
        (method(Method::Auto), "with --method dub, which conflicts with --method auto"),
        (Options { window: Some(5), ..Options::default() }, "with --window 30"),
        (Options { lag: Some("1".into()), ..Options::default() }, "without --lag"),
        (Options { level: vec![80.0], ..Options::default() }, "conflicts with --level 80;"),
    ] {
        let error = with(options).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn tables_of_another_kind_are_refused() {
    let live = &mut started(Options::default());
    for (forecasts, actuals, words) in [
        ("unique_id,cutoff,ds,quantile,a\ns,3,4,0.5,1\n", "", "gives levels"),
        ("unique_id,cutoff,ds,a,a-lo-80,a-hi-80\ns,3,4,1,0,2\n", "", "80% intervals"),
        ("unique_id,cutoff,ds,a\ns,2024-01-01,2024-01-02,1\n", "", "has integers"),
        ("cutoff,ds,a\n3,4,1\n", "", "no column \"unique_id\""),
        ("", "ds,y\n3,1\n", "no column \"unique_id\""),
        ("", "unique_id,ds,y\ns,2024-01-01,1\n", "has integers"),
        ("", "unique_id,y\ns,1\n", "no column \"ds\""),
    ] {
        assert_refused(live, &[words], |live| run(live, forecasts, actuals));
    }
    let by_rows =
        &mut Combiner::in_memory(Options { delay: Some(0), ..Options::default() }).unwrap();
    assert_refused(by_rows, &["no column \"ds\""], |live| run(live, "y,a\n1,1\n", ""));
}

#[test]
fn a_series_may_not_start_before_what_its_pool_has_learned() {
    let live = &mut started(Options::default());
    let words = ["\"t\"", "dated before 2", "shared weights"];
    assert_refused(live, &words, |live| run(live, &format!("{HEADER}t,1,2,1,3\n"), ""));
    run(live, &format!("{HEADER}t,2,3,1,3\n"), "").unwrap();
}

#[test]
fn slips_in_a_later_job_are_refused() {
    let live = &mut started(Options::default());
    let text = format!("{HEADER}s,4,5,2 MW,3\n");
    assert_refused(live, &["column \"a\": has no numbers"], |live| run(live, &text, ""));
    let other = format!("{HEADER}t,4,5,2,3\n");
    assert_refused(live, &["no column \"unique_id\""], |live| {
        run(live, &other, "site,ds,y\ns,3,1\n")
    });

    let live = &mut Combiner::in_memory(Options::default()).unwrap();
    run(live, &format!("{HEADER}s,2001-03-04,2001-03-05,1,3\n"), "").unwrap();
    for series in ["s", "new"] {
        let mistyped = format!("{HEADER}{series},2901-03-05,2901-03-06,1,3\n");
        assert_refused(live, &["in the future"], |live| run(live, &mistyped, ""));
    }
    run(live, &format!("{HEADER}s,2021-03-05,2021-03-06,1,3\n"), "").unwrap();
}

#[test]
fn a_repeat_undoes_no_correction() {
    for (series, target) in [("other", 1), ("s", 9)] {
        let live = &mut started(Options::default());
        let forecasts = format!("{HEADER}{series},4,5,2,3\n");
        let actuals = |value| format!("unique_id,ds,y\ns,{target},{value}\n");
        run(live, &forecasts, &actuals(1.5)).unwrap();
        run(live, "", &actuals(7.0)).unwrap();
        let corrected = live.to_bytes().unwrap();
        run(live, &forecasts, &actuals(1.5)).unwrap();
        assert!(live.to_bytes().unwrap() == corrected, "{series}");
    }
}

#[test]
fn a_state_of_vintages_uses_no_final_value() {
    let forecasts = "cutoff,ds,y,a,b\n1,2,20,10,20\n2,3,20,10,20\n";
    for (before, beside) in [("ds,as_of,y\n1,1,20\n", ""), ("", "ds,as_of,y\n")] {
        let live = &mut Combiner::in_memory(method(Method::DormPlus)).unwrap();
        if !before.is_empty() {
            run(live, "", before).unwrap();
        }
        let outcome = run(live, forecasts, beside).unwrap();
        assert_eq!(column(&outcome.added, "Ensemble"), [15.0, 15.0]);
    }
}

#[test]
fn a_day_is_read_by_its_own_spelling() {
    let options = Options { decimal: Some(",".into()), ..method(Method::DormPlus) };
    let entries =
        started(Options { decimal: None, ..options.clone() }).entries(&Kind::ALL).unwrap();
    let live = &mut Combiner::from_entries(&entries, options).unwrap();
    run(live, &format!("{HEADER}s,3,4,1,2\n"), "").unwrap();
    let live = &mut Combiner::from_entries(&live.entries(&Kind::ALL).unwrap(), Options::default())
        .unwrap();
    let outcome = run(live, "unique_id,cutoff,ds,A,b\ns,3,5,1.125,9\n", "").unwrap();
    assert_eq!(column(&outcome.added, "Ensemble"), [1.125]);
    let empty = run(live, HEADER, "").unwrap().table();
    assert_eq!(empty.names, ["unique_id", "cutoff", "ds", "a", "b", "Ensemble"]);
}
