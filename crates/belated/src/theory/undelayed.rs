//! The two optimistic algorithms without delay, and their theorems.

use serde::Serialize;

use super::{check_alike, check_run, difference, regret, regulariser_at};
use crate::geometry::{Geometry, Mirror};
use crate::kernel::{self, huber};
use crate::replay::row;
use crate::{Error, Result};

/// A run of Algorithm 1, optimistic mirror descent. The hint `k_t` guesses `g_t` alone.
///
/// ```text
/// x_1 = c,   ε_t = g_t - k_t,   v_t = ε_t + k_{t+1},   k_1 = k_{T+1} = 0
/// x_{t+1} = argmin <v_t, x> + λ_t B(x; x_t)
/// ```
///
/// ```
/// use belated::{geometry::Ball, theory::OmdRun};
///
/// let (ball, gradients) = (Ball::new(1, 1.0)?, [1.0; 3]);
/// let run = OmdRun::new(&ball, &gradients, &[0.0, 1.0, 1.0], &[4.0; 3])?;
/// assert_eq!(run.plays(), [0.0, -0.5, -0.75]);
/// assert!(run.regret(&[-1.0])? <= run.theorem_1(&[-1.0])?.bregman);
/// # Ok::<(), belated::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct OmdRun<'a, G> {
    geometry: &'a G,
    gradients: &'a [f64],
    last_lambda: f64,
    is_constant: bool,
    plays: Vec<f64>,
    positions: Vec<f64>,
    sums: Theorem1,
}

/// The three bounds of Theorem 1, tightest first. Each is `λ_T max_t B(u; x_t)`, or just `λ ψ(u)` for
/// a constant step, plus a sum over the rounds. `σ` is the regulariser's strong convexity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Theorem1 {
    /// With `Σ <ε_t, x_t - x_{t+1}> - λ_t B(x_{t+1}; x_t)`.
    pub bregman: f64,
    /// With `Σ huber(|ε_t|, |v_t|) / σλ_t`.
    pub huber: f64,
    /// With `Σ |ε_t| min(|ε_t|, 2|v_t|) / 2σλ_t`.
    pub product: f64,
}

impl<'a, G: Mirror> OmdRun<'a, G> {
    /// Runs with one hint and one `λ` a round. The first hint must be zero and `λ` must not fall.
    pub fn new(
        geometry: &'a G,
        gradients: &'a [f64],
        hints: &[f64],
        lambdas: &[f64],
    ) -> Result<Self> {
        let (dim, last_lambda) = (geometry.dim(), check_run(geometry, gradients, lambdas)?);
        check_alike("hint", hints, gradients, dim)?;
        if hints[..dim].iter().any(|&entry| entry != 0.0) {
            return Err(Error::Incompatible(
                "mirror descent's first hint must be zero; put a round of zeros in front",
            ));
        }
        let zeros = vec![0.0; dim];
        let (mut position, mut x, mut next) = (zeros.clone(), zeros.clone(), zeros.clone());
        geometry.start(&mut position);
        geometry.minimise(&zeros, 1.0, &mut x);
        let (mut plays, mut positions, mut sums) = (Vec::new(), Vec::new(), Theorem1::default());
        let next_hints = hints.chunks(dim).skip(1).chain([&zeros[..]]);
        for (t, (next_hint, &lambda)) in next_hints.zip(lambdas).enumerate() {
            plays.extend_from_slice(&x);
            positions.extend_from_slice(&position);
            let error = difference(row(gradients, dim, t), row(hints, dim, t));
            let mut v = error.clone();
            kernel::add(&mut v, next_hint);
            let (miss, stride) = (geometry.dual_norm(&error), geometry.dual_norm(&v));
            let divergence = geometry.step(&mut position, &mut v, lambda, &mut next);

            let rate = 1.0 / (lambda * geometry.strong_convexity());
            sums.bregman += kernel::dot(&error, &difference(&x, &next)) - lambda * divergence;
            sums.huber += rate * huber(miss, stride);
            sums.product += 0.5 * rate * miss * miss.min(2.0 * stride);
            std::mem::swap(&mut x, &mut next);
        }
        let is_constant = lambdas[0] == last_lambda;
        Ok(Self { geometry, gradients, last_lambda, is_constant, plays, positions, sums })
    }

    /// One row for each round.
    pub fn plays(&self) -> &[f64] {
        &self.plays
    }

    /// The regret to `u`.
    pub fn regret(&self, u: &[f64]) -> Result<f64> {
        regulariser_at(self.geometry, u)?;
        regret(self.gradients, &self.plays, u)
    }

    /// Theorem 1's limits on the regret to `u`.
    pub fn theorem_1(&self, u: &[f64]) -> Result<Theorem1> {
        let mut farthest = regulariser_at(self.geometry, u)?;
        if !self.is_constant {
            let divergences =
                self.positions.chunks(u.len()).map(|x| self.geometry.divergence(u, x));
            farthest = divergences.fold(farthest, f64::max);
        }
        let (lead, Theorem1 { bregman, huber, product }) = (self.last_lambda * farthest, self.sums);
        Ok(Theorem1 { bregman: lead + bregman, huber: lead + huber, product: lead + product })
    }
}

/// A run of Algorithm 2, optimistic FTRL. The hint `k_t` guesses `g_t` alone.
///
/// ```text
/// x_t = argmin <g_1 + ... + g_{t-1} + k_t, x> + λ_t ψ(x)
/// ```
#[derive(Clone, Debug)]
pub struct FtrlRun<'a, G> {
    geometry: &'a G,
    gradients: &'a [f64],
    hints: &'a [f64],
    lambdas: &'a [f64],
    plays: Vec<f64>,
}

impl<'a, G: Geometry> FtrlRun<'a, G> {
    /// Runs with one hint and one `λ` a round. `λ` must not fall.
    pub fn new(
        geometry: &'a G,
        gradients: &'a [f64],
        hints: &'a [f64],
        lambdas: &'a [f64],
    ) -> Result<Self> {
        let dim = geometry.dim();
        check_run(geometry, gradients, lambdas)?;
        check_alike("hint", hints, gradients, dim)?;
        let (mut sum, mut theta) = (vec![0.0; dim], vec![0.0; dim]);
        let mut plays = vec![0.0; gradients.len()];
        for (t, (x, &lambda)) in plays.chunks_mut(dim).zip(lambdas).enumerate() {
            kernel::set_sum(&mut theta, &sum, 1.0, row(hints, dim, t));
            geometry.minimise(&theta, lambda, x);
            kernel::add(&mut sum, row(gradients, dim, t));
        }
        Ok(Self { geometry, gradients, hints, lambdas, plays })
    }

    /// One row for each round.
    pub fn plays(&self) -> &[f64] {
        &self.plays
    }

    /// The regret to `u`.
    pub fn regret(&self, u: &[f64]) -> Result<f64> {
        regulariser_at(self.geometry, u)?;
        regret(self.gradients, &self.plays, u)
    }

    /// Theorem 4's limit on the regret to `u`, for any `auxiliary` hints `k'`. They serve the proof
    /// alone: the learner never sees them.
    ///
    /// ```text
    /// λ_T ψ(u) + Σ (|g_t - k'_t|²/2 + |g_t| |k_t - k'_t|) / σλ_t
    /// ```
    pub fn theorem_4(&self, u: &[f64], auxiliary: &[f64]) -> Result<f64> {
        let Self { geometry, gradients, hints, lambdas, .. } = *self;
        let (dim, regulariser) = (geometry.dim(), regulariser_at(geometry, u)?);
        check_alike("auxiliary hint", auxiliary, gradients, dim)?;
        let terms = auxiliary.chunks(dim).zip(lambdas).enumerate().map(|(t, (other, lambda))| {
            let from_other = |v| geometry.dual_norm(&difference(v, other));
            let (g, k) = (row(gradients, dim, t), row(hints, dim, t));
            let miss = from_other(g);
            (0.5 * miss * miss + geometry.dual_norm(g) * from_other(k)) / lambda
        });
        let lead = lambdas[lambdas.len() - 1] * regulariser;
        Ok(lead + terms.sum::<f64>() / geometry.strong_convexity())
    }

    /// The auxiliary hints that minimise [`theorem_4`](Self::theorem_4): each hint, moved to within
    /// `|g_t|` of its gradient. A round then costs `huber(|g_t - k_t|, |g_t|)` (Exercise 1).
    pub fn best_auxiliary(&self) -> Vec<f64> {
        let (dim, mut best) = (self.geometry.dim(), self.hints.to_vec());
        for (hint, g) in best.chunks_mut(dim).zip(self.gradients.chunks(dim)) {
            let error = difference(g, hint);
            let (miss, size) = (self.geometry.dual_norm(&error), self.geometry.dual_norm(g));
            if miss > size {
                kernel::add_scaled(hint, 1.0 - size / miss, &error);
            }
        }
        best
    }
}
