//! Points as arrays of a fixed length.

pub(super) type Point = [f32; 2];

/// The first `N` values, with zeros for any that are missing.
#[inline(always)]
pub(super) fn padded<const N: usize>(values: &[f32]) -> [f32; N] {
    std::array::from_fn(|axis| values.get(axis).copied().unwrap_or(0.0))
}

/// The mesh and the exact repulsion are used only where `N` is 2.
pub(super) fn planar<const N: usize>(points: &[[f32; N]]) -> &[Point] {
    points.as_flattened().as_chunks().0
}

pub(super) fn planar_mut<const N: usize>(points: &mut [[f32; N]]) -> &mut [Point] {
    points.as_flattened_mut().as_chunks_mut().0
}
