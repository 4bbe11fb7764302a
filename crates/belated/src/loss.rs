//! How a forecast is scored.

use crate::choice::named;
use crate::kernel::{Cpu, larger, ln, rarely, sweep};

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

    /// The loss against this actual as a [`Curve`], if it is one. That only makes it faster.
    fn curve(&self, _actual: f64, _level: f64) -> Option<Curve> {
        None
    }

    /// Writes the loss of each forecast. A NaN forecast's is NaN.
    fn values(&self, forecasts: &[f64], actual: f64, level: f64, losses: &mut [f64]) {
        Scorer::new(self, actual, level).values(Cpu::ANY, forecasts, losses);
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

/// The loss `square e² + below e` of an error `e = forecast - actual` below zero, and
/// `square e² + above e` of any other.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Curve {
    pub square: f64,
    pub below: f64,
    pub above: f64,
}

impl Curve {
    #[inline(always)]
    fn value(self, error: f64) -> f64 {
        self.square * error * error + larger(self.below * error, self.above * error)
    }

    #[inline(always)]
    fn slope(self, error: f64) -> f64 {
        // Arithmetic rather than a branch, since the error's sign is a coin toss.
        let side = f64::from(error < 0.0) * self.below + f64::from(error > 0.0) * self.above;
        2.0 * self.square * error + side
    }
}

/// A loss against one actual at one level.
pub(crate) struct Scorer<'a, L: ?Sized> {
    loss: &'a L,
    actual: f64,
    level: f64,
    curve: Option<Curve>,
}

impl<'a, L: Loss + ?Sized> Scorer<'a, L> {
    #[inline(always)]
    pub fn new(loss: &'a L, actual: f64, level: f64) -> Self {
        Self { loss, actual, level, curve: loss.curve(actual, level) }
    }

    #[inline(always)]
    pub fn value(&self, forecast: f64) -> f64 {
        let Self { loss, actual, level, curve } = *self;
        match curve {
            Some(curve) => curve.value(forecast - actual),
            None => rarely(move || loss.value(forecast, actual, level)),
        }
    }

    #[inline(always)]
    pub fn slope(&self, forecast: f64) -> f64 {
        let Self { loss, actual, level, curve } = *self;
        match curve {
            Some(curve) => curve.slope(forecast - actual),
            None => rarely(move || loss.slope(forecast, actual, level)),
        }
    }

    #[inline(always)]
    pub fn values(&self, cpu: Cpu, forecasts: &[f64], losses: &mut [f64]) {
        let Self { loss, actual, level, curve } = *self;
        let Some(Curve { square, below, above }) = curve else {
            return rarely(move || {
                let score = |it: f64| if it.is_nan() { it } else { loss.value(it, actual, level) };
                losses.iter_mut().zip(forecasts).for_each(|(out, &it)| *out = score(it));
            });
        };
        sweep!(on(cpu) read(forecasts) write(losses) with(actual, square, below, above) {
            let error = forecasts - actual;
            losses = square * error * error + (below * error).max(above * error);
        });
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
            Self::Pinball(level) => larger(level * residual, (level - 1.0) * residual),
        }
    }

    /// A least-squares stand-in near `residual`, as a target and a weight: the parabola that touches
    /// the loss there from above. Residuals below `floor` are treated as that large.
    #[inline(always)]
    pub(crate) fn least_squares(self, residual: f64, floor: f64) -> (f64, f64) {
        match self {
            Self::Squared => (residual, 1.0),
            Self::Pinball(level) => {
                let size = larger(residual.abs(), floor);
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
    pub(crate) fn sides(self, actual: f64, level: f64) -> Option<(f64, f64)> {
        let lines = self.curve(actual, level).filter(|curve| curve.square == 0.0);
        lines.map(|curve| (curve.below, curve.above))
    }
}

impl Loss for StandardLoss {
    #[inline]
    fn value(&self, forecast: f64, actual: f64, level: f64) -> f64 {
        let Some(curve) = self.curve(actual, level) else {
            let inside = forecast.clamp(LOG_MARGIN, 1.0 - LOG_MARGIN);
            let entropy = -actual * ln(inside) - (1.0 - actual) * ln(1.0 - inside);
            return entropy + (forecast - inside) * self.slope(inside, actual, level);
        };
        curve.value(forecast - actual)
    }

    #[inline]
    fn slope(&self, forecast: f64, actual: f64, level: f64) -> f64 {
        let Some(curve) = self.curve(actual, level) else {
            let inside = forecast.clamp(LOG_MARGIN, 1.0 - LOG_MARGIN);
            return (inside - actual) / (inside * (1.0 - inside));
        };
        curve.slope(forecast - actual)
    }

    #[inline(always)]
    fn curve(&self, actual: f64, level: f64) -> Option<Curve> {
        let (square, below, above) = match self {
            Self::Squared => (1.0, 0.0, 0.0),
            Self::Absolute => (0.0, -1.0, 1.0),
            Self::Pinball => (0.0, -level, 1.0 - level),
            Self::Percentage => {
                // Or the compiler would divide before it looks.
                let share = rarely(move || 1.0 / actual.abs());
                (0.0, -share, share)
            }
            Self::Log => return None,
        };
        Some(Curve { square, below, above })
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
