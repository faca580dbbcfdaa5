//! How a stage states what it takes in the back end's own memory, from the shape alone.
//!
//! Each `*_bytes` figure is an upper bound, for a graph in which no edge is mutual, and leaves out the stage's
//! arguments. They are `f64`, so that no shape overflows them.

/// What a stage takes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bytes {
    /// At its height.
    pub peak: f64,
    /// In its result.
    pub kept: f64,
}

/// The size of `count` values of `T`.
pub fn bytes_of<T>(count: f64) -> f64 {
    size_of::<T>() as f64 * count
}

/// The size of an array of `T` with this shape.
pub fn array_bytes<T>(shape: &[usize]) -> f64 {
    bytes_of::<T>(shape.iter().map(|&length| length as f64).product())
}
