//! Arrays of row numbers on the device, and picking entries by them.

use nearfold_core::Result;

use crate::runtime::{Buffer, Cuda, LaunchConfig, Module};

pub(crate) static INDICES: Module = module!("indices");
pub(crate) const THREADS: usize = 256;

impl Cuda {
    /// `(i · stride) mod count` for each `i` below `count`.
    pub(crate) fn strided_indices(&self, count: usize, stride: usize) -> Result<Buffer<u32>> {
        let (indices, config) = (self.alloc(count)?, LaunchConfig::threads(count, THREADS));
        launch!(self, INDICES.strided_indices, config, indices, count as u64, stride as u64).map(|()| indices)
    }

    /// The position of each number in a permutation.
    pub(crate) fn invert(&self, order: &Buffer<u32>) -> Result<Buffer<u32>> {
        let (positions, config) = (self.alloc(order.len())?, LaunchConfig::threads(order.len(), THREADS));
        launch!(self, INDICES.invert, config, order, order.len() as u32, positions).map(|()| positions)
    }

    /// The second half of each pair.
    pub(crate) fn drop_keys(&self, pairs: &Buffer<[u32; 2]>) -> Result<Buffer<u32>> {
        let (values, config) = (self.alloc(pairs.len())?, LaunchConfig::threads(pairs.len(), THREADS));
        launch!(self, INDICES.drop_keys, config, pairs, pairs.len() as u32, values).map(|()| values)
    }
}
