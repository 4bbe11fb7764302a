//! Early requests for memory. A large model is not in the cache, and waits for it most of its time.

use fearless_simd::Simd;

/// Asks for `item` to be brought near, on processors where that can be said safely.
#[inline(always)]
pub(super) fn prefetch<S: Simd, T>(simd: S, item: Option<&T>) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        fearless_simd::kernel!(
            #[inline(always)]
            fn request(sse2: Sse2, address: *const i8) {
                _mm_prefetch::<_MM_HINT_T0>(address);
            }
        );
        if let (Some(sse2), Some(item)) = (simd.level().as_sse2(), item) {
            request(sse2, std::ptr::from_ref(item).cast());
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (simd, item);
}
