//! The two forecasts that may take the corrected blend's place in one series: its own best models,
//! and the plain median.

use serde::{Deserialize, Serialize};

use super::fading::Mean;
use crate::kernel::{self, Cpu, exp, log, sweep};

/// How sharply the series' own weights follow its models' losses.
const SHARPNESS: f64 = 3.0;
/// A rival starts at odds of `exp(-DOUBT)`, and gains this much for each independent observation
/// times the logarithm of the ratio of losses.
const DOUBT: f64 = 6.0;
const EVIDENCE: f64 = 5.0;
/// What the median gains if it hits every actual exactly.
const EXACT_HITS: f64 = 20.0;
/// Exponents are kept within this, so that every weight stays positive and finite.
const EXPONENT_LIMIT: f64 = 200.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Rivals {
    /// Each model's total loss less the mean of the models present with it.
    pub excess: Vec<f64>,
    /// The weights of the rounds in `excess`.
    pub row_weight: Mean,
    /// The series' own weights, which make the leaders' forecast.
    pub weights: Vec<f64>,
    /// The fading, unit-free losses of the corrected blend, the leaders and the median.
    losses: [f64; 3],
    /// The fading weight of the rounds where the median was exactly right, and of all.
    hits: (f64, f64),
    /// The shares of the corrected blend, the leaders and the median.
    pub shares: [f64; 3],
}

impl Rivals {
    pub fn new(models: usize) -> Self {
        Self {
            excess: vec![0.0; models],
            row_weight: Mean::default(),
            weights: vec![1.0 / models as f64; models],
            losses: [0.0; 3],
            hits: (0.0, 0.0),
            shares: [1.0, 0.0, 0.0],
        }
    }

    /// A newcomer counts as average, and leads nothing until the next fit.
    pub fn grow(&mut self, models: usize) {
        self.excess.resize(models, 0.0);
        self.weights.resize(models, kernel::range(&self.weights).0);
    }

    /// Adds the three losses at one level, and whether the median hit a kink of the loss.
    #[inline(always)]
    pub fn observe(&mut self, losses: [f64; 3], is_hit: bool, weight: f64) {
        self.losses.iter_mut().zip(losses).for_each(|(total, loss)| *total += weight * loss);
        self.hits = (self.hits.0 + weight * f64::from(is_hit), self.hits.1 + weight);
    }

    #[inline(always)]
    pub fn fade(&mut self, kept: f64) {
        self.losses
            .iter_mut()
            .for_each(|loss| *loss = if *loss > 1e-100 { *loss * kept } else { 0.0 });
        self.hits =
            (if self.hits.0 > 1e-100 { self.hits.0 * kept } else { 0.0 }, self.hits.1 * kept);
    }

    /// Renews the weights and the shares. `overlap` rounds count as one observation, and `scale` is
    /// a model's usual loss.
    #[inline(always)]
    pub fn fit(&mut self, cpu: Cpu, observations: f64, overlap: f64, scale: f64) {
        let rounds = self.row_weight.count();
        let noise = scale * self.row_weight.value() * (overlap * (rounds + 1.0)).sqrt();
        let rate = if noise > 1e-280 { SHARPNESS / noise } else { 0.0 };
        let (least, Self { excess, weights, .. }) = (cpu.least(&self.excess), &mut *self);
        let [total] = sweep!(on(cpu) read(excess) write(weights) with(least, rate) {
            weights = exp(((least - excess) * rate).max(-EXPONENT_LIMIT));
        } sum(weights));
        cpu.normalise(weights, total);

        // Where the loss has a kink and the actuals keep landing on the median, as sparse counts do,
        // any step away from it costs at once.
        let hits = if self.hits.1 > 0.0 { EXACT_HITS * self.hits.0 / self.hits.1 } else { 0.0 };
        let [own, leaders, median] = self.losses.map(|loss| loss.max(1e-100));
        let (ratios, starts) = ([1.0, own / leaders, own / median], [0.0, -DOUBT, hits - DOUBT]);
        let (mut odds, evidence) = ([0.0; 3], EVIDENCE * observations);
        let target = &mut odds;
        sweep!(on(cpu) read(ratios, starts) write(target) with(evidence) {
            target = exp((evidence * log(ratios) + starts).min(EXPONENT_LIMIT));
        });
        self.shares = odds.map(|each| each / (odds[0] + odds[1] + odds[2]));
    }
}
