//! How the inverse step size `λ` follows what has arrived.

use serde::{Deserialize, Serialize};

/// What a tuning rule may look at.
///
/// With `g` an arrived gradient and `e` the error of its round's hint, each arrival has a reach
/// `a = D min(|e|, |g|)` and a cost `b = huber(|e|, |g|)`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct History {
    /// The round about to be played, from 1.
    pub round: u64,
    /// `α`: the regulariser's value at the comparator to tune for.
    pub alpha: f64,
    /// `Σ a`.
    pub reach: f64,
    /// `Σ a²`.
    pub squared_reach: f64,
    /// The largest `Σ a` that arrived while one round was outstanding.
    pub overtaking_reach: f64,
    /// `Σ b`.
    pub cost: f64,
    /// `Δ`: the regret that the arrivals were measured to cause.
    pub gap: f64,
}

/// A rule for `λ`. Certificates hold for any rule, and any `Fn(&History) -> f64` is one.
pub trait Tuning {
    /// The inverse step size of the next play: finite and at least 0.
    fn lambda(&self, history: &History) -> f64;

    /// Whether `λ` is in proportion to the gradients, whatever their unit. Discounting needs it.
    fn is_scale_free(&self) -> bool {
        false
    }
}

impl<F: Fn(&History) -> f64> Tuning for F {
    fn lambda(&self, history: &History) -> f64 {
        self(history)
    }
}

/// The built-in tuning rules. The last three need no parameter and ignore the gradients' units.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Rule {
    /// This `λ` in every round.
    Constant(f64),
    /// This `λ` times `√t`.
    Sqrt(f64),
    /// `√(2 Σb / α)`.
    AdaGrad,
    /// The delayed upper bound: `(2A + √(Σa² + 2α Σb)) / α`, with `A` the overtaking reach.
    Dub,
    /// `Δ / α`.
    AdaHedgeD,
}

impl Tuning for Rule {
    #[inline(always)]
    fn lambda(&self, history: &History) -> f64 {
        let &History { round, alpha, squared_reach, overtaking_reach, cost, gap, .. } = history;
        match *self {
            Self::Constant(lambda) => lambda,
            Self::Sqrt(lambda) => lambda * (round as f64).sqrt(),
            Self::AdaGrad => (2.0 * cost / alpha).sqrt(),
            Self::Dub => {
                (2.0 * overtaking_reach + (squared_reach + 2.0 * alpha * cost).sqrt()) / alpha
            }
            Self::AdaHedgeD => gap / alpha,
        }
    }

    fn is_scale_free(&self) -> bool {
        !matches!(self, Self::Constant(_) | Self::Sqrt(_))
    }
}
