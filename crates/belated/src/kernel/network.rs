//! The middle of a short vector by a bitonic sorting network, which has no branch at all.
//!
//! The values are laid out in rows of four lanes. All four columns are sorted at once, then merged
//! in pairs, and the middle is read off the two sorted halves.

use fearless_simd::{Simd, f64x4, prelude::*};

use super::{Cpu, dispatch, inlined, load_tail};

/// The most values. The work grows as `n log² n`.
pub(super) const LONGEST: usize = 128;

/// The two middle values of 1 to [`LONGEST`] numbers; one value twice if their count is odd.
#[inline(always)]
pub(super) fn middle(cpu: Cpu, values: &[f64]) -> (f64, f64) {
    match values.len() {
        ..=8 => dispatch!(cpu, simd => { middle_of::<_, f64x4<_>>(simd, values) }),
        9..=16 => dispatch!(cpu, simd => { middle_of::<_, [f64x4<_>; 2]>(simd, values) }),
        _ => middle_of_many(values),
    }
}

#[inline(never)]
fn middle_of_many(values: &[f64]) -> (f64, f64) {
    type Sixteen<S> = [[f64x4<S>; 2]; 2];
    match values.len() {
        ..=32 => dispatch!(simd => { middle_of::<_, Sixteen<_>>(simd, values) }),
        33..=64 => dispatch!(simd => { middle_of::<_, [Sixteen<_>; 2]>(simd, values) }),
        _ => dispatch!(simd => { middle_of::<_, [[Sixteen<_>; 2]; 2]>(simd, values) }),
    }
}

/// For values that fit twice into a `Half`.
#[inline(always)]
fn middle_of<S: Simd, Half: Rows<S>>(simd: S, values: &[f64]) -> (f64, f64) {
    let mut rows = <[Half; 2]>::load(simd, values, 0);
    rows.sort();

    // Column 0 takes the lower half of columns 0 and 1, and column 1 the upper; 2 and 3 likewise.
    let [top, bottom] = &mut rows;
    top.pair_off::<true>(
        bottom,
        &mut inlined!(|x: &mut f64x4<S>, y: &mut f64x4<S>| {
            let swapped = f64x4::load_array(simd, [y[1], y[0], y[3], y[2]]);
            let (low, high) = (x.min(swapped), x.max(swapped));
            *x = f64x4::load_array(simd, [low[0], high[0], low[2], high[2]]);
            *y = f64x4::load_array(simd, [low[1], high[1], low[3], high[3]]);
        }),
    );
    rows.merge();

    // Against the other half read backwards, each smaller value is in the lower half of all.
    let (mut low, mut high) =
        (f64x4::splat(simd, f64::NEG_INFINITY), f64x4::splat(simd, f64::INFINITY));
    let [top, bottom] = &mut rows;
    top.pair_off::<true>(
        bottom,
        &mut inlined!(|x: &mut f64x4<S>, y: &mut f64x4<S>| {
            let backwards = y.reverse();
            (low, high) = (low.max(x.min(backwards)), high.min(x.max(backwards)));
        }),
    );
    // Adding zero settles the sign of a zero, which processors choose freely.
    let (low, high) = (low.reduce_max() + 0.0, high.reduce_min() + 0.0);
    (low, if values.len() % 2 == 1 { low } else { high })
}

/// One row, or a pair of equal blocks of rows. Recursion over the type unrolls the network.
trait Rows<S: Simd>: Sized {
    const VALUES: usize;

    /// The values from `at` on, and then infinities of either sign, which leave the middle alone.
    fn load(simd: S, values: &[f64], at: usize) -> Self;

    /// Visits each row with its partner in `other`, from the same end or the opposite one.
    fn pair_off<const OPPOSITE: bool>(
        &mut self,
        other: &mut Self,
        visit: &mut impl FnMut(&mut f64x4<S>, &mut f64x4<S>),
    );

    /// Sorts each column.
    #[inline(always)]
    fn sort(&mut self) {}

    /// Sorts each column, given that it is bitonic.
    #[inline(always)]
    fn merge(&mut self) {}
}

impl<S: Simd> Rows<S> for f64x4<S> {
    const VALUES: usize = 4;

    #[inline(always)]
    fn load(simd: S, values: &[f64], at: usize) -> Self {
        let padding = Self::load_array(simd, [-1.0, 1.0, -1.0, 1.0].map(|it| it * f64::INFINITY));
        let rest = values.get(at..).unwrap_or_default();
        match rest.first_chunk() {
            Some(four) => Self::load_array_ref(simd, four),
            None if rest.is_empty() => padding,
            None => {
                let lanes = Self::load_array(simd, [0.0, 1.0, 2.0, 3.0]);
                lanes.simd_lt(rest.len() as f64).select(load_tail(simd, rest), padding)
            }
        }
    }

    #[inline(always)]
    fn pair_off<const OPPOSITE: bool>(
        &mut self,
        other: &mut Self,
        visit: &mut impl FnMut(&mut Self, &mut Self),
    ) {
        visit(self, other);
    }
}

impl<S: Simd, Half: Rows<S>> Rows<S> for [Half; 2] {
    const VALUES: usize = 2 * Half::VALUES;

    #[inline(always)]
    fn load(simd: S, values: &[f64], at: usize) -> Self {
        [Half::load(simd, values, at), Half::load(simd, values, at + Half::VALUES)]
    }

    #[inline(always)]
    fn pair_off<const OPPOSITE: bool>(
        &mut self,
        other: &mut Self,
        visit: &mut impl FnMut(&mut f64x4<S>, &mut f64x4<S>),
    ) {
        self[0].pair_off::<OPPOSITE>(&mut other[usize::from(OPPOSITE)], visit);
        self[1].pair_off::<OPPOSITE>(&mut other[usize::from(!OPPOSITE)], visit);
    }

    #[inline(always)]
    fn sort(&mut self) {
        self[0].sort();
        self[1].sort();
        split::<S, Half, true>(self);
    }

    #[inline(always)]
    fn merge(&mut self) {
        split::<S, Half, false>(self);
    }
}

/// Moves the smaller of each pair to the top half, which leaves both halves bitonic, and sorts them.
#[inline(always)]
fn split<S: Simd, Half: Rows<S>, const OPPOSITE: bool>([top, bottom]: &mut [Half; 2]) {
    top.pair_off::<OPPOSITE>(
        bottom,
        &mut inlined!(|x: &mut f64x4<S>, y: &mut f64x4<S>| (*x, *y) = (x.min(*y), x.max(*y))),
    );
    top.merge();
    bottom.merge();
}
