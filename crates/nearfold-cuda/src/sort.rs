//! A stable radix sort of (key, value) pairs on the device.

use nearfold_core::Result;

use crate::prefix_sum::offsets_bytes;
use crate::runtime::{Buffer, Cuda, LaunchConfig, Module, bytes};

static SORT: Module = module!("sort");
/// As in the kernels.
const DIGIT_BITS: u32 = 8;
const DIGITS: usize = 1 << DIGIT_BITS;
const TILE: usize = 8 * DIGITS;

/// The memory of [`Cuda::sort_pairs`], beside its argument.
pub(crate) fn sort_bytes(pairs: usize) -> f64 {
    let counts = pairs.div_ceil(TILE) * DIGITS;
    bytes::<[u32; 2]>(&[pairs]) + bytes::<u32>(&[counts]) + offsets_bytes(counts)
}

impl Cuda {
    /// Sorts pairs by their first halves, none of which is above `largest_key`. Equal keys keep their order.
    pub(crate) fn sort_pairs(
        &self,
        mut pairs: Buffer<[u32; 2]>,
        largest_key: u32,
    ) -> Result<Buffer<[u32; 2]>> {
        let (length, tiles) = (pairs.len() as u64, pairs.len().div_ceil(TILE));
        let (counts, mut sorted) = (self.alloc::<u32>(tiles * DIGITS)?, self.alloc(pairs.len())?);
        let config = LaunchConfig::blocks(tiles, DIGITS);
        for shift in (0..u32::BITS - largest_key.leading_zeros()).step_by(DIGIT_BITS as usize) {
            launch!(self, SORT.count_digits, config, pairs, length, shift, counts)?;
            let offsets = self.offsets(&counts)?;
            launch!(self, SORT.scatter_digits, config, pairs, length, shift, offsets, sorted)?;
            std::mem::swap(&mut pairs, &mut sorted);
        }
        Ok(pairs)
    }
}
