//! The one vector loop that every kernel is written in.

use fearless_simd::{Simd, f64x4, mask64x4, prelude::*, u64x4};

/// Runs a block over slices of one length, four entries at a time, on the best instructions of
/// the processor at hand.
///
/// Inside the block, the slices named in `read` and `write` and the scalars named in `with` are
/// vectors, and what is assigned to a `write` name is stored. `sum` and `max` name variables of the
/// block; their reductions are returned as an array, sums first. [`only`] and [`where_present`] are in scope. `on` takes the
/// [`Cpu`](super::Cpu) that the caller was compiled for.
///
/// There are four accumulators whatever the vector width and no fused multiply-add, so the result
/// has the same bits on every processor.
macro_rules! sweep {
    (
        $(on($cpu:expr))? $(read($($read:ident),+))? $(write($($write:ident),+))? $(with($($with:ident),+))?
        { $($body:tt)* }
        $(sum($($sum:ident),+))? $(max($($max:ident),+))?
    ) => {
        $crate::kernel::sweep!(@run [$($cpu)?] [$($($read)+)?] [$($($write)+)?] [$($($with)+)?]
            [$($($sum)+)?] [$($($max)+)?] { $($body)* })
    };
    (@run [$($cpu:expr)?] [$($read:ident)*] [$($write:ident)*] [$($with:ident)*] [$($sum:ident)*] [$($max:ident)*]
        { $($body:tt)* }
    ) => {{
        #[allow(unused_imports)]
        use {::fearless_simd::{f64x4, prelude::*}, $crate::kernel::{Totals, load_tail, only, where_present}};
        const SUMS: usize = <[&str]>::len(&[$(stringify!($sum)),*]);
        const ALL: usize = SUMS + <[&str]>::len(&[$(stringify!($max)),*]);
        $(let $read: &[f64] = &$read[..];)*
        $(let $write: &mut [f64] = &mut $write[..];)*
        #[allow(unused_mut, unused_assignments, clippy::assign_op_pattern)]
        let reductions = $crate::kernel::dispatch!($($cpu,)? simd => {
            let len = [$($read.len(),)* $($write.len(),)*][0];
            $(let $read = $read[..len].as_chunks::<4>();)*
            $(let $write = $write[..len].as_chunks_mut::<4>();)*
            $(let $with = f64x4::splat(simd, $with);)*
            let mut totals = Totals::<_, SUMS, ALL>::new(simd);
            for at in 0..len / 4 {
                let mut targets: [&mut [f64; 4]; _] = [$(&mut $write.0[at]),*];
                $(let $read = f64x4::load_array_ref(simd, &$read.0[at]);)*
                let [$($write),*] = &targets;
                $(let mut $write = f64x4::load_array_ref(simd, $write);)*
                $($body)*
                totals.add([$($sum,)* $($max,)*]);
                let results: [f64x4<_>; _] = [$($write),*];
                let [$($write),*] = &mut targets;
                totals.store(results, [$(&mut $write[..]),*]);
            }
            if len % 4 != 0 {
                let targets: [&mut [f64]; _] = [$($write.1),*];
                $(let $read = load_tail(simd, $read.1);)*
                let [$($write),*] = &targets;
                $(let mut $write = load_tail(simd, $write);)*
                $($body)*
                totals.add_first(len % 4, [$($sum,)* $($max,)*]);
                totals.store([$($write),*], targets);
            }
            totals.finish()
        });
        reductions
    }};
}
pub(crate) use sweep;

/// The running reductions of a [`sweep`]: `SUMS` sums, then maxima.
pub(crate) struct Totals<S: Simd, const SUMS: usize, const ALL: usize> {
    simd: S,
    lanes: [f64x4<S>; ALL],
}

// Plain loops, because an iterator adaptor that is not inlined loses the vector instructions.
#[allow(clippy::needless_range_loop)]
impl<S: Simd, const SUMS: usize, const ALL: usize> Totals<S, SUMS, ALL> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        let mut lanes = [f64x4::splat(simd, 0.0); ALL];
        for i in SUMS..ALL {
            lanes[i] = f64x4::splat(simd, f64::NEG_INFINITY);
        }
        Self { simd, lanes }
    }

    #[inline(always)]
    pub fn add(&mut self, parts: [f64x4<S>; ALL]) {
        for i in 0..ALL {
            let total = self.lanes[i];
            self.lanes[i] = if i < SUMS { total + parts[i] } else { total.max(parts[i]) };
        }
    }

    /// Adds the first `count` lanes only.
    #[inline(always)]
    pub fn add_first(&mut self, count: usize, parts: [f64x4<S>; ALL]) {
        let real = f64x4::load_array(self.simd, [0.0, 1.0, 2.0, 3.0]).simd_lt(count as f64);
        let before = self.lanes;
        self.add(parts);
        // The spare lanes repeat a real one, which cannot change a maximum.
        for i in 0..SUMS {
            self.lanes[i] = real.select(self.lanes[i], before[i]);
        }
    }

    /// Stores each vector's first lanes into a target of one to four entries.
    #[inline(always)]
    pub fn store<const N: usize>(&self, values: [f64x4<S>; N], targets: [&mut [f64]; N]) {
        for i in 0..N {
            let [a, b, c, _] = values[i].to_array();
            match &mut *targets[i] {
                [x] => *x = a,
                [x, y] => (*x, *y) = (a, b),
                [x, y, z] => (*x, *y, *z) = (a, b, c),
                whole => values[i].store_slice(whole),
            }
        }
    }

    #[inline(always)]
    pub fn finish(self) -> [f64; ALL] {
        let mut results = [0.0; ALL];
        for i in 0..ALL {
            let lanes = self.lanes[i];
            // Adding zero settles the sign of a zero maximum, which processors choose freely.
            results[i] = if i < SUMS { lanes.reduce_sum() } else { lanes.reduce_max() + 0.0 };
        }
        results
    }
}

/// Loads one to three entries, repeating the last so that the spare lanes hold ordinary numbers.
#[inline(always)]
pub(crate) fn load_tail<S: Simd>(simd: S, tail: &[f64]) -> f64x4<S> {
    let last = tail.len() - 1;
    f64x4::load_array(simd, [tail[0], tail[last.min(1)], tail[last], tail[last]])
}

/// `values` where `mask` is set, and zero elsewhere.
#[inline(always)]
pub(crate) fn only<S: Simd>(mask: mask64x4<S>, values: f64x4<S>) -> f64x4<S> {
    f64x4::from_bits(values.to_bits() & mask.to_vector().bitcast::<u64x4<S>>())
}

/// `values` where `inputs` are not NaN, and zero elsewhere.
#[inline(always)]
pub(crate) fn where_present<S: Simd>(inputs: f64x4<S>, values: f64x4<S>) -> f64x4<S> {
    only(inputs.simd_eq(inputs), values)
}
