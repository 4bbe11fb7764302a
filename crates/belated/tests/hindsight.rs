//! The best fixed mix, against searches that share no code with it.

use belated::hindsight::{BestMix, Hindsight};
use belated::{Error, Loss, StandardLoss};
use fastrand::Rng;

const LOSSES: [StandardLoss; 5] = {
    use StandardLoss::*;
    [Squared, Absolute, Percentage, Pinball, Log]
};

#[derive(Clone)]
struct Row {
    forecasts: Vec<f64>,
    actual: f64,
    level: f64,
    weight: f64,
}

/// Probabilities, so that every loss can score them.
fn rows(seed: u64, count: usize, models: usize) -> Vec<Row> {
    let mut rng = Rng::with_seed(seed);
    let habits: Vec<_> =
        (0..models).map(|_| (0.2 * rng.f64() - 0.1, 0.4 * rng.f64() + 0.1)).collect();
    let row = |_| {
        let actual = 0.35 + 0.3 * rng.f64();
        let forecasts =
            habits.iter().map(|(bias, noise)| actual + bias + noise * (rng.f64() - 0.5));
        let forecasts = forecasts.collect();
        Row { forecasts, actual, level: [0.1, 0.5, 0.8][rng.usize(..3)], weight: 3.0 * rng.f64() }
    };
    (0..count).map(row).collect()
}

fn solve(loss: StandardLoss, rows: &[Row]) -> BestMix {
    let mut past = Hindsight::new(loss, rows[0].forecasts.len()).unwrap();
    for row in rows {
        past.push(&row.forecasts, row.actual, row.level, row.weight).unwrap();
    }
    let best = past.best_mix(|| false).unwrap();
    assert!(best.weights.iter().all(|&weight| weight >= 0.0));
    assert!((best.weights.iter().sum::<f64>() - 1.0).abs() < 1e-12);
    assert!((total(loss, rows, &best.weights) - best.loss).abs() <= 1e-10 * best.model_loss);
    assert!(best.loss <= best.model_loss);
    best
}

fn mixed(row: &Row, weights: &[f64]) -> f64 {
    let present = || row.forecasts.iter().filter(|it| !it.is_nan());
    let part = |(forecast, weight): (&f64, &f64)| match forecast.is_nan() {
        true => weight * present().sum::<f64>() / present().count() as f64,
        false => weight * forecast,
    };
    row.forecasts.iter().zip(weights).map(part).sum()
}

fn total(loss: StandardLoss, rows: &[Row], weights: &[f64]) -> f64 {
    rows.iter().map(|row| row.weight * loss.value(mixed(row, weights), row.actual, row.level)).sum()
}

/// The minimum of a convex function on `[0, 1]`.
fn least(function: impl Fn(f64) -> f64) -> f64 {
    let (mut low, mut high) = (0.0, 1.0);
    for _ in 0..40 {
        let (a, b) = (0.51 * low + 0.49 * high, 0.49 * low + 0.51 * high);
        if function(a) < function(b) { high = b } else { low = a }
    }
    function(low)
}

#[test]
fn agrees_with_a_search_of_the_whole_triangle() {
    for (loss, seed) in LOSSES.into_iter().flat_map(|loss| (0..4).map(move |seed| (loss, seed))) {
        let mut rows = rows(seed, [2, 7, 20, 30][seed as usize], 3);
        rows.iter_mut().step_by(4).for_each(|row| row.forecasts[1] = f64::NAN);
        if loss == StandardLoss::Log {
            rows.iter_mut().for_each(|row| row.actual = row.actual.round());
            rows[1].forecasts[0] = 0.0;
        }
        let at = |a: f64, b: f64| total(loss, &rows, &[a, (1.0 - a) * b, (1.0 - a) * (1.0 - b)]);
        let (best, searched) = (solve(loss, &rows), least(|a| least(|b| at(a, b))));
        assert!(
            (best.loss - searched).abs() <= 1e-8 * best.model_loss,
            "{loss} {best:?} {searched}"
        );
    }
}

#[test]
fn no_move_towards_any_of_many_models_helps() {
    for loss in LOSSES {
        let rows = rows(5, 300, 90);
        let best = solve(loss, &rows);
        let blend: Vec<f64> = rows.iter().map(|row| mixed(row, &best.weights)).collect();
        for (model, share) in (0..90).flat_map(|model| [(model, 1e-2), (model, 1e-4)]) {
            let moved = rows.iter().zip(&blend).map(|(row, blend)| {
                let forecast = blend + share * (row.forecasts[model] - blend);
                row.weight * loss.value(forecast, row.actual, row.level)
            });
            assert!(moved.sum::<f64>() >= best.loss * (1.0 - 1e-8), "{loss}, model {model}");
        }
    }
}

#[test]
fn finds_a_planted_mix_of_poor_models_despite_outliers() {
    let (mut rows, mut planted) = (rows(6, 400, 80), vec![0.0; 80]);
    (planted[3], planted[40], planted[77]) = (0.5, 0.3, 0.2);
    for (at, row) in rows.iter_mut().enumerate() {
        let offset = (at % 7) as f64 - 3.0;
        (row.forecasts[3], row.forecasts[40]) =
            (row.forecasts[3] + 3.0 * offset, row.forecasts[40] - 5.0 * offset);
        row.actual = mixed(row, &planted) + if at % 20 == 0 { 9.0 } else { 0.0 };
    }
    let best = solve(StandardLoss::Absolute, &rows);
    assert!(best.weights.iter().zip(planted).all(|(a, b)| (a - b).abs() < 1e-6), "{best:?}");
}

#[test]
fn units_copies_and_a_wild_model_change_nothing() {
    for loss in &LOSSES[..4] {
        let plain = rows(7, 60, 5);
        let best = solve(*loss, &plain);
        let changed = |change: &dyn Fn(&mut Row)| {
            let mut rows = plain.clone();
            rows.iter_mut().for_each(change);
            solve(*loss, &rows)
        };
        for unit in [1e-50, 1e-12, 1e12, 1e55] {
            let scaled = changed(&|row| {
                row.forecasts.iter_mut().chain([&mut row.actual]).for_each(|it| *it *= unit);
            });
            let is_same =
                scaled.weights.iter().zip(&best.weights).all(|(a, b)| (a - b).abs() < 1e-5);
            assert!(is_same, "{loss} at {unit}: {scaled:?} {best:?}");
        }
        let copied = changed(&|row| row.forecasts.extend_from_within(..));
        assert!((copied.loss / best.loss - 1.0).abs() < 1e-8, "{loss}");
        // The wild model's tiny weight can only help, as an intercept.
        let wild = changed(&|row| row.forecasts.push(1e30));
        assert!(wild.loss <= best.loss * (1.0 + 1e-8) && wild.weights[5] < 1e-29, "{loss}");
    }
}

#[test]
fn handles_degenerate_cases_and_refuses_bad_ones() {
    let mut past = Hindsight::new(StandardLoss::Percentage, 2).unwrap();
    assert_eq!(past.push(&[1.0, 2.0], 0.0, 0.5, 1.0), Ok(false));
    assert_eq!(past.push(&[f64::NAN, f64::INFINITY], 1.0, 0.5, 1.0), Ok(false));
    assert_eq!(past.best_mix(|| false).unwrap().loss, 0.0);
    assert!(past.push(&[1.0], 1.0, 0.5, 1.0).is_err());
    assert!(past.push(&[1.0, 2.0], f64::NAN, 0.5, 1.0).is_err());
    assert_eq!(past.push(&[2.0, 2.0], 1.0, 0.5, 1.0), Ok(true));
    assert_eq!(past.best_mix(|| false).unwrap().loss, 1.0);
    assert_eq!(past.best_mix(|| true), Err(Error::Cancelled));
    assert!(Hindsight::new(StandardLoss::Squared, 2001).is_err());
}
