//! The reduction from delay to optimism, which serves every learner.

use serde::{Deserialize, Serialize};

use crate::hint::{Advice, Hint, Hinter};
use crate::kernel::{self, Cpu, inlined, sweep};
use crate::optimistic::{Arrival, Bounds, DormPlus, Optimistic, Round};

/// An optimistic learner under delayed feedback.
///
/// A learner wants a guess `θ` at the sum of all its signals so far, the coming one included. It is
/// given the sum `Z` of those that have arrived, plus a hint `h` at the outstanding rest:
///
/// ```text
/// θ_t = Z + h_t
/// ```
///
/// A signal that is late is thereby only a part of the guess that is wrong, and the learner's own
/// bound for wrong guesses is its bound under delay.
///
/// The caller keeps each round's [`Record`] and checks its inputs. [`Learner`](crate::Learner) does
/// both, and is what most programs want.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Delayed<L> {
    learner: L,
    hinter: Option<Box<Hinter>>,
    /// `Z`.
    sum: Vec<f64>,
    /// `Σ <z, x>` over the arrived rounds.
    played: f64,
    rounds: u64,
    unanswered: usize,
    #[serde(skip)]
    scratch: Vec<f64>,
}

/// What the reduction keeps of one round.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Record {
    pub round: Round,
    pub answered: bool,
    pub advice: Option<Box<Advice>>,
}

impl Record {
    /// Counts the round as answered, and says whether it was not yet: a revision is no new arrival.
    #[inline(always)]
    fn answer(&mut self, unanswered: &mut usize) -> bool {
        let is_new = !std::mem::replace(&mut self.answered, true);
        *unanswered -= usize::from(is_new);
        is_new
    }

    /// As [`Delayed::rescale`].
    pub fn rescale(&mut self, factor: f64) {
        kernel::scale(&mut self.round.theta, factor);
        self.round.lambda *= factor;
        self.round.reach *= factor;
        if let Some(advice) = &mut self.advice {
            advice.rescale(factor);
        }
    }
}

/// How a learner has done against one fixed comparator, over the rounds that have arrived.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Certificate {
    /// The comparator `u`.
    pub comparator: Vec<f64>,
    /// `Σ <g, x - u>`, which bounds the regret of any convex losses with these gradients.
    pub regret: f64,
    /// The proved upper limit on `regret`; `None` for a learner that no proof covers.
    pub bound: Option<f64>,
    /// A diagnostic between the two, where the proof has one.
    pub measured: Option<f64>,
}

impl<L: Optimistic> Delayed<L> {
    pub fn new(learner: L, hint: Hint) -> Self {
        let dim = learner.dim();
        Self {
            hinter: (hint != Hint::None).then(|| Box::new(Hinter::new(hint, dim))),
            learner,
            sum: vec![0.0; dim],
            played: 0.0,
            rounds: 0,
            unanswered: 0,
            scratch: Vec::new(),
        }
    }

    pub fn learner(&self) -> &L {
        &self.learner
    }

    #[inline(always)]
    pub fn dim(&self) -> usize {
        self.sum.len()
    }

    #[inline(always)]
    pub fn has_hints(&self) -> bool {
        self.hinter.is_some()
    }

    pub fn rounds(&self) -> u64 {
        self.rounds
    }

    pub fn unanswered(&self) -> usize {
        self.unanswered
    }

    /// Prepares for the caller's own hints, given the plays that still await their signal and the
    /// latest play.
    pub fn expect_hints<'a>(&mut self, waiting: impl Iterator<Item = &'a [f64]>, latest: &[f64]) {
        if self.hinter.is_none() {
            let mut hinter = Hinter::new(Hint::None, self.dim());
            hinter.catch_up(waiting, latest);
            self.hinter = Some(Box::new(hinter));
        }
    }

    /// Plays a round into `record`.
    #[inline(always)]
    pub fn play(&mut self, hint: Option<&[f64]>, record: &mut Record) {
        self.play_on(Cpu::ANY, self.dim(), hint, record);
    }

    /// As [`play`](Self::play), where the compiler may know the learner's `dim`. A `hint` replaces
    /// the built-in one, and needs [`expect_hints`](Self::expect_hints) first.
    #[inline(always)]
    pub fn play_on(&mut self, cpu: Cpu, dim: usize, hint: Option<&[f64]>, record: &mut Record) {
        self.rounds += 1;
        self.unanswered += 1;
        let Record { round, answered, advice } = record;
        (round.number, round.outgrown, *answered) = (self.rounds, false, false);
        kernel::resize(&mut round.play, dim);
        let Some(hinter) = &mut self.hinter else {
            return self.learner.play_on(cpu, &self.sum[..dim], round);
        };
        let (theta, as_regret) =
            (kernel::resize(&mut self.scratch, dim), self.learner.matches_regret());
        hinter.guess(hint, &self.sum, self.unanswered, as_regret, advice, theta);
        kernel::compiled(inlined!(|cpu| self.learner.play_on(cpu, theta, round)));
        hinter.played(&round.play);
    }

    /// Takes a round's gradient, or on a later call the change in it.
    #[inline(always)]
    pub fn arrive(&mut self, cpu: Cpu, record: &mut Record, gradient: &[f64], is_final: bool) {
        let (loss, dim) = (cpu.dot(gradient, &record.round.play), gradient.len());
        let Self { learner, sum, scratch, .. } = self;
        let signal = if learner.matches_regret() {
            let signal = kernel::resize(scratch, dim);
            sweep!(on(cpu) read(gradient) write(signal, sum) with(loss) {
                signal = gradient - loss;
                sum += signal;
            });
            signal
        } else {
            self.played += loss;
            cpu.add(&mut sum[..dim], gradient);
            gradient
        };
        learner
            .arrive_on(cpu, Arrival { signal, sum: &sum[..dim], round: &record.round, is_final });
        if record.answer(&mut self.unanswered)
            && let Some(hinter) = &mut self.hinter
        {
            hinter.arrived(gradient, signal, sum, learner.norm(), record, self.unanswered);
        }
    }

    /// As [`arrive`](Self::arrive), for a gradient that is already orthogonal to the play.
    #[inline(always)]
    pub fn arrive_regret(&mut self, cpu: Cpu, record: &mut Record, signal: &[f64], is_final: bool) {
        Self::pad(record, signal.len());
        let sum = &mut self.sum[..signal.len()];
        cpu.add(sum, signal);
        self.learner.arrive_on(cpu, Arrival { signal, sum, round: &record.round, is_final });
        if record.answer(&mut self.unanswered)
            && let Some(hinter) = &mut self.hinter
        {
            hinter.arrived(signal, signal, sum, self.learner.norm(), record, self.unanswered);
        }
    }

    /// Gives up on any further signal for a round. One that had none counts as zero.
    pub fn close(&mut self, record: &mut Record) {
        self.learner.close(&record.round);
        if !record.answered {
            Self::pad(record, self.dim());
            self.unanswered -= 1;
            if let Some(hinter) = &mut self.hinter {
                hinter.dropped(record.advice.as_deref_mut());
                hinter.settled(&record.round.play, self.unanswered);
            }
        }
    }

    #[inline(always)]
    fn pad(record: &mut Record, dim: usize) {
        if record.round.play.len() < dim {
            record.round.grow(dim);
        }
    }

    /// Multiplies all gradients and hints so far by `factor`. The caller rescales its records.
    pub fn rescale(&mut self, factor: f64) {
        self.learner.rescale(factor);
        kernel::scale(&mut self.sum, factor);
        self.played *= factor;
        if let Some(hinter) = &mut self.hinter {
            hinter.rescale(factor);
        }
    }

    /// The learner that mixes a learned hint.
    pub fn hint_mixer(&self) -> Option<&Delayed<DormPlus>> {
        self.hinter.as_ref()?.mixer.as_ref()
    }

    /// The best fixed point in hindsight.
    pub fn best(&self) -> Vec<f64> {
        let mut best = vec![0.0; self.dim()];
        self.learner.best(&self.sum, &mut best);
        best
    }

    pub fn bounds(&self, u: &[f64]) -> Bounds {
        self.learner.bounds(&self.sum, self.played, u)
    }

    /// The regret to `u` and its bounds.
    pub fn certificate(&self, u: Vec<f64>) -> Certificate {
        let bounds = self.bounds(&u);
        Certificate {
            regret: self.played - kernel::dot(&self.sum, &u),
            bound: bounds.theorem,
            measured: bounds.measured,
            comparator: u,
        }
    }

    /// Takes in experts up to `dim`, with `grow` extending the learner itself.
    pub fn grow_with(&mut self, dim: usize, grow: impl FnOnce(&mut L, &[f64])) {
        self.sum.resize(dim, 0.0);
        grow(&mut self.learner, &self.sum);
        if let Some(hinter) = &mut self.hinter {
            hinter.grow(dim);
        }
    }
}
