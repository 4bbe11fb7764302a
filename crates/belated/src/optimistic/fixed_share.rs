//! Exponential weights that keep every expert within reach.

use serde::{Deserialize, Serialize};

use super::{Arrival, Growing, Optimistic, Round};
use crate::Result;
use crate::error::{dimension, require};
use crate::kernel::{self, exp, huber, ln, sweep};

/// Fixed share: an exponential step along the change in the guess, then a little weight for all.
///
/// ```text
/// x_t = (1 - s) normalise(x_{t-1} exp(-η (θ_t - θ_{t-1}))) + s / d
/// η = √(ln d / Σ huber(|e|, |z|))
/// ```
///
/// The share `s` is handed out once per arrival, and is `1 / (arrivals + 1)` unless given. After
/// Herbster and Warmuth (1998). No proof covers this tuning, so there is no certificate.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FixedShare {
    share: Option<f64>,
    weights: Vec<f64>,
    theta: Vec<f64>,
    cost: f64,
    arrivals: f64,
    /// The weight left by the shares that are due since the last play.
    kept: f64,
}

impl FixedShare {
    /// A learner over `dim` experts, with this share from 0 to 1 if one is given.
    pub fn new(dim: usize, share: Option<f64>) -> Result<Self> {
        if let Some(share) = share {
            require(share > 0.0 && share <= 1.0, "share", share, "above 0 and at most 1")?;
        }
        let weights = vec![1.0 / dim as f64; dimension(dim)?];
        Ok(Self { share, weights, theta: vec![0.0; dim], cost: 0.0, arrivals: 0.0, kept: 1.0 })
    }
}

impl Optimistic for FixedShare {
    fn dim(&self) -> usize {
        self.weights.len()
    }

    #[inline(never)]
    fn play(&mut self, theta: &[f64], round: &mut Round) {
        let dim = self.dim() as f64;
        let rate = if self.cost > 1e-300 { (ln(dim) / self.cost).sqrt() } else { 0.0 };
        let (Self { weights, theta: previous, .. }, x) = (&mut *self, &mut round.play);
        let [top] = sweep!(read(theta) write(previous, x) with(rate) {
            x = (previous - theta) * rate;
            previous = theta;
        } max(x));
        let [total] = sweep!(wide(24) read(weights) write(x) with(top) {
            x = weights * exp(x - top);
        } sum(x));
        kernel::normalise(x, total);
        let kept = std::mem::replace(&mut self.kept, 1.0);
        let (shared, weights) = ((1.0 - kept) / dim, &mut self.weights);
        sweep!(write(x, weights) with(kept, shared) {
            x = x * kept + shared;
            weights = x;
        });
        kernel::copy_into(&mut round.theta, theta);
    }

    #[inline(never)]
    fn arrive(&mut self, &Arrival { signal, sum, round, .. }: &Arrival) {
        let theta = &round.theta;
        let [error, size] = sweep!(read(signal, sum, theta) {
            let (error, size) = ((sum - theta).abs(), signal.abs());
        } max(error, size));
        self.cost += huber(error, size);
        self.arrivals += 1.0;
        self.kept *= 1.0 - self.share.unwrap_or(1.0 / (self.arrivals + 1.0));
    }
}

impl Growing for FixedShare {
    /// A newcomer starts with an even share of the weight.
    fn grow(&mut self, sum: &[f64]) {
        let (before, after) = (self.dim() as f64, sum.len() as f64);
        kernel::scale(&mut self.weights, before / after);
        self.weights.resize(sum.len(), 1.0 / after);
        self.theta.resize(sum.len(), 0.0);
    }
}
