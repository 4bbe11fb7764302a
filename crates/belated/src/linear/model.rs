//! A linear model with tickets for its predictions and checks on its inputs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::coordinate::{Ftrl, Omd, Play};
use super::labels::{Label, Labels};
use super::ladder::{Issued, Ladder};
use super::plain::Plain;
use super::prefetch::prefetch_after;
use super::settings::bounded;
use super::slots::{Entry, Slots};
use super::{Feature, Method, Settings};
use crate::outstanding::Outstanding;
use crate::{Error, Result, Ticket};

/// The most examples that may await their labels.
pub const MAX_PENDING: u64 = 30_000_000;

/// The most features that those examples may have between them.
pub const MAX_PENDING_FEATURES: u64 = 2_000_000_000;

/// A sparse linear model whose labels may come late, in any order, or never.
///
/// Memory follows the features seen and the predictions that await a label. A refused call changes
/// nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Model {
    settings: Settings,
    slots: Slots,
    learner: Learner,
    labels: Labels,
    open: Outstanding<Open>,
    /// How many examples are open, and their features.
    pending: u64,
    pending_features: u64,
    rounds: u64,
    /// The weighted sums of the losses as issued, and of the base rate's.
    loss: f64,
    base_loss: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Learner {
    Auto(Box<Ladder>),
    Ftrl(Plain<Ftrl>),
    Omd(Plain<Omd>),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Open {
    entries: Vec<Entry>,
    offset: f64,
    prediction: f64,
    base_rate: f64,
    /// What the learner keeps: the first under `auto`, else the second.
    issued: Option<Issued>,
    plays: Vec<Play>,
}

/// The progressive loss: each prediction is scored as it was issued, once its label has come.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Score {
    /// How many labels of positive weight have come.
    pub labels: u64,
    /// The sum of their importance weights.
    pub weight: f64,
    /// The weighted mean loss; `None` before the first label.
    pub loss: Option<f64>,
    /// The same for the best constant, as known at each prediction.
    pub base_loss: Option<f64>,
}

/// A fixed linear model: its margin is the offset, plus the intercept, plus weights times values.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Weights {
    /// The constant term.
    pub intercept: f64,
    /// The weights other than zero, by the low bits of their keys.
    pub features: BTreeMap<u32, f64>,
}

/// How the predictions as issued compare with one fixed model, over the labels that have come.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Certificate {
    /// The linearised regret: at least the sum of our weighted losses less the fixed model's.
    pub regret: f64,
    /// The proved upper limit on `regret`; `None` under `omd`.
    pub bound: Option<f64>,
    /// A diagnostic between the two; `None` under `auto`.
    pub measured: Option<f64>,
}

impl Model {
    /// A model that has seen nothing.
    pub fn new(settings: Settings) -> Result<Self> {
        settings.check()?;
        let mut learner = match settings.method {
            Method::Auto => Learner::Auto(Box::new(Ladder::new())),
            Method::Ftrl => Learner::Ftrl(Plain::default()),
            Method::Omd => Learner::Omd(Plain::default()),
        };
        let slots = Slots::new(settings.bits);
        learner.grow(&slots);
        Ok(Self {
            slots,
            labels: Labels::new(settings.objective()),
            open: Outstanding::default(),
            pending: 0,
            pending_features: 0,
            rounds: 0,
            loss: 0.0,
            base_loss: 0.0,
            learner,
            settings,
        })
    }

    /// What the model was built from.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Predicts, and keeps the example until it is [`learn`](Self::learn)ed from or
    /// [`forget`](Self::forget) is called. `offset` is added to the margin; it is usually 0.
    /// Under the logistic loss the prediction is a probability.
    pub fn predict(&mut self, features: &[Feature], offset: f64) -> Result<(Ticket, f64)> {
        let all_features = self.pending_features + features.len() as u64;
        if self.pending >= MAX_PENDING || all_features > MAX_PENDING_FEATURES {
            return Err(Error::Incompatible(
                "over 30,000,000 examples, or 2,000,000,000 of their features, would await a label; \
                 shorten the delay or the window",
            ));
        }
        self.issue(features, offset)
    }

    fn issue(&mut self, features: &[Feature], offset: f64) -> Result<(Ticket, f64)> {
        bounded("the offset", offset)?;
        if !features.iter().fold(true, |finite, feature| finite & feature.value.is_finite()) {
            return Err(Error::Incompatible("a feature's value is not finite"));
        }
        self.rounds += 1;
        self.pending += 1;
        self.pending_features += features.len() as u64;
        let Self { settings, slots, learner, labels, .. } = self;
        let (ticket, open) = self.open.open(self.rounds);
        let Open { entries, plays, .. } = open;
        let known = slots.len();
        match learner {
            Learner::Auto(ladder) => slots.look_up(features, entries, ladder.expecter()),
            _ => slots.look_up(features, entries, drop),
        }
        if slots.len() > known {
            learner.grow(slots);
        }
        let margin = match learner {
            Learner::Auto(ladder) => {
                let (margin, issued) = ladder.predict(settings, labels.centre, entries);
                open.issued = Some(issued);
                margin
            }
            Learner::Ftrl(plain) => plain.predict(settings, labels, entries, plays),
            Learner::Omd(plain) => plain.predict(settings, labels, entries, plays),
        };
        open.prediction = settings.objective().prediction(offset + margin);
        (open.offset, open.base_rate) = (offset, labels.base_rate);
        Ok((ticket, open.prediction))
    }

    /// Starts fetching from memory what the next example needs, and the one after it. It changes
    /// nothing, but makes a large model faster.
    #[inline]
    pub fn expect(&self, next: &[Feature], after: &[Feature]) {
        if let Learner::Auto(ladder) = &self.learner {
            self.slots.known(next).for_each(ladder.expecter());
        }
        self.slots.expect(after);
    }

    /// As [`expect`](Self::expect), for the next label.
    #[inline]
    pub fn expect_label(&self, ticket: Ticket) {
        if let (Learner::Auto(ladder), Ok(open)) = (&self.learner, self.open.get(ticket)) {
            open.entries.iter().map(|entry| entry.slot).for_each(ladder.expecter());
            // Where labels keep their order, the records of the next lie just after these.
            prefetch_after(open);
            prefetch_after(&open.entries[..]);
        }
    }

    /// Predicts for an example that will get no label. No later prediction changes.
    pub fn peek(&mut self, features: &[Feature], offset: f64) -> Result<f64> {
        let (ticket, prediction) = self.issue(features, offset)?;
        self.forget(ticket).map(|()| prediction)
    }

    /// Scores a prediction against its label and learns from it, `weight` times over. Logistic
    /// labels are 1, and 0 or -1.
    pub fn learn(&mut self, ticket: Ticket, label: f64, weight: f64) -> Result<()> {
        let value = self.settings.label(label, weight)?;
        if weight == 0.0 {
            return self.forget(ticket);
        }
        let Self { settings, learner, labels, .. } = self;
        let (open, objective) = (self.open.get(ticket)?, settings.objective());
        let label = Label { value, weight, offset: open.offset };
        self.loss += weight * objective.value(open.prediction, value);
        self.base_loss += weight * objective.value(open.base_rate, value);
        let slope = weight * objective.slope(open.prediction, value);

        let (first, before) = (labels.count == 0, labels.centre);
        labels.add(objective, label);
        // Against no base at all, the first label's error would be its whole size, and would
        // dwarf every later gradient.
        let centre = if first { labels.centre } else { before };
        let Open { entries, plays, .. } = open;
        match (learner, &open.issued) {
            (Learner::Auto(ladder), Some(issued)) => {
                ladder.learn(settings, (labels, centre), (entries, issued), (label, slope));
            }
            (Learner::Auto(_), None) => return Err(Error::UnknownRound(ticket.round())),
            (Learner::Ftrl(plain), _) => plain.learn(settings, labels, entries, plays, slope),
            (Learner::Omd(plain), _) => plain.learn(settings, labels, entries, plays, slope),
        }
        self.forget(ticket)
    }

    /// Gives up on a prediction's label.
    #[inline]
    pub fn forget(&mut self, ticket: Ticket) -> Result<()> {
        self.pending_features -= self.open.get(ticket)?.entries.len() as u64 - 1;
        self.pending -= 1;
        self.open.release(ticket);
        Ok(())
    }

    /// Drops the buffers that are kept only for reuse, which makes a saved model smaller.
    pub fn shrink(&mut self) {
        self.open.shrink();
    }

    /// The progressive loss so far, beside the base rate's.
    pub fn score(&self) -> Score {
        let Labels { count, weight, .. } = self.labels;
        let mean = |sum: f64| (count > 0).then(|| sum / weight);
        Score { labels: count, weight, loss: mean(self.loss), base_loss: mean(self.base_loss) }
    }

    /// The value of every label so far, if they are all alike.
    pub fn only_label(&self) -> Option<f64> {
        (self.labels.count > 0 && !self.labels.vary).then_some(self.labels.mean)
    }

    /// The weights as they are now.
    pub fn weights(&self) -> Weights {
        let by_slot = self.slot_weights();
        let keyed = self.slots.keys().iter().copied().zip(by_slot[1..].iter().copied());
        Weights {
            intercept: self.intercept(),
            features: keyed.filter(|(_, weight)| *weight != 0.0).collect(),
        }
    }

    /// The present weight of one feature.
    pub fn weight(&self, key: u32) -> f64 {
        self.slots.find(key).map_or(0.0, |slot| self.slot_weight(slot))
    }

    /// The present constant term.
    pub fn intercept(&self) -> f64 {
        self.slot_weight(0) + self.centre()
    }

    /// The regret to the present weights, had they been known from the start, with its bound.
    pub fn certificate(&self) -> Certificate {
        self.slot_certificate(&self.slot_weights())
    }

    /// The regret to any fixed weights within the radius, with its bound.
    pub fn certificate_at(&self, weights: &Weights) -> Result<Certificate> {
        let weight = |key| weights.features.get(key).copied().unwrap_or(0.0);
        let mut u = vec![weights.intercept - self.centre()];
        u.extend(self.slots.keys().iter().map(weight));
        if !u.iter().all(|u| u.is_finite() && u.abs() <= self.settings.limits().radius) {
            return Err(Error::Incompatible("the comparator is outside the learner's domain"));
        }
        Ok(self.slot_certificate(&u))
    }

    /// What the learner adds to the margin besides its weights.
    fn centre(&self) -> f64 {
        if self.settings.method == Method::Auto { self.labels.centre } else { 0.0 }
    }

    fn slot_weight(&self, slot: usize) -> f64 {
        match &self.learner {
            Learner::Auto(ladder) => ladder.weight(&self.settings, slot),
            Learner::Ftrl(plain) => plain.weight(&self.settings, &self.labels, slot),
            Learner::Omd(plain) => plain.weight(&self.settings, &self.labels, slot),
        }
    }

    fn slot_weights(&self) -> Vec<f64> {
        (0..self.slots.len()).map(|slot| self.slot_weight(slot)).collect()
    }

    fn slot_certificate(&self, u: &[f64]) -> Certificate {
        match &self.learner {
            Learner::Auto(ladder) => ladder.certificate(&self.settings, self.centre(), u),
            Learner::Ftrl(plain) => plain.certificate(&self.settings, u),
            Learner::Omd(plain) => plain.certificate(&self.settings, u),
        }
    }
}

impl Learner {
    fn grow(&mut self, slots: &Slots) {
        match self {
            Self::Auto(ladder) => ladder.grow(slots.len(), slots.limit()),
            Self::Ftrl(plain) => plain.grow(slots.len()),
            Self::Omd(plain) => plain.grow(slots.len()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_model_takes_an_example_only_once_another_has_left() {
        let features = [Feature { key: 1, value: 1.0 }; 2];
        for (pending, pending_features) in [(MAX_PENDING - 1, 0), (0, MAX_PENDING_FEATURES - 3)] {
            let empty = Model::new(Settings::default()).unwrap();
            let mut model = Model { pending, pending_features, ..empty };
            let (last, _) = model.predict(&features, 0.0).unwrap();
            let refusal = model.predict(&features, 0.0).unwrap_err().to_string();
            assert!(refusal.contains("shorten the delay"), "{refusal}");
            model.peek(&features, 0.0).unwrap();
            model.learn(last, 1.0, 1.0).unwrap();
            model.predict(&features, 0.0).unwrap();
        }
    }
}
