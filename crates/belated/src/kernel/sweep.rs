//! The one vector loop that every kernel is written in.

use fearless_simd::{Simd, SimdFloat, SimdInt, f64x4, f64x8, prelude::*, u64x4, u64x8};

/// Runs a block over slices of one length, four entries at a time, on the best instructions of
/// the processor at hand.
///
/// Inside the block, the slices named in `read` and `write` and the scalars named in `with` are
/// vectors, and what is assigned to a `write` name is stored. `sum` and `max` name variables of the
/// block; their reductions are returned as an array, sums first. [`only`] and [`where_present`] are
/// in scope. `on` takes the [`Cpu`](super::Cpu) that the caller was compiled for. From the length
/// given to `wide`, AVX-512 takes eight entries at a time, which pays unless memory sets the pace.
///
/// There are four accumulators whatever the vector width and no fused multiply-add, so the result
/// has the same bits on every processor.
macro_rules! sweep {
    (
        $(on($cpu:expr))? $(wide($wide:literal))?
        $(read($($read:ident),+))? $(write($($write:ident),+))? $(with($($with:ident),+))?
        { $($body:tt)* }
        $(sum($($sum:ident),+))? $(max($($max:ident),+))?
    ) => {
        $crate::kernel::sweep!(@run [$($cpu)?] [$($wide)?] [$($($read)+)?] [$($($write)+)?] [$($($with)+)?]
            [$($($sum)+)?] [$($($max)+)?] { $($body)* })
    };
    (@run [$($cpu:expr)?] $wide:tt [$($read:ident)*] [$($write:ident)*] [$($with:ident)*]
        [$($sum:ident)*] [$($max:ident)*] { $($body:tt)* }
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
            let mut totals = Totals::<_, SUMS, ALL>::new(simd);
            let done = $crate::kernel::sweep!(@wide $wide len totals [$($read)*] [$($write)*]
                [$($with)*] [$($sum)* $($max)*] { $($body)* });
            $(let $read = $read[done..len].as_chunks::<4>();)*
            $(let $write = $write[done..len].as_chunks_mut::<4>();)*
            $(let $with = f64x4::splat(simd, $with);)*
            let len = len - done;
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
    (@wide [] $($unused:tt)*) => { 0 };
    (@wide [$least:literal] $len:ident $totals:ident [$($read:ident)*] [$($write:ident)*]
        [$($with:ident)*] [$($part:ident)*] { $($body:tt)* }
    ) => {{
        let mut done = 0;
        #[cfg(target_arch = "x86_64")]
        if $len >= $least && let Some(simd) = ::fearless_simd::Level::new().as_avx512() {
            use ::fearless_simd::f64x8;
            done = $len / 8 * 8;
            $(let $write = &mut *$write;)*
            let lanes = simd.vectorize(#[inline(always)] move || {
                $(let $read = $read[..done].as_chunks::<8>().0;)*
                $(let $write = $write[..done].as_chunks_mut::<8>().0;)*
                $(let $with = f64x8::splat(simd, $with);)*
                let mut totals = Totals::<_, SUMS, ALL>::new(simd);
                for at in 0..done / 8 {
                    let mut targets: [&mut [f64; 8]; _] = [$(&mut $write[at]),*];
                    $(let $read = f64x8::load_array_ref(simd, &$read[at]);)*
                    let [$($write),*] = &targets;
                    $(let mut $write = f64x8::load_array_ref(simd, $write);)*
                    $($body)*
                    totals.add_eight([$($part),*]);
                    let results: [f64x8<::fearless_simd::Avx512>; _] = [$($write),*];
                    for (result, target) in results.iter().zip(targets) {
                        result.store_array(target);
                    }
                }
                totals.lanes()
            });
            $totals.resume(lanes);
        }
        done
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

    /// As two calls of [`add`](Self::add).
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub fn add_eight(&mut self, parts: [f64x8<S>; ALL]) {
        for i in 0..ALL {
            let (total, (a, b)) = (self.lanes[i], parts[i].split());
            self.lanes[i] = if i < SUMS { total + a + b } else { total.max(a.max(b)) };
        }
    }

    /// What [`resume`](Self::resume) goes on from, under other instructions.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub fn lanes(self) -> [[f64; 4]; ALL] {
        self.lanes.map(f64x4::to_array)
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub fn resume(&mut self, lanes: [[f64; 4]; ALL]) {
        for i in 0..ALL {
            self.lanes[i] = f64x4::load_array(self.simd, lanes[i]);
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

/// The vectors of a [`sweep`].
pub(crate) trait Lanes<S: Simd>:
    SimdFloat<S, Element = f64, Bits: SimdInt<S, Element = u64>>
{
    fn mask_bits(mask: Self::Mask) -> Self::Bits;
}

impl<S: Simd> Lanes<S> for f64x4<S> {
    #[inline(always)]
    fn mask_bits(mask: Self::Mask) -> u64x4<S> {
        mask.to_vector().bitcast()
    }
}

impl<S: Simd> Lanes<S> for f64x8<S> {
    #[inline(always)]
    fn mask_bits(mask: Self::Mask) -> u64x8<S> {
        mask.to_vector().bitcast()
    }
}

/// `values` where `mask` is set, and zero elsewhere.
#[inline(always)]
pub(crate) fn only<S: Simd, V: Lanes<S>>(mask: V::Mask, values: V) -> V {
    V::from_bits(values.to_bits() & V::mask_bits(mask))
}

/// `values` where `inputs` are not NaN, and zero elsewhere.
#[inline(always)]
pub(crate) fn where_present<S: Simd, V: Lanes<S>>(inputs: V, values: V) -> V {
    only(inputs.simd_eq(inputs), values)
}
