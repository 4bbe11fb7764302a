//! Domains under the squared Euclidean distance, where every update is a projection.

use serde::{Deserialize, Serialize};

use super::{
    DualNorm, Geometry, Mirror, ROUNDING, max_ball_divergence, on_simplex, track_magnitudes,
};
use crate::Result;
use crate::error::{dimension, positive};
use crate::kernel::{self, sweep};

/// The Euclidean ball around the origin.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ball {
    dim: usize,
    radius: f64,
}

/// The box `[-radius, radius]` in every coordinate.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cube {
    dim: usize,
    radius: f64,
}

/// Probability vectors under the Euclidean distance.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Simplex {
    dim: usize,
    centred: bool,
}

impl Ball {
    /// The ball of this radius in `dim` dimensions.
    pub fn new(dim: usize, radius: f64) -> Result<Self> {
        Ok(Self { dim: dimension(dim)?, radius: ball_radius(radius)? })
    }

    /// The whole space: the ball of infinite radius. No point of it is best in hindsight, so
    /// certificates need a comparator.
    pub fn unconstrained(dim: usize) -> Result<Self> {
        Self::new(dim, f64::INFINITY)
    }
}

/// Checks the radius of a ball, which may be infinite.
pub(super) fn ball_radius(radius: f64) -> Result<f64> {
    if radius == f64::INFINITY { Ok(radius) } else { positive("radius", radius) }
}

/// What takes a `θ` of this dual norm to the regularised minimiser in a ball.
pub(super) fn ball_factor(norm: f64, radius: f64, lambda: f64) -> f64 {
    let divisor = lambda.max(norm / radius);
    if divisor >= f64::MIN_POSITIVE { -1.0 / divisor } else { 0.0 }
}

/// The Euclidean norm, also where its squares underflow or overflow.
fn careful_length(v: &[f64]) -> f64 {
    let unit = match kernel::length(v) {
        length if length < 1e-140 => 1e200,
        f64::INFINITY => 1e-200,
        length => return length,
    };
    let [square] = sweep!(read(v) with(unit) { let square = (v * unit) * (v * unit); } sum(square));
    square.sqrt() / unit
}

impl Cube {
    /// The box of this half-width in `dim` dimensions.
    pub fn new(dim: usize, radius: f64) -> Result<Self> {
        Ok(Self { dim: dimension(dim)?, radius: positive("radius", radius)? })
    }
}

impl Simplex {
    /// The simplex over `dim` experts, with the centred norm.
    pub fn new(dim: usize) -> Result<Self> {
        Ok(Self { dim: dimension(dim)?, centred: true })
    }

    /// Whether a gradient is measured after subtracting its mean, which no play can tell apart.
    #[must_use]
    pub fn centred(self, centred: bool) -> Self {
        Self { centred, ..self }
    }

    fn offset(&self, v: &[f64]) -> f64 {
        if self.centred { kernel::sum(v) / self.dim as f64 } else { 0.0 }
    }
}

/// The Euclidean distance from `x` to the point with `centre` in every coordinate, squared.
fn squared_distance(x: &[f64], centre: f64) -> f64 {
    sweep!(read(x) with(centre) { let square = (x - centre) * (x - centre); } sum(square))[0]
}

impl DualNorm for Ball {
    fn dual_norm(&self, v: &[f64]) -> f64 {
        kernel::length(v)
    }
}

impl Geometry for Ball {
    fn dim(&self) -> usize {
        self.dim
    }

    fn regulariser(&self, x: &[f64]) -> f64 {
        0.5 * squared_distance(x, 0.0)
    }

    fn max_regulariser(&self) -> f64 {
        0.5 * self.radius * self.radius
    }

    fn diameter(&self) -> f64 {
        2.0 * self.radius
    }

    fn contains(&self, x: &[f64]) -> bool {
        kernel::length(x) <= self.radius * (1.0 + ROUNDING)
    }

    fn minimise(&self, theta: &[f64], lambda: f64, x: &mut [f64]) -> f64 {
        let factor = ball_factor(careful_length(theta), self.radius, lambda);
        let [square] = sweep!(read(theta) write(x) with(factor) {
            x = theta * factor;
            let square = x * x;
        } sum(square));
        0.5 * square
    }
}

impl DualNorm for Cube {
    fn dual_norm(&self, v: &[f64]) -> f64 {
        kernel::length(v)
    }
}

impl Geometry for Cube {
    fn dim(&self) -> usize {
        self.dim
    }

    fn regulariser(&self, x: &[f64]) -> f64 {
        0.5 * squared_distance(x, 0.0)
    }

    fn max_regulariser(&self) -> f64 {
        0.5 * self.dim as f64 * self.radius * self.radius
    }

    fn diameter(&self) -> f64 {
        2.0 * self.radius * (self.dim as f64).sqrt()
    }

    fn contains(&self, x: &[f64]) -> bool {
        x.iter().all(|x| x.abs() <= self.radius * (1.0 + ROUNDING))
    }

    fn minimise(&self, theta: &[f64], lambda: f64, x: &mut [f64]) -> f64 {
        let (rate, radius) = (finite_reciprocal(lambda), self.radius);
        let [square] = sweep!(read(theta) write(x) with(rate, radius) {
            x = (-theta * rate).max(-radius).min(radius);
            let square = x * x;
        } sum(square));
        0.5 * square
    }
}

/// `1 / lambda`, kept finite so that zero times it is zero.
#[inline(always)]
pub(super) fn finite_reciprocal(lambda: f64) -> f64 {
    kernel::smaller(1.0 / lambda, f64::MAX)
}

impl DualNorm for Simplex {
    fn dual_norm(&self, v: &[f64]) -> f64 {
        squared_distance(v, self.offset(v)).sqrt()
    }

    fn subgradient(&self, v: &mut [f64]) {
        kernel::shift(v, -self.offset(v));
        super::Euclidean.subgradient(v);
    }
}

impl Geometry for Simplex {
    fn dim(&self) -> usize {
        self.dim
    }

    fn regulariser(&self, x: &[f64]) -> f64 {
        0.5 * squared_distance(x, 1.0 / self.dim as f64)
    }

    fn max_regulariser(&self) -> f64 {
        0.5 * (1.0 - 1.0 / self.dim as f64)
    }

    fn diameter(&self) -> f64 {
        std::f64::consts::SQRT_2
    }

    fn contains(&self, x: &[f64]) -> bool {
        on_simplex(x)
    }

    fn is_simplex(&self) -> bool {
        true
    }

    /// Michelot's projection: raise a threshold until the entries above it exceed it by 1 in all.
    fn minimise(&self, theta: &[f64], lambda: f64, x: &mut [f64]) -> f64 {
        let (least, rate) = (kernel::range(theta).0, finite_reciprocal(lambda));
        let (zero, one) = (0.0, 1.0);
        sweep!(read(theta) write(x) with(least, rate, one) { x = ((least - theta) * rate).max(-one); });
        let (mut threshold, mut kept) = (-1.0, f64::INFINITY);
        loop {
            let [total, count] = sweep!(read(x) with(threshold, zero, one) {
                let count = x.simd_gt(threshold).select(one, zero);
                let total = count * x;
            } sum(total, count));
            if count >= kept {
                break;
            }
            (threshold, kept) = ((total - 1.0) / count, count);
        }
        sweep!(write(x) with(threshold, zero) { x = (x - threshold).max(zero); });
        self.regulariser(x)
    }
}

/// Mirror descent by projection: the nearest point to `position - v/λ` is the one that minimises
/// against `v - λ position`.
macro_rules! projected_descent {
    () => {
        fn step(&self, position: &mut [f64], v: &mut [f64], lambda: f64, x: &mut [f64]) -> f64 {
            kernel::add_scaled(v, -lambda, position);
            self.minimise(v, lambda, x);
            half_squared_move(position, x)
        }

        fn divergence(&self, u: &[f64], position: &[f64]) -> f64 {
            half_squared_distance(u, position)
        }
    };
}

impl Mirror for Ball {
    projected_descent!();

    fn track(&self, extent: &mut [f64], position: &[f64]) {
        track_magnitudes(extent, position);
    }

    fn max_divergence(&self, u: &[f64], extent: &[f64]) -> f64 {
        max_ball_divergence(self.radius, kernel::length(u), kernel::length(extent))
    }
}

impl Mirror for Cube {
    projected_descent!();

    fn max_divergence(&self, _: &[f64], _: &[f64]) -> f64 {
        4.0 * self.max_regulariser()
    }
}

impl Mirror for Simplex {
    projected_descent!();

    fn max_divergence(&self, _: &[f64], _: &[f64]) -> f64 {
        1.0
    }
}

pub(super) fn half_squared_distance(a: &[f64], b: &[f64]) -> f64 {
    0.5 * sweep!(read(a, b) { let square = (a - b) * (a - b); } sum(square))[0]
}

/// Moves `position` to `x`, and returns half the squared distance covered.
pub(super) fn half_squared_move(position: &mut [f64], x: &[f64]) -> f64 {
    let [square] = sweep!(read(x) write(position) {
        let square = (x - position) * (x - position);
        position = x;
    } sum(square));
    0.5 * square
}
