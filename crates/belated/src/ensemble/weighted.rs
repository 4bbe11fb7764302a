//! The plain methods: a weighted mean whose weights come from a learner, or from no learning at all.

use serde::{Deserialize, Serialize};

use super::Guarantee;
use super::blend::{Blend, Scratch, keep_present};
use super::round::{Issued, Level, MAX_VALUE, News, Question, Size};
use crate::delay::Delayed;
use crate::geometry::{AnyGeometry, Entropy};
use crate::kernel::order::{Between, count_and_sum, median, middle};
use crate::kernel::{self, Cpu, inlined, sweep};
use crate::loss::Scorer;
use crate::optimistic::{AnyOptimistic, Growing, Optimistic};
use crate::{Hint, Loss, Recipe, Result};

/// Weights from one learner, shared by all steps and levels. An absent model sleeps.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Weighted {
    learner: Delayed<AnyOptimistic>,
}

impl Weighted {
    pub fn new(recipe: &Recipe, hint: Hint) -> Result<Self> {
        Ok(Self { learner: Delayed::new(recipe.optimistic()?, hint) })
    }
}

impl Blend for Weighted {
    fn grow(&mut self, models: usize) -> Result<()> {
        self.learner.grow_with(models, |learner, sum| match learner {
            AnyOptimistic::Dorm(learner) => learner.grow(sum),
            AnyOptimistic::DormPlus(learner) => learner.grow(sum),
            AnyOptimistic::MlPoly(learner) => learner.grow(sum),
            AnyOptimistic::Boa(learner) => learner.grow(sum),
            AnyOptimistic::FixedShare(learner) => learner.grow(sum),
            AnyOptimistic::Ftrl(learner) => {
                learner.grow_into(AnyGeometry::Entropy(Entropy::uniform(models)), sum);
            }
            AnyOptimistic::Omd(_) | AnyOptimistic::Pool(_) => {
                unreachable!("no method is built on these")
            }
        });
        Ok(())
    }

    #[inline(always)]
    fn predict(
        &mut self,
        _: &impl Loss,
        question: &Question,
        size: Size,
        issued: &mut Issued,
        _: &mut Scratch,
    ) {
        let Issued { levels, forecasts, record, .. } = issued;
        record.round.is_relative = !self.learner.has_hints();
        self.learner.play_on(size.cpu, size.models, None, record);
        let weights = &record.round.play[..size.models];
        for (index, level) in levels[..size.levels].iter_mut().enumerate() {
            let (given, kept) =
                (&question.forecasts[size.span(index)], &mut forecasts[size.span(index)]);
            level.set(awake_mean(size.cpu, weights, given, kept));
        }
    }

    fn weights(&self, issued: &Issued, level: usize, weights: &mut [f64], _: &mut Scratch) {
        awake_weights(&issued.record.round.play, issued.inputs(level), weights);
    }

    #[inline(always)]
    fn learn(
        &mut self,
        loss: &impl Loss,
        size: Size,
        issued: &mut Issued,
        news: News,
        scratch: &mut Scratch,
    ) {
        let signal = linear_signal(loss, size, issued, news, &mut scratch.signal);
        self.learner.arrive_regret(size.cpu, &mut issued.record, signal, size.is_final);
    }

    fn close(&mut self, issued: &mut Issued) {
        self.learner.close(&mut issued.record);
    }

    fn guarantee(&self, model: usize) -> Guarantee {
        guarantee_of(&self.learner, model)
    }
}

/// A learner's certificate at one expert.
pub(super) fn guarantee_of(learner: &Delayed<impl Optimistic>, expert: usize) -> Guarantee {
    let mut corner = vec![0.0; learner.dim()];
    corner[expert] = 1.0;
    let certificate = learner.certificate(corner);
    Guarantee { regret: certificate.regret, bound: certificate.bound }
}

/// The mean of the forecasts that are present, under `weights` if any of them has weight; NaN if
/// none is present. Copies the forecasts to `kept`, with NaN for absent ones.
#[inline(always)]
fn awake_mean(cpu: Cpu, weights: &[f64], given: &[f64], kept: &mut [f64]) -> f64 {
    let (absent, none) = (f64::NAN, f64::NEG_INFINITY);
    let [mut total, mut sum, negated_low, high] = sweep!(on(cpu) read(weights, given) write(kept) with(absent, none) {
        let present = given.abs().simd_le(MAX_VALUE);
        kept = present.select(given, absent);
        let (total, sum) = (only(present, weights), only(present, weights * given));
        let (negated, high) = (present.select(-given, none), present.select(given, none));
    } sum(total, sum) max(negated, high));
    if total < f64::MIN_POSITIVE {
        (total, sum) = count_and_sum(Cpu::ANY, kept);
    }
    // Rounding must not take the mean of equal forecasts away from them. NaN passes through.
    let (mean, low) = (sum / total, 0.0 - negated_low);
    if mean < low {
        low
    } else if mean > high {
        high
    } else {
        mean
    }
}

/// Writes the weights that [`awake_mean`] uses.
#[inline]
pub(super) fn awake_weights(all: &[f64], inputs: &[f64], weights: &mut [f64]) {
    let one = 1.0;
    let [mut total] = sweep!(read(inputs, all) write(weights) {
        weights = where_present(inputs, all);
    } sum(weights));
    if total < f64::MIN_POSITIVE {
        [total] = sweep!(read(inputs) write(weights) with(one) {
            weights = where_present(inputs, one);
        } sum(weights));
    }
    kernel::normalise(weights, total);
}

/// `Σ weight * input` over the inputs that are present.
#[inline]
pub(super) fn weighted_sum(weights: &[f64], inputs: &[f64]) -> f64 {
    sweep!(read(inputs, weights) {
        let part = where_present(inputs, weights * inputs);
    } sum(part))[0]
}

/// Writes each model's linearised loss less the ensemble's, `Σ slope (forecast - play)` over the
/// levels; zero where it is absent, and for the models that joined later.
#[inline(always)]
fn linear_signal<'a>(
    loss: &impl Loss,
    size: Size,
    issued: &Issued,
    news: News,
    signal: &'a mut Vec<f64>,
) -> &'a [f64] {
    // The first level overwrites the buffer, which saves clearing it.
    let (signal, mut written) = (kernel::resize(signal, size.joined), 0);
    for index in 0..size.levels {
        let Some(&Level { level, weight, play, .. }) = issued.answer(index) else { continue };
        let slope = weight
            * news.change(loss, inlined!(|actual| Scorer::new(loss, actual, level).slope(play)));
        let (inputs, signal) = (&issued.forecasts[size.span(index)], &mut *signal);
        let is_first = written == 0;
        sweep!(on(size.cpu) read(inputs) write(signal) with(slope, play) {
            let part = where_present(inputs, slope * (inputs - play));
            signal = if is_first { part } else { signal + part };
        });
        written = size.models;
    }
    if written < size.joined {
        signal[written..].fill(0.0);
    }
    signal
}

/// The linearised regret to each model, for a method that has no learner to keep it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Regrets(Vec<f64>);

impl Regrets {
    pub fn grow(&mut self, models: usize) {
        self.0.resize(models, 0.0);
    }

    #[inline(never)]
    pub fn learn(&mut self, loss: &impl Loss, issued: &Issued, news: News, scratch: &mut Scratch) {
        let size = Size { joined: self.0.len(), ..issued.size() };
        kernel::add_scaled(
            &mut self.0,
            -1.0,
            linear_signal(loss, size, issued, news, &mut scratch.signal),
        );
    }

    pub fn guarantee(&self, model: usize) -> Guarantee {
        Guarantee { regret: self.0[model], bound: None }
    }
}

/// The mean or the median.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Average {
    is_median: bool,
    regrets: Regrets,
}

impl Average {
    pub fn new(models: usize, is_median: bool) -> Self {
        Self { is_median, regrets: Regrets(vec![0.0; models]) }
    }
}

impl Blend for Average {
    fn grow(&mut self, models: usize) -> Result<()> {
        self.regrets.grow(models);
        Ok(())
    }

    #[inline(never)]
    fn predict(
        &mut self,
        _: &impl Loss,
        question: &Question,
        size: Size,
        issued: &mut Issued,
        scratch: &mut Scratch,
    ) {
        let rows =
            question.forecasts.chunks(size.models).zip(issued.forecasts.chunks_mut(size.models));
        for (level, (given, kept)) in issued.levels.iter_mut().zip(rows) {
            let count = keep_present(given, kept);
            if count > 0.0 && self.is_median {
                level.median = median(Cpu::ANY, kept, count, &mut scratch.values);
                level.set(level.median);
            } else if count > 0.0 {
                level.set(count_and_sum(Cpu::ANY, kept).1 / count);
            }
        }
    }

    fn weights(&self, issued: &Issued, level: usize, weights: &mut [f64], scratch: &mut Scratch) {
        let inputs = issued.inputs(level);
        let count = count_and_sum(Cpu::ANY, inputs).0;
        if self.is_median {
            Between::halfway(middle(Cpu::ANY, inputs, count, &mut scratch.values))
                .credit(inputs, 1.0, weights);
        } else {
            weights.iter_mut().zip(inputs).for_each(|(w, x)| *w = f64::from(!x.is_nan()) / count);
        }
    }

    fn learn(
        &mut self,
        loss: &impl Loss,
        _: Size,
        issued: &mut Issued,
        news: News,
        scratch: &mut Scratch,
    ) {
        self.regrets.learn(loss, issued, news, scratch);
    }

    fn guarantee(&self, model: usize) -> Guarantee {
        self.regrets.guarantee(model)
    }
}
