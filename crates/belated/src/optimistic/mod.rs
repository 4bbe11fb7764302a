//! The optimistic learners. None of them knows about delay: each plays against a guess `θ` of the
//! signals' sum, and is charged for how wrong the guess turns out to be.
//!
//! [`Learner`](crate::Learner) supplies the guesses.

mod any;
mod boa;
mod fixed_share;
mod ftrl;
mod ledger;
mod matching;
mod mlpoly;
mod omd;
mod pool;
mod ring;

use serde::{Deserialize, Serialize};

pub use any::AnyOptimistic;
pub use boa::Boa;
pub use fixed_share::FixedShare;
pub use ftrl::Ftrl;
pub use ledger::DEFAULT_WINDOW;
pub use matching::{Dorm, DormPlus};
pub use mlpoly::MlPoly;
pub use omd::Omd;
pub use pool::Pool;

use crate::Ticket;
use crate::geometry::{DualNorm, Euclidean, on_simplex};
use crate::kernel::{self, Cpu};

/// An online learner that takes a guess at the sum of its signals, the coming one included.
///
/// The provided methods describe a learner over experts that is fed instantaneous regrets, and has
/// no certificate.
pub trait Optimistic {
    /// The number of coordinates.
    fn dim(&self) -> usize;

    /// Writes the play against the guess `theta` to `round.play`, and notes in `round` whatever its
    /// arrival will need.
    fn play(&mut self, theta: &[f64], round: &mut Round);

    /// Learns from the signal of an earlier play.
    fn arrive(&mut self, arrival: &Arrival);

    /// [`play`](Self::play), for the built-in learners to compile into their caller.
    #[doc(hidden)]
    #[inline(always)]
    fn play_on(&mut self, _: Cpu, theta: &[f64], round: &mut Round) {
        self.play(theta, round);
    }

    /// [`arrive`](Self::arrive), likewise.
    #[doc(hidden)]
    #[inline(always)]
    fn arrive_on(&mut self, _: Cpu, arrival: Arrival) {
        self.arrive(&arrival);
    }

    /// Hears that a round will get no further signal, where no final
    /// [`Arrival`] said so.
    fn close(&mut self, _round: &Round) {}

    /// What is proved of the regret to `u`, given the signals' `sum` and `played = Σ <z, x>`.
    fn bounds(&self, _sum: &[f64], _played: f64, _u: &[f64]) -> Bounds {
        Bounds::default()
    }

    /// Whether the signal `z` is `g - <g, x>` rather than the gradient `g` itself.
    fn matches_regret(&self) -> bool {
        true
    }

    /// Whether every play is a vector of probabilities.
    fn plays_weights(&self) -> bool {
        true
    }

    /// Whether the play follows the guess, so that the caller may give hints.
    fn takes_hints(&self) -> bool {
        true
    }

    /// Whether the domain is bounded, so that some point of it is best in hindsight.
    fn is_bounded(&self) -> bool {
        true
    }

    /// Whether `u` is in the domain.
    fn contains(&self, u: &[f64]) -> bool {
        on_simplex(u)
    }

    /// Writes the point of the domain that does best against the signals' `sum`.
    fn best(&self, sum: &[f64], u: &mut [f64]) {
        kernel::share_minimisers(sum, u);
    }

    /// The norm in which the errors of hints are charged.
    fn norm(&self) -> &dyn DualNorm {
        &Euclidean
    }

    /// Whether the plays ignore the signals' unit and [`rescale`](Self::rescale) is implemented, so
    /// that the learner can be discounted.
    fn is_scale_free(&self) -> bool {
        false
    }

    /// Takes the state that it would have if every signal and guess had been `factor` times as
    /// large. The caller scales `theta`, `lambda` and `reach` in the open [`Round`]s.
    fn rescale(&mut self, _factor: f64) {}
}

/// A learner over experts that can take in more of them.
pub trait Growing: Optimistic {
    /// Extends the learner to the length of `sum`. The newcomers have slept so far, so their
    /// entries are zero, and all signals are regrets: `<z, x> = 0`.
    fn grow(&mut self, sum: &[f64]);
}

/// What was played in one round, kept until its signal arrives. Its buffers are reused.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Round {
    /// The round's number, from 1.
    pub number: u64,
    /// The play `x`.
    pub play: Vec<f64>,
    /// The guess `θ`, if the learner keeps it.
    pub theta: Vec<f64>,
    /// One inverse step size per coordinate, if the learner has them.
    pub lambdas: Vec<f64>,
    /// The inverse step size.
    pub lambda: f64,
    /// The regulariser's value at the play.
    pub regulariser: f64,
    /// [`History::reach`](crate::History::reach) at the time of the play.
    pub reach: f64,
    /// Whether the caller normalises weights itself, so that the play need only be in proportion to
    /// them, and may be all zero.
    #[serde(skip)]
    pub is_relative: bool,
    /// Whether experts have joined since the play.
    pub outgrown: bool,
    /// The round's ticket with the learner inside, where another one made the play.
    pub ticket: Option<Ticket>,
}

impl Round {
    /// Gives zeros to the experts that joined after the play.
    #[cold]
    pub(crate) fn grow(&mut self, dim: usize) {
        for kept in [&mut self.play, &mut self.theta, &mut self.lambdas] {
            if !kept.is_empty() {
                kept.resize(dim, 0.0);
            }
        }
        self.outgrown = true;
    }
}

/// A signal, with the round that it answers.
#[derive(Clone, Copy, Debug)]
pub struct Arrival<'a> {
    /// The signal `z`, or the change in it when the round is revised.
    pub signal: &'a [f64],
    /// The sum `Z` of all arrived signals, this one included.
    pub sum: &'a [f64],
    /// What was played.
    pub round: &'a Round,
    /// Whether the round closes with this arrival.
    pub is_final: bool,
}

/// Upper limits on the regret: `regret <= measured <= theorem`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bounds {
    /// The proved bound, which a broken learner would violate.
    pub theorem: Option<f64>,
    /// The proof's tightest step, evaluated on the run. A diagnostic: it can hold for broken
    /// learners too.
    pub measured: Option<f64>,
}

impl Bounds {
    fn proved(theorem: f64) -> Self {
        Self { theorem: Some(theorem), measured: None }
    }
}

/// The methods of [`Optimistic`] that a learner takes from its `geometry` field.
macro_rules! on_geometry {
    () => {
        fn dim(&self) -> usize {
            self.geometry.dim()
        }

        fn matches_regret(&self) -> bool {
            false
        }

        fn plays_weights(&self) -> bool {
            self.geometry.is_simplex()
        }

        fn is_bounded(&self) -> bool {
            self.geometry.diameter().is_finite()
        }

        fn contains(&self, u: &[f64]) -> bool {
            self.geometry.contains(u)
        }

        fn best(&self, sum: &[f64], u: &mut [f64]) {
            self.geometry.minimise(sum, 0.0, u);
        }

        fn norm(&self) -> &dyn crate::geometry::DualNorm {
            &self.geometry
        }
    };
}
use on_geometry;

/// The plain methods of a learner that implements `play_on` and `arrive_on`.
macro_rules! on_any_cpu {
    () => {
        fn play(&mut self, theta: &[f64], round: &mut Round) {
            self.play_on(Cpu::ANY, theta, round);
        }

        fn arrive(&mut self, arrival: &Arrival) {
            self.arrive_on(Cpu::ANY, *arrival);
        }
    };
}
use on_any_cpu;
