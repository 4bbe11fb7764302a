//! The norms in which gradients and the errors of hints are measured.

use crate::kernel::{self, Cpu};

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

    /// [`dual_norm`](Self::dual_norm), for the built-in norms to compile into their caller.
    #[doc(hidden)]
    #[inline(always)]
    fn dual_norm_on(&self, _: Cpu, v: &[f64]) -> f64 {
        self.dual_norm(v)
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
    fn dual_norm_on(&self, cpu: Cpu, v: &[f64]) -> f64 {
        cpu.dot(v, v).sqrt()
    }
}
