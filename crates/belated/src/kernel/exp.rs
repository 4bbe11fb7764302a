//! A vector `exp` with the same bits on every processor.

use std::f64::consts::LOG2_E;

use fearless_simd::Simd;

use super::{Lanes, only};

/// Below this, [`exp`] is exactly zero. It keeps weights, and their products, out of the slow
/// subnormal range.
pub(crate) const UNDERFLOW: f64 = -600.0;

/// `e^x` for `x <= 700`. It errs about as much as rounding `x` does.
#[inline(always)]
pub(crate) fn exp<S: Simd, V: Lanes<S>>(x: V) -> V {
    exp2(x * LOG2_E)
}

/// `2^x` for `x <= 1000`, to within a few units in the last place.
#[inline(always)]
pub(crate) fn exp2<S: Simd, V: Lanes<S>>(x: V) -> V {
    // Adding 1.5 * 2^52 rounds to an integer and leaves it in the low bits.
    const ROUNDER: f64 = 6_755_399_441_055_744.0;
    // Taylor's series of 2^r, economised for |r| <= 1/2.
    #[allow(clippy::approx_constant)]
    const TERMS: [f64; 11] = [
        1.0,
        0.6931471805599462,
        0.24022650695910097,
        0.05550410866465165,
        0.009618129107606887,
        0.001333355820079878,
        0.00015403530441738847,
        1.5252672922171308e-05,
        1.3215442586429446e-06,
        1.020590594966105e-07,
        7.0725862145606216e-09,
    ];

    let shifted = x + (ROUNDER + 1023.0);
    let r = x - (shifted - (ROUNDER + 1023.0));

    // Estrin's scheme: a tree of products is shallower than Horner's chain.
    let r2 = r * r;
    let r4 = r2 * r2;
    let low = (r * TERMS[1] + TERMS[0]) + (r * TERMS[3] + TERMS[2]) * r2;
    let middle = (r * TERMS[5] + TERMS[4]) + (r * TERMS[7] + TERMS[6]) * r2;
    let high = (r * TERMS[9] + TERMS[8]) + r2 * TERMS[10];
    let series = low + (middle + high * r4) * r4;

    let power_of_two = V::from_bits(shifted.to_bits() << 52);
    only(x.simd_gt(UNDERFLOW * LOG2_E), series * power_of_two)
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
            assert!((y / x.exp() - 1.0).abs() < 2e-15 + 2e-16 * x.abs(), "exp({x}) = {y}");
        }
    }

    #[test]
    fn eight_lanes_give_the_bits_of_four() {
        for len in 1..70 {
            let x: Vec<f64> = (0..len).map(|i| (f64::from(i) * 1.7).sin() * 5.0).collect();
            let (mut four, mut eight) = (x.clone(), x.clone());
            let narrow = sweep!(read(x) write(four) { four = exp(x); } sum(four) max(x));
            let wide = sweep!(wide(8) read(x) write(eight) { eight = exp(x); } sum(eight) max(x));
            assert_eq!((four, narrow), (eight, wide));
        }
    }

    #[test]
    fn is_exact_at_zero_and_far_below() {
        let mut y = [0.0, -1e300, f64::NEG_INFINITY];
        sweep!(write(y) { y = exp(y); });
        assert_eq!(y, [1.0, 0.0, 0.0]);
    }
}
