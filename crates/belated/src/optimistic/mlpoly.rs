//! Regret matching with a learning rate per expert.

use serde::{Deserialize, Serialize};

use super::{Arrival, Bounds, Growing, Optimistic, Round};
use crate::Result;
use crate::error::{dimension, positive};
use crate::kernel::{self, sweep};

/// ML-Poly: FTRL on each expert's own half-line.
///
/// ```text
/// x_t = normalise(max(-θ_t, 0) / λ),   λ_i += 2 huber(|e_i|, |z_i|)
/// regret(u) <= Σ u_i √(2 μ_i S),       S = Σ_s Σ_i huber(|e_i|, |z_i|) / μ_i + late
/// ```
///
/// `μ` is the largest `λ` among arrived rounds. After Gaillard, Stoltz and van Erven (2014), whose
/// `λ` starts at 1. Here it starts at the square of the first signal's largest entry unless given,
/// so that the plays do not depend on the losses' units.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MlPoly {
    /// The starting `λ`; zero until a signal sets it.
    start: f64,
    /// `λ` and `μ`, less the start.
    lambdas: Vec<f64>,
    peaks: Vec<f64>,
    stability: f64,
}

impl MlPoly {
    /// A learner over `dim` experts, with `λ` starting at `lambda` if that is given.
    pub fn new(dim: usize, lambda: Option<f64>) -> Result<Self> {
        let start = lambda.map_or(Ok(0.0), |lambda| positive("lambda", lambda))?;
        let zeros = vec![0.0; dimension(dim)?];
        Ok(Self { start, lambdas: zeros.clone(), peaks: zeros, stability: 0.0 })
    }
}

impl Optimistic for MlPoly {
    fn dim(&self) -> usize {
        self.lambdas.len()
    }

    fn play(&mut self, theta: &[f64], round: &mut Round) {
        // Until the start is set all `λ` are equal, and their value cancels.
        let start = if self.start > 0.0 { self.start } else { 1.0 };
        let (lambdas, x) = (&self.lambdas, &mut round.play);
        let [total] = sweep!(read(theta, lambdas) write(x) with(start) {
            x = (-theta).max(0.0) / (start + lambdas);
        } sum(x));
        kernel::normalise(x, total);
        kernel::copy_into(&mut round.theta, theta);
        kernel::copy_into(&mut round.lambdas, lambdas);
    }

    fn arrive(&mut self, &Arrival { signal, sum, round, .. }: &Arrival) {
        if self.start == 0.0 {
            let (low, high) = kernel::range(signal);
            self.start = (low * low).max(high * high);
        }
        let Self { start, lambdas, peaks, .. } = self;
        if *start == 0.0 {
            return;
        }
        let (start, theta, played) = (*start, &round.theta, &round.lambdas);
        let [terms, late] = sweep!(read(signal, sum, theta, played) write(lambdas, peaks) with(start) {
            peaks = peaks.max(played);
            let error = (sum - theta).abs();
            let least = error.min(signal.abs());
            let cost = least * (error - least * 0.5);
            lambdas += cost * 2.0;
            let (then, now) = (start + played, start + peaks);
            let terms = cost / now;
            let late = signal * (-theta).max(0.0) / then * ((peaks - played) / now);
        } sum(terms, late));
        self.stability += terms + late.max(0.0);
    }

    fn bounds(&self, _: &[f64], _: f64, u: &[f64]) -> Bounds {
        let root = |peak: &f64| (2.0 * (self.start + peak)).sqrt() * self.stability.sqrt();
        Bounds::proved(u.iter().zip(&self.peaks).map(|(u, peak)| u * root(peak)).sum())
    }
}

impl Growing for MlPoly {
    fn grow(&mut self, sum: &[f64]) {
        self.lambdas.resize(sum.len(), 0.0);
        self.peaks.resize(sum.len(), 0.0);
    }
}
