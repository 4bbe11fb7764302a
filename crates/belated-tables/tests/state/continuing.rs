//! A history cut into jobs gives the backtest's bits, and a job can be repeated.

use belated::ensemble::Method;
use belated::{Hint, StandardLoss};
use belated_tables::state::Kind;
use belated_tables::{Batch, Combiner, Options, Workers};

use crate::world::{Layout, World, backtest, batch, bits, column, cuts, method, run};

fn restarted(live: &Combiner) -> Combiner {
    Combiner::from_bytes(&live.to_bytes().unwrap()).unwrap()
}

fn assert_continues(seed: u64, series: usize, days: i64, layout: Layout, options: &Options) {
    let world = World::new(seed, series, days, layout);
    for actuals in [World::actuals, World::final_actuals] {
        let whole = backtest(&world.forecasts(0..days), &actuals(&world, 0..days), options);
        let (mut live, mut issued) = (Combiner::in_memory(options.clone()).unwrap(), Vec::new());
        for (job, span) in cuts(seed, days).into_iter().enumerate() {
            // The actuals come with the forecasts, or in a job before, or all over again.
            let given = actuals(&world, if job % 3 == 2 { 0..span.end } else { span.clone() });
            if job % 3 == 1 {
                run(&mut live, "", &given).unwrap();
            }
            let given = if job % 3 == 1 { "" } else { &given };
            issued.extend(bits(&run(&mut live, &world.forecasts(span), given).unwrap()));
            live = restarted(&live);
        }
        let difference = issued.iter().zip(bits(&whole)).position(|(a, b)| *a != b);
        assert_eq!(
            (difference, issued.len()),
            (None, whole.added.rows()),
            "{layout:?} {options:?}"
        );

        let report = live.report(&Workers::default()).unwrap();
        assert_eq!(report.summary.counts, whole.summary.counts, "{options:?}");
        for name in ["loss", "excess_loss", "regret"] {
            assert_eq!(column(&report.certificates(), name), column(&whole.certificates(), name));
        }
    }
}

#[test]
fn every_method_continues_bit_for_bit() {
    for (seed, &name) in (0..).zip(Method::ALL) {
        for layout in [Layout::Points, Layout::Quantiles, Layout::Intervals] {
            assert_continues(seed, 3, 20, layout, &method(name));
        }
    }
}

#[test]
fn every_option_continues_bit_for_bit() {
    for name in [Method::Auto, Method::DormPlus, Method::AdaHedgeD] {
        let plain = method(name);
        let hinted = Hint::ALL.iter().map(|&hint| Options { hint: Some(hint), ..plain.clone() });
        let others = [
            Options { level: vec![80.0, 95.0], ..plain.clone() },
            Options { max_weight: Some(0.4), ..plain.clone() },
            Options { quantile: Some(0.9), ..plain.clone() },
            Options { lag: Some("2".into()), ..plain.clone() },
            Options { window: Some(2), wait: Some(4), ..plain.clone() },
            Options { window: Some(0), ..plain.clone() },
            Options { no_pool: true, ..plain.clone() },
        ];
        for (seed, options) in (20..).zip(hinted.chain(others)) {
            assert_continues(seed, 3, 20, Layout::Points, &options);
        }
        let borrowing = Options { loss: Some(StandardLoss::Absolute), ..plain };
        assert_continues(40, 3, 20, Layout::Intervals, &borrowing);
    }
}

#[test]
fn pools_continue_with_more_series_than_seats() {
    assert_continues(1, 110, 14, Layout::Points, &method(Method::Auto));
    let by_region = Options { pool_by: Some("region".into()), ..method(Method::Auto) };
    assert_continues(2, 7, 20, Layout::Points, &by_region);
}

#[test]
fn a_long_history_continues_across_pages_of_actuals() {
    assert_continues(3, 1, 150, Layout::Points, &method(Method::Auto));
}

/// Runs a table with actuals of its own, a few lines at a time.
fn assert_lines_continue(header: &str, lines: &[String], each: usize, options: &Options) {
    let table = |lines: &[String]| format!("{header}\n{}\n", lines.join("\n"));
    let whole = bits(&backtest(&table(lines), "", options));
    let mut live = Combiner::in_memory(options.clone()).unwrap();
    let job = |lines| bits(&run(&mut live, &table(lines), "").unwrap());
    assert_eq!(lines.chunks(each).flat_map(job).collect::<Vec<_>>(), whole, "{options:?}");
    let before = live.to_bytes().unwrap();
    assert_eq!(bits(&run(&mut live, &table(lines), "").unwrap()), whole);
    assert_eq!(live.to_bytes().unwrap(), before);
}

#[test]
fn a_delay_continues_from_the_last_targets() {
    let line = |n: i32| format!("s{},{},{},{},{}", n % 2, 3 * (n / 2), n % 7, n % 5, n % 9);
    // The second series starts late, after an even number of lines.
    let lines: Vec<_> = (0..48).filter(|n| n % 2 == 0 || *n > 12).map(line).collect();
    for (delay, name, each) in
        [(0, Method::Auto, 2), (3, Method::Auto, 2), (2, Method::Dub, 1), (2, Method::Dub, 5)]
    {
        let options = Options { delay: Some(delay), ..method(name) };
        assert_lines_continue("unique_id,ds,y,a,b", &lines, each, &options);
    }
}

#[test]
fn under_a_delay_a_series_may_pause_while_its_pool_goes_on() {
    let mut live = Combiner::in_memory(Options { delay: Some(0), ..Options::default() }).unwrap();
    for (id, day) in [("p", 1), ("q", 1), ("p", 2), ("p", 3), ("p", 4), ("q", 5)] {
        let outcome =
            run(&mut live, &format!("unique_id,ds,y,a,b\n{id},{day},1,1,3\n"), "").unwrap();
        assert!(column(&outcome.added, "Ensemble")[0].is_finite());
    }
}

#[test]
fn months_are_known_at_their_end_as_in_a_backtest() {
    let line =
        |n: i32| format!("2024-{n:02}-15,2024-{:02}-01,{},{},{}", n + 1, n % 4, n % 3, n % 5);
    let lines: Vec<_> = (1..12).map(line).collect();
    assert_lines_continue("cutoff,ds,y,a,b", &lines, 1, &method(Method::DormPlus));
}

#[test]
fn an_issue_may_come_in_parts() {
    let line = |n: i32| {
        format!("{},{},{},{},{}", n / 3, n / 3 + n % 3 + 1, (n / 3 + n % 3) % 4, n % 7, n % 5)
    };
    let options = Options { level: vec![80.0], ..method(Method::Auto) };
    assert_lines_continue("cutoff,ds,y,a,b", &(0..36).map(line).collect::<Vec<_>>(), 2, &options);
}

#[test]
fn a_repeated_job_returns_what_was_issued_and_leaves_the_file_alone() {
    for layout in [Layout::Points, Layout::Quantiles, Layout::Intervals] {
        let (world, folder) = (World::new(5, 2, 70, layout), tempfile::tempdir().unwrap());
        let path = folder.path().join("state.db");
        let mut live = Combiner::open(&path, method(Method::Auto)).unwrap();
        let mut job = |span: std::ops::Range<i64>| {
            run(&mut live, &world.forecasts(span.clone()), &world.actuals(span)).unwrap()
        };
        let firsts = [0..60, 60..69, 69..70].map(|span| (span.clone(), job(span)));
        let before = std::fs::read(&path).unwrap();
        for (span, first) in firsts {
            let again = job(span);
            assert_eq!(bits(&again), bits(&first));
            let weights = [&again, &first]
                .map(|it| format!("{:?}", column(&it.weights().unwrap().unwrap(), "b")));
            assert_eq!(weights[0], weights[1]);
            let changes = again.summary.state.unwrap();
            assert_eq!(
                (changes.repeated, changes.issued, changes.actuals),
                (first.added.rows() as u64, 0, 0)
            );
        }
        assert!(std::fs::read(&path).unwrap() == before);
    }
}

#[test]
fn actuals_may_come_before_any_forecast_and_any_setting() {
    let world = World::new(6, 2, 12, Layout::Quantiles);
    let mut early = Combiner::in_memory(Options::default()).unwrap();
    run(&mut early, "", &world.actuals(0..12)).unwrap();
    let options = method(Method::MlPoly);
    let mut live =
        Combiner::from_entries(&early.entries(&Kind::ALL).unwrap(), options.clone()).unwrap();
    let whole = backtest(&world.forecasts(0..12), &world.actuals(0..12), &options);
    assert_eq!(bits(&run(&mut live, &world.forecasts(0..12), "").unwrap()), bits(&whole));
}

#[test]
fn a_day_needs_neither_the_journal_nor_other_series_and_the_state_stays_bounded() {
    let options = Options { wait: Some(20), ..method(Method::Auto) };
    let (world, mut live) =
        (World::new(7, 2, 601, Layout::Points), Combiner::in_memory(options.clone()).unwrap());
    let mut size_after = |span: std::ops::Range<i64>| {
        run(&mut live, &world.forecasts(span.clone()), &world.actuals(span)).unwrap();
        live.entries(&[Kind::Series, Kind::Pools])
            .unwrap()
            .iter()
            .map(|it| it.value.len())
            .sum::<usize>()
    };
    let (early, late) = (size_after(0..100), size_after(100..600));
    assert!(2 * late < 3 * early, "{early} bytes grew to {late}");

    let mut working = live.entries(&[Kind::Settings, Kind::Series, Kind::Pools]).unwrap();
    working.retain(|entry| entry.key != "s1");
    let mut bare = Combiner::from_entries(&working, options).unwrap();
    let day = "unique_id,ds,b,c\ns0,602,20,25\n";
    let day = || Batch { cutoff: Some("600".into()), ..batch(day, "unique_id,ds,y\ns0,600,21\n") };
    let [bare, full] =
        [&mut bare, &mut live].map(|it| bits(&it.run(day(), &Workers::default()).unwrap()));
    assert_eq!(bare, full);
}

#[test]
fn a_series_without_forecasts_stays_bounded_and_wakes_as_in_a_backtest() {
    let (world, options) = (World::new(11, 2, 330, Layout::Points), method(Method::Auto));
    let (before, after) = (world.forecasts(0..10), world.forecasts(310..330));
    let both = before.clone() + after.split_once('\n').unwrap().1;
    let whole = backtest(&both, &world.actuals(0..330), &options);

    let mut live = Combiner::in_memory(options).unwrap();
    let mut issued = bits(&run(&mut live, &before, &world.actuals(0..10)).unwrap());
    let sizes = (10..330).step_by(40).map(|day| {
        run(&mut live, "", &world.actuals(day..day + 40)).unwrap();
        live.entries(&[Kind::Series]).unwrap()[0].value.len()
    });
    let sizes: Vec<_> = sizes.collect();
    assert!(sizes[7] < sizes[0] + 1000, "{sizes:?}");
    issued.extend(bits(&run(&mut live, &after, "").unwrap()));
    assert_eq!(issued, bits(&whole));
    assert_eq!(live.report(&Workers::default()).unwrap().summary.counts, whole.summary.counts);
}
