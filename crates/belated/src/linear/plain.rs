//! The methods `ftrl` and `omd`: one [`Coordinate`] a feature, fed the gradients as issued.

use serde::{Deserialize, Serialize};

use super::coordinate::{Coordinate, Play};
use super::labels::Labels;
use super::slots::Entry;
use super::{Certificate, Settings};

/// How far a first label moves the margin, in units of the labels' size, over the root of the
/// example's width.
const STEP: f64 = 0.7;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Plain<C> {
    /// Each slot's learner, and the largest size of its feature.
    cells: Vec<(C, f64)>,
    /// The mean squared length of an example whose features are divided by their sizes.
    width: f64,
}

impl<C: Coordinate> Plain<C> {
    pub fn grow(&mut self, slots: usize) {
        self.cells.resize_with(slots, Default::default);
    }

    /// `α` as a function of a feature's size.
    fn alpha(&self, settings: &Settings, labels: &Labels) -> impl Fn(f64) -> f64 + use<C> {
        let unit = STEP * STEP * labels.size * labels.size / self.width.max(1.0);
        let fixed = settings.alpha;
        move |size| fixed.unwrap_or_else(|| (unit / (size * size)).clamp(1e-200, 1e200))
    }

    pub fn predict(
        &self,
        settings: &Settings,
        labels: &Labels,
        entries: &[Entry],
        plays: &mut Vec<Play>,
    ) -> f64 {
        let (limits, alpha) = (settings.limits(), self.alpha(settings, labels));
        let mut margin = 0.0;
        plays.clear();
        plays.extend(entries.iter().map(|entry| {
            let ((learner, size), value) = (&self.cells[entry.slot as usize], entry.value.into());
            let play = learner.play(limits, alpha(size.max(f64::abs(value)).max(1e-60)));
            margin += play.weight * value;
            play
        }));
        margin
    }

    /// A key that an example repeats is simply two rounds of its learner.
    pub fn learn(
        &mut self,
        settings: &Settings,
        labels: &Labels,
        entries: &[Entry],
        plays: &[Play],
        slope: f64,
    ) {
        let nonzero = || entries.iter().zip(plays).filter(|(entry, _)| entry.value != 0.0);
        let mut width = 0.0;
        for (entry, _) in nonzero() {
            let (size, value) = (&mut self.cells[entry.slot as usize].1, f64::from(entry.value));
            *size = size.max(value.abs());
            width += (value * value) / (*size * *size);
        }
        self.width += (width - self.width) / labels.count as f64;
        let (limits, alpha) = (settings.limits(), self.alpha(settings, labels));
        for (entry, play) in nonzero() {
            let (learner, size) = &mut self.cells[entry.slot as usize];
            learner.arrive(limits, alpha(*size), *play, slope * f64::from(entry.value));
        }
    }

    pub fn weight(&self, settings: &Settings, labels: &Labels, slot: usize) -> f64 {
        let (learner, size) = &self.cells[slot];
        learner.play(settings.limits(), self.alpha(settings, labels)(size.max(1e-60))).weight
    }

    pub fn certificate(&self, settings: &Settings, u: &[f64]) -> Certificate {
        let pairs = || self.cells.iter().map(|(learner, _)| learner).zip(u);
        let bounds = || pairs().map(|(learner, &u)| learner.bounds(settings.limits(), u));
        Certificate {
            regret: pairs().map(|(learner, &u)| learner.regret(u)).sum(),
            bound: bounds().map(|bounds| bounds.theorem).sum(),
            measured: bounds().map(|bounds| bounds.measured).sum(),
        }
    }
}
