//! A series' open rounds, found by their target.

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
    rounds: Vec<Open>,
    /// How many rounds at the front are closed. They are dropped in bulk.
    closed: usize,
    /// How many rounds at the back were added since the order was last restored.
    unsorted: usize,
    /// No deadline is earlier.
    next_deadline: u64,
}

impl OpenRounds {
    #[inline(always)]
    pub fn push(&mut self, round: Open) {
        if self.rounds.len() == self.rounds.capacity() && 2 * self.closed >= self.rounds.len() {
            self.shrink();
        }
        let in_order =
            self.unsorted == 0 && self.rounds.last().is_none_or(|last| last.target <= round.target);
        self.unsorted += usize::from(!in_order);
        self.expect(round.deadline);
        self.rounds.push(round);
    }

    /// Drops the closed rounds at the front, as before saving.
    #[inline(never)]
    pub fn shrink(&mut self) {
        self.rounds.drain(..std::mem::take(&mut self.closed).min(self.rounds.len()));
    }

    /// Notes that a round has this deadline.
    #[inline]
    pub fn expect(&mut self, deadline: u64) {
        self.next_deadline = self.next_deadline.min(deadline);
    }

    /// Visits the open rounds of a target, oldest first, and returns how many there were.
    #[inline(always)]
    pub fn visit<E>(
        &mut self,
        target: i64,
        mut visit: impl FnMut(&mut Open, Ticket) -> Result<(), E>,
    ) -> Result<usize, E> {
        if self.unsorted > 0 {
            self.merge();
        }
        let rounds = self.rounds.get_mut(self.closed..).unwrap_or_default();
        let is_first = rounds.first().is_none_or(|first| first.target >= target);
        let start =
            if is_first { 0 } else { rounds.partition_point(|round| round.target < target) };
        let mut count = 0;
        for round in rounds[start..].iter_mut().take_while(|round| round.target == target) {
            if let Some(ticket) = round.ticket {
                visit(round, ticket)?;
                count += 1;
            }
        }
        self.closed += rounds.iter().take_while(|round| round.ticket.is_none()).count();
        Ok(count)
    }

    /// Puts the latest rounds in their places. Overlapping windows disturb only the back.
    #[inline(never)]
    fn merge(&mut self) {
        let rounds = self.rounds.get_mut(self.closed..).unwrap_or_default();
        let (old, new) = rounds.split_at(rounds.len() - std::mem::take(&mut self.unsorted));
        let earliest = new.iter().map(|round| round.target).min();
        let start = old.partition_point(|round| Some(round.target) <= earliest);
        rounds[start..].sort_by_key(|round| round.target);
    }

    /// Whether any round's deadline may be `issue` or earlier.
    #[inline(always)]
    pub fn is_due(&self, issue: u64) -> bool {
        issue >= self.next_deadline
    }

    /// Visits the open rounds whose deadline is `issue` or earlier. Each must be closed or given a
    /// later one.
    pub fn expire<E>(
        &mut self,
        issue: u64,
        mut visit: impl FnMut(&mut Open, Ticket) -> Result<(), E>,
    ) -> Result<(), E> {
        self.merge();
        for round in self.rounds.iter_mut().filter(|round| round.deadline <= issue) {
            round.ticket.map_or(Ok(()), |ticket| visit(round, ticket))?;
        }
        self.rounds.retain(|round| round.ticket.is_some());
        self.closed = 0;
        self.next_deadline =
            self.rounds.iter().map(|round| round.deadline).min().unwrap_or(u64::MAX);
        Ok(())
    }

    /// No open round has a later target.
    pub fn last_target(&self) -> Option<i64> {
        self.rounds.iter().skip(self.closed).map(|round| round.target).max()
    }

    /// The rounds that have no actual yet.
    pub fn unanswered(&self) -> impl Iterator<Item = &Open> {
        self.rounds.iter().filter(|round| round.ticket.is_some() && !round.is_answered)
    }
}
