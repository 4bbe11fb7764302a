//! Nanoseconds a round for the ways to combine forecasts: squared loss, delay 24, certificates on.
//!
//! `cargo bench -p belated --bench ensembles [-- METHOD...]` prints a line of JSON for each shape;
//! `benchmarks/speed.py` sets them beside the peers.

use std::collections::VecDeque;
use std::hint::black_box;
use std::time::Instant;

use belated::StandardLoss;
use belated::ensemble::{Ensemble, Method, Question, Settings};

const DELAY: usize = 24;
/// Series, rounds, levels and models.
const SHAPES: [[usize; 4]; 5] = [
    [1, 20_000, 1, 8],
    [1, 5000, 1, 64],
    [1, 1000, 1, 1000],
    [1000, 200, 1, 10],
    [1, 1000, 23, 30],
];

struct Series {
    actuals: Vec<f64>,
    /// By round, level and model.
    forecasts: Vec<f64>,
}

/// Models with their own bias and noise around a wandering truth.
fn generate(rng: &mut fastrand::Rng, rounds: usize, levels: &[f64], models: usize) -> Series {
    let mut noise = || (0..4).map(|_| rng.f64()).sum::<f64>() - 2.0;
    let biases: Vec<f64> = (0..models).map(|_| noise()).collect();
    let (mut series, mut truth) = (Series { actuals: Vec::new(), forecasts: Vec::new() }, 100.0);
    for _ in 0..rounds {
        truth += noise();
        series.actuals.push(truth + noise());
        let points: Vec<f64> = biases.iter().map(|bias| truth + bias + noise()).collect();
        for level in levels {
            series.forecasts.extend(points.iter().map(|point| point + 3.0 * (level - 0.5)));
        }
    }
    series
}

fn combine(method: Method, levels: &[f64], series: &Series) {
    let loss = if levels.len() > 1 { StandardLoss::Pinball } else { StandardLoss::Squared };
    let mut ensemble = Ensemble::new(loss, Settings::new(method)).unwrap();
    let mut open = VecDeque::with_capacity(DELAY + 1);
    let rows = series.forecasts.chunks(series.forecasts.len() / series.actuals.len());
    for (forecasts, &actual) in rows.zip(&series.actuals) {
        let (ticket, issued) = ensemble.predict(&Question::quantiles(forecasts, levels)).unwrap();
        black_box(issued.forecast());
        open.push_back((ticket, actual));
        if open.len() > DELAY {
            let (ticket, actual) = open.pop_front().unwrap();
            ensemble.feedback(ticket, actual).unwrap();
        }
    }
    black_box(ensemble.guarantee(0));
}

/// Regret matching with no checks, no certificate and no record of what was played, in loops that
/// the compiler vectorises for this processor.
fn bare(series: &Series) {
    let models = series.forecasts.len() / series.actuals.len();
    let row = |round: usize| &series.forecasts[round * models..][..models];
    let (mut regrets, mut plays) = (vec![0.0; models], Vec::with_capacity(series.actuals.len()));
    fearless_simd::dispatch!(fearless_simd::Level::new(), _ => for round in 0..series.actuals.len() {
        let ((weights, last_weights), (forecasts, last)) = (regrets.as_chunks::<4>(), row(round).as_chunks::<4>());
        let (mut totals, mut sums) = ([0.0; 4], [0.0; 4]);
        for (weights, forecasts) in weights.iter().zip(forecasts) {
            for lane in 0..4 {
                totals[lane] += weights[lane];
                sums[lane] += weights[lane] * forecasts[lane];
            }
        }
        for (weight, forecast) in last_weights.iter().zip(last) {
            totals[0] += weight;
            sums[0] += weight * forecast;
        }
        let total: f64 = totals.iter().sum();
        plays.push(if total > 0.0 { sums.iter().sum::<f64>() / total } else { row(round)[0] });
        if let Some(known) = round.checked_sub(DELAY) {
            let (play, slope) = (plays[known], 2.0 * (plays[known] - series.actuals[known]));
            for (regret, forecast) in regrets.iter_mut().zip(row(known)) {
                let next = *regret + slope * (play - forecast);
                *regret = if next > 0.0 { next } else { 0.0 };
            }
        }
    });
    black_box(plays);
}

/// The quickest of several passes, which others' work disturbs least. Short series are timed in
/// batches, so that a pass is short enough to run undisturbed.
fn time(all: &[Series], pass: impl Fn(&Series)) -> f64 {
    let once = |batch: &[Series]| {
        let start = Instant::now();
        batch.iter().for_each(&pass);
        start.elapsed().as_nanos()
    };
    let least = |batch| (0..50).map(|_| once(batch)).min().unwrap_or_default();
    all.chunks(20).map(least).sum::<u128>() as f64 / (all.len() * all[0].actuals.len()) as f64
}

fn main() {
    let named: Vec<Method> = std::env::args().filter_map(|name| name.parse().ok()).collect();
    let methods = if named.is_empty() { Method::ALL } else { &named };
    let mut rng = fastrand::Rng::with_seed(1);
    for [series, rounds, count, models] in SHAPES {
        let levels: Vec<f64> = (1..=count).map(|level| level as f64 / (count + 1) as f64).collect();
        let all: Vec<_> =
            (0..series).map(|_| generate(&mut rng, rounds, &levels, models)).collect();
        print!(
            r#"{{"series": {series}, "rounds": {rounds}, "levels": {count}, "models": {models}"#
        );
        if count == 1 {
            print!(r#", "bare": {:.1}"#, time(&all, bare));
        }
        // Ridge is quadratic in the models, and would take most of the run.
        for &method in methods.iter().filter(|&&method| method != Method::Ridge || models < 1000) {
            print!(r#", "{method}": {:.1}"#, time(&all, |series| combine(method, &levels, series)));
        }
        println!("}}");
    }
}
