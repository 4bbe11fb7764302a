//! The norms in which gradients and the errors of hints are measured.

use crate::kernel::{self, sweep};

/// The dual norm of a geometry.
pub trait DualNorm {
    /// `|v|`.
    fn dual_norm(&self, v: &[f64]) -> f64;

    /// Replaces `v` by a subgradient of the norm at `v`; zero where the norm is zero.
    ///
    /// Only learned hints use it, and no certificate rests on it.
    fn subgradient(&self, v: &mut [f64]) {
        let length = kernel::length(v);
        kernel::scale(v, if length > 0.0 { 1.0 / length } else { 0.0 });
    }

    /// Adds `a + b` to `total` and returns the norm of the result. Override it to do both in one
    /// pass.
    #[inline(always)]
    fn accumulate(&self, total: &mut [f64], a: &[f64], b: &[f64]) -> f64 {
        sweep!(read(a, b) write(total) { total += a + b; });
        self.dual_norm(total)
    }
}

/// The Euclidean norm, which is its own dual.
#[derive(Clone, Copy, Debug)]
pub struct Euclidean;

impl DualNorm for Euclidean {
    #[inline(always)]
    fn dual_norm(&self, v: &[f64]) -> f64 {
        kernel::length(v)
    }

    #[inline(always)]
    fn accumulate(&self, total: &mut [f64], a: &[f64], b: &[f64]) -> f64 {
        let [square] = sweep!(read(a, b) write(total) {
            total += a + b;
            let square = total * total;
        } sum(square));
        square.sqrt()
    }
}
