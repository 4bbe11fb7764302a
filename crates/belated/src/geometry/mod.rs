//! Where a learner plays: a convex set `V`, a regulariser `ψ` on it, and the norm that measures
//! gradients.
//!
//! | geometry | `ψ(x)` | largest `ψ` | diameter |
//! |---|---|---|---|
//! | [`Ball`] | `‖x‖²/2` | `R²/2` | `2R` |
//! | [`Cube`] | `‖x‖²/2` | `dR²/2` | `2R√d` |
//! | [`Simplex`] | `‖x - 1/d‖²/2` | `(1 - 1/d)/2` | `√2` |
//! | [`Entropy`] | `Σ x ln(x/prior)` | `ln(1/min prior)` | 2 |
//! | [`Cuboid`] | `‖x - c‖²/2` | `D²/8` | `‖upper - lower‖` |
//! | [`PNorm`] | `‖x‖_p²/2` | `R²/2` | `2R` |
//! | [`Ball::unconstrained`] | `‖x‖²/2` | infinite | infinite |
//!
//! To add one, implement [`DualNorm`] and [`Geometry`], and [`Mirror`] for mirror descent. Delay,
//! hints and certificates then come with the learner; `examples/ellipsoid.rs` shows it.

mod any;
mod cuboid;
mod entropy;
mod euclidean;
mod norm;
mod pnorm;

pub use any::AnyGeometry;
pub use cuboid::Cuboid;
pub use entropy::Entropy;
pub use euclidean::{Ball, Cube, Simplex};
pub use norm::{DualNorm, Euclidean};
pub use pnorm::PNorm;

use crate::kernel::{Cpu, sweep};

/// What follow-the-regularised-leader needs of a domain.
pub trait Geometry: DualNorm {
    /// The number of coordinates.
    fn dim(&self) -> usize;

    /// `ψ(x)`: non-negative on the domain, and zero at its centre.
    fn regulariser(&self, x: &[f64]) -> f64;

    /// The largest `ψ` on the domain. It may be infinite.
    fn max_regulariser(&self) -> f64;

    /// The domain's diameter in the primal norm. It may be infinite.
    fn diameter(&self) -> f64;

    /// How strongly convex `ψ` is in the primal norm.
    fn strong_convexity(&self) -> f64 {
        1.0
    }

    /// Whether `x` is in the domain, up to rounding.
    fn contains(&self, x: &[f64]) -> bool;

    /// Whether the domain is the set of probability vectors, so that experts may sleep.
    fn is_simplex(&self) -> bool {
        false
    }

    /// Writes the minimiser of `<theta, x> + lambda ψ(x)` to `x`, and returns its `ψ`.
    ///
    /// With `lambda = 0` it is the minimiser of `<theta, x>` that has the least `ψ`, or the centre
    /// where an unbounded domain has none.
    fn minimise(&self, theta: &[f64], lambda: f64, x: &mut [f64]) -> f64;

    /// [`minimise`](Self::minimise), for the built-in geometries to compile into their caller. Unless
    /// it `needs_regulariser`, the result may be anything.
    #[doc(hidden)]
    #[inline(always)]
    fn minimise_on(
        &self,
        _: Cpu,
        theta: &[f64],
        lambda: f64,
        x: &mut [f64],
        _needs_regulariser: bool,
    ) -> f64 {
        self.minimise(theta, lambda, x)
    }
}

/// What mirror descent needs besides.
///
/// The iterate is kept as a *position*, in whatever coordinates suit the geometry: the point itself
/// in the Euclidean ones, and its logarithm under entropy, so that an underflowed weight recovers.
pub trait Mirror: Geometry {
    /// Writes the position of the centre.
    fn start(&self, position: &mut [f64]) {
        self.minimise(&vec![0.0; self.dim()], 1.0, position);
    }

    /// Moves `position` to the minimiser of `<v, x> + lambda B(x; position)`, where `B` is the
    /// Bregman divergence of `ψ` and `lambda > 0`. Writes that point to `x` and returns its `B`.
    /// `v` may be overwritten.
    fn step(&self, position: &mut [f64], v: &mut [f64], lambda: f64, x: &mut [f64]) -> f64;

    /// `B(u; x)`, for the point `x` at `position`.
    fn divergence(&self, u: &[f64], position: &[f64]) -> f64;

    /// Notes a position in `extent`, which starts as the centre's position. Unless overridden, it
    /// keeps the entrywise minimum.
    fn track(&self, extent: &mut [f64], position: &[f64]) {
        sweep!(read(position) write(extent) { extent = extent.min(position); });
    }

    /// A limit on `B(u; x)` over the iterates that were [`track`](Self::track)ed in `extent`. Only
    /// the bound for a decreasing step needs it, and is infinite without it.
    fn max_divergence(&self, _u: &[f64], _extent: &[f64]) -> f64 {
        f64::INFINITY
    }
}

/// Keeps the largest magnitude of each entry, whose norm is then at least every position's.
fn track_magnitudes(extent: &mut [f64], position: &[f64]) {
    sweep!(read(position) write(extent) { extent = extent.max(position.abs()); });
}

/// For half a squared norm, `B(u; x) <= (‖u‖ + ‖x‖)²/2`. The radius limits both norms if it is finite.
fn max_ball_divergence(radius: f64, comparator_norm: f64, farthest_norm: f64) -> f64 {
    let span = if radius.is_finite() { 2.0 * radius } else { comparator_norm + farthest_norm };
    0.5 * span * span
}

/// The relative slack of [`Geometry::contains`].
const ROUNDING: f64 = 1e-9;

/// Whether `x` is a vector of probabilities.
pub(crate) fn on_simplex(x: &[f64]) -> bool {
    x.iter().all(|&weight| weight >= 0.0) && (crate::kernel::sum(x) - 1.0).abs() <= ROUNDING
}
