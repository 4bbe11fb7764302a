//! A ridge regression of the blend's error on what the series has done lately.

use fearless_simd::{f64x4, prelude::*};
use serde::{Deserialize, Serialize};

use super::QUICK;
use super::fading::Mean;
use crate::kernel;

const FEATURES: usize = 8;
/// A feature's penalty, per independent observation, in its own and the error's sum of squares.
const PENALTY: f64 = 2.0;
const MAX_EMPHASIS: f64 = 1e3;

/// All but the first are in the forecasts' units; see [`Correction::features`].
pub(super) type Features = [f64; FEATURES];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Correction {
    /// The weighted sums of `f fᵀ`, of `f r` and of `r²`.
    gram: [Features; FEATURES],
    moments: Features,
    squares: f64,
    /// What a new term is multiplied by.
    emphasis: f64,
    coefficients: Features,
    actuals: Mean,
    errors: Mean,
    latest: Option<Latest>,
    /// The blend at each step of the previous issue, and of this one so far.
    previous_issue: Vec<f64>,
    this_issue: Vec<f64>,
}

/// The round whose first actual came last.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Latest {
    round: u64,
    actual: f64,
    error: f64,
}

impl Correction {
    pub fn new() -> Self {
        Self { emphasis: 1.0, ..Self::default() }
    }

    /// The features of a round at this step, given its blend and its leaders' forecast.
    #[inline(always)]
    pub fn features(&mut self, step: usize, blend: f64, leaders: f64) -> Features {
        if step == 0 {
            std::mem::swap(&mut self.previous_issue, &mut self.this_issue);
            self.this_issue.clear();
        }
        self.this_issue.push(blend);
        let Some(latest) = self.latest else { return [0.0; FEATURES] };
        [
            1.0,
            // Shrinking towards the usual value, and towards the latest.
            self.actuals.value() - blend,
            latest.actual - blend,
            // Errors that persist.
            latest.error,
            self.errors.value(),
            // Models that suit this series better than they suit the pool.
            leaders - blend,
            // Models that move too far from one issue to the next, or from one step to the next.
            self.previous_issue.get(self.this_issue.len() - 1).map_or(0.0, |before| before - blend),
            self.this_issue[0] - blend,
        ]
    }

    /// The predicted error of the blend.
    #[inline(always)]
    pub fn predict(&self, features: &Features) -> f64 {
        let correction: f64 = self.coefficients.iter().zip(features).map(|(a, b)| a * b).sum();
        if crate::ensemble::is_present(correction) { correction } else { 0.0 }
    }

    /// Remembers an actual and the blend's error. `weights` are what is left of it in the usual
    /// value and in the recent error: 1 on arrival, and negative to take a revised one back.
    #[inline(always)]
    pub fn remember(
        &mut self,
        round: u64,
        is_new: bool,
        actual: f64,
        error: f64,
        weights: (f64, f64),
    ) {
        self.actuals.add(actual, weights.0);
        self.errors.add(error, weights.1);
        if is_new || weights.0 > 0.0 && self.latest.is_some_and(|latest| latest.round == round) {
            self.latest = Some(Latest { round, actual, error });
        }
    }

    /// Adds a round, given its weighted sums of 1, of the error `r`, and of `r²`.
    #[inline(always)]
    pub fn observe(&mut self, features: &Features, [weight, error, square]: [f64; 3]) {
        let (weight, error, square) =
            (weight * self.emphasis, error * self.emphasis, square * self.emphasis);
        // Spelled in vectors, as the compiler would transpose the matrix to vectorise it.
        let Self { gram, moments, .. } = &mut *self;
        kernel::dispatch!(simd => {
            let halves = [f64x4::from_slice(simd, &features[..4]), f64x4::from_slice(simd, &features[4..])];
            for index in 0..=FEATURES {
                let (row, factor) = match index {
                    FEATURES => (&mut *moments, error),
                    _ => (&mut gram[index], weight * features[index]),
                };
                for (sums, half) in row.as_chunks_mut::<4>().0.iter_mut().zip(halves) {
                    (f64x4::load_array_ref(simd, sums) + half * factor).store_array(sums);
                }
            }
        });
        self.squares += square;
    }

    #[inline(always)]
    pub fn fade(&mut self, kept: f64) {
        // The sums stay as they are and new terms count for more, which is the same to the fit.
        self.emphasis /= kept;
        if self.emphasis > MAX_EMPHASIS {
            let shrink =
                |sum: &mut f64| *sum = if sum.abs() > 1e-250 { *sum / self.emphasis } else { 0.0 };
            self.gram
                .iter_mut()
                .flatten()
                .chain(&mut self.moments)
                .chain([&mut self.squares])
                .for_each(shrink);
            self.emphasis = 1.0;
        }
        self.actuals.fade(kept);
        self.errors.fade(QUICK);
    }

    /// Solves for the coefficients by elimination, given the number of independent observations.
    pub fn fit(&mut self, observations: f64) {
        let (mut matrix, mut solution) = (self.gram, self.moments);
        matrix[0][0] += matrix[0][0] / observations;
        for (index, row) in matrix.iter_mut().enumerate().skip(1) {
            row[index] += PENALTY * (row[index] + self.squares) / observations;
        }
        for pivot in 0..FEATURES {
            let divisor = matrix[pivot][pivot];
            // A feature that was always zero gets no coefficient.
            let reciprocal = if divisor > 1e-250 { 1.0 / divisor } else { 0.0 };
            let (unit_row, value) =
                (matrix[pivot].map(|entry| entry * reciprocal), solution[pivot] * reciprocal);
            for (row, entry) in matrix.iter_mut().zip(&mut solution) {
                let factor = row[pivot];
                row.iter_mut().zip(unit_row).for_each(|(entry, unit)| *entry -= factor * unit);
                *entry -= factor * value;
            }
            (matrix[pivot], solution[pivot]) = (unit_row, value);
        }
        self.coefficients = solution;
    }
}
