//! Revised, late, outdated and lost actuals.

use std::collections::HashMap;

use belated::Hint;
use belated::ensemble::Method;
use belated_tables::{Combiner, Counts, Options, Workers};

use crate::world::{Layout, World, backtest, bits, column, method, run};

#[test]
fn certificates_are_stated_against_the_latest_values() {
    let proved = [
        Method::Auto,
        Method::Dorm,
        Method::DormPlus,
        Method::AdaHedgeD,
        Method::Dub,
        Method::MlPoly,
    ];
    let cases =
        proved.into_iter().flat_map(|name| [Hint::None, Hint::Learned].map(|hint| (name, hint)));
    for (seed, (name, hint)) in (0..).zip(cases) {
        let mut world = World::new(seed, 1, 80, Layout::Points);
        // First reports are far off, and favour another model than the final ones do.
        for versions in world.actuals.chunk_by_mut(|a, b| a.1 == b.1).filter(|it| it.len() > 1) {
            versions[0].3 += if seed % 3 == 0 { -40.0 } else { 25.0 };
        }
        let latest: HashMap<i64, f64> = world.actuals.iter().map(|it| (it.1, it.3)).collect();
        for model in ["a", "b", "c", "d"] {
            let options = Options { hint: Some(hint), against: Some(model.into()), ..method(name) };
            let outcome = backtest(&world.forecasts(0..80), &world.actuals(0..200), &options);
            let table = outcome.table();
            let rows = column(&table, "Ensemble").into_iter().zip(column(&table, model));
            let (mut excess, mut linearised) = (0.0, 0.0);
            for ((ours, theirs), target) in rows.zip(outcome.forecasts.targets.values.iter()) {
                if let Some(actual) = latest.get(target).filter(|_| !theirs.is_nan()) {
                    excess += (ours - actual).powi(2) - (theirs - actual).powi(2);
                    linearised += 2.0 * (ours - actual) * (ours - theirs);
                }
            }
            let found = outcome.series[0].certificate.unwrap();
            assert!(outcome.summary.counts.revised > 20 && outcome.summary.counts.too_late == 0);
            assert!((found.excess_loss - excess).abs() < 1e-6, "{name}: {found:?}, not {excess}");
            assert!(name == Method::Auto || (found.regret - linearised).abs() < 1e-6, "{name}");
            assert!(
                excess <= found.regret + 1e-6 && Some(found.regret) <= found.bound,
                "{name}: {found:?}"
            );
        }
    }
}

/// One forecast for the day after `cutoff`: `a` says 0 and `b` says 10.
fn day(live: &mut Combiner, cutoff: i64, actuals: &str) -> f64 {
    let forecasts = format!("cutoff,ds,a,b\n{cutoff},{},0,10\n", cutoff + 1);
    column(&run(live, &forecasts, actuals).unwrap().added, "Ensemble")[0]
}

fn counts(live: &Combiner) -> Counts {
    live.report(&Workers::default()).unwrap().summary.counts
}

#[test]
fn a_changed_value_is_a_revision_that_counts_once() {
    let mut live = Combiner::in_memory(method(Method::Dorm)).unwrap();
    assert_eq!(day(&mut live, 0, ""), 5.0);
    assert_eq!(day(&mut live, 1, "ds,y\n1,1\n"), 0.0);
    assert_eq!(day(&mut live, 2, "ds,y\n1,9\n"), 10.0);
    assert_eq!(day(&mut live, 3, "ds,y\n1,9\n"), 10.0);
    // Running the second job again must not bring its value back.
    assert_eq!(day(&mut live, 1, "ds,y\n1,1\n"), 0.0);
    assert_eq!(day(&mut live, 4, ""), 10.0);
    let summary = live.report(&Workers::default()).unwrap().summary;
    assert_eq!((summary.counts.answered, summary.counts.revised), (1, 1));
    assert_eq!(summary.certificate.unwrap().loss, 16.0);
    // A new job can.
    assert_eq!(day(&mut live, 5, "ds,y\n1,1\n"), 0.0);
}

#[test]
fn a_value_corrected_before_any_forecast_saw_it_is_never_learned() {
    let [corrected, clean] =
        [&["ds,y\n1,900\n", "ds,y\n1,4\n"][..], &["ds,y\n1,4\n"]].map(|jobs| {
            let mut live = Combiner::in_memory(method(Method::Auto)).unwrap();
            day(&mut live, 0, "");
            jobs.iter().for_each(|actuals| drop(run(&mut live, "", actuals).unwrap()));
            let forecasts = [1, 2].map(|today| day(&mut live, today, "ds,y\n2,3\n"));
            let summary = live.report(&Default::default()).unwrap().summary;
            (forecasts, serde_json::to_string(&summary).unwrap())
        });
    assert_eq!(corrected, clean);
}

#[test]
fn an_older_vintage_never_overwrites_a_newer_one() {
    let mut live = Combiner::in_memory(method(Method::Dorm)).unwrap();
    day(&mut live, 0, "");
    assert_eq!(day(&mut live, 5, "ds,as_of,y\n1,4,9\n"), 10.0);
    let late = run(&mut live, "", "ds,as_of,y\n1,2,1\n").unwrap();
    assert_eq!(late.summary.state.unwrap().outdated, 1);
    assert_eq!(day(&mut live, 6, ""), 10.0);
    assert_eq!(counts(&live).revised, 0);

    let error = run(&mut live, "", "ds,as_of,y\n1,4,8\n").unwrap_err().to_string();
    assert!(error.contains("row 2") && error.contains("different actual from the 9"), "{error}");
}

#[test]
fn an_actual_that_is_supplied_late_is_known_from_the_next_cutoff() {
    let (world, options) = (World::new(9, 1, 30, Layout::Points), method(Method::DormPlus));
    let (mut live, mut issued) = (Combiner::in_memory(options.clone()).unwrap(), Vec::new());
    let mut known = "unique_id,ds,as_of,y\n".to_owned();
    for cutoff in 0..30 {
        // Every fifth day brings all the actuals so far.
        let actuals = if cutoff % 5 == 0 { world.final_actuals(0..cutoff) } else { String::new() };
        issued
            .extend(bits(&run(&mut live, &world.forecasts(cutoff..cutoff + 1), &actuals).unwrap()));
        for (key, value) in actuals.lines().skip(1).filter_map(|line| line.rsplit_once(',')) {
            known += &format!("{key},{cutoff},{value}\n");
        }
    }
    assert_eq!(issued, bits(&backtest(&world.forecasts(0..30), &known, &options)));
}

#[test]
fn a_round_closes_after_its_window() {
    for (revised_at, is_in_time) in [(4, true), (5, false)] {
        let mut live =
            Combiner::in_memory(Options { window: Some(3), ..method(Method::Dorm) }).unwrap();
        day(&mut live, 0, "");
        (1..revised_at).for_each(|cutoff| assert_eq!(day(&mut live, cutoff, "ds,y\n1,1\n"), 0.0));
        for cutoff in revised_at..revised_at + 2 {
            assert_eq!(day(&mut live, cutoff, "ds,y\n1,9\n"), if is_in_time { 10.0 } else { 0.0 });
        }
        let Counts { revised, too_late, unmatched, .. } = counts(&live);
        assert_eq!((revised, too_late, unmatched), (is_in_time.into(), (!is_in_time).into(), 0));
    }
}

#[test]
fn a_round_stops_waiting_and_its_actual_is_then_too_late() {
    let mut live = Combiner::in_memory(Options { wait: Some(3), ..method(Method::Dorm) }).unwrap();
    (0..10).for_each(|cutoff| assert_eq!(day(&mut live, cutoff, ""), 5.0));
    let summary = live.report(&Workers::default()).unwrap().summary;
    assert_eq!((summary.counts.expired, summary.outstanding), (7, 3));
    assert_eq!(day(&mut live, 10, "ds,y\n7,1\n"), 5.0);
    assert_eq!(day(&mut live, 11, "ds,y\n7,1\n9,1\n"), 0.0);
    let summary = live.report(&Workers::default()).unwrap().summary;
    assert_eq!((summary.counts.too_late, summary.counts.answered), (1, 1));
    assert!(summary.to_string().contains("1 actual ignored for coming after"), "{summary}");
}

#[test]
fn a_long_horizon_outlasts_the_wait() {
    let rows: String = (0..40).map(|day| format!("{day},{},1,0,10\n", day + 20)).collect();
    let options = Options { wait: Some(2), ..method(Method::Dorm) };
    let counts = backtest(&format!("cutoff,ds,y,a,b\n{rows}"), "", &options).summary.counts;
    assert_eq!((counts.expired, counts.answered), (0, 40));
}

#[test]
fn a_history_sent_again_changes_nothing_but_an_old_revision_is_counted() {
    let (world, mut live) =
        (World::new(4, 2, 200, Layout::Points), Combiner::in_memory(Options::default()).unwrap());
    let history = world.final_actuals(0..200);
    run(&mut live, &world.forecasts(0..200), &history).unwrap();
    let before = live.to_bytes().unwrap();
    run(&mut live, "", &history).unwrap();
    assert!(live.to_bytes().unwrap() == before);

    let &(id, target, ..) = world.actuals.iter().find(|it| it.0 == 0 && it.1 > 40).unwrap();
    for _ in 0..2 {
        run(&mut live, "", &format!("unique_id,ds,y\ns{id},{target},-1\n")).unwrap();
        assert_eq!((counts(&live).too_late, counts(&live).revised), (1, 0));
    }
}
