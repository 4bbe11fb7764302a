//! What the labels say without any feature: the base rate, and the unit of a margin.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::Loss;
use super::loss::Objective;

/// How many labels are kept to estimate a quantile.
const SAMPLE: usize = 2048;

/// A checked label with a positive weight, and the offset of its example.
#[derive(Clone, Copy, Debug)]
pub(super) struct Label {
    pub value: f64,
    pub weight: f64,
    pub offset: f64,
}

/// A summary of the labels that have arrived.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Labels {
    pub count: u64,
    pub weight: f64,
    /// The best constant prediction: the mean, a quantile or the share of positives.
    pub base_rate: f64,
    /// The margin that, added to the mean offset, predicts the base rate.
    pub centre: f64,
    /// The mean distance of a label from its offset, and from its offset plus the centre. Both
    /// stay 1 under the logistic loss, whose margins have no unit.
    pub size: f64,
    pub spread: f64,
    pub mean: f64,
    /// Whether any two labels have differed.
    pub vary: bool,
    mean_offset: f64,
    /// A weighted reservoir, sorted.
    sample: Vec<f64>,
}

impl Labels {
    pub fn new(objective: Objective) -> Self {
        let unit = f64::from(objective.loss == Loss::Logistic);
        Self { base_rate: objective.prediction(0.0), size: unit, spread: unit, ..Self::default() }
    }

    #[inline]
    pub fn add(&mut self, objective: Objective, Label { value, weight, offset }: Label) {
        self.vary |= self.count > 0 && value != self.mean;
        self.count += 1;
        self.weight += weight;
        let share = weight / self.weight;
        self.mean += share * (value - self.mean);
        self.mean_offset += share * (offset - self.mean_offset);
        self.base_rate = match objective.loss {
            Loss::Squared => self.mean,
            // Laplace's rule keeps the rate away from 0 and 1.
            Loss::Logistic => (self.mean * self.count as f64 + 1.0) / (self.count as f64 + 2.0),
            Loss::Absolute | Loss::Pinball => {
                self.keep(value, share);
                self.sample[(objective.level * self.sample.len() as f64) as usize]
            }
        };
        self.centre = objective.margin(self.base_rate) - self.mean_offset;
        if objective.loss != Loss::Logistic {
            self.size += share * ((value - offset).abs() - self.size);
            self.spread += share * ((value - offset - self.centre).abs() - self.spread);
        }
    }

    fn keep(&mut self, value: f64, share: f64) {
        if self.sample.len() == SAMPLE {
            let random = xxh3_64(&self.count.to_le_bytes());
            if (random >> 11) as f64 / (1u64 << 53) as f64 >= share * SAMPLE as f64 {
                return;
            }
            self.sample.remove(random as usize % SAMPLE);
        }
        self.sample.insert(self.sample.partition_point(|kept| *kept < value), value);
    }
}
