//! How a forecast is scored.

use crate::choice::named;
use crate::kernel::{ln, sweep};

/// A loss that is convex in the forecast, as certificates need.
///
/// `level` is the forecast's quantile level, and 0.5 for a point forecast unless stated.
///
/// ```
/// use belated::{Loss, ensemble::{Ensemble, Question, Settings}};
///
/// /// A shortage costs three times what a surplus does, and both grow quadratically.
/// struct Shortage;
///
/// impl Loss for Shortage {
///     fn value(&self, forecast: f64, actual: f64, _level: f64) -> f64 {
///         (forecast - actual).powi(2) * if forecast < actual { 3.0 } else { 1.0 }
///     }
///
///     fn slope(&self, forecast: f64, actual: f64, _level: f64) -> f64 {
///         (forecast - actual) * if forecast < actual { 6.0 } else { 2.0 }
///     }
/// }
///
/// let mut ensemble = Ensemble::new(Shortage, Settings::default())?;
/// let (ticket, _) = ensemble.predict(&Question::point(&[9.0, 12.0]))?;
/// ensemble.feedback(ticket, 11.0)?;
/// let guarantee = ensemble.guarantee(1).unwrap();
/// assert!(Some(guarantee.regret) <= guarantee.bound);
/// # Ok::<(), belated::Error>(())
/// ```
pub trait Loss {
    /// The loss.
    fn value(&self, forecast: f64, actual: f64, level: f64) -> f64;

    /// A subgradient of the loss in the forecast.
    fn slope(&self, forecast: f64, actual: f64, level: f64) -> f64;

    /// Writes the loss of each forecast. A NaN forecast's may be anything.
    fn values(&self, forecasts: &[f64], actual: f64, level: f64, losses: &mut [f64]) {
        plain_values(self, forecasts, actual, level, losses);
    }

    /// Whether rounds with this actual are scored. The others teach nothing.
    fn scores(&self, _actual: f64) -> bool {
        true
    }

    /// The least and the greatest forecast or actual that the loss accepts.
    fn domain(&self) -> (f64, f64) {
        (f64::NEG_INFINITY, f64::INFINITY)
    }

    /// What the loss is as a function of the error alone, if it is one of the known shapes. Only
    /// then does `auto` correct its blend of the models.
    fn shape(&self, _level: f64) -> Option<ErrorShape> {
        None
    }
}

fn plain_values(
    loss: &(impl Loss + ?Sized),
    forecasts: &[f64],
    actual: f64,
    level: f64,
    out: &mut [f64],
) {
    for (out, &forecast) in out.iter_mut().zip(forecasts) {
        *out = if forecast.is_nan() { forecast } else { loss.value(forecast, actual, level) };
    }
}

/// A loss as a function of the error, up to a factor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ErrorShape {
    /// The square.
    Squared,
    /// The pinball loss at this level.
    Pinball(f64),
}

impl ErrorShape {
    /// The loss of a forecast that is `residual` too low.
    #[inline(always)]
    pub(crate) fn value(self, residual: f64) -> f64 {
        match self {
            Self::Squared => residual * residual,
            Self::Pinball(level) => (level * residual).max((level - 1.0) * residual),
        }
    }

    /// A least-squares stand-in near `residual`, as a target and a weight: the parabola that touches
    /// the loss there from above. Residuals below `floor` are treated as that large.
    #[inline(always)]
    pub(crate) fn least_squares(self, residual: f64, floor: f64) -> (f64, f64) {
        match self {
            Self::Squared => (residual, 1.0),
            Self::Pinball(level) => {
                let size = residual.abs().max(floor);
                (residual + (2.0 * level - 1.0) * size, floor / size)
            }
        }
    }
}

named! {
    /// The built-in losses.
    pub enum StandardLoss as "loss" {
        /// `(forecast - actual)²`.
        Squared = "squared",
        /// `|forecast - actual|`.
        Absolute = "absolute",
        /// `|forecast - actual| / |actual|`. An actual of zero is not scored.
        Percentage = "percentage",
        /// `level` for each unit too low, and `1 - level` for each unit too high.
        Pinball = "pinball",
        /// The cross-entropy of a probability. It is continued along its tangent within `1e-9` of 0
        /// and 1, which keeps it finite and convex.
        Log = "log",
    }
}

pub(crate) const LOG_MARGIN: f64 = 1e-9;

impl StandardLoss {
    /// The slopes below and above the actual, if the loss is two straight lines.
    #[inline(always)]
    pub(crate) fn sides(self, actual: f64, level: f64) -> Option<(f64, f64)> {
        match self {
            Self::Absolute => Some((-1.0, 1.0)),
            Self::Pinball => Some((-level, 1.0 - level)),
            Self::Percentage => Some((-1.0 / actual.abs(), 1.0 / actual.abs())),
            Self::Squared | Self::Log => None,
        }
    }
}

impl Loss for StandardLoss {
    #[inline(always)]
    fn value(&self, forecast: f64, actual: f64, level: f64) -> f64 {
        let error = forecast - actual;
        match (self, self.sides(actual, level)) {
            (_, Some((below, above))) => (below * error).max(above * error),
            (Self::Log, _) => {
                let inside = forecast.clamp(LOG_MARGIN, 1.0 - LOG_MARGIN);
                let entropy = -actual * ln(inside) - (1.0 - actual) * ln(1.0 - inside);
                entropy + (forecast - inside) * self.slope(inside, actual, level)
            }
            _ => error * error,
        }
    }

    #[inline(always)]
    fn slope(&self, forecast: f64, actual: f64, level: f64) -> f64 {
        let error = forecast - actual;
        match (self, self.sides(actual, level)) {
            // Arithmetic rather than a branch, since the error's sign is a coin toss.
            (_, Some((below, above))) => {
                f64::from(error < 0.0) * below + f64::from(error > 0.0) * above
            }
            (Self::Log, _) => {
                let inside = forecast.clamp(LOG_MARGIN, 1.0 - LOG_MARGIN);
                (inside - actual) / (inside * (1.0 - inside))
            }
            _ => 2.0 * error,
        }
    }

    #[inline(always)]
    fn values(&self, forecasts: &[f64], actual: f64, level: f64, losses: &mut [f64]) {
        if let Some((below, above)) = self.sides(actual, level) {
            sweep!(read(forecasts) write(losses) with(actual, below, above) {
                losses = (below * (forecasts - actual)).max(above * (forecasts - actual));
            });
        } else if *self == Self::Squared {
            sweep!(read(forecasts) write(losses) with(actual) {
                losses = (forecasts - actual) * (forecasts - actual);
            });
        } else {
            plain_values(self, forecasts, actual, level, losses);
        }
    }

    #[inline(always)]
    fn scores(&self, actual: f64) -> bool {
        // Smaller actuals would make the percentage overflow.
        *self != Self::Percentage || actual.abs() >= 1e-60
    }

    #[inline(always)]
    fn domain(&self) -> (f64, f64) {
        if *self == Self::Log { (0.0, 1.0) } else { (f64::NEG_INFINITY, f64::INFINITY) }
    }

    #[inline(always)]
    fn shape(&self, level: f64) -> Option<ErrorShape> {
        match self {
            Self::Squared => Some(ErrorShape::Squared),
            Self::Absolute => Some(ErrorShape::Pinball(0.5)),
            Self::Pinball => Some(ErrorShape::Pinball(level)),
            Self::Percentage | Self::Log => None,
        }
    }
}
