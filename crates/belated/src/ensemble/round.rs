//! One round: what was asked, and what was issued.

use serde::{Deserialize, Serialize};

use super::Advice;
use super::settings::check_increasing;
use crate::delay::Record;
use crate::error::{check_entries, check_length, require};
use crate::kernel::{self, Cpu, inlined};
use crate::{Error, Result};

/// The largest forecast or actual. Squared errors are squared again in a certificate, and must stay
/// finite. A larger forecast counts as absent.
pub const MAX_VALUE: f64 = 1e60;
/// The most models in one ensemble.
pub const MAX_MODELS: usize = 20_000;
/// The most quantile levels in one round.
pub const MAX_LEVELS: usize = 1000;
/// The most rounds of one ensemble that may be open at once.
pub const MAX_OPEN_ROUNDS: usize = 2_000_000;
/// The largest weight of a row.
pub const MAX_ROW_WEIGHT: f64 = 1e15;

/// Whether a forecast takes part: NaN, infinite and absurdly large ones do not.
#[inline]
pub fn is_present(forecast: f64) -> bool {
    forecast.abs() <= MAX_VALUE
}

/// The models' forecasts of one target.
#[derive(Clone, Copy, Debug)]
pub struct Question<'a> {
    /// One forecast per model at the first level, then at the second, and so on; NaN where there is
    /// none. A model keeps its position, and new models join at the end.
    pub forecasts: &'a [f64],
    /// The quantile levels, increasing.
    pub levels: &'a [f64],
    /// What each level's loss is multiplied by; empty for 1.
    pub weights: &'a [f64],
    /// The round's position among those issued at the same time, from 0.
    pub step: usize,
    /// Coverages of intervals that the models give around point forecasts.
    pub coverages: &'a [f64],
    /// For each coverage, every model's lower end and then every model's upper end.
    pub ends: &'a [f64],
    /// What a [`Pool`](super::Pool) of series has learned. Without it, `auto` is its own pool.
    pub advice: Option<&'a Advice>,
}

impl<'a> Question<'a> {
    /// One point forecast per model.
    #[inline(always)]
    pub fn point(forecasts: &'a [f64]) -> Self {
        Self::quantiles(forecasts, &[0.5])
    }

    /// Forecasts at these levels.
    #[inline(always)]
    pub fn quantiles(forecasts: &'a [f64], levels: &'a [f64]) -> Self {
        Self { forecasts, levels, weights: &[], step: 0, coverages: &[], ends: &[], advice: None }
    }

    /// Its size, given the models known so far, if it is valid.
    #[inline(always)]
    pub(super) fn size(&self, known: usize) -> Size {
        let (levels, found) = (self.levels.len(), self.forecasts.len());
        let models =
            if found == known * levels { known } else { (found / levels.max(1)).max(known) }.max(1);
        Size::new(levels, models)
    }

    #[inline(always)]
    pub(super) fn validate(&self, size: Size, (least, greatest): (f64, f64)) -> Result<()> {
        let Size { levels, models, .. } = size;
        let name = "the number of levels";
        require((1..=MAX_LEVELS).contains(&levels), name, levels as f64, "from 1 to 1,000")?;
        check_increasing("levels", &self.levels[..levels])?;
        check_length("list of forecasts", self.forecasts.len(), models * levels)?;
        require(models <= MAX_MODELS, "the number of models", models as f64, "at most 20,000")?;
        if !self.weights.is_empty() {
            check_length("list of weights", self.weights.len(), levels)?;
            let valid = |weight| (0.0..=MAX_ROW_WEIGHT).contains(&weight);
            check_entries("weights", self.weights, "from 0 to 1e15", valid)?;
        }
        if least.is_finite() || greatest.is_finite() {
            let valid = |forecast| !is_present(forecast) || (least..=greatest).contains(&forecast);
            check_entries("forecasts", self.forecasts, "in the loss's domain", valid)?;
        }
        if !self.coverages.is_empty() {
            if levels > 1 {
                return Err(Error::Incompatible(
                    "intervals go with point forecasts, not quantiles",
                ));
            }
            check_increasing("coverages", self.coverages)?;
            check_length(
                "list of interval ends",
                self.ends.len(),
                2 * self.coverages.len() * models,
            )?;
        }
        Ok(())
    }
}

/// What is known of a round when its code is compiled. It is passed by value, so that the compiler
/// can see it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Size {
    pub cpu: Cpu,
    pub levels: usize,
    pub models: usize,
    /// The models that have joined by now, which is more if some came after the round.
    pub joined: usize,
    /// Whether its actual is being revised.
    pub is_revised: bool,
    /// Whether it closes with that actual.
    pub is_final: bool,
}

impl Size {
    #[inline(always)]
    fn new(levels: usize, models: usize) -> Self {
        Self { cpu: Cpu::ANY, levels, models, joined: models, is_revised: false, is_final: false }
    }

    /// Runs `work` in a copy that is compiled for this size, if it is a usual one.
    #[inline(always)]
    pub fn specialise<R>(&self, mut work: impl FnMut(Self) -> R) -> R {
        let is_usual = self.levels == 1 && self.models == self.joined && !self.is_revised;
        kernel::unrolled(
            if is_usual { self.models } else { 0 },
            inlined!(move |cpu, fixed| match fixed {
                Some(models) => work(Self { cpu, is_final: self.is_final, ..Self::new(1, models) }),
                None => work(Self { cpu, ..*self }),
            }),
        )
    }

    /// Where a level stands among numbers that are laid out as the forecasts are.
    #[inline(always)]
    pub fn span(self, level: usize) -> std::ops::Range<usize> {
        level * self.models..level * self.models + self.models
    }
}

/// One level of an issued round.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Level {
    /// The quantile level.
    pub level: f64,
    /// What its loss is multiplied by.
    pub weight: f64,
    /// The combined forecast; NaN if no model gave one.
    pub forecast: f64,
    /// The method's own forecast, before the levels were sorted.
    pub(super) play: f64,
    /// The models' median if the method worked it out, or else NaN.
    pub(super) median: f64,
}

impl Level {
    #[inline(always)]
    pub(super) fn new(level: f64, weight: f64) -> Self {
        Self { level, weight, forecast: f64::NAN, play: f64::NAN, median: f64::NAN }
    }

    /// Issues the method's own forecast as it is.
    #[inline(always)]
    pub(super) fn set(&mut self, play: f64) {
        (self.play, self.forecast) = (play, play);
    }
}

/// An interval around a point forecast.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    /// The share of actuals that it should hold.
    pub coverage: f64,
    /// Its lower end.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
}

/// A round as it was issued.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Issued {
    /// The combined forecasts, which never decrease with the level.
    pub levels: Vec<Level>,
    /// Nested intervals around a point forecast, narrowest first.
    pub intervals: Vec<Interval>,
    /// The latest actual.
    pub actual: Option<f64>,
    /// The models' forecasts, laid out as in the question, with NaN for absent ones.
    pub(super) forecasts: Vec<f64>,
    pub(super) models: usize,
    pub(super) step: usize,
    /// Whether sorting or a cap moved a forecast away from its play.
    pub(super) moved: bool,
    /// The learner's record, and whatever else the method needs when the actual arrives.
    pub(super) record: Record,
    pub(super) notes: Vec<f64>,
    pub(super) auto: Option<Box<super::auto::Notes>>,
    pub(super) tracking: Option<Box<super::intervals::Tracking>>,
}

impl Issued {
    /// The combined forecast at the first level: that is, the point forecast.
    #[inline(always)]
    pub fn forecast(&self) -> f64 {
        self.levels[0].forecast
    }

    /// The models' forecasts at the level of this index, with NaN for absent ones.
    #[inline(always)]
    pub fn inputs(&self, level: usize) -> &[f64] {
        &self.forecasts[self.size().span(level)]
    }

    #[inline(always)]
    pub(super) fn size(&self) -> Size {
        Size::new(self.levels.len(), self.models)
    }

    /// The level of this index, if it has a forecast.
    #[inline(always)]
    pub(super) fn answer(&self, index: usize) -> Option<&Level> {
        Some(&self.levels[index]).filter(|level| !level.play.is_nan())
    }

    /// The levels that have a forecast, each with its index.
    pub(super) fn answered(&self) -> impl Iterator<Item = (usize, &Level)> {
        (0..self.levels.len()).filter_map(|index| Some((index, self.answer(index)?)))
    }
}

/// News of a round's actual. It is just two numbers, so that it is passed in registers.
#[derive(Clone, Copy, Debug)]
pub(super) struct News {
    pub actual: f64,
    previous: f64,
}

impl News {
    #[inline(always)]
    pub fn new(actual: f64, previous: Option<f64>) -> Self {
        Self { actual, previous: previous.unwrap_or(f64::NAN) }
    }

    /// The actual that this one revises.
    #[inline(always)]
    pub fn previous(self) -> Option<f64> {
        (!self.previous.is_nan()).then_some(self.previous)
    }

    /// Visits each actual that the loss scores, with 1 to add it or -1 to take it back.
    #[inline(always)]
    pub fn each(self, loss: &impl crate::Loss, mut visit: impl FnMut(f64, f64)) {
        let versions = [(self.actual, 1.0), (self.previous, -1.0)];
        for &(actual, sign) in &versions[..1 + usize::from(self.previous().is_some())] {
            if loss.scores(actual) {
                visit(actual, sign);
            }
        }
    }

    /// What the news changes in a function of the actual that is zero where the loss scores none.
    #[inline(always)]
    pub fn change(self, loss: &impl crate::Loss, of: impl Fn(f64) -> f64) -> f64 {
        let new = if loss.scores(self.actual) { of(self.actual) } else { 0.0 };
        match self.previous() {
            Some(old) if loss.scores(old) => new - of(old),
            _ => new,
        }
    }
}
