//! A vector logarithm with the same bits on every processor.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

use fearless_simd::Simd;

use super::Lanes;

/// `ln x` for finite `x`, to within a few units in the last place. Anything below the smallest
/// normal number counts as that number.
#[inline(always)]
pub(crate) fn log<S: Simd, V: Lanes<S>>(x: V) -> V {
    const TWO_52: f64 = 4_503_599_627_370_496.0;
    // Splits x into m 2^k, with m between 1/√2 and √2.
    let bits = x.max(f64::MIN_POSITIVE).to_bits();
    let biased = (bits + (1f64.to_bits() - FRAC_1_SQRT_2.to_bits())) >> 52;
    let m = V::from_bits(bits + 1f64.to_bits() - (biased << 52));
    let k = V::from_bits(biased + TWO_52.to_bits()) - (TWO_52 + 1023.0);

    // ln m = 2 artanh s = 2 (s + s³/3 + s⁵/5 + ...)
    let s = (m - 1.0) / (m + 1.0);
    let r = s * s;
    let r2 = r * r;
    let r4 = r2 * r2;
    let low = (r * (2.0 / 3.0) + 2.0) + (r * (2.0 / 7.0) + 2.0 / 5.0) * r2;
    let middle = (r * (2.0 / 11.0) + 2.0 / 9.0) + (r * (2.0 / 15.0) + 2.0 / 13.0) * r2;
    let high = r * (2.0 / 19.0) + 2.0 / 17.0;
    k * LN_2 + s * (low + (middle + high * r4) * r4)
}

#[cfg(test)]
mod tests {
    use super::log;
    use crate::kernel::sweep;

    #[test]
    fn agrees_with_the_standard_library() {
        let x: Vec<f64> = (-70_000..=70_000).map(|i| (f64::from(i) / 100.0).exp()).collect();
        let mut y = x.clone();
        sweep!(write(y) { y = log(y); });
        for (x, y) in x.iter().zip(&y) {
            assert!((y - x.ln()).abs() <= 1e-15 * x.ln().abs(), "log({x}) = {y}");
        }
    }
}
