//! The records of open rounds, found by ticket in constant time.

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Names one round, so that its feedback can come later and in any order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Ticket {
    round: u64,
    slot: u32,
}

impl Ticket {
    /// The round's number, from 1.
    pub fn round(self) -> u64 {
        self.round
    }
}

/// Slots that are reused with their buffers: memory follows the most rounds ever open at once, and
/// a steady stream allocates nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Outstanding<T> {
    /// Each record with its round's number, or 0 if the slot is free.
    slots: Vec<(u64, T)>,
    free: Vec<u32>,
}

impl<T: Default> Outstanding<T> {
    /// Opens a round. The record holds leftovers of an earlier one.
    #[inline(always)]
    pub fn open(&mut self, round: u64) -> (Ticket, &mut T) {
        let slot = self.free.pop().unwrap_or_else(|| self.add_slot());
        let (number, record) = &mut self.slots[slot as usize];
        *number = round;
        (Ticket { round, slot }, record)
    }

    #[inline(never)]
    fn add_slot(&mut self) -> u32 {
        self.slots.push(Default::default());
        (self.slots.len() - 1) as u32
    }

    #[inline(always)]
    fn find(&self, Ticket { round, slot }: Ticket) -> Result<usize> {
        match self.slots.get(slot as usize) {
            Some((number, _)) if *number == round && round > 0 => Ok(slot as usize),
            _ => Err(Error::UnknownRound(round)),
        }
    }

    #[inline(always)]
    pub fn get(&self, ticket: Ticket) -> Result<&T> {
        self.find(ticket).map(|slot| &self.slots[slot].1)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, ticket: Ticket) -> Result<&mut T> {
        self.find(ticket).map(|slot| &mut self.slots[slot].1)
    }

    /// The record last written under `ticket`'s slot, whether or not its round is still open.
    #[inline(always)]
    pub fn leftover(&self, ticket: Ticket) -> &T {
        &self.slots[ticket.slot as usize].1
    }

    /// As [`leftover`](Self::leftover).
    #[inline(always)]
    pub fn leftover_mut(&mut self, ticket: Ticket) -> &mut T {
        &mut self.slots[ticket.slot as usize].1
    }

    /// How many rounds are open.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.slots.len() - self.free.len()
    }

    /// Frees the slot of a ticket that is known to be open.
    #[inline(always)]
    pub fn release(&mut self, ticket: Ticket) {
        self.slots[ticket.slot as usize].0 = 0;
        self.free.push(ticket.slot);
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.slots.iter().filter(|(number, _)| *number > 0).map(|(_, record)| record)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.slots.iter_mut().filter(|(number, _)| *number > 0).map(|(_, record)| record)
    }

    /// Drops the buffers that are kept only for reuse.
    pub fn shrink(&mut self) {
        for &slot in &self.free {
            self.slots[slot as usize].1 = T::default();
        }
    }
}
