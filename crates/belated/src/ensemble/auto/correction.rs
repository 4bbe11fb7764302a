//! A ridge regression of the blend's error on what the series has done lately.

use serde::{Deserialize, Serialize};

use super::QUICK;
use super::fading::Mean;
use crate::kernel::{Cpu, sweep};

const FEATURES: usize = 8;
/// A feature's penalty, per independent observation, in its own and the error's sum of squares.
const PENALTY: f64 = 2.0;
/// All penalties are doubled at this many observations, and fade to their plain size with more.
const CAUTION: f64 = 2.0;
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
    /// The blend at each step: the first `steps` from this issue, and the rest from the one before.
    blends: Vec<f64>,
    steps: usize,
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
            self.blends.truncate(std::mem::take(&mut self.steps));
        }
        let before = match self.blends.get_mut(self.steps) {
            Some(before) => std::mem::replace(before, blend),
            None => *self.blends.push_mut(blend),
        };
        self.steps += 1;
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
            before - blend,
            self.blends[0] - blend,
        ]
    }

    /// The predicted error of the blend.
    #[inline(always)]
    pub fn predict(&self, cpu: Cpu, features: &Features) -> f64 {
        let correction: f64 = cpu.dot(&self.coefficients, features);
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
    pub fn observe(&mut self, cpu: Cpu, features: &Features, [weight, error, square]: [f64; 3]) {
        let (weight, error, square) =
            (weight * self.emphasis, error * self.emphasis, square * self.emphasis);
        let Self { gram, moments, .. } = self;
        let features = *features;
        for (row, feature) in gram.iter_mut().zip(&features) {
            let factor = weight * feature;
            sweep!(on(cpu) read(features) write(row) with(factor) { row += factor * features; });
        }
        sweep!(on(cpu) read(features) write(moments) with(error) { moments += error * features; });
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
    #[inline(always)]
    pub fn fit(&mut self, cpu: Cpu, observations: f64) {
        let (mut matrix, mut solution) = (self.gram, self.moments);
        let share = (observations + CAUTION) / (observations * observations);
        matrix[0][0] += matrix[0][0] * share;
        for (index, row) in matrix.iter_mut().enumerate().skip(1) {
            row[index] += PENALTY * (row[index] + self.squares) * share;
        }
        for pivot in 0..FEATURES {
            let divisor = matrix[pivot][pivot];
            // A feature that was always zero gets no coefficient.
            let reciprocal = if divisor > 1e-250 { 1.0 / divisor } else { 0.0 };
            let (mut unit_row, value) = (matrix[pivot], solution[pivot] * reciprocal);
            let target = &mut unit_row;
            sweep!(on(cpu) write(target) with(reciprocal) { target *= reciprocal; });
            for (row, entry) in matrix.iter_mut().zip(&mut solution) {
                let factor = row[pivot];
                sweep!(on(cpu) read(unit_row) write(row) with(factor) { row -= factor * unit_row; });
                *entry -= factor * value;
            }
            (matrix[pivot], solution[pivot]) = (unit_row, value);
        }
        self.coefficients = solution;
    }
}
