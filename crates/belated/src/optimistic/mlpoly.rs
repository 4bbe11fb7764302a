//! Regret matching with a learning rate per expert.

use serde::{Deserialize, Serialize};

use super::{Arrival, Bounds, Growing, Optimistic, Round};
use crate::Result;
use crate::error::{dimension, positive};
use crate::kernel::{self, sweep};

/// How many times a squared signal must exceed every `λ` to set their start anew.
const NEGLIGIBLE: f64 = 1e6;

/// ML-Poly: FTRL on each expert's own half-line.
///
/// ```text
/// x_t = normalise(max(-θ_t, 0) / λ),   λ_i += 2 huber(|e_i|, |z_i|)
/// regret(u) <= Σ u_i √(2 μ_i S),       S = Σ_s Σ_i huber(|e_i|, |z_i|) / μ_i + late
/// ```
///
/// `μ` is the largest `λ` among arrived rounds. After Gaillard, Stoltz and van Erven (2014), whose
/// `λ` starts at 1. Here it starts at the square of the first signal's largest entry unless given,
/// so that the plays do not depend on the losses' units. A signal a thousand times the root of
/// every `λ` sets the start anew: what came before may have been rounding, and would ruin the bound.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MlPoly {
    /// The starting `λ`; zero until a signal sets it.
    start: f64,
    finds_start: bool,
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
        let finds_start = lambda.is_none();
        Ok(Self { start, finds_start, lambdas: zeros.clone(), peaks: zeros, stability: 0.0 })
    }
}

impl Optimistic for MlPoly {
    fn dim(&self) -> usize {
        self.lambdas.len()
    }

    #[inline(never)]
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

    #[inline(never)]
    fn arrive(&mut self, &Arrival { signal, sum, round, .. }: &Arrival) {
        let (theta, played) = (&round.theta, &round.lambdas);
        let Self { lambdas, peaks, .. } = self;
        let mut charge = |start: f64, gain: f64| {
            sweep!(read(signal, sum, theta, played) write(lambdas, peaks) with(start, gain) {
                peaks = peaks.max(played);
                let (error, size, before) = ((sum - theta).abs(), signal.abs(), lambdas);
                let least = error.min(size);
                let cost = least * (error - least * 0.5);
                lambdas += cost * gain;
                let rate = (start + peaks).max(f64::MIN_POSITIVE);
                // The play itself is orthogonal to the signal, so only its replay under `μ` counts.
                let (terms, late) = (cost / rate, signal * theta.min(0.0) / rate);
            } sum(terms, late) max(size, before))
        };
        let [mut terms, mut late, size, largest] = charge(self.start, 2.0);
        if self.finds_start && size * size > NEGLIGIBLE * (self.start + largest) {
            self.start = size * size;
            [terms, late, ..] = charge(self.start, 0.0);
        }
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
