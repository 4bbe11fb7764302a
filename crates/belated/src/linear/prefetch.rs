//! Early requests for memory. A large model is not in the cache, and waits for it most of its time.

/// Asks for `item` to be brought near.
#[inline(always)]
pub(super) fn prefetch<T>(item: Option<&T>) {
    if let Some(item) = item {
        request(std::ptr::from_ref(item).cast());
    }
}

/// Asks for what lies after `item`, for a little more than its own length.
#[inline(always)]
pub(super) fn prefetch_after<T: ?Sized>(item: &T) {
    const LINE: usize = 64;
    let (start, size) = (std::ptr::from_ref(item).cast::<i8>(), size_of_val(item));
    (size..2 * (size + LINE)).step_by(LINE).for_each(|at| request(start.wrapping_add(at)));
}

/// Any address will do. Only some processors have a safe way to say this.
#[inline(always)]
fn request(address: *const i8) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        fearless_simd::kernel!(
            #[inline(always)]
            fn with(sse2: Sse2, address: *const i8) {
                _mm_prefetch::<_MM_HINT_T0>(address);
            }
        );
        if let Some(sse2) = fearless_simd::Level::baseline().as_sse2() {
            with(sse2, address);
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
