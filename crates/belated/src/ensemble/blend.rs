//! What every method does, and the choice among them.

use serde::{Deserialize, Serialize};

use super::auto::Auto;
use super::ridge::Ridge;
use super::round::{Issued, MAX_VALUE, News, Question, Size};
use super::weighted::{Average, Weighted, weighted_sum};
use super::{Guarantee, Method, Settings};
use crate::choice::delegate;
use crate::kernel::{self, Cpu, sweep};
use crate::{Loss, Result};

/// Buffers that hold nothing from one call to the next.
#[derive(Clone, Debug, Default)]
pub(super) struct Scratch {
    pub values: Vec<f64>,
    pub more: Vec<f64>,
    pub signal: Vec<f64>,
    pub order: Vec<f64>,
}

/// A way to combine forecasts.
pub(super) trait Blend {
    /// Takes in new models.
    fn grow(&mut self, models: usize) -> Result<()>;

    /// Keeps the forecasts in `issued`, and sets each level that has any.
    fn predict(
        &mut self,
        loss: &impl Loss,
        question: &Question,
        size: Size,
        issued: &mut Issued,
        scratch: &mut Scratch,
    );

    /// Adds the models' weights in the latest play at a level to `weights`.
    fn weights(&self, issued: &Issued, level: usize, weights: &mut [f64], scratch: &mut Scratch);

    fn learn(
        &mut self,
        loss: &impl Loss,
        size: Size,
        issued: &mut Issued,
        news: News,
        scratch: &mut Scratch,
    );

    fn close(&mut self, _issued: &mut Issued) {}

    fn guarantee(&self, model: usize) -> Guarantee;
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum AnyBlend {
    Auto(Box<Auto>),
    Weighted(Box<Weighted>),
    Ridge(Box<Ridge>),
    Average(Box<Average>),
}

impl AnyBlend {
    pub fn new(settings: &Settings, models: usize) -> Result<Self> {
        Ok(match (settings.recipe(models), settings.method) {
            (Some(recipe), _) => Self::Weighted(Box::new(Weighted::new(&recipe, settings.hint)?)),
            (_, Method::Auto) => Self::Auto(Box::new(Auto::new(models, settings.hint)?)),
            (_, Method::Ridge) => Self::Ridge(Box::new(Ridge::new(models, settings.penalty)?)),
            (_, method) => Self::Average(Box::new(Average::new(models, method == Method::Median))),
        })
    }

    /// The forecasts that a cap moves weight between: `auto`'s are clipped.
    fn capped_inputs<'a>(&self, issued: &'a Issued, level: usize) -> &'a [f64] {
        if matches!(self, Self::Auto(_)) {
            Auto::clipped(issued, level)
        } else {
            issued.inputs(level)
        }
    }

    pub fn capped_weights(
        &self,
        cap: Option<f64>,
        issued: &Issued,
        level: usize,
        weights: &mut [f64],
        scratch: &mut Scratch,
    ) {
        self.weights(issued, level, weights, scratch);
        if let Some(cap) = cap {
            cap_weights(cap, issued.inputs(level), weights);
        }
    }

    /// Moves each level's forecast by what capping its weights changes.
    #[inline(never)]
    pub fn cap(&self, cap: f64, issued: &mut Issued, scratch: &mut Scratch) {
        let mut weights = std::mem::take(&mut scratch.signal);
        for index in 0..issued.levels.len() {
            let mut level = issued.levels[index];
            if level.play.is_nan() {
                continue;
            }
            weights.clear();
            weights.resize(issued.models, 0.0);
            self.weights(issued, index, &mut weights, scratch);
            let inputs = self.capped_inputs(issued, index);
            let before = weighted_sum(&weights, inputs);
            cap_weights(cap, inputs, &mut weights);
            level.forecast += weighted_sum(&weights, inputs) - before;
            // A plain learner learns at the capped play, so that it finds the best use of the rest.
            match self {
                Self::Auto(_) => issued.moved = true,
                _ => level.play = level.forecast,
            }
            issued.levels[index] = level;
        }
        scratch.signal = weights;
    }
}

impl Blend for AnyBlend {
    delegate! {
        [Auto, Weighted, Ridge, Average]
        fn grow(&mut self, models: usize) -> Result<()>;
        fn predict(&mut self, loss: &impl Loss, question: &Question, size: Size, issued: &mut Issued, scratch: &mut Scratch);
        fn weights(&self, issued: &Issued, level: usize, weights: &mut [f64], scratch: &mut Scratch);
        fn learn(&mut self, loss: &impl Loss, size: Size, issued: &mut Issued, news: News, scratch: &mut Scratch);
        fn close(&mut self, issued: &mut Issued);
        fn guarantee(&self, model: usize) -> Guarantee;
    }
}

/// Copies forecasts, with NaN for those that are absent. Returns how many are present.
#[inline]
pub(super) fn keep_present(given: &[f64], kept: &mut [f64]) -> f64 {
    let (one, absent) = (1.0, f64::NAN);
    sweep!(read(given) write(kept) with(one, absent) {
        let present = given.abs().simd_le(MAX_VALUE);
        kept = present.select(given, absent);
        let count = only(present, one);
    } sum(count))[0]
}

/// Limits each weight to `cap`, or to an equal share if too few models are present. The excess goes
/// to the others in proportion to their weights, or equally if they have none.
fn cap_weights(cap: f64, inputs: &[f64], weights: &mut [f64]) {
    let cap = cap.max(1.0 / kernel::order::count_and_sum(Cpu::ANY, inputs).0);
    while weights.iter().any(|&weight| weight > cap) {
        let excess: f64 = weights.iter().map(|weight| (weight - cap).max(0.0)).sum();
        weights.iter_mut().for_each(|weight| *weight = weight.min(cap));
        let has_room = |weight: f64, input: f64| weight < cap && !input.is_nan();
        let open = weights.iter().zip(inputs).filter(|(weight, input)| has_room(**weight, **input));
        let (count, total) = open.fold((0.0, 0.0), |(n, sum), (weight, _)| (n + 1.0, sum + weight));
        for (weight, _) in weights.iter_mut().zip(inputs).filter(|(w, x)| has_room(**w, **x)) {
            *weight += excess * if total > 0.0 { *weight / total } else { 1.0 / count };
        }
    }
}
