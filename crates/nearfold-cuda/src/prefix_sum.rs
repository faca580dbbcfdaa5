//! Exclusive prefix sums on the device.

use nearfold_core::Result;

use crate::runtime::{Buffer, Cuda, LaunchConfig, Module, bytes};

static PREFIX_SUM: Module = module!("prefix_sum");
/// As in the kernels.
const THREADS: usize = 256;
const PER_THREAD: usize = 16;

/// The memory of [`Cuda::offsets`], with its result.
pub(crate) fn offsets_bytes(counts: usize) -> f64 {
    bytes::<u64>(&[counts]) + bytes::<u64>(&[counts / (THREADS * PER_THREAD) + 2])
}

impl Cuda {
    /// Element `i` is the sum of the counts before `i`; one more element at the end holds the total.
    pub fn offsets(&self, counts: &Buffer<u32>) -> Result<Buffer<u64>> {
        let spans = (counts.len() + 1).div_ceil(THREADS * PER_THREAD);
        let (totals, offsets) = (self.alloc::<u64>(spans)?, self.alloc(counts.len() + 1)?);
        let length = counts.len() as u64;
        launch!(
            self,
            PREFIX_SUM.total_spans,
            LaunchConfig::blocks(spans - 1, THREADS),
            counts,
            length,
            totals
        )?;
        launch!(
            self,
            PREFIX_SUM.scan_spans,
            LaunchConfig::blocks(spans, THREADS),
            counts,
            length,
            totals,
            offsets
        )?;
        Ok(offsets)
    }
}
