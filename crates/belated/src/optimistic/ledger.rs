//! Theorem 1's sum for mirror descent, kept in amortised `O(d)` however the signals arrive.
//!
//! Round `t` costs `huber(|E_t|, |v_{t+1}|) / λ_{t+1}`, where `v` is a step's direction and `E_t` is
//! the sum of the signals of rounds up to `t`, less `θ_t`. It changes until all those rounds have
//! arrived, so rounds wait in a queue and are booked oldest first. One that is still missing when
//! the queue outgrows its window is booked as zero; `huber` is `q`-Lipschitz in its first argument,
//! so its signal later costs at most its norm times the path walked since.

use std::collections::VecDeque;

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
    unsettled: Unsettled,
    #[serde(skip)]
    spare: Vec<Vec<f64>>,
}

/// The rounds that were booked while their signal could still change, with the path's length then.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Unsettled {
    /// In order. Settled rounds leave gaps, which are swept out once they are the majority.
    rounds: VecDeque<(u64, Option<f64>)>,
    gaps: usize,
}

impl Unsettled {
    fn find(&mut self, number: u64) -> Option<&mut Option<f64>> {
        let index = match self.rounds.front()? {
            (first, _) if *first == number => 0,
            _ => self.rounds.binary_search_by_key(&number, |round| round.0).ok()?,
        };
        Some(&mut self.rounds[index].1)
    }

    fn remove(&mut self, number: u64) {
        self.gaps += usize::from(self.find(number).and_then(Option::take).is_some());
        while self.rounds.pop_front_if(|(_, path)| path.is_none()).is_some() {
            self.gaps -= 1;
        }
        if 2 * self.gaps > self.rounds.len() {
            self.rounds.retain(|(_, path)| path.is_some());
            self.gaps = 0;
        }
    }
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
            unsettled: Unsettled::default(),
            spare: Vec::new(),
        }
    }

    pub fn grow(&mut self, dim: usize) {
        self.spare.clear();
        let drifts = self.open.iter_mut().map(|entry| &mut entry.drift);
        drifts.chain([&mut self.error, &mut self.zeros]).for_each(|v| v.resize(dim, 0.0));
    }

    /// Multiplies every signal and guess so far by `factor`, leaving the `λ` as they were.
    pub fn rescale(&mut self, factor: f64) {
        for entry in &mut self.open {
            kernel::scale(&mut entry.drift, factor);
            entry.next_size *= factor;
        }
        kernel::scale(&mut self.error, factor);
        self.booked *= factor * factor;
        let paths = self.unsettled.rounds.iter_mut().filter_map(|(_, path)| path.as_mut());
        paths.chain([&mut self.path]).for_each(|path| *path *= factor);
    }

    /// Opens a round. `step` writes `-v` to its argument and returns `|v|`; `rate` is `1 / λ`.
    #[inline(always)]
    pub fn open(&mut self, norm: &impl DualNorm, rate: f64, step: impl FnOnce(&mut [f64]) -> f64) {
        let mut drift = self.spare.pop().unwrap_or_else(|| self.zeros.clone());
        let size = step(&mut drift);
        if let Some(previous) = self.open.back_mut() {
            (previous.next_size, previous.next_rate) = (size, rate);
        }
        self.open.push_back(Entry { drift, next_size: 0.0, next_rate: 0.0, is_final: false });
        while self.open.len() > 1 && (self.open[0].is_final || self.open.len() > self.window) {
            if !self.open[0].is_final {
                self.unsettled.rounds.push_back((self.oldest, Some(self.path)));
            }
            self.book_oldest(norm, None);
        }
    }

    #[inline(always)]
    fn book_oldest(&mut self, norm: &impl DualNorm, signal: Option<&[f64]>) {
        let Some(entry) = self.open.pop_front() else { return };
        let error = norm.accumulate(&mut self.error, &entry.drift, signal.unwrap_or(&self.zeros));
        self.booked += huber(error, entry.next_size) * entry.next_rate;
        self.path += entry.next_size * entry.next_rate;
        self.oldest += 1;
        self.spare.push(entry.drift);
    }

    #[inline(always)]
    pub fn arrive(&mut self, norm: &impl DualNorm, arrival: &Arrival) {
        let &Arrival { signal, round, is_final, .. } = arrival;
        if round.number == self.oldest && is_final && self.open.len() > 1 {
            return self.book_oldest(norm, Some(signal));
        }
        if let Some(entry) = self.entry(round.number) {
            kernel::add(&mut entry.drift, signal);
        } else if let Some(path_then) = self.unsettled.find(round.number).and_then(|path| *path) {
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
            None => self.unsettled.remove(number),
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
