//! A ridge regression of the blend's error on what the series has done lately.

use serde::{Deserialize, Serialize};

use super::QUICK;
use super::fading::Mean;
use crate::kernel::{self, sweep};

const FEATURES: usize = 8;
/// A feature's penalty, per independent observation, in its own and the error's sum of squares.
const PENALTY: f64 = 2.0;

/// All but the first are in the forecasts' units; see [`Correction::features`].
pub(super) type Features = [f64; FEATURES];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Correction {
    /// The weighted sums of `f fᵀ`, of `f r` and of `r²`.
    gram: [Features; FEATURES],
    moments: Features,
    squares: f64,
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
    /// The features of a round at this step, given its blend and its leaders' forecast.
    #[inline]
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
    #[inline]
    pub fn predict(&self, features: &Features) -> f64 {
        let correction: f64 = self.coefficients.iter().zip(features).map(|(a, b)| a * b).sum();
        if crate::ensemble::is_present(correction) { correction } else { 0.0 }
    }

    /// Remembers an actual and the blend's error. `weights` are what is left of it in the usual
    /// value and in the recent error: 1 on arrival, and negative to take a revised one back.
    #[inline]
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
    #[inline]
    pub fn observe(&mut self, features: &Features, [weight, error, square]: [f64; 3]) {
        for (row, feature) in self.gram.iter_mut().zip(features) {
            let scaled = weight * feature;
            row.iter_mut().zip(features).for_each(|(sum, other)| *sum += scaled * other);
        }
        self.moments.iter_mut().zip(features).for_each(|(sum, feature)| *sum += error * feature);
        self.squares += square;
    }

    #[inline]
    pub fn fade(&mut self, kept: f64) {
        let (gram, zero) = (self.gram.as_flattened_mut(), 0.0);
        // Sums that have all but gone are cleared, since subnormal arithmetic is slow.
        sweep!(write(gram) with(kept, zero) { gram = gram.abs().simd_gt(1e-250).select(gram * kept, zero); });
        kernel::scale(&mut self.moments, kept);
        self.squares *= kept;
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
