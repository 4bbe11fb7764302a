//! The normal distribution's quantiles.

use super::ln;

/// The standard normal quantile at a level between 0 and 1, to within 0.0005 (Abramowitz and
/// Stegun, 26.2.23). It only shapes first guesses, which need no more.
pub(crate) fn normal_quantile(level: f64) -> f64 {
    let t = (-2.0 * ln(level.min(1.0 - level))).sqrt();
    let above = 2.515517 + t * (0.802853 + t * 0.010328);
    let below = 1.0 + t * (1.432788 + t * (0.189269 + t * 0.001308));
    (t - above / below).max(0.0).copysign(level - 0.5)
}

#[cfg(test)]
mod tests {
    #[test]
    fn matches_the_tables() {
        for (level, quantile) in [(0.01, -2.3263), (0.5, 0.0), (0.9, 1.2816), (0.975, 1.96)] {
            assert!((super::normal_quantile(level) - quantile).abs() < 5e-4);
        }
    }
}
