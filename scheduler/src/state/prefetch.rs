/// Asks the processor to bring a value into its cache, without waiting for it.
#[inline]
pub(crate) fn prefetch<T: ?Sized>(value: &T) {
    const CACHE_LINE: usize = 64;
    let prefetch_line = branches::prefetch_read_data::<i8, 0>;
    let (start, size) = (std::ptr::from_ref(value).cast::<i8>(), size_of_val(value));
    for line in 0..size.div_ceil(CACHE_LINE) {
        prefetch_line(start.wrapping_add(line * CACHE_LINE));
    }
    prefetch_line(start.wrapping_add(size.saturating_sub(1)));
}
