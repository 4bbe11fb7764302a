//! Labels that come with their features and no id, as river gives them.
//!
//! The mixer must judge a step size by what it predicted in time, not by what it would say now. So
//! predictions are kept for a while, and a label is joined to the oldest with equal features.

use std::collections::{BTreeMap, VecDeque};

use belated::Ticket;
use belated::linear::Feature;
use belated_tables::Result;
use serde::{Deserialize, Serialize};

use super::Stream;

/// How many further predictions one is kept for. Many callers never give a label.
const KEPT: usize = 50_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Unnamed {
    /// By fingerprint, then round.
    open: BTreeMap<(u64, u64), Ticket>,
    /// The latest keys, open or not.
    order: VecDeque<(u64, u64)>,
    /// The fingerprint of the latest prediction, if no label has come since.
    latest: Option<u64>,
}

/// A hash that ignores the order of the features.
fn fingerprint(features: &[Feature]) -> u64 {
    let hash = |feature: &Feature| {
        let bits = u64::from(feature.key) << 32 | u64::from(feature.value.to_bits());
        xxhash_rust::xxh3::xxh3_64(&bits.to_le_bytes())
    };
    features.iter().map(hash).fold(0, u64::wrapping_add)
}

impl Stream {
    /// Predicts for an example whose label may come by [`learn_unnamed`](Self::learn_unnamed).
    /// Asking twice in a row counts once.
    pub fn predict_unnamed(&mut self, features: &[Feature]) -> Result<f64> {
        let (Unnamed { open, order, latest }, print) = (&mut self.unnamed, fingerprint(features));
        if *latest == Some(print) {
            return self.peek(features, 0.0);
        }
        let (ticket, prediction) = self.model.predict(features, 0.0)?;
        *latest = Some(print);
        open.insert((print, ticket.round()), ticket);
        order.push_back((print, ticket.round()));
        let oldest = (order.len() > KEPT).then(|| order.pop_front()).flatten();
        if let Some(ticket) = oldest.and_then(|key| open.remove(&key)) {
            self.model.forget(ticket)?;
        }
        Ok(prediction)
    }

    /// Learns from a label for these features: as they were predicted, or else as they are now.
    pub fn learn_unnamed(&mut self, features: &[Feature], label: f64, weight: f64) -> Result<()> {
        self.model.settings().label(label, weight)?;
        let (Unnamed { open, latest, .. }, print) = (&mut self.unnamed, fingerprint(features));
        let key = open.range((print, 0)..=(print, u64::MAX)).next().map(|(key, _)| *key);
        let ticket = match key.and_then(|key| open.remove(&key)) {
            Some(ticket) => ticket,
            None => self.model.predict(features, 0.0)?.0,
        };
        *latest = None;
        Ok(self.model.learn(ticket, label, weight)?)
    }
}
