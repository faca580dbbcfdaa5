//! The unit in which each stage states its need for memory.

/// The size of `count` values. It is an `f64`, so that no shape overflows it.
pub(crate) fn bytes_of<T>(count: f64) -> f64 {
    size_of::<T>() as f64 * count
}
