//! Medians of vectors in which NaN marks an absent entry.
//!
//! Short vectors are ranked by comparing every pair, which has no branch to mispredict.

use super::sweep;

/// Up to this length, comparing every pair is faster than sorting.
const SHORT: usize = 40;

/// How many entries are present, and their sum.
#[inline]
pub(crate) fn count_and_sum(values: &[f64]) -> (f64, f64) {
    let (zero, one) = (0.0, 1.0);
    let [count, total] = sweep!(read(values) with(zero, one) {
        let absent = values.is_nan();
        let (count, total) = (absent.select(zero, one), absent.select(zero, values));
    } sum(count, total));
    (count, total)
}

/// The two middle values of the `count >= 1` entries that are present; one value twice if `count`
/// is odd.
#[inline]
pub(crate) fn middle(values: &[f64], count: f64, scratch: &mut Vec<f64>) -> (f64, f64) {
    let (low_rank, high_rank) = ((count as usize - 1) / 2, count as usize / 2);
    if values.len() > SHORT {
        scratch.clear();
        scratch.extend(values.iter().filter(|value| !value.is_nan()));
        let (below, &mut high, _) = scratch.select_nth_unstable_by(high_rank, f64::total_cmp);
        let low = if low_rank < high_rank { super::range(below).1 } else { high };
        return (low + 0.0, high + 0.0);
    }
    let (low_rank, high_rank, others) = (low_rank as f64, high_rank as f64, values);
    let (zero, one, none) = (0.0, 1.0, f64::NEG_INFINITY);
    let [low, high] = sweep!(read(values) with(low_rank, high_rank, zero, one, none) {
        let mut below = zero;
        for &other in others {
            below += values.simd_gt(other).select(one, zero);
        }
        let value = values.is_nan().select(none, values);
        let low = below.simd_le(low_rank).select(value, none);
        let high = below.simd_le(high_rank).select(value, none);
    } max(low, high));
    (low, high)
}

/// The median of the `count >= 1` entries that are present.
#[inline]
pub(crate) fn median(values: &[f64], count: f64, scratch: &mut Vec<f64>) -> f64 {
    let (low, high) = middle(values, count, scratch);
    0.5 * (low + high)
}

/// Two values, and how far from the first to the second a weighted median lies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Between {
    pub low: f64,
    pub high: f64,
    pub fraction: f64,
}

impl Between {
    /// The median of equal weights, from the [`middle`] values.
    pub fn halfway((low, high): (f64, f64)) -> Self {
        Self { low, high, fraction: 0.5 }
    }

    #[inline]
    pub fn value(self) -> f64 {
        self.low + self.fraction * (self.high - self.low)
    }

    /// Adds `share` of the weight to the entries of `values` that this lies between.
    pub fn credit(self, values: &[f64], share: f64, weights: &mut [f64]) {
        for (end, part) in [(self.low, 1.0 - self.fraction), (self.high, self.fraction)] {
            let each = share * part / values.iter().filter(|&&value| value == end).count() as f64;
            let holders = weights.iter_mut().zip(values).filter(|(_, value)| **value == end);
            holders.for_each(|(weight, _)| *weight += each);
        }
    }
}

/// The weighted median: equal values are merged, each stands at the middle of its own weight, and
/// the median is interpolated between neighbours. `weights` sum to `total`, and absent entries have none.
#[inline]
pub(crate) fn weighted_median(
    values: &[f64],
    weights: &[f64],
    total: f64,
    scratch: &mut Vec<(f64, f64)>,
) -> Between {
    let half = 0.5 * total;
    let [low, low_at, high, high_at] = match values.len() {
        ..=SHORT => neighbours_by_pairs(values, weights, half),
        _ => neighbours_by_sorting(values, weights, half, scratch),
    };
    match (low.is_finite(), high.is_finite()) {
        (true, true) => Between { low, high, fraction: (half - low_at) / (high_at - low_at) },
        (true, false) => Between::halfway((low, low)),
        _ => Between::halfway((high, high)),
    }
}

/// The values that stand nearest to half the weight from below and from above, with where they
/// stand; infinite if there is none.
#[inline]
fn neighbours_by_pairs(values: &[f64], weights: &[f64], half: f64) -> [f64; 4] {
    let (others, their_weights, zero, none) = (values, weights, 0.0, f64::NEG_INFINITY);
    let [low, low_at, high, high_at] = sweep!(read(values, weights) with(zero, none, half) {
        let (mut below, mut through) = (zero, zero);
        for at in 0..others.len().min(their_weights.len()) {
            let weight = zero + their_weights[at];
            below += values.simd_gt(others[at]).select(weight, zero);
            through += values.simd_ge(others[at]).select(weight, zero);
        }
        let stands = (below + through) * 0.5;
        let is_low = weights.simd_gt(zero) & stands.simd_le(half);
        let is_high = weights.simd_gt(zero) & stands.simd_gt(half);
        let (low, low_at) = (is_low.select(values, none), is_low.select(stands, none));
        let (high, high_at) = (is_high.select(-values, none), is_high.select(-stands, none));
    } max(low, low_at, high, high_at));
    [low, low_at, 0.0 - high, -high_at]
}

fn neighbours_by_sorting(
    values: &[f64],
    weights: &[f64],
    half: f64,
    pairs: &mut Vec<(f64, f64)>,
) -> [f64; 4] {
    pairs.clear();
    pairs.extend(values.iter().zip(weights).filter(|(_, w)| **w > 0.0).map(|(x, w)| (x + 0.0, *w)));
    pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then_with(|| a.1.total_cmp(&b.1)));
    let (mut low, mut low_at, mut below) = (f64::NEG_INFINITY, f64::NEG_INFINITY, 0.0);
    for equals in pairs.chunk_by(|a, b| a.0 == b.0) {
        let weight: f64 = equals.iter().map(|pair| pair.1).sum();
        let (value, stands) = (equals[0].0, below + 0.5 * weight);
        if stands > half {
            return [low, low_at, value, stands];
        }
        (low, low_at, below) = (value, stands, below + weight);
    }
    [low, low_at, f64::INFINITY, f64::INFINITY]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Values with ties and gaps.
    fn sample(len: usize) -> Vec<f64> {
        (0..len).map(|i| if i % 5 == 3 { f64::NAN } else { ((i * 37) % 23) as f64 - 9.0 }).collect()
    }

    #[test]
    fn the_median_is_that_of_a_sorted_copy() {
        for len in 1..90 {
            let values = sample(len);
            let mut sorted: Vec<f64> = values.iter().copied().filter(|x| !x.is_nan()).collect();
            sorted.sort_by(f64::total_cmp);
            let expected = (sorted[(sorted.len() - 1) / 2], sorted[sorted.len() / 2]);
            assert_eq!(middle(&values, count_and_sum(&values).0, &mut Vec::new()), expected);
        }
    }

    #[test]
    fn both_weighted_medians_agree() {
        for len in 1..60 {
            let values = sample(len);
            let weigh =
                |(i, x): (usize, &f64)| if x.is_nan() { 0.0 } else { ((i + 1) % 4) as f64 / 64.0 };
            let weights: Vec<f64> = values.iter().enumerate().map(weigh).collect();
            let sorted = neighbours_by_sorting(&values, &weights, 0.5, &mut Vec::new());
            assert_eq!(neighbours_by_pairs(&values, &weights, 0.5), sorted);
        }
        let between = weighted_median(&[1.0, 2.0, 6.0], &[0.25, 0.25, 0.5], 1.0, &mut Vec::new());
        assert!((between.value() - 10.0 / 3.0).abs() < 1e-15);
    }
}
