//! One-dimensional learners under delay. A sparse model gives one to each feature.
//!
//! Both tune themselves with `λ = √(2 Σ huber(|e|, |g|) / α)`, where `e` is the sum of the gradients
//! that arrived since the play, its own included. When those agree in sign, this is the accumulator
//! of McMahan and Streeter (2014). Rounds are analysed in order of arrival, after Joulani, György
//! and Szepesvári (2016).
//!
//! ```
//! use belated::linear::coordinate::{Coordinate, Ftrl, Limits};
//!
//! let (limits, alpha) = (Limits { radius: 1.0, l1: 0.0, l2: 0.0 }, 0.5);
//! let mut learner = Ftrl::default();
//! let (first, second) = (learner.play(limits, alpha), learner.play(limits, alpha));
//! learner.arrive(limits, alpha, second, 1.0);
//! learner.arrive(limits, alpha, first, 1.0);
//! assert_eq!(learner.regret(-1.0), 2.0);
//! assert!(learner.bounds(limits, -1.0).theorem >= Some(2.0));
//! ```

use serde::{Deserialize, Serialize};

use crate::huber;
use crate::optimistic::Bounds;

/// Where a weight may go, and what it costs there.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The largest size of the weight. It may be infinite.
    pub radius: f64,
    /// The factor of `|w|` in FTRL's regulariser.
    pub l1: f64,
    /// The factor of `w²/2` in FTRL's regulariser, besides `λ`.
    pub l2: f64,
}

impl Limits {
    #[inline]
    pub(super) fn regulariser(self, lambda: f64, w: f64) -> f64 {
        self.l1 * w.abs() + 0.5 * (lambda + self.l2) * w * w
    }

    /// The minimiser of `θ w` plus the regulariser, or 0 if there is none.
    #[inline]
    fn minimiser(self, theta: f64, lambda: f64) -> f64 {
        let pull = theta.clamp(-self.l1, self.l1) - theta;
        let w = (pull / (lambda + self.l2)).clamp(-self.radius, self.radius);
        if w.is_finite() { w } else { 0.0 }
    }
}

/// What was played, kept until its gradient arrives.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Play {
    /// The weight.
    pub weight: f64,
    theta: f64,
    lambda: f64,
}

/// A learner of one weight. `alpha` is positive, and may change from call to call.
pub trait Coordinate: Clone + Default {
    /// Plays a round.
    fn play(&self, limits: Limits, alpha: f64) -> Play;

    /// Takes the gradient of an earlier play.
    fn arrive(&mut self, limits: Limits, alpha: f64, play: Play, gradient: f64);

    /// `Σ g (w - u)` over the arrived rounds.
    fn regret(&self, u: f64) -> f64;

    /// Upper limits on the regret to a `u` within the radius.
    fn bounds(&self, limits: Limits, u: f64) -> Bounds;
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Sums {
    gradient: f64,
    cost: f64,
    played: f64,
}

impl Sums {
    #[inline]
    fn lambda(&self, alpha: f64) -> f64 {
        (2.0 * self.cost).sqrt() / alpha.sqrt()
    }

    /// Gives the error `e` of the play's guess, and its cost.
    #[inline]
    fn add(&mut self, play: Play, gradient: f64) -> (f64, f64) {
        self.gradient += gradient;
        self.played += gradient * play.weight;
        let error = self.gradient - play.theta;
        let cost = huber(error.abs(), gradient.abs());
        self.cost += cost;
        (error, cost)
    }

    fn regret(&self, u: f64) -> f64 {
        self.played - self.gradient * u
    }
}

/// Delayed FTRL on an interval: [`optimistic::Ftrl`](crate::optimistic::Ftrl) in one dimension,
/// with the penalties as a part of the regulariser.
///
/// ```text
/// w = clip(-shrink(Σ g, l1) / (λ + l2))
/// regret(u) <= l1 |u| + (μ + l2) u²/2 + Σ min(2R min(|e|, |g|), huber(|e|, |g|) / μ) + late
/// ```
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Ftrl {
    sums: Sums,
    /// `μ`.
    peak_lambda: f64,
    terms: f64,
    gap: f64,
}

impl Coordinate for Ftrl {
    #[inline]
    fn play(&self, limits: Limits, alpha: f64) -> Play {
        let (theta, lambda) = (self.sums.gradient, self.sums.lambda(alpha));
        Play { weight: limits.minimiser(theta, lambda), theta, lambda }
    }

    #[inline]
    fn arrive(&mut self, limits: Limits, alpha: f64, play: Play, g: f64) {
        let (error, cost) = self.sums.add(play, g);
        let mut mu = self.peak_lambda.max(play.lambda);
        if mu == 0.0 && limits.radius.is_infinite() {
            // No diameter limits the first rounds' cost. The proof takes any rising `μ`.
            mu = self.sums.lambda(alpha);
        }
        self.peak_lambda = mu;
        let least = error.abs().min(g.abs());
        if least > 0.0 {
            self.terms += (2.0 * limits.radius * least).min(cost / mu);
        }
        let replay = limits.minimiser(play.theta, mu);
        self.terms += (g * (play.weight - replay)).max(0.0);

        let sum = self.sums.gradient;
        let leader = limits.minimiser(sum, mu);
        let nearer = limits.minimiser(sum - least.copysign(error), mu);
        let gap = |y: f64| {
            let rise = limits.regulariser(mu, y) - limits.regulariser(mu, leader);
            sum * (y - leader) + rise + g * (play.weight - y)
        };
        self.gap += gap(replay).min(gap(leader)).min(gap(nearer)).max(0.0);
    }

    fn regret(&self, u: f64) -> f64 {
        self.sums.regret(u)
    }

    fn bounds(&self, limits: Limits, u: f64) -> Bounds {
        let lead = limits.regulariser(self.peak_lambda, u);
        Bounds { theorem: Some(lead + self.terms), measured: Some(lead + self.gap) }
    }
}

/// Delayed mirror descent on an interval. It ignores the penalties, and has no theorem.
///
/// ```text
/// w' = clip(w - g/λ)
/// measured = λ D²/2 + Σ (g (played - w') - λ (w' - w)²/2)
/// ```
///
/// `D` is the diameter, or without one the farthest that `u` can be from a past weight. Where `λ`
/// has fallen at times, the first `λ` stands for the sum of its rises.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Omd {
    sums: Sums,
    weight: f64,
    lambda: f64,
    rises: f64,
    farthest: f64,
    terms: f64,
}

impl Coordinate for Omd {
    #[inline]
    fn play(&self, _: Limits, _: f64) -> Play {
        Play { weight: self.weight, theta: self.sums.gradient, lambda: self.lambda }
    }

    #[inline]
    fn arrive(&mut self, Limits { radius, .. }: Limits, alpha: f64, play: Play, g: f64) {
        self.sums.add(play, g);
        let lambda = self.sums.lambda(alpha);
        if lambda > 0.0 {
            let next = (self.weight - g / lambda).clamp(-radius, radius);
            let step = next - self.weight;
            self.terms += g * (play.weight - next) - 0.5 * lambda * step * step;
            self.rises += (lambda - self.lambda).max(0.0);
            (self.weight, self.lambda) = (next, lambda);
            self.farthest = self.farthest.max(next.abs());
        }
    }

    fn regret(&self, u: f64) -> f64 {
        self.sums.regret(u)
    }

    fn bounds(&self, Limits { radius, .. }: Limits, u: f64) -> Bounds {
        let reach = if radius.is_finite() { 2.0 * radius } else { self.farthest + u.abs() };
        Bounds { theorem: None, measured: Some(0.5 * self.rises * reach * reach + self.terms) }
    }
}
