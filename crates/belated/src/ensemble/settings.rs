//! What an ensemble is asked to do.

use serde::{Deserialize, Serialize};

use crate::choice::named;
use crate::error::{check_entries, positive, require};
use crate::{Algorithm, Error, Hint, Recipe, Result};

named! {
    /// The ways to combine forecasts.
    #[derive(Default)]
    pub enum Method as "method" {
        /// Robust weights, a learned correction, and a certified guard over both.
        #[default]
        Auto = "auto",
        /// Weights by [`Dorm`](crate::optimistic::Dorm).
        Dorm = "dorm",
        /// Weights by [`DormPlus`](crate::optimistic::DormPlus).
        DormPlus = "dorm+",
        /// Exponential weights under [`Rule::AdaHedgeD`](crate::Rule::AdaHedgeD).
        AdaHedgeD = "adahedged",
        /// Exponential weights under [`Rule::Dub`](crate::Rule::Dub).
        Dub = "dub",
        /// Weights by [`MlPoly`](crate::optimistic::MlPoly).
        MlPoly = "mlpoly",
        /// Weights by [`Boa`](crate::optimistic::Boa). No certificate.
        Boa = "boa",
        /// Weights by [`FixedShare`](crate::optimistic::FixedShare). No certificate.
        FixedShare = "fixed-share",
        /// Any linear combination, by ridge regression towards the mean. No certificate.
        Ridge = "ridge",
        /// The mean of the forecasts.
        Mean = "mean",
        /// The median of the forecasts.
        Median = "median",
    }
}

impl Method {
    /// The learner that sets the weights, if the method is one.
    fn algorithm(self) -> Option<Algorithm> {
        self.name().parse().ok()
    }
}

/// The settings of an [`Ensemble`](super::Ensemble).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// How to combine.
    pub method: Method,
    /// The learner's hint.
    pub hint: Hint,
    /// The most weight for one model, where enough models are present. No proof covers a cap.
    pub max_weight: Option<f64>,
    /// Fixed share's share.
    pub share: Option<f64>,
    /// Ridge's penalty, as a number of rounds that speak for the mean; 10 unless given.
    pub penalty: Option<f64>,
    /// Coverages between 0 and 1, increasing, of intervals to track around point forecasts.
    pub coverages: Vec<f64>,
}

impl Settings {
    /// This method, with every option at its default.
    pub fn new(method: Method) -> Self {
        Self { method, ..Self::default() }
    }

    /// Refuses impossible values, and options that the method would ignore.
    pub fn validate(&self) -> Result<()> {
        let has_weights = self.method == Method::Auto || self.method.algorithm().is_some();
        if !has_weights && (self.hint != Hint::None || self.max_weight.is_some()) {
            return Err(Error::Incompatible(
                "mean, median and ridge take no hint and no weight cap",
            ));
        }
        if self.share.is_some() && self.method != Method::FixedShare {
            return Err(Error::Incompatible("only fixed-share takes a share"));
        }
        if self.penalty.is_some() && self.method != Method::Ridge {
            return Err(Error::Incompatible("only ridge takes a penalty"));
        }
        if let Some(cap) = self.max_weight {
            require(cap > 0.0 && cap <= 1.0, "the weight cap", cap, "above 0 and at most 1")?;
        }
        self.penalty.map(|penalty| positive("the penalty", penalty)).transpose()?;
        self.recipe(1).map(|recipe| recipe.optimistic()).transpose()?;
        check_increasing("coverages", &self.coverages)
    }

    pub(super) fn recipe(&self, models: usize) -> Option<Recipe> {
        Some(Recipe { share: self.share, ..Recipe::new(self.method.algorithm()?, models) })
    }
}

/// Checks quantile levels or coverages.
#[inline]
pub(super) fn check_increasing(name: &'static str, levels: &[f64]) -> Result<()> {
    let previous = std::cell::Cell::new(0.0);
    let rises = |level| previous.replace(level) < level && level < 1.0;
    check_entries(name, levels, "between 0 and 1, and above the one before", rises)
}
