//! What a linear model is built from.

use serde::{Deserialize, Serialize};

use super::coordinate::Limits;
use super::loss::Objective;
use super::{Interaction, Loss};
use crate::choice::named;
use crate::error::{positive, require};
use crate::{Error, Result};

/// The largest magnitude of a label, an offset or an importance weight.
pub const MAX_LABEL: f64 = 1e30;

named! {
    /// How a linear model learns.
    pub enum Method as "method" {
        /// Per-coordinate FTRL at four step sizes, mixed online, with a hint for the delay.
        Auto = "auto",
        /// Per-coordinate delayed FTRL without a hint.
        Ftrl = "ftrl",
        /// Per-coordinate delayed mirror descent. It has a diagnostic, but no certificate.
        Omd = "omd",
    }
}

/// The settings of a [`Model`](super::Model).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The loss; squared by default.
    pub loss: Loss,
    /// The level of the pinball loss, which needs one.
    pub quantile: Option<f64>,
    /// The learner.
    pub method: Method,
    /// Features are hashed to `2^bits` weights; 20 by default. Only those in use take memory.
    pub bits: u8,
    /// The pairs of groups that an [`Encoder`](super::Encoder) for this model crosses.
    pub interactions: Vec<Interaction>,
    /// `l1 Σ|w|` is added to the sum of the losses.
    pub l1: f64,
    /// `l2 Σw²/2` is added to the sum of the losses.
    pub l2: f64,
    /// For `ftrl` and `omd`: a fixed `α`, in place of one that follows the data's scales.
    pub alpha: Option<f64>,
    /// For `ftrl` and `omd`: the largest size of a weight.
    pub radius: Option<f64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            loss: Loss::Squared,
            quantile: None,
            method: Method::Auto,
            bits: 20,
            interactions: Vec::new(),
            l1: 0.0,
            l2: 0.0,
            alpha: None,
            radius: None,
        }
    }
}

impl Settings {
    pub(super) fn check(&self) -> Result<()> {
        require((1..=30).contains(&self.bits), "bits", self.bits.into(), "from 1 to 30")?;
        for (name, penalty) in [("l1", self.l1), ("l2", self.l2)] {
            require((0.0..=1e100).contains(&penalty), name, penalty, "from 0 to 1e100")?;
        }
        self.alpha.map(|alpha| positive("alpha", alpha)).transpose()?;
        self.radius.map(|radius| positive("radius", radius)).transpose()?;
        if let Some(level) = self.quantile {
            require(level > 0.0 && level < 1.0, "quantile", level, "between 0 and 1")?;
        }
        let pinball = self.loss == Loss::Pinball;
        Err(Error::Incompatible(match self.method {
            _ if pinball && self.quantile.is_none() => "the pinball loss needs a quantile",
            _ if !pinball && self.quantile.is_some() => "only the pinball loss takes a quantile",
            Method::Auto if self.alpha.or(self.radius).is_some() => {
                "the method auto tunes itself; alpha and radius are for ftrl and omd"
            }
            Method::Omd if self.l1 + self.l2 > 0.0 => "omd takes no l1 or l2; use auto or ftrl",
            _ => return Ok(()),
        }))
    }

    /// Checks a label and its importance weight. Gives the label as it is learned: under the
    /// logistic loss, -1 becomes 0.
    #[inline]
    pub fn label(&self, label: f64, weight: f64) -> Result<f64> {
        let weighable = weight == 0.0 || (1.0 / MAX_LABEL..=MAX_LABEL).contains(&weight);
        require(weighable, "the importance weight", weight, "0, or from 1e-30 to 1e30")?;
        if self.loss != Loss::Logistic {
            return bounded("the label", label);
        }
        let binary = (label == 0.0) | (label.abs() == 1.0);
        require(binary, "the label", label, "1, or 0 or -1, under the logistic loss")?;
        Ok(f64::from(label > 0.0))
    }

    #[inline]
    pub(super) fn objective(&self) -> Objective {
        Objective { loss: self.loss, level: self.quantile.unwrap_or(0.5) }
    }

    pub(super) fn limits(&self) -> Limits {
        Limits { radius: self.radius.unwrap_or(f64::INFINITY), l1: self.l1, l2: self.l2 }
    }
}

#[inline]
pub(super) fn bounded(name: &'static str, value: f64) -> Result<f64> {
    require(value.abs() <= MAX_LABEL, name, value, "finite and at most 1e30 in size")
}
