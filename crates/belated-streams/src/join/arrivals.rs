//! The labels that are at hand but not yet due.

use std::cmp::{Ordering, Reverse};
use std::collections::{BinaryHeap, VecDeque};

use belated::Ticket;
use serde::{Deserialize, Serialize};

/// Arrivals are ordered by when they are due, then by when they were asked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Arrival {
    pub due: i64,
    pub ticket: Ticket,
    pub label: f64,
    pub weight: f64,
    pub id: Box<[u8]>,
}

impl Ord for Arrival {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        (self.due, self.ticket.round()).cmp(&(other.due, other.ticket.round()))
    }
}

impl PartialOrd for Arrival {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Arrival {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Arrival {}

/// A priority queue that takes constant time for what comes in order, as a fixed delay's labels do.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Arrivals {
    in_order: VecDeque<Arrival>,
    overtaking: BinaryHeap<Reverse<Arrival>>,
}

impl Arrivals {
    pub fn len(&self) -> usize {
        self.in_order.len() + self.overtaking.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arrival> {
        self.in_order.iter().chain(self.overtaking.iter().map(|Reverse(arrival)| arrival))
    }

    #[inline]
    pub fn push(&mut self, arrival: Arrival) {
        if self.in_order.back().is_none_or(|last| *last < arrival) {
            self.in_order.push_back(arrival);
        } else {
            self.overtaking.push(Reverse(arrival));
        }
    }

    #[inline]
    pub fn likely_next(&self) -> Option<&Arrival> {
        self.overtaking.peek().map(|Reverse(first)| first).or(self.in_order.front())
    }

    /// The first arrival, if it is due by `now`.
    #[inline]
    pub fn pop(&mut self, now: i64) -> Option<Arrival> {
        match self.overtaking.peek() {
            Some(Reverse(first)) if self.in_order.front().is_none_or(|other| first < other) => {
                if first.due > now {
                    None
                } else {
                    self.overtaking.pop().map(|Reverse(it)| it)
                }
            }
            _ => self.in_order.pop_front_if(|first| first.due <= now),
        }
    }
}
