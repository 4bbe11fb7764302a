//! Labels that come with their features and no id, as river gives them.
//!
//! The mixer must judge a step size by what it predicted in time, not by what it would say now. So
//! predictions are kept for a while, and a label is joined to the oldest with equal features.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use belated::Ticket;
use belated::linear::Feature;
use belated_tables::Result;
use serde::{Deserialize, Serialize};

use super::Stream;

/// How many further predictions one is kept for. Many callers never give a label.
const KEPT: usize = 50_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Unnamed {
    /// The predictions from the oldest open one on, which has the number `first`.
    kept: VecDeque<Kept>,
    first: u64,
    /// The numbers of the oldest and the newest open prediction with each fingerprint.
    #[serde(skip)]
    chains: foldhash::HashMap<u64, [u64; 2]>,
    /// The fingerprint of the latest prediction, if no label has come since.
    latest: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Kept {
    print: u64,
    /// `None` once it is closed.
    ticket: Option<Ticket>,
    /// The number of the next prediction with this fingerprint, if there is one.
    next: u64,
}

/// A hash that ignores the order of the features.
#[inline]
pub(super) fn fingerprint(features: &[Feature]) -> u64 {
    let hash = |feature: &Feature| {
        let bits = u64::from(feature.value.to_bits()) << 32 | u64::from(feature.key);
        // The constants are the first digits of π's fraction.
        let (a, b) = (bits ^ 0x243f_6a88_85a3_08d3, bits.rotate_left(32) ^ 0x1319_8a2e_0370_7344);
        let product = u128::from(a) * u128::from(b);
        product as u64 ^ (product >> 64) as u64
    };
    features.iter().map(hash).fold(0, u64::wrapping_add)
}

impl Unnamed {
    /// Rebuilds what is not saved.
    pub fn index(&mut self) {
        for (number, kept) in (self.first..).zip(&self.kept).filter(|it| it.1.ticket.is_some()) {
            self.chains.entry(kept.print).or_insert([number; 2])[1] = number;
        }
    }

    fn keep(&mut self, print: u64, ticket: Ticket) {
        let number = self.first + self.kept.len() as u64;
        self.kept.push_back(Kept { print, ticket: Some(ticket), next: number });
        let [_, newest] = self.chains.entry(print).or_insert([number; 2]);
        self.kept[(*newest - self.first) as usize].next = number;
        *newest = number;
    }

    /// Closes the oldest open prediction with this fingerprint.
    fn take(&mut self, print: u64) -> Option<Ticket> {
        let Entry::Occupied(mut chain) = self.chains.entry(print) else { return None };
        let [oldest, newest] = chain.get_mut();
        let kept = &mut self.kept[(*oldest - self.first) as usize];
        if oldest == newest {
            chain.remove();
        } else {
            *oldest = kept.next;
        }
        let ticket = kept.ticket.take();
        while self.kept.pop_front_if(|kept| kept.ticket.is_none()).is_some() {
            self.first += 1;
        }
        ticket
    }
}

impl Stream {
    /// Predicts for an example whose label may come by [`learn_unnamed`](Self::learn_unnamed).
    /// Asking twice in a row counts once.
    pub fn predict_unnamed(&mut self, features: &[Feature]) -> Result<f64> {
        let (unnamed, print) = (&mut self.unnamed, fingerprint(features));
        if unnamed.latest == Some(print) {
            return self.peek(features, 0.0);
        }
        let (ticket, prediction) = self.model.predict(features, 0.0)?;
        unnamed.latest = Some(print);
        unnamed.keep(print, ticket);
        if unnamed.kept.len() > KEPT
            && let Some(oldest) = unnamed.take(unnamed.kept[0].print)
        {
            self.model.forget(oldest)?;
        }
        Ok(prediction)
    }

    /// Learns from a label for these features: as they were predicted, or else as they are now.
    pub fn learn_unnamed(&mut self, features: &[Feature], label: f64, weight: f64) -> Result<()> {
        self.model.settings().label(label, weight)?;
        let ticket = match self.unnamed.take(fingerprint(features)) {
            Some(ticket) => ticket,
            None => self.model.predict(features, 0.0)?.0,
        };
        self.unnamed.latest = None;
        Ok(self.model.learn(ticket, label, weight)?)
    }

    /// Starts fetching from memory what the likeliest next [`learn_unnamed`](Self::learn_unnamed)
    /// needs.
    #[inline]
    pub fn expect_unnamed(&self) {
        if let Some(oldest) = self.unnamed.kept.front().and_then(|kept| kept.ticket) {
            self.model.expect_label(oldest);
        }
    }
}
