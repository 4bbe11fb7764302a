//! The squared p-norm, which lies between the Euclidean distance and entropy.

use serde::{Deserialize, Serialize};

use super::euclidean::{ball_factor, ball_radius};
use super::{DualNorm, Geometry, Mirror, ROUNDING, max_ball_divergence, track_magnitudes};
use crate::Result;
use crate::error::{dimension, require};
use crate::kernel::{self, exp, log, sweep};

/// The ball `‖x‖_p <= R` with `ψ(x) = ‖x‖_p²/2`, for `1 < p <= 2`.
///
/// `ψ` is `(p - 1)`-strongly convex, and gradients are measured in the `q`-norm, `1/p + 1/q = 1`.
/// A `p` near 1 suits sparse comparators against dense gradients.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PNorm {
    dim: usize,
    p: f64,
    radius: f64,
}

impl PNorm {
    /// The ball of this radius. An infinite radius leaves the plays unconstrained.
    pub fn new(dim: usize, p: f64, radius: f64) -> Result<Self> {
        require((1.001..=2.0).contains(&p), "p", p, "from 1.001 to 2")?;
        Ok(Self { dim: dimension(dim)?, p, radius: ball_radius(radius)? })
    }

    fn q(&self) -> f64 {
        self.p / (self.p - 1.0)
    }

    /// Writes the gradient of `‖v‖_q²/2`, which has the same norm in `p`, and returns that norm.
    fn mirror(&self, v: &[f64], x: &mut [f64]) -> f64 {
        let (Some(top), power) = (largest(v), self.q() - 1.0) else {
            x.fill(0.0);
            return 0.0;
        };
        let unit = 1.0 / top;
        let [total] = sweep!(wide(24) read(v) write(x) with(unit, power) {
            let relative = v.abs() * unit;
            let raised = v.simd_eq(0.0).select(relative, exp(log(relative) * power));
            x = raised.copysign(v);
            let term = raised * relative;
        } sum(term));
        let root = libm::pow(total, 1.0 / self.q());
        kernel::scale(x, top * root * root / total);
        top * root
    }
}

/// The largest magnitude, unless the vector is as good as zero. Powers are taken relative to it,
/// where they cannot overflow.
fn largest(v: &[f64]) -> Option<f64> {
    let [top] = sweep!(read(v) { let size = v.abs(); } max(size));
    (top >= f64::MIN_POSITIVE).then_some(top)
}

fn norm(v: &[f64], power: f64) -> f64 {
    let Some(top) = largest(v) else { return 0.0 };
    let unit = 1.0 / top;
    let [total] = sweep!(wide(24) read(v) with(unit, power) {
        let term = exp(log(v.abs() * unit) * power);
    } sum(term));
    top * libm::pow(total, 1.0 / power)
}

impl DualNorm for PNorm {
    fn dual_norm(&self, v: &[f64]) -> f64 {
        norm(v, self.q())
    }

    fn subgradient(&self, v: &mut [f64]) {
        let (size, power) = (self.dual_norm(v), self.q() - 1.0);
        if size == 0.0 {
            return v.fill(0.0);
        }
        sweep!(write(v) with(size, power) { v = exp(log(v.abs() / size) * power).copysign(v); });
    }
}

impl Geometry for PNorm {
    fn dim(&self) -> usize {
        self.dim
    }

    fn regulariser(&self, x: &[f64]) -> f64 {
        let size = norm(x, self.p);
        0.5 * size * size
    }

    fn max_regulariser(&self) -> f64 {
        0.5 * self.radius * self.radius
    }

    fn diameter(&self) -> f64 {
        2.0 * self.radius
    }

    fn strong_convexity(&self) -> f64 {
        self.p - 1.0
    }

    fn contains(&self, x: &[f64]) -> bool {
        norm(x, self.p) <= self.radius * (1.0 + ROUNDING)
    }

    fn minimise(&self, theta: &[f64], lambda: f64, x: &mut [f64]) -> f64 {
        let size = self.mirror(theta, x);
        let factor = ball_factor(size, self.radius, lambda);
        kernel::scale(x, factor);
        0.5 * (size * factor) * (size * factor)
    }
}

/// The position is `∇ψ(x)`, whose `q`-norm is the `p`-norm of `x`.
impl Mirror for PNorm {
    fn step(&self, position: &mut [f64], v: &mut [f64], lambda: f64, x: &mut [f64]) -> f64 {
        kernel::add_scaled(v, -lambda, position);
        let size = self.mirror(v, x);
        let (factor, before) = (ball_factor(size, self.radius, lambda), self.dual_norm(position));
        let [overlap] = sweep!(read(v) write(position, x) with(factor) {
            x *= factor;
            let overlap = position * x;
            position = v * factor;
        } sum(overlap));
        0.5 * ((size * factor) * (size * factor) + before * before) - overlap
    }

    fn divergence(&self, u: &[f64], position: &[f64]) -> f64 {
        let size = self.dual_norm(position);
        self.regulariser(u) + 0.5 * size * size - kernel::dot(position, u)
    }

    fn track(&self, extent: &mut [f64], position: &[f64]) {
        track_magnitudes(extent, position);
    }

    fn max_divergence(&self, u: &[f64], extent: &[f64]) -> f64 {
        max_ball_divergence(self.radius, norm(u, self.p), self.dual_norm(extent))
    }
}
