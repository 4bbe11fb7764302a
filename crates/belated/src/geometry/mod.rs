//! Where a learner plays: a convex set `V`, a regulariser `ψ` on it, and the norm that measures
//! gradients.
//!
//! | geometry | `ψ(x)` | largest `ψ` | diameter |
//! |---|---|---|---|
//! | [`Ball`] | `‖x‖²/2` | `R²/2` | `2R` |
//! | [`Cube`] | `‖x‖²/2` | `dR²/2` | `2R√d` |
//! | [`Simplex`] | `‖x - 1/d‖²/2` | `(1 - 1/d)/2` | `√2` |
//! | [`Entropy`] | `Σ x ln(x/prior)` | `ln(1/min prior)` | 2 |

mod any;
mod entropy;
mod euclidean;
mod norm;

pub use any::AnyGeometry;
pub use entropy::Entropy;
pub use euclidean::{Ball, Cube, Simplex};
pub use norm::{DualNorm, Euclidean};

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
    /// With `lambda = 0` it is the minimiser of `<theta, x>` that has the least `ψ`.
    fn minimise(&self, theta: &[f64], lambda: f64, x: &mut [f64]) -> f64;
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

    /// A limit on `B(u; x)` over the iterates so far, whose positions have the entrywise minimum
    /// `lowest`. Only a decreasing step needs it.
    fn max_divergence(&self, u: &[f64], lowest: &[f64]) -> f64;
}

/// The relative slack of [`Geometry::contains`].
const ROUNDING: f64 = 1e-9;

/// Whether `x` is a vector of probabilities.
pub(crate) fn on_simplex(x: &[f64]) -> bool {
    x.iter().all(|&weight| weight >= 0.0) && (crate::kernel::sum(x) - 1.0).abs() <= ROUNDING
}
