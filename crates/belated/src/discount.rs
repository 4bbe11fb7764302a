//! Forgetting, by giving later rounds larger gradients.

use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::{Certificate, Result};

/// The logarithm of the widest ratio between two weights of one epoch.
const EPOCH_RANGE: f64 = 40.0;

/// Below this, the squares behind a bound may have underflowed while the regret has not.
const FORGOTTEN: f64 = 1e-130;

/// The weights `γ^(-s)`, kept in range. Rounds fall into epochs, and everything stored is expressed
/// in units in which the last round of the current epoch has weight 1.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Discount {
    /// `-ln γ`.
    rate: f64,
    /// The last round of the current epoch.
    pub epoch_end: u64,
}

impl Discount {
    /// `None` for `γ = 1`, which forgets nothing.
    pub fn new(gamma: f64) -> Result<Option<Self>> {
        require(gamma > 0.0 && gamma <= 1.0, "discount", gamma, "above 0 and at most 1")?;
        Ok((gamma < 1.0).then(|| Self { rate: -libm::log(gamma), epoch_end: 0 }))
    }

    /// The weight of a round; also what converts from the units of an epoch that ended with it.
    pub fn weight(&self, round: u64) -> f64 {
        libm::exp(-self.rate * (self.epoch_end - round) as f64)
    }

    /// Brings a certificate, whose losses are this `power` of the gradients, to the units of `round`.
    pub fn report(&self, certificate: Certificate, round: u64, power: usize) -> Certificate {
        let unit: f64 = std::iter::repeat_n(self.weight(round), power).product();
        let convert =
            |value: f64| if (value / unit).abs() < FORGOTTEN { 0.0 } else { value / unit };
        let Certificate { comparator, regret, bound, measured } = certificate;
        let (bound, measured) = (bound.map(convert), measured.map(convert));
        Certificate { comparator, regret: convert(regret), bound, measured }
    }

    /// Starts a new epoch if `round` needs one, and then returns the factor into its units.
    pub fn advance(&mut self, round: u64) -> Option<f64> {
        let ended = self.epoch_end;
        (round > ended).then(|| {
            self.epoch_end = round + (EPOCH_RANGE / self.rate).min(1e12) as u64;
            self.weight(ended)
        })
    }
}
