//! A series' actuals, each handed over once it is known and no sooner.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::input::Actual;
use crate::time::{DAY, Period};

/// What a forecast may know.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Horizon {
    pub cutoff: i64,
    /// The latest target whose period is over.
    pub last_complete: i64,
}

impl Horizon {
    /// After all the data.
    pub const END: Self = Self { cutoff: i64::MAX, last_complete: i64::MAX };

    #[inline]
    fn reaches(self, actual: &Actual) -> bool {
        actual.as_of <= self.cutoff && (actual.is_dated() || actual.target <= self.last_complete)
    }
}

/// The longest calendar periods that all of a series' targets and cutoffs so far are the starts of.
///
/// It is judged from the issues so far and not from the whole table, so that later rows cannot
/// change what an earlier forecast knew.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Calendar {
    targets: Period,
    cutoffs: Period,
}

impl Default for Calendar {
    fn default() -> Self {
        Self { targets: Period::Year, cutoffs: Period::Year }
    }
}

impl Calendar {
    /// Takes in an issue's wall-clock times. `offset` is how far that clock is ahead of UTC; where
    /// that is in doubt, a period is over only if it is under the `least` offset too.
    #[inline]
    pub fn horizon(
        &mut self,
        cutoff: i64,
        (offset, least): (i64, i64),
        mut targets: impl Iterator<Item = i64>,
    ) -> Horizon {
        while let Some(target) = (self.targets > Period::Instant).then(|| targets.next()).flatten()
        {
            self.targets = self.targets.narrowed_to(target);
        }
        // Cutoffs cannot be finer than targets that are not, so there is no need to look.
        if self.targets > Period::Instant {
            self.cutoffs = self.cutoffs.min(self.targets).narrowed_to(cutoff + offset);
        }
        // Half a day's margin allows for a change of the clocks.
        let last_complete =
            self.labelled().map(|period| period.start(cutoff + least) - offset - DAY / 2);
        Horizon { cutoff, last_complete: last_complete.unwrap_or(i64::MAX) }
    }

    /// The period that targets label, if cutoffs fall inside it.
    pub fn labelled(self) -> Option<Period> {
        (self.cutoffs < self.targets).then_some(self.targets)
    }
}

/// Every version of a series' actuals.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Inbox {
    /// Ordered by target and then by `as_of`. Between live jobs, old ones are kept elsewhere.
    pub versions: Vec<Actual>,
    /// Those not yet handed over, ordered by when they are known and then by target.
    pub queue: VecDeque<Actual>,
    /// Of those handed over, the one with the latest target.
    pub latest: Option<Actual>,
}

impl Inbox {
    /// An inbox of these actuals, which are ordered by target and then by `as_of`.
    pub fn new(versions: Vec<Actual>) -> Self {
        let mut queue = versions.clone();
        queue.sort_by_key(|actual| actual.as_of);
        Self { versions, queue: queue.into(), latest: None }
    }

    /// The next actual that is known at `horizon`.
    #[inline(always)]
    pub fn take(&mut self, horizon: Horizon) -> Option<Actual> {
        let first = self.queue.front().filter(|first| first.as_of <= horizon.cutoff)?;
        let actual =
            if horizon.reaches(first) { self.queue.pop_front() } else { self.take_later(horizon) }?;
        if self.latest.is_none_or(|latest| latest.target <= actual.target) {
            self.latest = Some(actual);
        }
        Some(actual)
    }

    /// As `take`, where the first in the queue is published but its period is not over.
    #[inline(never)]
    fn take_later(&mut self, horizon: Horizon) -> Option<Actual> {
        let mut published = self.queue.iter().take_while(|actual| actual.as_of <= horizon.cutoff);
        let at = published.position(|actual| horizon.reaches(actual))?;
        self.queue.remove(at)
    }

    /// The latest version of a target that has been handed over by `horizon`.
    #[inline(always)]
    pub fn known(&self, target: i64, horizon: Horizon) -> Option<Actual> {
        if self.latest.is_none_or(|latest| latest.target < target) {
            return None;
        }
        self.versions_of(target).iter().rfind(|actual| horizon.reaches(actual)).copied()
    }

    /// Whether a version only repeats the one before it.
    pub fn repeats(&self, actual: &Actual) -> bool {
        let before =
            self.versions_of(actual.target).iter().rfind(|other| other.as_of < actual.as_of);
        before.is_some_and(|before| before.value == actual.value)
    }

    /// Every version of one target, oldest first.
    #[inline(never)]
    pub fn versions_of(&self, target: i64) -> &[Actual] {
        let rest = &self.versions[self.versions.partition_point(|actual| actual.target < target)..];
        &rest[..rest.partition_point(|actual| actual.target == target)]
    }
}
