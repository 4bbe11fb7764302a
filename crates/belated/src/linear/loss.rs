//! The losses of a linear model, as functions of its margin.

use fearless_simd::{Simd, f64x4, prelude::*};

use crate::choice::named;
use crate::kernel::{exp, ln};
use crate::{Loss as _, StandardLoss};

/// Within this margin a probability is neither 0 nor 1, so its log loss is finite.
const SURE: f64 = 35.0;

named! {
    /// What a linear model minimises.
    pub enum Loss as "loss" {
        /// `(prediction - label)²`, for the mean.
        Squared = "squared",
        /// `|prediction - label|`, for the median.
        Absolute = "absolute",
        /// The pinball loss, for a quantile.
        Pinball = "pinball",
        /// The log loss, for the probability of a positive label.
        Logistic = "logistic",
    }
}

/// A loss with its quantile level. Logistic labels are 0 or 1 here.
#[derive(Clone, Copy, Debug)]
pub(super) struct Objective {
    pub loss: Loss,
    pub level: f64,
}

impl Objective {
    #[inline]
    pub fn prediction(self, margin: f64) -> f64 {
        match self.loss {
            Loss::Logistic => 1.0 / (1.0 + libm::exp(-margin.clamp(-SURE, SURE))),
            _ => margin,
        }
    }

    #[inline]
    pub fn margin(self, prediction: f64) -> f64 {
        match self.loss {
            Loss::Logistic => ln(prediction / (1.0 - prediction)),
            _ => prediction,
        }
    }

    /// The same loss for a forecast, unless the margin is not the prediction.
    #[inline]
    fn standard(self) -> Option<StandardLoss> {
        match self.loss {
            Loss::Squared => Some(StandardLoss::Squared),
            Loss::Absolute => Some(StandardLoss::Absolute),
            Loss::Pinball => Some(StandardLoss::Pinball),
            Loss::Logistic => None,
        }
    }

    #[inline]
    pub fn value(self, prediction: f64, label: f64) -> f64 {
        match self.standard() {
            Some(loss) => loss.value(prediction, label, self.level),
            None => -ln((1.0 - label - prediction).abs()),
        }
    }

    /// The loss's derivative in the margin that gave `prediction`.
    #[inline]
    pub fn slope(self, prediction: f64, label: f64) -> f64 {
        self.standard().map_or(prediction - label, |loss| loss.slope(prediction, label, self.level))
    }

    /// The derivatives at four margins.
    #[inline(always)]
    pub fn slopes<S: Simd>(self, margins: f64x4<S>, label: f64) -> f64x4<S> {
        let simd = margins.simd;
        if self.loss == Loss::Logistic {
            return f64x4::splat(simd, 1.0) / (exp((-margins).min(SURE)) + 1.0) - label;
        }
        f64x4::load_array(simd, margins.to_array().map(|margin| self.slope(margin, label)))
    }
}
