//! Medians of vectors in which NaN marks an absent entry.
//!
//! Short vectors go through a sorting network or, with weights, are ranked by comparing every pair.
//! Long ones are weighed below a few pivots. None has a branch per entry to mispredict.

use super::{Cpu, network, sweep};

/// Up to this length, comparing every pair is faster than pivots.
const SHORT: usize = 24;

/// How many entries are present, and their sum.
#[inline(always)]
pub(crate) fn count_and_sum(cpu: Cpu, values: &[f64]) -> (f64, f64) {
    let one = 1.0;
    let [count, total] = sweep!(on(cpu) read(values) with(one) {
        let (count, total) = (where_present(values, one), where_present(values, values));
    } sum(count, total));
    (count, total)
}

/// The two middle values of the `count >= 1` entries that are present; one value twice if `count`
/// is odd.
#[inline(always)]
pub(crate) fn middle(cpu: Cpu, values: &[f64], count: f64, scratch: &mut Vec<f64>) -> (f64, f64) {
    if values.len() <= network::LONGEST && count == values.len() as f64 {
        network::middle(cpu, values)
    } else {
        middle_of_any(values, count, scratch)
    }
}

#[inline(never)]
fn middle_of_any(values: &[f64], count: f64, scratch: &mut Vec<f64>) -> (f64, f64) {
    if count > network::LONGEST as f64 {
        return middle_by_pivots(values, count, scratch);
    }
    let (present, mut found) = (super::resize(scratch, values.len()), 0);
    for &value in values {
        present[found] = value;
        found += usize::from(!value.is_nan());
    }
    network::middle(Cpu::ANY, &present[..found])
}

fn middle_by_pivots(values: &[f64], count: f64, ones: &mut Vec<f64>) -> (f64, f64) {
    super::resize(ones, values.len());
    ones.fill(1.0);
    let low = Weighed { values, weights: ones }.crossing(count, 0.5 * (count - 1.0));
    let is_alone = low.through <= 0.5 * count;
    (
        low.value,
        if is_alone { Weighed { values, weights: ones }.split(low.value).above } else { low.value },
    )
}

/// The median of the `count >= 1` entries that are present.
#[inline(always)]
pub(crate) fn median(cpu: Cpu, values: &[f64], count: f64, scratch: &mut Vec<f64>) -> f64 {
    let (low, high) = middle(cpu, values, count, scratch);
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
#[inline(always)]
pub(crate) fn weighted_median(
    cpu: Cpu,
    values: &[f64],
    weights: &[f64],
    total: f64,
    scratch: &mut Vec<f64>,
) -> Between {
    let half = 0.5 * total;
    let [low, low_at, high, high_at] = match values.len() {
        ..=SHORT => neighbours_by_pairs(cpu, values, weights, half),
        _ => neighbours_by_pivots(values, weights, half, scratch),
    };
    match (low.is_finite(), high.is_finite()) {
        (true, true) => Between { low, high, fraction: (half - low_at) / (high_at - low_at) },
        (true, false) => Between::halfway((low, low)),
        _ => Between::halfway((high, high)),
    }
}

/// The values that stand nearest to half the weight from below and from above, with where they
/// stand; infinite if there is none.
#[inline(always)]
fn neighbours_by_pairs(cpu: Cpu, values: &[f64], weights: &[f64], half: f64) -> [f64; 4] {
    let (others, their_weights, zero, none) = (values, weights, 0.0, f64::NEG_INFINITY);
    let [low, low_at, high, high_at] = sweep!(on(cpu) read(values, weights) with(zero, none, half) {
        let (mut below, mut through) = (zero, zero);
        for at in 0..others.len().min(their_weights.len()) {
            let weight = f64x4::splat(values.simd, their_weights[at]);
            below += only(values.simd_gt(others[at]), weight);
            through += only(values.simd_ge(others[at]), weight);
        }
        let stands = (below + through) * 0.5;
        let is_low = weights.simd_gt(zero) & stands.simd_le(half);
        let is_high = weights.simd_gt(zero) & stands.simd_gt(half);
        let (low, low_at) = (is_low.select(values, none), is_low.select(stands, none));
        let (high, high_at) = (is_high.select(-values, none), is_high.select(-stands, none));
    } max(low, low_at, high, high_at));
    [low, low_at, 0.0 - high, -high_at]
}

#[inline(never)]
fn neighbours_by_pivots(
    values: &[f64],
    weights: &[f64],
    half: f64,
    weighty: &mut Vec<f64>,
) -> [f64; 4] {
    let absent = f64::NAN;
    super::resize(weighty, values.len());
    let target = &mut weighty[..];
    sweep!(read(values, weights) write(target) with(absent) { target = weights.simd_gt(0.0).select(values, absent); });
    let all = Weighed { values: weighty, weights };
    let Crossing { value, below, through } = all.crossing(2.0 * half, half);
    let stands = 0.5 * (below + through);
    if stands <= half {
        let next = all.split(value).above;
        let next_stands =
            if next.is_finite() { 0.5 * (through + all.split(next).weight) } else { next };
        [value, stands, next, next_stands]
    } else {
        let previous = all.split(value.next_down()).up_to;
        let before = all.split(previous.next_down()).weight;
        [
            previous,
            if previous.is_finite() { 0.5 * (before + below) } else { previous },
            value,
            stands,
        ]
    }
}

/// Values with their weights.
#[derive(Clone, Copy)]
struct Weighed<'a> {
    values: &'a [f64],
    weights: &'a [f64],
}

/// The weight up to a pivot, and the nearest values on either side; infinite where there is none.
struct Split {
    weight: f64,
    up_to: f64,
    above: f64,
}

/// A value, with the weight below it and the weight up to and including it.
struct Crossing {
    value: f64,
    below: f64,
    through: f64,
}

impl Weighed<'_> {
    #[inline(always)]
    fn split(self, pivot: f64) -> Split {
        let (Self { values, weights }, none) = (self, f64::NEG_INFINITY);
        let [weight, up_to, above] = sweep!(read(values, weights) with(pivot, none) {
            let is_up_to = values.simd_le(pivot);
            let (weight, up_to) = (only(is_up_to, weights), is_up_to.select(values, none));
            let above = values.simd_gt(pivot).select(-values, none);
        } sum(weight) max(up_to, above));
        Split { weight, up_to, above: 0.0 - above }
    }

    /// The least value with more than `target` of the `total` weight up to it.
    ///
    /// Each pivot is interpolated in a bracket whose ends are values. It cuts off at least one of
    /// them and a tenth of the distance, so an outlier costs one pass.
    fn crossing(self, total: f64, target: f64) -> Crossing {
        super::vectorised(
            #[inline(always)]
            || {
                let (values, zero, one, none) = (self.values, 0.0, 1.0, f64::NEG_INFINITY);
                let [count, sum, negated, mut high] = sweep!(read(values) with(zero, one, none) {
                let absent = values.is_nan();
                let (count, sum) = (absent.select(zero, one), absent.select(zero, values));
                let (negated, high) = (absent.select(none, -values), absent.select(none, values));
            } sum(count, sum) max(negated, high));
                let (mut low, mut below, mut through, mut pivot) =
                    (0.0 - negated, 0.0, total, sum / count);
                while low < high {
                    let split = self.split(if low <= pivot && pivot < high { pivot } else { low });
                    if split.weight > target {
                        (high, through) = (split.up_to, split.weight);
                    } else {
                        (low, below) = (split.above, split.weight);
                    }
                    pivot =
                        low + (high - low) * ((target - below) / (through - below)).clamp(0.1, 0.9);
                }
                Crossing { value: low, below, through }
            },
        )
    }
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
        let whole = |len: usize| (0..len).map(|i| ((i + len) as f64 * 12.9898).sin()).collect();
        for values in (1..200).flat_map(|len| [sample(len), whole(len)]) {
            let mut sorted: Vec<f64> = values.iter().copied().filter(|x| !x.is_nan()).collect();
            sorted.sort_by(f64::total_cmp);
            let expected = (sorted[(sorted.len() - 1) / 2], sorted[sorted.len() / 2]);
            assert_eq!(
                middle(Cpu::ANY, &values, count_and_sum(Cpu::ANY, &values).0, &mut Vec::new()),
                expected
            );
        }
    }

    #[test]
    fn both_weighted_medians_agree() {
        for len in 1..60 {
            let values = sample(len);
            let weigh =
                |(i, x): (usize, &f64)| if x.is_nan() { 0.0 } else { ((i + 1) % 4) as f64 / 64.0 };
            let weights: Vec<f64> = values.iter().enumerate().map(weigh).collect();
            let half = weights.iter().sum::<f64>() / 2.0;
            let by_pivots = neighbours_by_pivots(&values, &weights, half, &mut Vec::new());
            assert_eq!(neighbours_by_pairs(Cpu::ANY, &values, &weights, half), by_pivots);
        }
        let between =
            weighted_median(Cpu::ANY, &[1.0, 2.0, 6.0], &[0.25, 0.25, 0.5], 1.0, &mut Vec::new());
        assert!((between.value() - 10.0 / 3.0).abs() < 1e-15);
    }
}
