/// Asks the processor to bring a value into its cache, without waiting for it.
#[inline]
pub(crate) fn prefetch<T: ?Sized>(value: &T) {
    const CACHE_LINE: usize = 64;
    let (start, size) = (std::ptr::from_ref(value).cast::<i8>(), size_of_val(value));
    for line in 0..size.div_ceil(CACHE_LINE) {
        prefetch_line(start.wrapping_add(line * CACHE_LINE));
    }
    prefetch_line(start.wrapping_add(size.saturating_sub(1)));
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
#[inline]
fn prefetch_line(address: *const i8) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: every x86-64 processor has SSE, and a prefetch neither reads nor faults.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address) }
}

#[cfg(not(target_arch = "x86_64"))]
fn prefetch_line(_: *const i8) {}
