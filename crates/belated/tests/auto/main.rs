//! The default method in worlds where the right answer is known, with all series in one pool.

mod worlds;

use std::collections::VecDeque;
use std::ops::Range;

use belated::ensemble::{Advice, Ensemble, Method, Pool, Question, Settings};
use belated::{Loss, StandardLoss};
use worlds::{DELAY, MODELS, ROUNDS, Series, World};

const LOSSES: [StandardLoss; 2] = [StandardLoss::Squared, StandardLoss::Absolute];

/// Each series' forecasts. Every certificate is checked against each model as it was given.
fn run(method: Method, loss: StandardLoss, world: &[Series]) -> Vec<Vec<f64>> {
    let fresh = Ensemble::new(loss, Settings::new(method)).unwrap();
    let mut all = vec![(fresh, VecDeque::new(), Vec::new()); world.len()];
    let (mut pool, mut advice) = (Pool::default(), Advice::default());
    let models: Vec<u32> = (0..MODELS as u32).collect();
    for round in 0..=ROUNDS + DELAY {
        for ((ensemble, tickets, _), series) in all.iter_mut().zip(world).filter(|_| round > DELAY)
        {
            ensemble
                .feedback(tickets.pop_front().unwrap(), series.actuals[round - DELAY - 1])
                .unwrap();
            ensemble.teach(&mut pool, &models);
        }
        pool.settle();
        pool.advise(&models, &mut advice);
        for ((ensemble, tickets, forecasts), series) in
            all.iter_mut().zip(world).filter(|_| round < ROUNDS)
        {
            let question =
                Question { advice: Some(&advice), ..Question::point(&series.forecasts[round]) };
            let (ticket, issued) = ensemble.predict(&question).unwrap();
            tickets.push_back(ticket);
            forecasts.push(issued.forecast());
        }
    }
    for ((ensemble, _, forecasts), series) in all.iter().zip(world) {
        let ours = total_loss(loss, forecasts, series, 0..ROUNDS);
        for model in 0..MODELS {
            let theirs = total_loss(loss, &column(series, model), series, 0..ROUNDS);
            let (guarantee, rounding) =
                (ensemble.guarantee(model).unwrap(), 1e-9 * (ours + theirs));
            assert!(ours - theirs <= guarantee.regret + rounding, "{guarantee:?}");
            assert!(
                method != Method::Auto || Some(guarantee.regret) <= guarantee.bound,
                "{guarantee:?}"
            );
        }
    }
    all.into_iter().map(|(.., forecasts)| forecasts).collect()
}

fn column(series: &Series, model: usize) -> Vec<f64> {
    series.forecasts.iter().map(|row| row[model]).collect()
}

fn total_loss(loss: StandardLoss, forecasts: &[f64], series: &Series, rounds: Range<usize>) -> f64 {
    rounds.map(|round| loss.value(forecasts[round], series.actuals[round], 0.5)).sum()
}

/// Asserts that `auto`'s error on `given` is at most `limit` times the rival's, as a geometric mean
/// over the series of `truth`.
fn assert_within(
    limit: f64,
    (given, truth): (&[Series], &[Series]),
    rounds: Range<usize>,
    what: impl std::fmt::Debug,
    rival: impl Fn(StandardLoss) -> Vec<Vec<f64>>,
) {
    for loss in LOSSES {
        let (ours, theirs) = (run(Method::Auto, loss, given), rival(loss));
        let total =
            |all: &[Vec<f64>], at: usize| total_loss(loss, &all[at], &truth[at], rounds.clone());
        let logs: f64 =
            (0..truth.len()).map(|at| (total(&ours, at) / total(&theirs, at)).ln()).sum();
        let root = if loss == StandardLoss::Squared { 0.5 } else { 1.0 };
        let ratio = (root * logs / truth.len() as f64).exp();
        println!("{what:?}, {loss}: {ratio:.3}");
        assert!(ratio <= limit, "{what:?}, {loss}: {ratio} is above {limit}");
    }
}

fn assert_near_the_median(limit: f64, world: &[Series], what: impl std::fmt::Debug) {
    assert_within(limit, (world, world), 0..ROUNDS, what, |loss| run(Method::Median, loss, world));
}

#[test]
fn finds_one_excellent_model_among_poor_ones_or_their_copies() {
    for ratio in [3.0, 10.0, 30.0] {
        for kind in [World::Excellent { ratio }, World::Copies { ratio }] {
            let world = kind.generate(11);
            let excellent =
                |_| world.iter().map(|series| column(series, series.excellent)).collect();
            assert_within(1.10, (&world, &world), ROUNDS / 2..ROUNDS, kind, excellent);
        }
    }
}

#[test]
fn costs_little_when_there_is_nothing_to_learn() {
    for noise in [0.05, 0.3, 1.0] {
        let kind = World::NothingToLearn { noise };
        assert_near_the_median(1.015, &kind.generate(12), kind);
    }
}

#[test]
fn keeps_up_with_the_median_on_sparse_counts() {
    for kind in [World::SparseRates, World::SparseCounts] {
        assert_near_the_median(1.02, &kind.generate(13), kind);
    }
    // Every model repeats some earlier count, so the median is nearly always the best forecast.
    let (mut world, mut rng) = (World::SparseCounts.generate(13), fastrand::Rng::with_seed(13));
    for series in &mut world {
        series.forecasts.fill_with(|| std::array::from_fn(|_| series.actuals[rng.usize(..ROUNDS)]));
    }
    assert_near_the_median(1.02, &world, "resampled counts");
}

#[test]
fn shrugs_off_a_forecast_of_1e30() {
    for kind in [World::Excellent { ratio: 3.0 }, World::NothingToLearn { noise: 0.3 }] {
        let clean = kind.generate(14);
        for round in [0, 100] {
            let mut wild = clean.clone();
            wild.iter_mut().for_each(|series| series.forecasts[round][series.excellent] = 1e30);
            let what = (kind, "1e30 in round", round);
            assert_within(1.01, (&wild, &clean), 0..ROUNDS, what, |loss| {
                run(Method::Auto, loss, &clean)
            });
        }
    }
}

#[test]
fn recovers_from_a_wild_actual() {
    let clean = World::NothingToLearn { noise: 0.3 }.generate(15);
    let mut wild = clean.clone();
    wild.iter_mut().for_each(|series| series.actuals[100] *= 1e6);
    assert_within(1.02, (&wild, &clean), 101..ROUNDS, "a wild actual", |loss| {
        run(Method::Auto, loss, &clean)
    });
}

#[test]
fn one_of_two_models_may_be_absurd() {
    let mut ensemble = Ensemble::new(StandardLoss::Squared, Settings::default()).unwrap();
    let (ticket, _) = ensemble.predict(&Question::point(&[10.0, 12.0])).unwrap();
    ensemble.feedback(ticket, 11.0).unwrap();
    let (ticket, issued) = ensemble.predict(&Question::point(&[10.0, 1e30])).unwrap();
    assert!((issued.forecast() - 10.0).abs() < 1.0);
    let mut weights = Vec::new();
    ensemble.explain(ticket, 0, &mut weights).unwrap();
    assert!((weights[0] - 1.0).abs() < 1e-12 && weights[1] == 0.0, "{weights:?}");
}
