//! Hints that fetch memory into cache before it is needed.

/// The `f32` values in a cache line.
pub const LINE: usize = 16;

/// Asks for the cache line that holds `value`.
#[inline(always)]
pub fn prefetch<T>(value: *const T) {
    prefetch_to::<3, T>(value);
}

/// The same, as far as the second-level cache.
#[inline(always)]
pub fn prefetch_far<T>(value: *const T) {
    prefetch_to::<2, T>(value);
}

/// The same for each line of `values`.
#[inline(always)]
pub fn prefetch_all<T>(values: &[T]) {
    for value in values.iter().step_by(4 * LINE / size_of::<T>()) {
        prefetch_far(value);
    }
}

/// The same for every line that `count` values from `first` touch, wherever they start.
#[inline(always)]
pub fn prefetch_range<T>(first: *const T, count: usize) {
    let (mut line, end) =
        (first.cast::<u8>().map_addr(|address| address & !(4 * LINE - 1)), first.wrapping_add(count).cast());
    while line < end {
        prefetch_far(line);
        line = line.wrapping_add(4 * LINE);
    }
}

#[inline(always)]
fn prefetch_to<const LOCALITY: i32, T>(value: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is only a hint, valid for any address, and SSE is part of x86-64.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<LOCALITY>(value.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = value;
}
