//! A vector `exp` with the same bits on every processor.

use fearless_simd::{Simd, f64x4, prelude::*};

/// Below this, [`exp`] is exactly zero. It keeps weights, and their products, out of the slow
/// subnormal range.
pub(crate) const UNDERFLOW: f64 = -600.0;

/// `e^x` for `x <= 700`, to within a few units in the last place.
#[inline(always)]
pub(crate) fn exp<S: Simd>(x: f64x4<S>) -> f64x4<S> {
    // Adding 1.5 * 2^52 rounds to an integer and leaves it in the low bits.
    const ROUNDER: f64 = 6_755_399_441_055_744.0;
    // ln 2 in two parts, the first short enough that its products are exact.
    const LN2_HIGH: f64 = 0.693_145_751_953_125;
    const LN2_LOW: f64 = 1.428_606_820_309_417_3e-6;
    const TAYLOR: [f64; 14] = {
        let (mut terms, mut n) = ([1.0; 14], 1);
        while n < 14 {
            terms[n] = terms[n - 1] / n as f64;
            n += 1;
        }
        terms
    };

    let alive = x.simd_gt(UNDERFLOW);
    let x = x.max(UNDERFLOW);
    let shifted = x * std::f64::consts::LOG2_E + (ROUNDER + 1023.0);
    let k = shifted - (ROUNDER + 1023.0);
    let r = x - k * LN2_HIGH - k * LN2_LOW;

    // Estrin's scheme: a tree of products is shallower than Horner's chain.
    let r2 = r * r;
    let r4 = r2 * r2;
    let low = (r * TAYLOR[1] + TAYLOR[0]) + (r * TAYLOR[3] + TAYLOR[2]) * r2;
    let middle = (r * TAYLOR[5] + TAYLOR[4]) + (r * TAYLOR[7] + TAYLOR[6]) * r2;
    let high = (r * TAYLOR[9] + TAYLOR[8]) + (r * TAYLOR[11] + TAYLOR[10]) * r2;
    let top = r * TAYLOR[13] + TAYLOR[12];
    let series = (low + middle * r4) + (high + top * r4) * (r4 * r4);

    let power_of_two = f64x4::from_bits(shifted.to_bits() << 52);
    alive.select(series * power_of_two, f64x4::splat(x.simd, 0.0))
}

#[cfg(test)]
mod tests {
    use super::exp;
    use crate::kernel::sweep;

    #[test]
    fn agrees_with_the_standard_library() {
        let x: Vec<f64> = (-59_999..=70_000).map(|i| f64::from(i) / 100.0).collect();
        let mut y = x.clone();
        sweep!(write(y) { y = exp(y); });
        for (x, y) in x.iter().zip(&y) {
            assert!((y / x.exp() - 1.0).abs() < 1e-15, "exp({x}) = {y}");
        }
    }

    #[test]
    fn is_exact_at_zero_and_far_below() {
        let mut y = [0.0, -1e300, f64::NEG_INFINITY];
        sweep!(write(y) { y = exp(y); });
        assert_eq!(y, [1.0, 0.0, 0.0]);
    }
}
