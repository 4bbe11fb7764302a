//! Guesses at the sum of the outstanding gradients.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::choice::named;
use crate::delay::{Delayed, Record};
use crate::geometry::DualNorm;
use crate::kernel;
use crate::optimistic::DormPlus;

named! {
    /// A built-in guess at the `n` outstanding gradients, the coming one included. Each is zero
    /// before the first arrival. Certificates hold whatever the hint.
    #[derive(Default)]
    pub enum Hint as "hint" {
        /// Zero.
        #[default]
        None = "none",
        /// `n` times the latest arrival.
        Recent = "recent",
        /// The sum of the latest `n` arrivals, and of at most 64.
        Previous = "previous",
        /// `n` times the mean arrival.
        Mean = "mean",
        /// A mix of the other four, learned by DORM+ from their errors.
        Learned = "learned",
    }
}

/// The hints that a learned hint mixes.
const MIXED: [Hint; 4] = [Hint::None, Hint::Recent, Hint::Previous, Hint::Mean];
const PREVIOUS_LIMIT: usize = 64;

/// What a learned hint keeps of one round.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Advice {
    /// The four hints, one after another.
    candidates: Vec<f64>,
    theta: Vec<f64>,
    record: Record,
}

impl Advice {
    pub fn rescale(&mut self, factor: f64) {
        kernel::scale(&mut self.candidates, factor);
        kernel::scale(&mut self.theta, factor);
    }
}

/// The latest arrivals, with a sliding sum of some of them.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Latest {
    /// Newest first.
    gradients: VecDeque<Vec<f64>>,
    /// The sum of the newest `summed`.
    sum: Vec<f64>,
    summed: usize,
    /// Arrivals since the sum was made afresh, which limits how long its rounding errors last.
    age: usize,
}

impl Latest {
    fn push(&mut self, gradient: &[f64], kept: usize) {
        if self.summed > 0 {
            self.slide_to(self.summed.min(kept - 1));
            kernel::add(&mut self.sum, gradient);
            (self.summed, self.age) = (self.summed + 1, self.age + 1);
        }
        let full = self.gradients.len() == kept;
        let mut newest = if full { self.gradients.pop_back() } else { None }.unwrap_or_default();
        kernel::copy_into(&mut newest, gradient);
        self.gradients.push_front(newest);
    }

    /// The sum of the newest `count`, or of all there are.
    fn sum_of(&mut self, count: usize) -> &[f64] {
        let count = count.min(self.gradients.len());
        if self.age >= PREVIOUS_LIMIT || count <= self.summed.abs_diff(count) + 1 {
            self.sum.fill(0.0);
            (self.summed, self.age) = (0, 0);
        }
        self.slide_to(count);
        &self.sum
    }

    fn slide_to(&mut self, count: usize) {
        let sign = if count > self.summed { 1.0 } else { -1.0 };
        for gradient in self.gradients.range(count.min(self.summed)..count.max(self.summed)) {
            kernel::add_scaled(&mut self.sum, sign, gradient);
        }
        self.summed = count;
    }

    fn vectors(&mut self) -> impl Iterator<Item = &mut Vec<f64>> {
        self.gradients.iter_mut().chain([&mut self.sum])
    }
}

/// The state behind the hints of one learner.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Hinter {
    hint: Hint,
    latest: Latest,
    total: Vec<f64>,
    arrivals: f64,
    /// The sum of the plays that await their signal, and the latest play.
    waiting: Vec<f64>,
    last_play: Vec<f64>,
    pub mixer: Option<Delayed<DormPlus>>,
}

impl Hinter {
    pub fn new(hint: Hint, dim: usize) -> Self {
        let mixer = (hint == Hint::Learned).then(|| DormPlus::new(MIXED.len()).ok()).flatten();
        Self {
            hint,
            latest: Latest { gradients: VecDeque::new(), sum: vec![0.0; dim], summed: 0, age: 0 },
            total: vec![0.0; dim],
            arrivals: 0.0,
            waiting: vec![0.0; dim],
            last_play: vec![1.0 / dim as f64; dim],
            mixer: mixer.map(|mixer| Delayed::new(mixer, Hint::None)),
        }
    }

    pub fn grow(&mut self, dim: usize) {
        let own = [&mut self.total, &mut self.waiting, &mut self.last_play];
        self.latest.vectors().chain(own).for_each(|v| v.resize(dim, 0.0));
    }

    pub fn rescale(&mut self, factor: f64) {
        self.latest.vectors().chain([&mut self.total]).for_each(|v| kernel::scale(v, factor));
        if let Some(mixer) = &mut self.mixer {
            mixer.rescale(factor * factor);
        }
    }

    /// Learns of the plays that were made before hints were wanted.
    pub fn catch_up<'a>(&mut self, waiting: impl Iterator<Item = &'a [f64]>, latest: &[f64]) {
        waiting.for_each(|play| kernel::add(&mut self.waiting, play));
        if !latest.is_empty() {
            self.last_play.copy_from_slice(latest);
        }
    }

    /// Writes `θ = sum + h`, for `n` outstanding rounds. `h` is `given`, or the built-in hint.
    pub fn guess(
        &mut self,
        given: Option<&[f64]>,
        sum: &[f64],
        n: usize,
        as_regret: bool,
        advice: &mut Option<Box<Advice>>,
        theta: &mut [f64],
    ) {
        if given.is_some() || self.mixer.is_none() {
            *advice = None;
            match given {
                Some(hint) => theta.copy_from_slice(hint),
                None => self.built_in(self.hint, n, theta),
            }
            self.convert(as_regret, n, theta);
            return kernel::add(theta, sum);
        }
        let advice = advice.get_or_insert_default();
        advice.candidates.resize(MIXED.len() * sum.len(), 0.0);
        for (&hint, candidate) in MIXED.iter().zip(advice.candidates.chunks_mut(sum.len())) {
            self.built_in(hint, n, candidate);
            self.convert(as_regret, n, candidate);
        }
        if let Some(mixer) = &mut self.mixer {
            mixer.play(None, &mut advice.record);
        }
        theta.copy_from_slice(sum);
        for (&weight, hint) in
            advice.record.round.play.iter().zip(advice.candidates.chunks(sum.len()))
        {
            kernel::add_scaled(theta, weight, hint);
        }
        kernel::copy_into(&mut advice.theta, theta);
    }

    fn built_in(&mut self, hint: Hint, n: usize, out: &mut [f64]) {
        out.fill(0.0);
        let Some(newest) = self.latest.gradients.front() else { return };
        match hint {
            Hint::None | Hint::Learned => {}
            Hint::Recent => kernel::add_scaled(out, n as f64, newest),
            Hint::Previous => out.copy_from_slice(self.latest.sum_of(n)),
            Hint::Mean => kernel::add_scaled(out, n as f64 / self.arrivals, &self.total),
        }
    }

    /// Turns a guess at gradients into a guess at regrets, by subtracting its loss under the mean
    /// outstanding play. The latest play stands in for the coming one.
    fn convert(&self, as_regret: bool, n: usize, hint: &mut [f64]) {
        if as_regret {
            let loss = kernel::dot(hint, &self.waiting) + kernel::dot(hint, &self.last_play);
            kernel::shift(hint, -loss / n as f64);
        }
    }

    pub fn played(&mut self, play: &[f64]) {
        kernel::add(&mut self.waiting, play);
        self.last_play.copy_from_slice(play);
    }

    /// Stops waiting for a play, leaving `unanswered` others.
    pub fn settled(&mut self, play: &[f64], unanswered: usize) {
        match unanswered {
            0 => self.waiting.fill(0.0),
            _ => kernel::add_scaled(&mut self.waiting, -1.0, play),
        }
    }

    /// Takes a `gradient`, whose `signal` is already in the `sum`, leaving `unanswered` others.
    pub fn arrived(
        &mut self,
        gradient: &[f64],
        signal: &[f64],
        sum: &[f64],
        norm: &dyn DualNorm,
        record: &mut Record,
        unanswered: usize,
    ) {
        self.settled(&record.round.play, unanswered);
        let kept =
            if matches!(self.hint, Hint::Previous | Hint::Learned) { PREVIOUS_LIMIT } else { 1 };
        self.latest.push(gradient, kept);
        kernel::add(&mut self.total, gradient);
        self.arrivals += 1.0;

        let (Some(mixer), Some(advice)) = (&mut self.mixer, &mut record.advice) else { return };
        // The mix's loss is `|z| |θ - Z|`, the hint's part in the bound; this is its gradient.
        let Advice { candidates, theta: slope, record } = &mut **advice;
        let played_dim = slope.len();
        slope.resize(gradient.len(), 0.0);
        kernel::add_scaled(slope, -1.0, sum);
        norm.subgradient(slope);
        let size = norm.dual_norm(signal);
        let losses: [f64; MIXED.len()] = std::array::from_fn(|index| {
            size * kernel::dot(&candidates[index * played_dim..][..played_dim], slope)
        });
        mixer.arrive(kernel::Cpu::ANY, record, &losses, true);
    }

    pub fn dropped(&mut self, advice: Option<&mut Advice>) {
        if let (Some(mixer), Some(advice)) = (&mut self.mixer, advice) {
            mixer.close(&mut advice.record);
        }
    }
}
