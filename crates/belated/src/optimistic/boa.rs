//! Bernstein online aggregation.

use serde::{Deserialize, Serialize};

use super::{Arrival, Growing, Optimistic, Round};
use crate::Result;
use crate::error::dimension;
use crate::kernel::{self, exp, ln, sweep};

/// BOA: exponential weights with a second-order penalty and a learning rate per expert.
///
/// ```text
/// η_i = min(1 / (2 max|z|), √(ln d / Σ z_i²)),   x_i ∝ η_i exp(-η_i (θ_i + Σ η_i z_i²))
/// ```
///
/// After Wintenberger (2017), with one range `max|z|` for all experts. That paper's proof does not
/// cover delay, so there is no certificate.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Boa {
    log_dim: f64,
    largest: f64,
    variances: Vec<f64>,
    penalties: Vec<f64>,
    rates: Vec<f64>,
}

impl Boa {
    /// A learner over `dim` experts.
    pub fn new(dim: usize) -> Result<Self> {
        let mut boa = Self {
            log_dim: 0.0,
            largest: 0.0,
            variances: Vec::new(),
            penalties: Vec::new(),
            rates: Vec::new(),
        };
        boa.grow(&vec![0.0; dimension(dim)?]);
        Ok(boa)
    }

    fn top_rate(&self) -> f64 {
        if self.largest >= 1e-150 { 0.5 / self.largest } else { 0.0 }
    }
}

impl Optimistic for Boa {
    fn dim(&self) -> usize {
        self.rates.len()
    }

    #[inline(never)]
    fn play(&mut self, theta: &[f64], round: &mut Round) {
        let (Self { penalties, rates, .. }, x) = (&*self, &mut round.play);
        let [top] = sweep!(read(theta, penalties, rates) write(x) { x = -rates * (theta + penalties); } max(x));
        let [total] = sweep!(wide(24) read(rates) write(x) with(top) {
            x = rates * exp(x - top);
        } sum(x));
        kernel::normalise(x, total);
    }

    #[inline(never)]
    fn arrive(&mut self, &Arrival { signal, .. }: &Arrival) {
        let (low, high) = kernel::range(signal);
        self.largest = self.largest.max(high).max(-low);
        let (top_rate, log_dim) = (self.top_rate(), self.log_dim);
        let Self { variances, penalties, rates, .. } = self;
        sweep!(read(signal) write(variances, penalties, rates) with(top_rate, log_dim) {
            variances += signal * signal;
            rates = (log_dim / variances).sqrt().min(top_rate);
            penalties += rates * signal * signal;
        });
    }
}

impl Growing for Boa {
    fn grow(&mut self, sum: &[f64]) {
        self.log_dim = ln(sum.len().max(2) as f64);
        self.rates.resize(sum.len(), self.top_rate());
        self.variances.resize(sum.len(), 0.0);
        self.penalties.resize(sum.len(), 0.0);
    }
}
