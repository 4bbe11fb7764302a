//! A series' open rounds, found by their target.

use std::collections::VecDeque;

use belated::Ticket;
use serde::{Deserialize, Serialize};

/// A round that may still hear of its actual.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Open {
    pub target: i64,
    pub cutoff: i64,
    /// `None` once it is closed.
    pub ticket: Option<Ticket>,
    pub is_answered: bool,
    /// When its actual is expected.
    pub due: i64,
    /// The series' issue after which it closes.
    pub deadline: u64,
}

/// Open rounds, ordered by target and then by cutoff.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct OpenRounds {
    rounds: VecDeque<Open>,
    /// How many rounds at the back were added since the order was last restored.
    unsorted: usize,
    /// No deadline is earlier.
    next_deadline: u64,
}

impl OpenRounds {
    #[inline]
    pub fn push(&mut self, round: Open) {
        let in_order =
            self.unsorted == 0 && self.rounds.back().is_none_or(|last| last.target <= round.target);
        self.unsorted += usize::from(!in_order);
        self.expect(round.deadline);
        self.rounds.push_back(round);
    }

    /// Notes that a round has this deadline.
    #[inline]
    pub fn expect(&mut self, deadline: u64) {
        self.next_deadline = self.next_deadline.min(deadline);
    }

    /// Visits the open rounds of a target, oldest first, and returns how many there were.
    #[inline]
    pub fn visit<E>(
        &mut self,
        target: i64,
        mut visit: impl FnMut(&mut Open, Ticket) -> Result<(), E>,
    ) -> Result<usize, E> {
        if self.unsorted > 0 {
            self.merge();
        }
        let is_first = self.rounds.front().is_none_or(|first| first.target >= target);
        let mut at =
            if is_first { 0 } else { self.rounds.partition_point(|round| round.target < target) };
        let mut count = 0;
        while let Some(round) = self.rounds.get_mut(at).filter(|round| round.target == target) {
            if let Some(ticket) = round.ticket {
                visit(round, ticket)?;
                count += 1;
            }
            at += 1;
        }
        while self.rounds.pop_front_if(|first| first.ticket.is_none()).is_some() {}
        Ok(count)
    }

    /// Puts the latest rounds in their places. Overlapping windows disturb only the back.
    fn merge(&mut self) {
        let rounds = self.rounds.make_contiguous();
        let (old, new) = rounds.split_at(rounds.len() - std::mem::take(&mut self.unsorted));
        let earliest = new.iter().map(|round| round.target).min();
        let start = old.partition_point(|round| Some(round.target) <= earliest);
        rounds[start..].sort_by_key(|round| round.target);
    }

    /// Visits the open rounds whose deadline is `issue` or earlier. Each must be closed or given a
    /// later one.
    #[inline]
    pub fn expire<E>(
        &mut self,
        issue: u64,
        mut visit: impl FnMut(&mut Open, Ticket) -> Result<(), E>,
    ) -> Result<(), E> {
        if issue < self.next_deadline {
            return Ok(());
        }
        self.merge();
        for round in self.rounds.iter_mut().filter(|round| round.deadline <= issue) {
            round.ticket.map_or(Ok(()), |ticket| visit(round, ticket))?;
        }
        self.rounds.retain(|round| round.ticket.is_some());
        self.next_deadline =
            self.rounds.iter().map(|round| round.deadline).min().unwrap_or(u64::MAX);
        Ok(())
    }

    /// No open round has a later target.
    pub fn last_target(&self) -> Option<i64> {
        self.rounds.iter().map(|round| round.target).max()
    }

    /// The rounds that have no actual yet.
    pub fn unanswered(&self) -> impl Iterator<Item = &Open> {
        self.rounds.iter().filter(|round| round.ticket.is_some() && !round.is_answered)
    }
}
