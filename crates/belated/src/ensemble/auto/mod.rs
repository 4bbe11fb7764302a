//! The default method. A forecast passes through four stages:
//!
//! 1. **Blend.** Outliers are clipped towards the median, and the models are averaged under weights
//!    that a [`Pool`] of series learns together.
//! 2. **Correct.** A small regression predicts the blend's error from the series' own past.
//! 3. **Hand over.** If the series' best models, or the plain median, have done clearly better than
//!    the corrected blend, they take its place.
//! 4. **Guard.** Optimistic FTRL mixes that forecast with every model. It alone carries the
//!    certificate, which therefore holds whatever the first three stages do.

mod correction;
mod fading;
mod forecast;
mod learn;
mod pool;
mod rivals;

use serde::{Deserialize, Serialize};

pub use pool::{Advice, Pool};

use super::Guarantee;
use super::blend::{Blend, Scratch};
use super::round::{Issued, News, Question, Size};
use super::weighted::guarantee_of;
use crate::delay::Delayed;
use crate::geometry::Entropy;
use crate::kernel::{self, inlined};
use crate::optimistic::Ftrl;
use crate::{Hint, Loss, Result, Rule};
use correction::{Correction, Features};
use fading::Mean;
use rivals::Rivals;

/// The guard's prior weight on the corrected forecast; the models share the rest.
const TRUST: f64 = 0.99;
/// The guard is tuned for a comparator about as unlikely as one model among thirty.
const GUARD_ALPHA: f64 = 8.0;
/// What is learned fades over this many delays.
const MEMORY: f64 = 50.0;
/// How much of a quick and of a slow mean survives each delivery of actuals.
const QUICK: f64 = 0.8;
const SLOW: f64 = 0.95;
/// The correction and the rivals are refitted when this share of their data is new.
const REFIT: f64 = 1.0 / 16.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Auto {
    /// Over the corrected forecast and then the models, on their losses.
    guard: Delayed<Ftrl<Entropy>>,
    /// For each model, the regret to it as given less the regret that the guard was shown.
    clipping_costs: Vec<f64>,
    /// The pool's regrets, what each weight has besides, and this series' signal for the pool.
    shared: Vec<f64>,
    head_start: f64,
    lesson: Vec<f64>,
    has_lesson: bool,
    teaches: bool,
    correction: Correction,
    rivals: Rivals,
    scales: Scales,
    clock: Clock,
    /// The least and the greatest median or actual so far.
    seen: (f64, f64),
    /// The largest actual so far, in size.
    largest_actual: f64,
    /// Quantile levels, each with the normal quantile there.
    #[serde(skip)]
    normal: Vec<(f64, f64)>,
}

/// How large errors have been. They make every signal free of units.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Scales {
    /// The median's loss, and its error as the loss's shape measures it: quick means.
    median_loss: Mean,
    median_error: Mean,
    /// The models' mean loss: a slow mean.
    model_loss: Mean,
    /// The models' standard deviation: a slow mean, over issues.
    spread: Mean,
    /// The median's typical error, in the forecasts' units.
    typical_error: f64,
    /// A model's typical error; 0 if the loss has no shape to tell it by.
    model_error: f64,
    /// The largest error that was learned from, fading.
    worst_error: f64,
}

/// The series' own time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Clock {
    issues: f64,
    deliveries: f64,
    /// How far memories have faded in all: minus the logarithm of what is left of the first.
    faded: f64,
    /// The rounds of the delivery at hand, and the sum of their ages in issues.
    arrived: f64,
    ages: f64,
    /// How many rounds count as one independent observation.
    overlap: f64,
    /// The rounds learned from, fading; and those since the last fit.
    rounds: f64,
    unfitted: f64,
}

/// What `auto` keeps of a round, besides the clipped forecasts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Notes {
    stages: Vec<Stages>,
    /// The index of the level nearest to the median.
    centre: usize,
    features: Features,
    /// The models' standard deviation at the centre, and its ratio to the usual one.
    spread: f64,
    relative_spread: f64,
    issue: f64,
    /// Fixed when the first actual arrives, so that a revision can take back exactly what it taught.
    terms: learn::Terms,
}

impl Notes {
    #[inline(always)]
    fn centre(&self, size: Size) -> usize {
        if size.levels == 1 { 0 } else { self.centre }
    }
}

/// One level's forecast after each stage.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Stages {
    median: f64,
    /// The mean under the pool's weights.
    pooled: f64,
    blend: f64,
    corrected: f64,
    /// The mean under the series' own weights.
    leaders: f64,
    /// What the guard was offered.
    offered: f64,
    /// The guard's weight on the models that are present.
    guard_weight: f64,
    present: f64,
    is_clipped: bool,
}

/// The guard's weight on the corrected forecast. It stays positive, as every model may be absent.
#[inline(always)]
fn own_weight(play: &[f64]) -> f64 {
    kernel::larger(play[0], 1e-280)
}

#[inline(always)]
fn widened((least, greatest): (f64, f64), value: f64) -> (f64, f64) {
    (kernel::smaller(value, least), kernel::larger(value, greatest))
}

fn guard_prior(models: usize) -> Result<Entropy> {
    let mut prior = vec![(1.0 - TRUST) / models as f64; models + 1];
    prior[0] = TRUST;
    Entropy::with_prior(prior)
}

impl Auto {
    pub fn new(models: usize, hint: Hint) -> Result<Self> {
        let guard = Ftrl::new(guard_prior(models)?, Rule::AdaGrad).with_alpha(GUARD_ALPHA)?;
        Ok(Self {
            guard: Delayed::new(guard.unmeasured(), hint),
            clipping_costs: vec![0.0; models],
            shared: vec![0.0; models],
            head_start: 0.0,
            lesson: vec![0.0; models],
            has_lesson: false,
            teaches: true,
            correction: Correction::new(),
            rivals: Rivals::new(models),
            scales: Scales::default(),
            clock: Clock::default(),
            seen: (f64::INFINITY, f64::NEG_INFINITY),
            largest_actual: 0.0,
            normal: Vec::new(),
        })
    }

    /// The models' forecasts at a level, after clipping.
    #[inline(always)]
    pub fn clipped(issued: &Issued, level: usize) -> &[f64] {
        &issued.notes[issued.size().span(level)]
    }

    /// Ends a delivery of actuals: the past fades, and fits that have grown stale are renewed.
    #[inline(always)]
    fn settle(&mut self, is_squared: bool) {
        let Self { clock, scales, .. } = self;
        if clock.arrived > 0.0 {
            let Clock { arrived, ages, .. } = *clock;
            // Rounds that are outstanding together have much the same error. The 3 is a prior: a
            // coefficient must earn its place even when nothing is late.
            clock.overlap = 3.0 * arrived + ages;
            (clock.arrived, clock.ages) = (0.0, 0.0);
            clock.deliveries += 1.0;
            let fading = arrived / (MEMORY * ages);
            let kept = fading::left_after(fading);
            clock.faded += fading;
            clock.rounds *= kept;
            scales.typical_error = learn::error_size(scales.median_error.value(), is_squared);
            scales.worst_error *= kept;
            scales.median_loss.fade(QUICK);
            scales.median_error.fade(QUICK);
            scales.model_loss.fade(SLOW);
            self.correction.fade(kept);
            self.rivals.fade(kept);
        }
        if clock.unfitted > REFIT * clock.rounds {
            clock.unfitted = 0.0;
            let observations = clock.rounds / clock.overlap;
            kernel::compiled(inlined!(|cpu| {
                self.correction.fit(cpu, observations);
                self.rivals.fit(cpu, observations, clock.overlap, scales.model_loss.value());
            }));
        }
    }
}

impl Blend for Auto {
    fn grow(&mut self, models: usize) -> Result<()> {
        let prior = guard_prior(models)?;
        self.guard.grow_with(models + 1, |guard, sum| guard.grow_into(prior, sum));
        for by_model in [&mut self.clipping_costs, &mut self.shared, &mut self.lesson] {
            by_model.resize(models, 0.0);
        }
        self.rivals.grow(models);
        Ok(())
    }

    #[inline(always)]
    fn predict(
        &mut self,
        loss: &impl Loss,
        question: &Question,
        size: Size,
        issued: &mut Issued,
        scratch: &mut Scratch,
    ) {
        self.consult(question.advice, size);
        let mut notes = issued.auto.take().unwrap_or_default();
        self.forecast(loss, question.forecasts, size, issued, &mut notes, scratch);
        issued.auto = Some(notes);
    }

    fn weights(&self, issued: &Issued, level: usize, weights: &mut [f64], scratch: &mut Scratch) {
        if let Some(notes) = &issued.auto {
            self.account(issued, level, &notes.stages[level], weights, scratch);
        }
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
        let mut notes = issued.auto.take().unwrap_or_default();
        self.take_in(loss, size, issued, &mut notes, news, scratch);
        self.guard.arrive_regret(
            size.cpu,
            &mut issued.record,
            &scratch.signal[..size.joined + 1],
            size.is_final,
        );
        issued.auto = Some(notes);
    }

    fn close(&mut self, issued: &mut Issued) {
        self.guard.close(&mut issued.record);
    }

    fn guarantee(&self, model: usize) -> Guarantee {
        guarantee_of(&self.guard, model + 1).charged(self.clipping_costs[model])
    }
}
