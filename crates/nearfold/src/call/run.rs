//! A call on one back end: what each stage is handed.

use nearfold_core::backend::Kernels;
use nearfold_core::memory::{Estimate, Peak};
use nearfold_core::options::InputShape;
use nearfold_core::{Context, Error, Result, Stage, Warning};

use super::blocks::{Blocks, Planner};
use super::memory;
use super::report::MemoryReport;
use super::state::Call;

pub struct Run<'a, B> {
    pub call: &'a Call,
    pub backend: &'a B,
    /// What the call may take of a GPU's memory; `None` on the CPU.
    pub device_bytes: Option<u64>,
    /// How dense input is read and searched, if it does not fit.
    pub blocks: Option<Blocks>,
}

impl<'a, B: Kernels> Run<'a, B> {
    pub fn new(call: &'a Call, backend: &'a B) -> Result<Self> {
        let limit = call.settings.device_memory_limit.unwrap_or(u64::MAX);
        let device_bytes = backend.free_device_bytes()?.map(|free| free.min(limit));
        backend.plan_within(limit);
        Ok(Self { call, backend, device_bytes, blocks: None })
    }

    pub fn on_gpu(&self) -> bool {
        self.device_bytes.is_some()
    }

    fn host_peak(&self, estimate: &Estimate) -> Peak {
        let on_cpu = f64::from(!self.on_gpu());
        estimate.peak(|memory| memory.host + on_cpu * (memory.input + memory.layout))
    }

    /// What the host needs if the `input` is not streamed, and the part of that which is a mapped file.
    pub fn host_bytes(&self, estimate: &Estimate, input: Option<InputShape>) -> (f64, f64) {
        let columns = input.filter(|shape| shape.mapped).and_then(|shape| shape.columns);
        let mapped = estimate.dense_bytes(columns.unwrap_or(0));
        (self.host_peak(estimate).bytes as f64 + mapped, mapped)
    }

    /// Refuses the call unless its estimate fits. If only its dense `input` is too large, that will be streamed.
    pub fn check_memory(&mut self, estimate: &Estimate, input: Option<InputShape>) -> Result<()> {
        self.check_device(estimate)?;
        let ((whole, mapped), host) = (self.host_bytes(estimate, input), self.host_peak(estimate));
        let dense = input
            .filter(|shape| shape.entries.is_none() && shape.gpu.is_none())
            .and_then(|shape| shape.columns);
        let settings = &self.call.settings;
        let room =
            (self.call.available_memory(), self.device_bytes.map_or(f64::INFINITY, |free| free as f64));
        let fits =
            (whole <= room.0, estimate.peak(|memory| memory.input + memory.layout).bytes as f64 <= room.1);
        let Some(columns) = dense.filter(|_| fits != (true, true) || settings.shard_rows.is_some()) else {
            return self.call.check_memory(host.stage, whole);
        };

        let planner = Planner { backend: self.backend, estimate, columns };
        let shard_rows = planner.shard_rows(settings.shard_rows, room)?;
        let (block_rows, least) = (planner.block_rows(), planner.host_peak(shard_rows));
        if whole <= least.bytes as f64 && fits.1 && settings.shard_rows.is_none() {
            return self.call.check_memory(host.stage, whole);
        }
        let spills = mapped > 0.0 && least.bytes as f64 + mapped > room.0;
        self.call.check_memory(least.stage, least.bytes as f64 + if spills { 0.0 } else { mapped })?;
        self.call.raise_memory(MemoryReport { block_rows: Some(block_rows), ..MemoryReport::default() });
        // The same settings give the same plan again, but the free memory may not.
        let is_set = settings.memory_limit.is_some() || settings.device_memory_limit.is_some();
        if !is_set && settings.shard_rows.is_none() {
            self.call.context().warn(Warning::Streamed { shard_rows });
        }
        let (searched_rows, holds_all) = (planner.searched_rows(shard_rows), planner.holds_all(shard_rows));
        self.blocks = Some(Blocks {
            shard_rows,
            block_rows,
            searched_rows,
            queues: planner.queues(shard_rows),
            holds_all,
            spills,
            on_gpu: self.on_gpu(),
            log: self.call.log.clone(),
        });
        Ok(())
    }

    /// Refuses a graph or a layout that is too large for the GPU.
    fn check_device(&self, estimate: &Estimate) -> Result<()> {
        let Some(free) = self.device_bytes else { return Ok(()) };
        let (rows, k, most) = (estimate.rows, estimate.k, self.backend.most_list_entries());
        if rows.saturating_mul(k) > most {
            return Err(Error::Data(format!(
                "{rows} rows have {k} neighbours each, but this back end takes at most {most} in all; use fewer \
                 neighbours, landmarks, or the CUDA or CPU back end"
            )));
        }
        let (input, layout) = (estimate.peak(|memory| memory.input), estimate.peak(|memory| memory.layout));
        memory::check_device_memory(layout, free)?;
        let (device_input_bytes, device_layout_bytes) = (Some(input.bytes), Some(layout.bytes));
        self.call.raise_memory(MemoryReport {
            device_input_bytes,
            device_layout_bytes,
            ..MemoryReport::default()
        });
        Ok(())
    }

    /// The most rows of dense input that may visit the back end at a time, if not all.
    pub fn block_rows(&self) -> Option<usize> {
        self.blocks.as_ref().map(|blocks| blocks.block_rows)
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
