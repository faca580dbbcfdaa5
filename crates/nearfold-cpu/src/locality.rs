//! Orders rows so that those near each other in a layout are near each other in memory.

use nearfold_core::backend::bytes_of;
use rayon::prelude::*;

/// The rows in Z-order of `position(row)`.
pub(crate) fn spatial_order(rows: usize, position: impl Fn(usize) -> [f32; 2] + Sync) -> Vec<u32> {
    let [min, max] =
        (0..rows).map(&position).fold(EMPTY_BOX, |bounds, point| enclose(bounds, [point, point]));
    let scale = f32::from(u16::MAX) / (max[0] - min[0]).max(max[1] - min[1]);
    let key = |row: usize| {
        let point = position(row);
        let [x, y] = [0, 1].map(|axis| spread_bits(((point[axis] - min[axis]) * scale) as u16));
        u64::from(x | y << 1) << 32 | row as u64
    };
    let mut keys: Vec<u64> = (0..rows).into_par_iter().map(key).collect();
    keys.par_sort_unstable();
    keys.into_iter().map(|key| key as u32).collect()
}

/// The sort keys of [`spatial_order`], its result, and the [`ranks`].
pub(crate) fn order_bytes(rows: f64) -> f64 {
    bytes_of::<u64>(rows) + 2.0 * bytes_of::<u32>(rows)
}

/// The inverse permutation: each row's index in `order`.
pub(crate) fn ranks(order: &[u32]) -> Vec<u32> {
    let mut ranks = vec![0; order.len()];
    for (rank, &row) in order.iter().enumerate() {
        ranks[row as usize] = rank as u32;
    }
    ranks
}

/// The lowest and highest corners of a box.
pub(crate) type Corners = [[f32; 2]; 2];

pub(crate) const EMPTY_BOX: Corners = [[f32::INFINITY; 2], [f32::NEG_INFINITY; 2]];

#[inline]
pub(crate) fn enclose(a: Corners, b: Corners) -> Corners {
    [[0, 1].map(|axis| a[0][axis].min(b[0][axis])), [0, 1].map(|axis| a[1][axis].max(b[1][axis]))]
}

/// Moves bit `b` to bit `2b`.
fn spread_bits(value: u16) -> u32 {
    let steps = [(8, 0x00ff_00ff), (4, 0x0f0f_0f0f), (2, 0x3333_3333), (1, 0x5555_5555)];
    steps.into_iter().fold(u32::from(value), |bits, (shift, mask)| (bits | bits << shift) & mask)
}
