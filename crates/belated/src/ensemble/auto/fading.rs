//! Means that forget.

use serde::{Deserialize, Serialize};

/// A weighted mean whose old terms can be made to fade.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Mean {
    sum: f64,
    weight: f64,
}

impl Mean {
    /// Adds a term. A negative weight takes one back.
    #[inline(always)]
    pub fn add(&mut self, value: f64, weight: f64) {
        self.sum += weight * value;
        self.weight += weight;
    }

    /// Adds the size of an error, unless it is zero: a run of exact forecasts says nothing of how
    /// large the next error will be.
    #[inline(always)]
    pub fn add_size(&mut self, size: f64) {
        self.add(size, f64::from(size > 0.0));
    }

    #[inline(always)]
    pub fn fade(&mut self, kept: f64) {
        // Stop short of underflow, which would lose the value.
        if self.weight > 1e-30 {
            self.sum *= kept;
            self.weight *= kept;
        }
    }

    /// The weight of all its terms.
    #[inline(always)]
    pub fn count(self) -> f64 {
        self.weight
    }

    /// The mean, or 0 if there is no term.
    #[inline(always)]
    pub fn value(self) -> f64 {
        if self.weight > 0.0 { self.sum / self.weight } else { 0.0 }
    }
}

/// `exp(-fading)` for `fading` up to 0.02, to nine digits.
#[inline(always)]
pub(super) fn left_after(fading: f64) -> f64 {
    let square = fading * fading;
    (1.0 - fading) + square * (0.5 - fading * (1.0 / 6.0) + square * (1.0 / 24.0))
}
