//! Theorem 1's sum for mirror descent, kept in amortised `O(d)` however the signals arrive.
//!
//! Round `t` costs `huber(|E_t|, |v_{t+1}|) / λ_{t+1}`, where `v` is a step's direction and `E_t` is
//! the sum of the signals of rounds up to `t`, less `θ_t`. It changes until all those rounds have
//! arrived, so rounds wait in a queue and are booked oldest first. One that is still missing when
//! the queue outgrows its window is booked as zero; `huber` is `q`-Lipschitz in its first argument,
//! so its signal later costs at most its norm times the path walked since.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::ring::Ring;
use super::{Arrival, Round};
use crate::geometry::DualNorm;
use crate::kernel::{self, Cpu, huber, sweep};

/// How many rounds mirror descent keeps open for the sake of a tight certificate.
pub const DEFAULT_WINDOW: usize = 1024;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Entry {
    /// `|v_t|` and `1 / λ_t`.
    size: f64,
    rate: f64,
    is_final: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Ledger {
    pub window: usize,
    /// Each with its drift `E_t - E_{t-1}`: the round's arrived signal less `v_t`.
    open: Ring<Entry>,
    /// How many of them will get no further signal.
    finals: usize,
    /// `E` of the last booked round.
    error: Vec<f64>,
    booked: f64,
    path: f64,
    unsettled: Unsettled,
}

/// The rounds that were booked while their signal could still change, with the path's length then.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Unsettled {
    /// In order. Settled rounds leave gaps, which are swept out once they are the majority.
    rounds: VecDeque<(u64, Option<f64>)>,
    gaps: usize,
}

impl Unsettled {
    #[inline(never)]
    fn add(&mut self, number: u64, path: f64) {
        self.rounds.push_back((number, Some(path)));
    }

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
            open: Ring::new(1, dim),
            finals: 0,
            error: vec![0.0; dim],
            booked: 0.0,
            path: 0.0,
            unsettled: Unsettled::default(),
        }
    }

    pub fn grow(&mut self, dim: usize) {
        self.open.widen(dim);
        self.error.resize(dim, 0.0);
    }

    /// Multiplies every signal and guess so far by `factor`, leaving the `λ` as they were.
    pub fn rescale(&mut self, factor: f64) {
        for number in self.open.numbers() {
            let (entry, drift) = self.open.get(number, self.error.len());
            kernel::scale(drift, factor);
            entry.size *= factor;
        }
        kernel::scale(&mut self.error, factor);
        self.booked *= factor * factor;
        let paths = self.unsettled.rounds.iter_mut().filter_map(|(_, path)| path.as_mut());
        paths.chain([&mut self.path]).for_each(|path| *path *= factor);
    }

    /// Opens a round. `step` writes `-v` to its argument and returns `|v|`; `rate` is `1 / λ`.
    #[inline(always)]
    pub fn open(
        &mut self,
        cpu: Cpu,
        dim: usize,
        norm: &impl DualNorm,
        rate: f64,
        mut step: impl FnMut(&mut [f64]) -> f64,
    ) {
        let (entry, drift) = self.open.push(dim);
        *entry = Entry { size: step(drift), rate, is_final: false };
        while (self.finals > 0 || self.open.len() > self.window) && self.open.len() > 1 {
            let (oldest, is_crowded) = (self.open.numbers().start, self.open.len() > self.window);
            let (entry, drift) = self.open.front(dim);
            if entry.is_final {
                self.finals -= 1;
            } else if is_crowded {
                self.unsettled.add(oldest, self.path);
            } else {
                break;
            }
            cpu.add(&mut self.error[..dim], drift);
            self.book_oldest(norm.dual_norm_on(cpu, &self.error[..dim]));
        }
    }

    /// Books the oldest round, given the size of its `E`.
    #[inline(always)]
    fn book_oldest(&mut self, error: f64) {
        let next = self.open.pop();
        self.booked += huber(error, next.size) * next.rate;
        self.path += next.size * next.rate;
    }

    #[inline(always)]
    pub fn arrive(&mut self, cpu: Cpu, norm: &impl DualNorm, arrival: Arrival) {
        let Arrival { signal, round: &Round { number, .. }, is_final, .. } = arrival;
        let (oldest, dim) = (self.open.numbers().start, signal.len());
        if number == oldest && is_final && self.open.len() > 1 {
            let (drift, error) = (self.open.front(dim).1, &mut self.error[..dim]);
            sweep!(on(cpu) read(signal, drift) write(error) { error += drift + signal; });
            self.book_oldest(norm.dual_norm_on(cpu, &self.error[..dim]));
        } else if number >= oldest {
            let (entry, drift) = self.open.get(number, dim);
            cpu.add(drift, signal);
            entry.is_final = is_final;
            self.finals += usize::from(is_final);
        } else {
            self.arrive_after_booking(norm, signal, number, is_final);
        }
    }

    #[inline(never)]
    fn arrive_after_booking(
        &mut self,
        norm: &impl DualNorm,
        signal: &[f64],
        number: u64,
        is_final: bool,
    ) {
        if let Some(path_then) = self.unsettled.find(number).and_then(|path| *path) {
            self.booked += norm.dual_norm(signal) * (self.path - path_then);
            kernel::add(&mut self.error, signal);
        }
        if is_final {
            self.unsettled.remove(number);
        }
    }

    pub fn close(&mut self, number: u64) {
        if self.open.numbers().contains(&number) {
            let (entry, _) = self.open.get(number, self.error.len());
            self.finals += usize::from(!std::mem::replace(&mut entry.is_final, true));
        } else {
            self.unsettled.remove(number);
        }
    }

    /// The sum over all rounds. No step follows the last, which pays `|E_T|² / 2λ_T` in full:
    /// without that term the bound is false.
    pub fn total(&self, norm: &impl DualNorm, last_rate: f64) -> f64 {
        let (mut error, mut total) = (self.error.clone(), self.booked);
        let mut nexts = self.open.iter().skip(1);
        for (_, drift) in self.open.iter() {
            kernel::add(&mut error, drift);
            let size = norm.dual_norm(&error);
            total += match nexts.next() {
                Some((next, _)) => huber(size, next.size) * next.rate,
                None => 0.5 * size * size * last_rate,
            };
        }
        total
    }
}
