//! Theorem 1's sum for mirror descent, kept in amortised `O(d)` however the signals arrive.
//!
//! Round `t` costs `huber(|E_t|, |v_{t+1}|) / λ_{t+1}`, where `v` is a step's direction and `E_t` is
//! the sum of the signals of rounds up to `t`, less `θ_t`. It changes until all those rounds have
//! arrived, so rounds wait in a queue and are booked oldest first. One that is still missing when
//! the queue outgrows its window is booked as zero; `huber` is `q`-Lipschitz in its first argument,
//! so its signal later costs at most its norm times the path walked since.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use super::Arrival;
use crate::geometry::DualNorm;
use crate::kernel::{self, huber};

/// How many rounds mirror descent keeps open for the sake of a tight certificate.
pub const DEFAULT_WINDOW: usize = 1024;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Entry {
    /// `E_t - E_{t-1}`: the round's arrived signal less `v_t`.
    drift: Vec<f64>,
    /// `|v_{t+1}|` and `1 / λ_{t+1}`, once the next round is played.
    next_size: f64,
    next_rate: f64,
    is_final: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Ledger {
    pub window: usize,
    open: VecDeque<Entry>,
    /// The number of the oldest open round.
    oldest: u64,
    /// `E` of the last booked round.
    error: Vec<f64>,
    zeros: Vec<f64>,
    booked: f64,
    path: f64,
    /// The path's length when each round was booked whose signal may still change.
    unsettled: BTreeMap<u64, f64>,
    #[serde(skip)]
    spare: Vec<Vec<f64>>,
}

impl Ledger {
    pub fn new(dim: usize) -> Self {
        Self {
            window: DEFAULT_WINDOW,
            open: VecDeque::new(),
            oldest: 1,
            error: vec![0.0; dim],
            zeros: vec![0.0; dim],
            booked: 0.0,
            path: 0.0,
            unsettled: BTreeMap::new(),
            spare: Vec::new(),
        }
    }

    pub fn grow(&mut self, dim: usize) {
        self.spare.clear();
        let drifts = self.open.iter_mut().map(|entry| &mut entry.drift);
        drifts.chain([&mut self.error, &mut self.zeros]).for_each(|v| v.resize(dim, 0.0));
    }

    /// Opens a round. `step` writes `-v` to its argument and returns `|v|`; `rate` is `1 / λ`.
    #[inline]
    pub fn open(&mut self, norm: &impl DualNorm, rate: f64, step: impl FnOnce(&mut [f64]) -> f64) {
        let mut drift = self.spare.pop().unwrap_or_else(|| self.zeros.clone());
        let size = step(&mut drift);
        if let Some(previous) = self.open.back_mut() {
            (previous.next_size, previous.next_rate) = (size, rate);
        }
        self.open.push_back(Entry { drift, next_size: 0.0, next_rate: 0.0, is_final: false });
        while self.open.len() > 1 && (self.open[0].is_final || self.open.len() > self.window) {
            if !self.open[0].is_final {
                self.unsettled.insert(self.oldest, self.path);
            }
            self.book_oldest(norm, None);
        }
    }

    #[inline]
    fn book_oldest(&mut self, norm: &impl DualNorm, signal: Option<&[f64]>) {
        let Some(entry) = self.open.pop_front() else { return };
        let error = norm.accumulate(&mut self.error, &entry.drift, signal.unwrap_or(&self.zeros));
        self.booked += huber(error, entry.next_size) * entry.next_rate;
        self.path += entry.next_size * entry.next_rate;
        self.oldest += 1;
        self.spare.push(entry.drift);
    }

    #[inline]
    pub fn arrive(&mut self, norm: &impl DualNorm, arrival: &Arrival) {
        let &Arrival { signal, round, is_final, .. } = arrival;
        if round.number == self.oldest && is_final && self.open.len() > 1 {
            return self.book_oldest(norm, Some(signal));
        }
        if let Some(entry) = self.entry(round.number) {
            kernel::add(&mut entry.drift, signal);
        } else if let Some(path_then) = self.unsettled.get(&round.number) {
            self.booked += norm.dual_norm(signal) * (self.path - path_then);
            kernel::add(&mut self.error, signal);
        }
        if is_final {
            self.close(round.number);
        }
    }

    pub fn close(&mut self, number: u64) {
        match self.entry(number) {
            Some(entry) => entry.is_final = true,
            None => drop(self.unsettled.remove(&number)),
        }
    }

    fn entry(&mut self, number: u64) -> Option<&mut Entry> {
        self.open.get_mut(usize::try_from(number.checked_sub(self.oldest)?).ok()?)
    }

    /// The sum over all rounds. No step follows the last, which pays `|E_T|² / 2λ_T` in full:
    /// without that term the bound is false.
    pub fn total(&self, norm: &impl DualNorm, last_rate: f64) -> f64 {
        let (mut error, mut total) = (self.error.clone(), self.booked);
        for (index, entry) in self.open.iter().enumerate() {
            let size = norm.accumulate(&mut error, &entry.drift, &self.zeros);
            total += if index + 1 < self.open.len() {
                huber(size, entry.next_size) * entry.next_rate
            } else {
                0.5 * size * size * last_rate
            };
        }
        total
    }
}
