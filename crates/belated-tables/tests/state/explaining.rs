//! Accounts of issued forecasts.

use belated::ensemble::Method;
use belated_tables::state::{Query, Status};
use belated_tables::{Combiner, Options, Workers};

use crate::world::{Layout, World, column, method, run};

fn query(id: &str, cutoff: Option<i64>, time: Option<i64>) -> Query {
    let [cutoff, time] = [cutoff, time].map(|it| it.map(|it| it.to_string()));
    Query { id: vec![id.to_owned()], cutoff, time }
}

#[test]
fn every_forecast_is_its_weighted_inputs_plus_its_correction() {
    let layouts = [Layout::Points, Layout::Quantiles, Layout::Intervals];
    for (&name, layout) in Method::ALL.iter().flat_map(|name| layouts.map(|it| (name, it))) {
        let (world, mut live) =
            (World::new(8, 1, 12, layout), Combiner::in_memory(method(name)).unwrap());
        let outcome = run(&mut live, &world.forecasts(0..12), &world.actuals(0..12)).unwrap();
        let mut explained = Vec::new();
        for cutoff in 0..12 {
            let rounds = live.explain(&query("s0", Some(cutoff), None)).unwrap().rounds;
            for level in
                rounds.iter().flat_map(|round| &round.levels).filter(|it| !it.forecast.is_nan())
            {
                let sum: f64 =
                    level.inputs.iter().filter_map(|it| Some(it.weight * it.forecast?)).sum();
                assert!(
                    (sum + level.correction - level.forecast).abs() < 1e-9,
                    "{name}: {level:?}"
                );
                explained.extend(
                    (layout != Layout::Intervals || level.level == Some(0.5))
                        .then_some(level.forecast),
                );
            }
        }
        let mut issued = column(&outcome.added, "Ensemble");
        issued.retain(|forecast| !forecast.is_nan());
        assert_eq!(explained, issued);
    }
}

#[test]
fn an_account_says_what_was_known_and_what_is_outstanding() {
    let ids = Options { id_col: vec!["site".into(), "meter".into()], ..method(Method::Dorm) };
    let mut live = Combiner::in_memory(ids).unwrap();
    let rows = "site,meter,cutoff,ds,a,b\nx,1/2,0,1,0,10\nx,1/2,0,2,0,10\nx,1/2,1,2,0,10\nx,1/2,1,3,0,10\n";
    run(&mut live, rows, "site,meter,ds,as_of,y\nx,1/2,1,1,1\n").unwrap();
    run(&mut live, "", "site,meter,ds,as_of,y\nx,1/2,1,2,9\nx,1/2,2,2,4\n").unwrap();

    let latest = live.explain(&query("x/1/2", None, None)).unwrap();
    assert_eq!(
        (latest.cutoff.as_deref(), latest.answered_then, latest.outstanding_then),
        (Some("1"), 1, 1)
    );
    assert_eq!((latest.latest_known.as_ref().unwrap().value, latest.queued), (1.0, 2));
    assert_eq!(
        latest.rounds.iter().map(|it| it.status).collect::<Vec<_>>(),
        [Status::Queued, Status::Outstanding]
    );
    assert!(latest.to_string().contains("Outstanding now: 1 round, for 3."), "{latest}");

    let first = live.explain(&query("x/1/2", None, Some(1))).unwrap();
    assert_eq!(
        (first.cutoff.as_deref(), first.rounds.len(), first.answered_then),
        (Some("0"), 1, 0)
    );
    assert!(first.to_string().contains("1 (as of 1), revised to 9 (as of 2)"), "{first}");

    let error = |query| live.explain(&query).unwrap_err().to_string();
    assert!(error(query("x/1/2", Some(7), None)).contains("its latest cutoff is 1"));
    assert!(error(query("y", None, None)).contains("it has \"x/1/2\""));

    let overview = live.overview(&Workers::default()).unwrap();
    assert_eq!((overview.series[0].rounds, overview.series[0].answered), (4, 3));
    assert!(overview.to_string().contains("--id-col site,meter --method dorm"), "{overview}");
}
