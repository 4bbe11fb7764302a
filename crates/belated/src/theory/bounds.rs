//! Bounds under delay, in closed form.

use super::{FtrlRun, check_run, exact_hints, regret, regulariser_at};
use crate::error::positive;
use crate::geometry::Geometry;
use crate::{Delay, Error, History, Result};

/// The bounds for a constant delay `τ` and no hints. They need only the gradients: `M_t` is the sum
/// of those of rounds `max(1, t - τ)` to `t`, and `σ` the regulariser's strong convexity.
///
/// Three plays of 0 against gradients of 1 on `[-1, 1]` have a regret of 3, which shows that
/// equation (2) needs its last term:
///
/// ```
/// use belated::{geometry::Cube, theory::ConstantDelay};
///
/// let interval = Cube::new(1, 1.0)?;
/// let bounds = ConstantDelay::new(&interval, &[1.0; 3], 2, &[2.0; 3])?;
/// assert_eq!(bounds.equation_2(&[-1.0])?, 3.25);
/// assert_eq!(bounds.equation_2_uncorrected(&[-1.0])?, 2.5);
/// # Ok::<(), belated::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ConstantDelay<'a, G> {
    geometry: &'a G,
    delay: usize,
    lambdas: &'a [f64],
    last_lambda: f64,
    /// `|g_t|` and `|M_t|`.
    sizes: Vec<f64>,
    backlogs: Vec<f64>,
}

impl<'a, G: Geometry> ConstantDelay<'a, G> {
    /// Measures a run with one `λ` a round. `λ` must not fall.
    pub fn new(
        geometry: &'a G,
        gradients: &[f64],
        delay: usize,
        lambdas: &'a [f64],
    ) -> Result<Self> {
        let (dim, last_lambda) = (geometry.dim(), check_run(geometry, gradients, lambdas)?);
        let norms = |rows: &[f64]| rows.chunks(dim).map(|v| geometry.dual_norm(v)).collect();
        let backlogs = norms(&exact_hints(dim, gradients, Delay::Constant(delay))?);
        Ok(Self { geometry, delay, lambdas, last_lambda, sizes: norms(gradients), backlogs })
    }

    /// Equation (2), for mirror descent with a constant step.
    ///
    /// ```text
    /// λ ψ(u) + Σ_{t=τ+1..T-1} |M_t| |g_{t-τ}| / σλ + |M_T|² / 2σλ
    /// ```
    pub fn equation_2(&self, u: &[f64]) -> Result<f64> {
        let last = self.sizes.len() - 1;
        self.descent(u, |t, backlog| if t == last { 0.5 * backlog } else { self.arriving(t) })
    }

    /// Equation (2) with the last round charged like the others, as in Flaspohler et al. (2021).
    /// **This is not a bound**; it is here for the counter-example.
    pub fn equation_2_uncorrected(&self, u: &[f64]) -> Result<f64> {
        self.descent(u, |t, _| self.arriving(t))
    }

    /// Equation (3), for FTRL: `λ_T ψ(u) + Σ |g_t| |M_t| / σλ_t`. It is linear in the delay.
    pub fn equation_3(&self, u: &[f64]) -> Result<f64> {
        self.bound(u, |t, _| self.sizes[t])
    }

    /// The older bound, `λ_T ψ(u) + Σ |M_t|² / 2σλ_t`. It is quadratic in the delay.
    pub fn quadratic(&self, u: &[f64]) -> Result<f64> {
        self.bound(u, |_, backlog| 0.5 * backlog)
    }

    /// The size of the gradient that arrives after round `t`.
    fn arriving(&self, t: usize) -> f64 {
        t.checked_sub(self.delay).map_or(0.0, |played| self.sizes[played])
    }

    fn descent(&self, u: &[f64], factor: impl Fn(usize, f64) -> f64) -> Result<f64> {
        if self.lambdas[0] != self.last_lambda {
            return Err(Error::Incompatible("equation (2) is for a constant step"));
        }
        self.bound(u, factor)
    }

    /// `λ_T ψ(u) + Σ |M_t| factor(t, |M_t|) / σλ_t`.
    fn bound(&self, u: &[f64], factor: impl Fn(usize, f64) -> f64) -> Result<f64> {
        let rounds = self.backlogs.iter().zip(self.lambdas).enumerate();
        let sum: f64 = rounds.map(|(t, (&size, lambda))| size * factor(t, size) / lambda).sum();
        let lead = self.last_lambda * regulariser_at(self.geometry, u)?;
        Ok(lead + sum / self.geometry.strong_convexity())
    }
}

/// A bound on the regret of any `plays` at all, through those `y` of undelayed FTRL.
///
/// ```text
/// λ ψ(u) + Σ |g_t|² / 2σλ + Σ <g_t, x_t - y_t>
/// ```
///
/// Its slack does not depend on the plays, so it is no evidence about a learner.
pub fn any_plays_bound(
    geometry: &impl Geometry,
    gradients: &[f64],
    plays: &[f64],
    lambda: f64,
    u: &[f64],
) -> Result<f64> {
    let zeros = vec![0.0; gradients.len()];
    let lambdas = vec![positive("lambda", lambda)?; gradients.len() / geometry.dim().max(1)];
    let leader = FtrlRun::new(geometry, gradients, &zeros, &lambdas)?;
    Ok(leader.theorem_4(u, &zeros)? + regret(gradients, plays, u)? - leader.regret(u)?)
}

/// The most that `rounds` missing gradients, none with a norm above `largest`, can add to the regret.
pub fn missing_rounds(geometry: &impl Geometry, rounds: usize, largest: f64) -> f64 {
    let total = rounds as f64 * largest;
    if total == 0.0 { 0.0 } else { geometry.diameter() * total }
}

/// A limit on AdaHedgeD's [`gap`](History::gap) when gradients arrive in order, which is also DUB's
/// limit on its certificate's sum: `2A + √(Σa² + 2α Σb)`.
pub fn gap_in_order(history: &History) -> f64 {
    let History { alpha, squared_reach, overtaking_reach, cost, .. } = history;
    2.0 * overtaking_reach + (squared_reach + 2.0 * alpha * cost).sqrt()
}

/// A limit on AdaHedgeD's [`gap`](History::gap) for any order of arrival.
///
/// ```text
/// 2κ (w - 1) max|g| + √(D² Σ|g|² + 2α Σb)
/// ```
///
/// `w` is the `peak` number of outstanding rounds. `kappa` limits how a play follows `λ`, in
/// `‖X(θ, λ) - X(θ, μ)‖ <= κ (1 - λ/μ)`: it is the diameter in the Euclidean geometries, and
/// `2 + 2 ln d` under entropy. `gradients` are those that arrived.
pub fn gap_in_any_order(
    geometry: &impl Geometry,
    history: &History,
    gradients: &[f64],
    peak: usize,
    kappa: f64,
) -> Result<f64> {
    crate::replay::check_rows("gradient", gradients, geometry.dim())?;
    let sizes = gradients.chunks(geometry.dim()).map(|g| geometry.dual_norm(g));
    let (largest, squares) =
        sizes.fold((0.0, 0.0), |(top, sum), size| (size.max(top), sum + size * size));
    let diameter = geometry.diameter();
    let root = (diameter * diameter * squares + 2.0 * history.alpha * history.cost).sqrt();
    Ok(2.0 * kappa * peak.saturating_sub(1) as f64 * largest + root)
}
