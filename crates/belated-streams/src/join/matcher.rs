//! Hands a file's labels to a stream as its examples come.

use std::collections::hash_map::Entry;

use belated_tables::Result;
use serde::Serialize;

use super::{Refusal, Stream};
use crate::Moments;
use crate::read::{Late, LateLabels};

/// How often something was refused, and where first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub(crate) struct Tally {
    pub count: u64,
    pub first_row: u64,
    pub first_id: String,
}

impl Tally {
    pub fn add(&mut self, row: u64, id: &[u8]) {
        if self.count == 0 || row < self.first_row {
            (self.first_row, self.first_id) = (row, String::from_utf8_lossy(id).into_owned());
        }
        self.count += 1;
    }
}

pub(crate) struct Matcher {
    pub labels: LateLabels,
    /// Labels whose examples may be still to come: those without a time, or of the time `now`.
    early: foldhash::HashMap<Box<[u8]>, Late>,
    now: i64,
    /// A tally for each [`Refusal`].
    pub refused: [Tally; 4],
    /// Whether any label had no time, of its own or from its example.
    pub has_untimed: bool,
}

impl Matcher {
    pub fn new(labels: LateLabels) -> Self {
        let (early, refused) = Default::default();
        Self { labels, early, now: i64::MIN, refused, has_untimed: false }
    }

    /// Books the labels that are known by `now`, before the example of that time.
    #[inline]
    pub fn before(&mut self, stream: &mut Stream, now: i64) -> Result<()> {
        if self.labels.are_timed() && now > self.now && !self.early.is_empty() {
            self.give_up(stream);
        }
        self.now = now;
        while let Some(late) = self.labels.next(now)? {
            if stream.is_pending(&late.id) || late.time.is_some_and(|time| time < now) {
                self.book(stream, &late);
                self.check()?;
                continue;
            }
            match self.early.entry(late.id.clone()) {
                Entry::Vacant(place) => drop(place.insert(late)),
                Entry::Occupied(_) => {
                    self.refused[Refusal::Repeated as usize].add(late.line, &late.id)
                }
            }
        }
        Ok(())
    }

    /// Books the label of the example just predicted. One for which nothing says when it is known
    /// waits for the end.
    #[inline]
    pub fn after(&mut self, stream: &mut Stream, id: &[u8], moments: Moments) {
        if (self.labels.are_timed() || moments.known.is_some())
            && let Some(late) = self.early.remove(id)
        {
            self.book(stream, &late);
        }
    }

    /// Books all that is left.
    pub fn finish(&mut self, stream: &mut Stream) -> Result<()> {
        self.give_up(stream);
        while let Some(late) = self.labels.next(i64::MAX)? {
            self.book(stream, &late);
        }
        self.check()
    }

    /// Refuses labels that were taken without the times that `--time-col` promised.
    fn check(&self) -> Result<()> {
        self.has_untimed.then(|| self.labels.lack_of_times()).flatten().map_or(Ok(()), Err)
    }

    fn give_up(&mut self, stream: &mut Stream) {
        std::mem::take(&mut self.early).values().for_each(|late| self.book(stream, late));
    }

    fn book(&mut self, stream: &mut Stream, late: &Late) {
        self.has_untimed |= late.time.is_none() && stream.waits_without_time(&late.id);
        if let Some(refusal) = stream.book(&late.id, late.label, late.time) {
            self.refused[refusal as usize].add(late.line, &late.id);
        }
    }
}
