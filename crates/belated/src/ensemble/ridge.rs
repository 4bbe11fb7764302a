//! Any linear combination of the models, by online ridge regression.

use serde::{Deserialize, Serialize};

use super::Guarantee;
use super::blend::{Blend, Scratch, keep_present};
use super::round::{Issued, News, Question, Size};
use super::weighted::Regrets;
use crate::error::require;
use crate::kernel::order::count_and_sum;
use crate::kernel::{self, Cpu, sweep};
use crate::{ErrorShape, Loss, Result};

/// Ridge's time and memory grow with the square of the number of models.
pub const MAX_RIDGE_MODELS: usize = 2000;
const DEFAULT_PENALTY: f64 = 10.0;

/// Regresses the mean's error on the mean itself and on each model's distance from it, so that the
/// penalty pulls towards equal weights. The first informative round sets the penalty's units.
/// Pinball and absolute loss are fitted by reweighting; other losses as if they were squared.
///
/// The Cholesky factor of the normal equations is updated by rotations: `O(d²)` a round, and
/// positive definite whatever the rounding.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Ridge {
    penalty: f64,
    /// The root of the penalty on a model's coefficient; zero until it is set.
    unit: f64,
    /// The rows of the upper triangular factor, each from its diagonal on.
    factor: Vec<Vec<f64>>,
    moments: Vec<f64>,
    coefficients: Vec<f64>,
    is_solved: bool,
    /// The sum and the count of the mean's absolute errors.
    errors: (f64, f64),
    regrets: Regrets,
}

impl Ridge {
    pub fn new(models: usize, penalty: Option<f64>) -> Result<Self> {
        let mut ridge = Self {
            penalty: penalty.unwrap_or(DEFAULT_PENALTY),
            unit: 0.0,
            factor: Vec::new(),
            moments: Vec::new(),
            coefficients: Vec::new(),
            is_solved: true,
            errors: (0.0, 0.0),
            regrets: Regrets::default(),
        };
        ridge.grow(models).map(|()| ridge)
    }

    /// Writes the mean and each model's distance from it, zero for the absent; returns the mean.
    fn features(&self, inputs: &[f64], features: &mut Vec<f64>) -> f64 {
        let (count, sum) = count_and_sum(Cpu::ANY, inputs);
        let mean = sum / count;
        features.clear();
        features.resize(self.moments.len(), 0.0);
        features[0] = mean;
        let distances = &mut features[1..];
        sweep!(read(inputs) write(distances) with(mean) {
            distances = where_present(inputs, inputs - mean);
        });
        mean
    }

    /// Adds `features featuresᵀ` to the normal equations, overwriting `features`.
    fn rotate_in(&mut self, features: &mut [f64]) {
        for (index, row) in self.factor.iter_mut().enumerate() {
            let rest = &mut features[index..];
            if rest[0] != 0.0 {
                let length = (row[0] * row[0] + rest[0] * rest[0]).sqrt();
                let (cos, sin) = (row[0] / length, rest[0] / length);
                sweep!(write(row, rest) with(cos, sin) {
                    (row, rest) = (cos * row + sin * rest, cos * rest - sin * row);
                });
            }
        }
    }

    fn solve(&mut self) {
        let solution = &mut self.coefficients;
        solution.copy_from_slice(&self.moments);
        for (index, row) in self.factor.iter().enumerate() {
            let value = solution[index] / row[0];
            kernel::add_scaled(&mut solution[index..], -value, row);
            solution[index] = value;
        }
        for (index, row) in self.factor.iter().enumerate().rev() {
            solution[index] =
                (solution[index] - kernel::dot(&row[1..], &solution[index + 1..])) / row[0];
        }
        if !kernel::sum(solution).is_finite() {
            solution.fill(0.0);
        }
    }
}

impl Blend for Ridge {
    fn grow(&mut self, models: usize) -> Result<()> {
        let allowed = "at most 2,000 for ridge";
        require(models <= MAX_RIDGE_MODELS, "the number of models", models as f64, allowed)?;
        self.factor.resize(models + 1, vec![self.unit]);
        self.factor
            .iter_mut()
            .enumerate()
            .for_each(|(index, row)| row.resize(models + 1 - index, 0.0));
        self.moments.resize(models + 1, 0.0);
        self.coefficients.resize(models + 1, 0.0);
        self.regrets.grow(models);
        Ok(())
    }

    #[inline(never)]
    fn predict(
        &mut self,
        loss: &impl Loss,
        question: &Question,
        size: Size,
        issued: &mut Issued,
        scratch: &mut Scratch,
    ) {
        if !std::mem::replace(&mut self.is_solved, true) {
            self.solve();
        }
        let (least, greatest) = loss.domain();
        let rows =
            question.forecasts.chunks(size.models).zip(issued.forecasts.chunks_mut(size.models));
        for (level, (given, kept)) in issued.levels.iter_mut().zip(rows) {
            if keep_present(given, kept) > 0.0 {
                let mean = self.features(kept, &mut scratch.values);
                let fitted = mean + kernel::dot(&self.coefficients, &scratch.values);
                level.set(if super::is_present(fitted) {
                    fitted.clamp(least, greatest)
                } else {
                    mean
                });
                issued.moved |= level.play != fitted;
            }
        }
    }

    fn weights(&self, issued: &Issued, level: usize, weights: &mut [f64], _: &mut Scratch) {
        let (inputs, own) = (issued.inputs(level), &self.coefficients[1..]);
        let present = || (0..inputs.len()).filter(|&model| !inputs[model].is_nan());
        let through_mean =
            1.0 + self.coefficients[0] - present().map(|model| own[model]).sum::<f64>();
        let share = through_mean / present().count() as f64;
        present().for_each(|model| weights[model] = own[model] + share);
    }

    #[inline(never)]
    fn learn(
        &mut self,
        loss: &impl Loss,
        _: Size,
        issued: &mut Issued,
        news: News,
        scratch: &mut Scratch,
    ) {
        self.regrets.learn(loss, issued, news, scratch);
        if news.previous().is_none() {
            issued.notes.clear();
            issued.notes.resize(2 * issued.levels.len(), 0.0);
        }
        let mut notes = std::mem::take(&mut issued.notes);
        for (index, level) in issued.answered() {
            let features = &mut scratch.values;
            let mean = self.features(issued.inputs(index), features);
            // A round's weight and its error's floor are fixed on arrival; a revision moves its target.
            let [weight, floor] = &mut notes[2 * index..][..2] else { continue };
            let shape = loss.shape(level.level).unwrap_or(ErrorShape::Squared);
            // Reweighting is centred on the fit, so that its fixed point minimises the loss itself.
            let working = |actual: f64, floor| shape.least_squares(actual - level.play, floor);
            if news.previous().is_none() {
                let error = (news.actual - mean).abs();
                self.errors = (self.errors.0 + error, self.errors.1 + 1.0);
                if self.errors.0 < 1e-100 || !loss.scores(news.actual) {
                    continue;
                }
                *floor = 0.3 * self.errors.0 / self.errors.1;
                *weight = level.weight * working(news.actual, *floor).1;
                if self.unit == 0.0 && *weight > 0.0 {
                    let spread = kernel::dot(&features[1..], &features[1..]) / issued.models as f64;
                    let typical = spread + *floor * *floor * 10.0;
                    self.unit = (self.penalty * *weight * typical).sqrt().max(1e-150);
                    self.factor.iter_mut().for_each(|row| row[0] = self.unit);
                    self.factor[0][0] *= (1.0 + mean * mean / typical).sqrt();
                }
            }
            if *weight > 0.0 {
                let target = |actual| working(actual, *floor).0 + level.play - mean;
                let change = target(news.actual) - news.previous().map_or(0.0, target);
                kernel::add_scaled(&mut self.moments, *weight * change, features);
                if news.previous().is_none() {
                    kernel::scale(features, weight.sqrt());
                    self.rotate_in(features);
                }
                self.is_solved = false;
            }
        }
        issued.notes = notes;
    }

    fn guarantee(&self, model: usize) -> Guarantee {
        self.regrets.guarantee(model)
    }
}
