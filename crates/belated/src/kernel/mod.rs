//! Vector arithmetic, dispatched at run time, with the same bits on every processor.

mod dispatch;
mod exp;
mod log;
mod network;
mod normal;
pub(crate) mod order;
mod sweep;

pub use dispatch::Cpu;
pub(crate) use dispatch::{compiled, dispatch, inlined, rarely, unrolled, vectorised};
pub(crate) use exp::{UNDERFLOW, exp, exp2};
pub(crate) use libm::log as ln;
pub(crate) use log::log;
pub(crate) use normal::normal_quantile;
pub(crate) use sweep::{Lanes, Totals, load_tail, only, sweep, where_present};

/// `m(p - m/2)` with `m = min(p, q)`: quadratic in the error `p` up to `q`, linear beyond.
///
/// This is what a hint that is wrong by `p` costs against a gradient of size `q` (Lemma 3).
///
/// ```
/// assert_eq!(belated::huber(1.0, 3.0), 0.5);
/// assert_eq!(belated::huber(3.0, 1.0), 2.5);
/// ```
#[inline]
pub fn huber(p: f64, q: f64) -> f64 {
    let m = smaller(p, q);
    m * (p - 0.5 * m)
}

/// The larger number, or `b` if either is NaN. It takes one instruction where `f64::max` takes three.
#[inline(always)]
pub(crate) fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// As [`larger`].
#[inline(always)]
pub(crate) fn smaller(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

/// `value` moved into a range; its lower end if `value` is NaN.
#[inline(always)]
pub(crate) fn within(value: f64, least: f64, greatest: f64) -> f64 {
    smaller(larger(value, least), greatest)
}

impl Cpu {
    #[inline(always)]
    pub(crate) fn dot(self, a: &[f64], b: &[f64]) -> f64 {
        sweep!(on(self) read(a, b) { let product = a * b; } sum(product))[0]
    }

    /// The least and the greatest entry.
    #[inline(always)]
    pub(crate) fn range(self, v: &[f64]) -> (f64, f64) {
        let [negated, high] =
            sweep!(on(self) wide(32) read(v) { let negated = -v; } max(negated, v));
        (0.0 - negated, high)
    }

    /// The least entry.
    #[inline(always)]
    pub(crate) fn least(self, v: &[f64]) -> f64 {
        0.0 - sweep!(on(self) wide(32) read(v) { let negated = -v; } max(negated))[0]
    }

    /// `target += v`.
    #[inline(always)]
    pub(crate) fn add(self, target: &mut [f64], v: &[f64]) {
        sweep!(on(self) read(v) write(target) { target += v; });
    }

    /// Divides non-negative `weights` by their `total`; all-zero weights become uniform.
    #[inline(always)]
    pub(crate) fn normalise(self, weights: &mut [f64], total: f64) {
        if total >= f64::MIN_POSITIVE {
            let share = 1.0 / total;
            sweep!(on(self) write(weights) with(share) { weights *= share; });
        } else {
            weights.fill(1.0 / weights.len() as f64);
        }
    }

    /// Makes a reused buffer a copy of `source`, allocating only when it must grow.
    #[inline(always)]
    pub(crate) fn copy_into(self, buffer: &mut Vec<f64>, source: &[f64]) {
        let buffer = resize(buffer, source.len());
        sweep!(on(self) read(source) write(buffer) { buffer = source; });
    }
}

/// Offers methods of [`Cpu`] to code that has none.
macro_rules! anywhere {
    ($(fn $name:ident($($arg:ident: $type:ty),+) $(-> $out:ty)?;)+) => {$(
        #[inline(always)]
        pub(crate) fn $name($($arg: $type),+) $(-> $out)? {
            Cpu::ANY.$name($($arg),+)
        }
    )+};
}

anywhere! {
    fn dot(a: &[f64], b: &[f64]) -> f64;
    fn range(v: &[f64]) -> (f64, f64);
    fn add(target: &mut [f64], v: &[f64]);
    fn normalise(weights: &mut [f64], total: f64);
    fn copy_into(buffer: &mut Vec<f64>, source: &[f64]);
}

#[inline(always)]
pub(crate) fn sum(v: &[f64]) -> f64 {
    sweep!(read(v) {} sum(v))[0]
}

/// The Euclidean norm.
#[inline(always)]
pub(crate) fn length(v: &[f64]) -> f64 {
    sweep!(read(v) { let square = v * v; } sum(square))[0].sqrt()
}

/// `target += factor * v`.
#[inline(always)]
pub(crate) fn add_scaled(target: &mut [f64], factor: f64, v: &[f64]) {
    sweep!(read(v) write(target) with(factor) { target += factor * v; });
}

/// `target = a + factor * b`.
#[inline(always)]
pub(crate) fn set_sum(target: &mut [f64], a: &[f64], factor: f64, b: &[f64]) {
    sweep!(read(a, b) write(target) with(factor) { target = a + factor * b; });
}

/// `target *= factor`.
#[inline(always)]
pub(crate) fn scale(target: &mut [f64], factor: f64) {
    sweep!(write(target) with(factor) { target *= factor; });
}

/// `target += offset` in every entry.
#[inline]
pub(crate) fn shift(target: &mut [f64], offset: f64) {
    sweep!(write(target) with(offset) { target += offset; });
}

/// Spreads a unit of weight evenly over the exact minimisers of `theta`.
pub(crate) fn share_minimisers(theta: &[f64], x: &mut [f64]) {
    let (least, zero, one) = (range(theta).0, 0.0, 1.0);
    let [count] = sweep!(read(theta) write(x) with(least, zero, one) {
        x = theta.simd_eq(least).select(one, zero);
    } sum(x));
    normalise(x, count);
}

/// Gives a reused buffer a length, which it nearly always has already.
#[inline(always)]
pub(crate) fn resize<T: Copy + Default>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
    #[cold]
    #[inline(never)]
    fn change<T: Copy + Default>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
        buffer.reserve_exact(len.saturating_sub(buffer.len()));
        buffer.resize(len, T::default());
        buffer
    }
    if buffer.len() == len { &mut buffer[..len] } else { &mut change(buffer, len)[..len] }
}

/// Makes a reused buffer `len` zeros.
#[inline(always)]
pub(crate) fn zeros(buffer: &mut Vec<f64>, len: usize) -> &mut [f64] {
    let buffer = resize(buffer, len);
    buffer.fill(0.0);
    buffer
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_length_matches_plain_loops_bit_for_bit() {
        for len in 1..40 {
            let a: Vec<f64> = (0..len).map(|i| (f64::from(i) * 1.7).sin() - 2.0).collect();
            let b: Vec<f64> = (0..len).map(|i| (f64::from(i) * 0.3).cos()).collect();
            let mut lanes = [0.0; 4];
            for (i, (a, b)) in a.iter().zip(&b).enumerate() {
                lanes[i % 4] += a * b;
            }
            assert_eq!(dot(&a, &b), (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]));

            let least = a.iter().copied().fold(f64::INFINITY, f64::min);
            let greatest = a.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            assert_eq!(range(&a), (least, greatest));

            let mut updated = a.clone();
            add_scaled(&mut updated, 0.1, &b);
            let plain: Vec<f64> = a.iter().zip(&b).map(|(a, b)| a + 0.1 * b).collect();
            assert_eq!(updated, plain);
        }
    }
}
