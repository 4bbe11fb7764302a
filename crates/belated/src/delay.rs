//! The reduction from delay to optimism, which serves every learner.

use serde::{Deserialize, Serialize};

use crate::hint::{Advice, Hint, Hinter};
use crate::kernel::{self, sweep};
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
    advice: Option<Box<Advice>>,
}

impl Record {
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

    pub fn dim(&self) -> usize {
        self.sum.len()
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

    /// Plays a round into `record`. A `hint` replaces the built-in one, and needs
    /// [`expect_hints`](Self::expect_hints) first.
    #[inline(always)]
    pub fn play(&mut self, hint: Option<&[f64]>, record: &mut Record) {
        self.rounds += 1;
        self.unanswered += 1;
        let Record { round, answered, advice } = record;
        (round.number, round.outgrown, *answered) = (self.rounds, false, false);
        kernel::resize(&mut round.play, self.sum.len());
        let theta = match &mut self.hinter {
            None => &self.sum,
            Some(hinter) => {
                kernel::resize(&mut self.scratch, self.sum.len());
                let as_regret = self.learner.matches_regret();
                hinter.guess(
                    hint,
                    &self.sum,
                    self.unanswered,
                    as_regret,
                    advice,
                    &mut self.scratch,
                );
                &self.scratch
            }
        };
        self.learner.play(theta, round);
        if let Some(hinter) = &mut self.hinter {
            hinter.played(&round.play);
        }
    }

    /// Takes a round's gradient, or on a later call the change in it.
    #[inline(always)]
    pub fn arrive(&mut self, record: &mut Record, gradient: &[f64], is_final: bool) {
        let loss = kernel::dot(gradient, &record.round.play);
        if self.learner.matches_regret() {
            let mut signal = std::mem::take(&mut self.scratch);
            kernel::resize(&mut signal, gradient.len());
            let sum = &mut self.sum;
            sweep!(read(gradient) write(signal, sum) with(loss) {
                signal = gradient - loss;
                sum += signal;
            });
            self.take(record, gradient, &signal, is_final);
            self.scratch = signal;
        } else {
            self.played += loss;
            kernel::add(&mut self.sum, gradient);
            self.take(record, gradient, gradient, is_final);
        }
    }

    /// As [`arrive`](Self::arrive), for a gradient that is already orthogonal to the play.
    #[inline(always)]
    pub fn arrive_regret(&mut self, record: &mut Record, signal: &[f64], is_final: bool) {
        self.pad(record);
        kernel::add(&mut self.sum, signal);
        self.take(record, signal, signal, is_final);
    }

    /// Passes on a signal that is already in the sum.
    #[inline(always)]
    fn take(&mut self, record: &mut Record, gradient: &[f64], signal: &[f64], is_final: bool) {
        let arrival = Arrival { signal, sum: &self.sum, round: &record.round, is_final };
        self.learner.arrive(&arrival);
        // A revision is no new arrival for the hints.
        if !std::mem::replace(&mut record.answered, true) {
            self.unanswered -= 1;
            if let Some(hinter) = &mut self.hinter {
                let advice = record.advice.as_deref_mut();
                hinter.arrived(gradient, &arrival, self.learner.norm(), advice);
                hinter.settled(&record.round.play, self.unanswered);
            }
        }
    }

    /// Gives up on any further signal for a round. One that had none counts as zero.
    pub fn close(&mut self, record: &mut Record) {
        self.learner.close(&record.round);
        if !record.answered {
            self.pad(record);
            self.unanswered -= 1;
            if let Some(hinter) = &mut self.hinter {
                hinter.dropped(record.advice.as_deref_mut());
                hinter.settled(&record.round.play, self.unanswered);
            }
        }
    }

    #[inline(always)]
    fn pad(&self, record: &mut Record) {
        if record.round.play.len() < self.dim() {
            record.round.grow(self.dim());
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
