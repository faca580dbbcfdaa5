//! A call on one back end: what each stage is handed.

use nearfold_core::backend::Kernels;
use nearfold_core::memory::Estimate;
use nearfold_core::{Context, Error, Result, Stage};

use super::memory;
use super::report::MemoryReport;
use super::state::Call;

/// GPU bytes for each streamed value: 16 for the block, the queries and their copies, and 16 for candidate lists.
const STREAMED_BYTES_PER_VALUE: u64 = 32;
const LEAST_BLOCK_ROWS: u64 = 256;
/// GPU kernels count a graph's edges, up to two for each neighbour, in 32 bits.
const MOST_DEVICE_NEIGHBORS: usize = 2_000_000_000;

pub struct Run<'a, B> {
    pub call: &'a Call,
    pub backend: &'a B,
    /// What the call may take of a GPU's memory; `None` on the CPU.
    pub device_bytes: Option<u64>,
    /// How many rows of dense input visit the GPU at a time, if not all fit there.
    pub block_rows: Option<usize>,
}

impl<'a, B: Kernels> Run<'a, B> {
    pub fn new(call: &'a Call, backend: &'a B) -> Result<Self> {
        let limit = call.settings.device_memory_limit.unwrap_or(u64::MAX);
        let device_bytes = backend.free_device_bytes()?.map(|free| free.min(limit));
        Ok(Self { call, backend, device_bytes, block_rows: None })
    }

    pub fn on_gpu(&self) -> bool {
        self.device_bytes.is_some()
    }

    /// Refuses the call unless its estimate fits. If only its input, of so many `columns`, is too large for the GPU,
    /// that will be streamed.
    pub fn check_memory(&mut self, estimate: &Estimate, columns: Option<usize>) -> Result<()> {
        let whole = estimate.peak(|memory| memory.input + memory.layout);
        let host =
            estimate.peak(|memory| memory.host + (memory.input + memory.layout) * f64::from(!self.on_gpu()));
        if let Some(free) = self.device_bytes {
            let (rows, k) = (estimate.rows, estimate.k);
            if rows.saturating_mul(k) > MOST_DEVICE_NEIGHBORS {
                return Err(Error::Data(format!(
                    "{rows} rows have {k} neighbours each, but a GPU takes at most {MOST_DEVICE_NEIGHBORS} in all; use \
                     fewer neighbours, landmarks, or the CPU back end"
                )));
            }
            let (input, layout) =
                (estimate.peak(|memory| memory.input), estimate.peak(|memory| memory.layout));
            memory::check_device_memory(layout, free)?;
            let (device_input_bytes, device_layout_bytes) = (Some(input.bytes), Some(layout.bytes));
            self.call.raise_memory(MemoryReport { host_bytes: 0, device_input_bytes, device_layout_bytes });
            // A power of two, so that small changes in the free memory change nothing.
            let block_rows = |columns: usize| {
                1 << ((free - layout.bytes) / (STREAMED_BYTES_PER_VALUE * columns as u64))
                    .max(LEAST_BLOCK_ROWS)
                    .ilog2()
            };
            self.block_rows = columns.map(block_rows).filter(|&block| whole.bytes > free && block < rows);
        }
        self.call.check_memory(host.stage, host.bytes as f64)
    }

    /// Runs and times a stage, or a further part of one.
    pub fn stage<T>(&self, stage: Stage, work: impl FnOnce(Context<'_>) -> Result<T>) -> Result<T> {
        self.call.log.time(stage, |context| {
            let before = self.backend.busy_seconds()?;
            let result = work(context)?;
            self.backend.synchronize()?;
            Ok((result, self.backend.busy_seconds()?.zip(before).map(|(after, before)| after - before)))
        })
    }
}
