//! Intervals around point forecasts: tracked from the errors, or borrowed from the models.

use serde::{Deserialize, Serialize};

use super::blend::Scratch;
use super::round::{Interval, Issued, News, Question, is_present};
use super::weighted::awake_weights;
use crate::delay::{Delayed, Record};
use crate::geometry::Cube;
use crate::kernel::order::{count_and_sum, median, weighted_median};
use crate::kernel::{self, Cpu, normal_quantile};
use crate::optimistic::Omd;
use crate::{Hint, Loss, Rule, StandardLoss};

/// Steps beyond this many share the last tracker.
const MAX_STEPS: usize = 1000;
/// A normal error's standard deviation, in mean absolute errors.
const DEVIATIONS: f64 = 1.2533;
/// How many errors the mean absolute error remembers.
const MEMORY: f64 = 30.0;
/// The inverse step size: a miss moves an end by about a tenth of a deviation.
const LAMBDA: f64 = 10.0;
/// How far, in deviations, an end may move from the normal quantile.
const REACH: f64 = 20.0;

/// Tracks the quantiles of the ensemble's error, for each step ahead.
///
/// An end is `forecast + deviation (z + x)`, where `z` is the normal quantile and `x` is played by
/// delayed gradient descent on the pinball loss. While `x` stays within its reach, the share of
/// misses tends to the nominal one on any data, since `x` is proportional to their difference.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Tracker {
    coverages: Vec<f64>,
    /// The levels of each coverage's lower and upper end, and their normal quantiles.
    levels: Vec<f64>,
    normal: Vec<f64>,
    steps: Vec<Step>,
    fresh: Step,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Step {
    learner: Delayed<Omd<Cube>>,
    /// The discounted sum and count of absolute errors.
    errors: f64,
    count: f64,
}

/// What tracking keeps of a round.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Tracking {
    record: Record,
    /// Whether the intervals had a width to learn about.
    has_width: bool,
}

impl Tracker {
    /// A tracker for these coverages, if there are any.
    pub fn new(coverages: &[f64]) -> Option<Self> {
        let levels: Vec<f64> =
            coverages.iter().flat_map(|c| [0.5 - c / 2.0, 0.5 + c / 2.0]).collect();
        let descent =
            Omd::new(Cube::new(levels.len(), REACH).ok()?, Rule::Constant(LAMBDA)).ok()?;
        // No certificate is reported, so none is kept tight.
        let learner = Delayed::new(descent.with_window(1), Hint::None);
        Some(Self {
            coverages: coverages.to_vec(),
            normal: levels.iter().map(|&level| normal_quantile(level)).collect(),
            levels,
            steps: Vec::new(),
            fresh: Step { learner, errors: 0.0, count: 0.0 },
        })
    }

    /// The typical size of the error at a step. Before it has errors of its own, a nearer step's
    /// stands in, and before that the models' disagreement.
    fn typical_error(&self, step: usize, issued: &Issued, scratch: &mut Vec<f64>) -> f64 {
        if let Some(known) = self.steps[..=step].iter().rev().find(|known| known.errors > 0.0) {
            // As in Student's t, few errors warrant a wider interval.
            return known.errors / known.count * (1.0 + 1.0 / known.count);
        }
        let distances: Vec<f64> =
            issued.inputs(0).iter().map(|x| (x - issued.forecast()).abs()).collect();
        2.0 * median(Cpu::ANY, &distances, count_and_sum(Cpu::ANY, &distances).0, scratch)
    }

    #[inline(never)]
    pub fn predict(&mut self, issued: &mut Issued, scratch: &mut Vec<f64>) {
        let (step, forecast) = (issued.step.min(MAX_STEPS), issued.forecast());
        if forecast.is_nan() {
            issued.tracking = None;
            return;
        }
        if self.steps.len() <= step {
            self.steps.resize(step + 1, self.fresh.clone());
        }
        let deviation = DEVIATIONS * self.typical_error(step, issued, scratch);
        let tracking = issued.tracking.get_or_insert_default();
        tracking.has_width = deviation > 0.0;
        self.steps[step].learner.play(None, &mut tracking.record);
        let end =
            |at: usize| forecast + deviation * (self.normal[at] + tracking.record.round.play[at]);
        for (index, &coverage) in self.coverages.iter().enumerate() {
            nest(&mut issued.intervals, forecast, coverage, end(2 * index), end(2 * index + 1));
        }
    }

    #[inline(never)]
    pub fn learn(
        &mut self,
        issued: &mut Issued,
        news: News,
        is_final: bool,
        gradient: &mut Vec<f64>,
    ) {
        let error = (news.actual - issued.forecast()).abs();
        let Some(tracking) = &mut issued.tracking else { return };
        let step = &mut self.steps[issued.step.min(MAX_STEPS)];
        let ends = issued.intervals.iter().flat_map(|interval| [interval.low, interval.high]);
        let pinball = StandardLoss::Pinball;
        gradient.clear();
        gradient.extend(ends.zip(&self.levels).map(|(end, &level)| {
            news.change(&pinball, |actual| pinball.slope(end, actual, level))
        }));
        kernel::scale(gradient, f64::from(tracking.has_width));
        step.learner.arrive(Cpu::ANY, &mut tracking.record, gradient, is_final);
        if news.previous().is_none() {
            // One wild actual must not widen the intervals for long.
            let limit = if step.errors > 0.0 { REACH * step.errors / step.count } else { error };
            step.errors = step.errors * (1.0 - 1.0 / MEMORY) + error.min(limit);
            step.count = step.count * (1.0 - 1.0 / MEMORY) + 1.0;
        }
    }

    pub fn close(&mut self, issued: &mut Issued) {
        if let Some(tracking) = &mut issued.tracking {
            self.steps[issued.step.min(MAX_STEPS)].learner.close(&mut tracking.record);
        }
    }
}

/// Adds an interval, widened if need be to hold the forecast and the interval before it.
fn nest(intervals: &mut Vec<Interval>, forecast: f64, coverage: f64, low: f64, high: f64) {
    let (inner_low, inner_high) =
        intervals.last().map_or((forecast, forecast), |it| (it.low, it.high));
    intervals.push(Interval { coverage, low: low.min(inner_low), high: high.max(inner_high) });
}

/// Puts the models' own intervals around the combined point forecast: each end lies at the weighted
/// median of the distances from the models' points to their ends. An interval that no model gives
/// is left out.
pub(super) fn borrow(
    question: &Question,
    weights: &[f64],
    issued: &mut Issued,
    scratch: &mut Scratch,
) {
    let (forecast, models) = (issued.forecast(), issued.models);
    let positive: Vec<f64> = weights.iter().map(|weight| weight.max(0.0)).collect();
    for (&coverage, both) in question.coverages.iter().zip(question.ends.chunks(2 * models)) {
        let [low, high] = [&both[..models], &both[models..]].map(|ends| {
            let distance =
                |(&end, point): (&f64, &f64)| if is_present(end) { end - point } else { f64::NAN };
            scratch.values.clear();
            scratch.values.extend(ends.iter().zip(issued.inputs(0)).map(distance));
            scratch.more.resize(models, 0.0);
            awake_weights(&positive, &scratch.values, &mut scratch.more);
            let any = count_and_sum(Cpu::ANY, &scratch.values).0 > 0.0;
            any.then(|| {
                forecast
                    + weighted_median(
                        Cpu::ANY,
                        &scratch.values,
                        &scratch.more,
                        1.0,
                        &mut scratch.order,
                    )
                    .value()
            })
        });
        if let (Some(low), Some(high)) = (low, high) {
            nest(&mut issued.intervals, forecast, coverage, low, high);
        }
    }
}
