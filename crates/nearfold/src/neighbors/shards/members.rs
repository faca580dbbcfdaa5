//! Which rows each shard has, and where they wait for its search.

use std::ops::Range;

use nearfold_core::backend::Kernels;
use nearfold_core::index::shards::Router;
use nearfold_core::table::DenseTable;
use nearfold_core::{Context, Input, MatrixView, Result};

use super::spill::Spill;
use crate::call::Run;
use crate::preprocess::{Block, Streamed, room_in};

pub(super) struct Shards<'d, 'a> {
    pub data: &'d Streamed<'a>,
    /// Each shard's rows, in rising order.
    pub members: Vec<Vec<u32>>,
    /// Their preprocessed values, if picking them from the input would read a whole file for each shard.
    spill: Option<Spill>,
    /// For each shard, the spill's rows that are its own: a run from each block of the input.
    runs: Vec<Vec<Range<usize>>>,
}

impl<'d, 'a> Shards<'d, 'a> {
    /// One shard of all rows.
    pub fn whole(data: &'d Streamed<'a>) -> Self {
        Self {
            data,
            members: vec![Vec::from_iter(0..data.row_count() as u32)],
            spill: None,
            runs: Vec::new(),
        }
    }

    pub fn route<B: Kernels>(
        run: &Run<'_, B>,
        data: &'d Streamed<'a>,
        router: &Router,
        context: Context<'_>,
    ) -> Result<Self> {
        let folder = run.call.settings.temp_dir.clone().unwrap_or_else(std::env::temp_dir);
        let spill = data.blocks.spills.then(|| Spill::create(folder)).transpose()?;
        let blocks = data.map_blocks(run.backend, context, |backend, first, block, context| {
            let Some(spill) = &spill else {
                return Ok((first, route_block(backend, data, router, block, context)?, 0));
            };
            let rows = block.into_host(backend)?;
            let joined = router.route(backend, rows.view().into(), context)?;
            let written = spill.append(rows.view().dense(), joined.iter().flatten())?;
            Ok((first, joined, written))
        })?;
        let size = |shard: usize| blocks.iter().map(|block| block.1[shard].len()).sum();
        let mut members =
            Vec::from_iter((0..router.shard_count()).map(|shard| Vec::with_capacity(size(shard))));
        let mut runs = vec![Vec::new(); members.len()];
        for (first, joined, mut written) in blocks {
            for (shard, joined) in joined.into_iter().enumerate().filter(|shard| !shard.1.is_empty()) {
                members[shard].extend(joined.iter().map(|row| first as u32 + row));
                runs[shard].push(written..written + joined.len());
                written += joined.len();
            }
        }
        Ok(Self { data, members, spill, runs })
    }

    /// These stretches of a shard's members.
    pub fn rows(&self, (shard, stretches): (usize, &[Range<usize>])) -> Vec<u32> {
        stretches.iter().flat_map(|stretch| &self.members[shard][stretch.clone()]).copied().collect()
    }

    /// The table of those `rows`, which may lie in the `buffer`.
    pub fn load<'b, B: Kernels>(
        &self,
        backend: &B,
        (shard, stretches): (usize, &[Range<usize>]),
        rows: &[u32],
        buffer: &'b mut Vec<f32>,
    ) -> Result<DenseTable<'b, B>> {
        let table = match &self.spill {
            Some(spill) => {
                let (columns, runs) = (
                    self.data.columns(),
                    stretches.iter().flat_map(|stretch| within(&self.runs[shard], stretch)),
                );
                let values = room_in(buffer, rows.len() * columns);
                spill.read(runs, columns, values)?;
                backend.load(MatrixView::new(values, rows.len(), columns)?)?
            }
            None => self.data.select_rows(backend, rows, buffer)?.into_table(backend)?,
        };
        // The statistics of all rows serve the search as well, and take no pass.
        Ok(DenseTable { table, stats: self.data.stats.clone(), unit: self.data.unit })
    }
}

/// Rows that lie on a GPU stay there, if the back end can search for such.
fn route_block<B: Kernels>(
    backend: &B,
    data: &Streamed<'_>,
    router: &Router,
    block: Block<'_, B>,
    context: Context<'_>,
) -> Result<Vec<Vec<u32>>> {
    if !data.blocks.on_gpu || matches!(block, Block::Host(_)) {
        return router.route(backend, block.into_host(backend)?.view().into(), context);
    }
    block.with_table(backend, |table| match backend.device_view(table) {
        Ok(rows) => router.route(backend, Input::Device(rows), context),
        Err(_) => {
            let all = Vec::from_iter(0..backend.shape(table).0 as u32);
            router.route(backend, (&backend.to_host(backend.select_rows(table, &all)?)?).into(), context)
        }
    })
}

/// The parts of the `runs` that make up this `stretch` of all of them together.
fn within<'r>(
    runs: &'r [Range<usize>],
    stretch: &'r Range<usize>,
) -> impl Iterator<Item = Range<usize>> + 'r {
    runs.iter().scan(0, |before, run| {
        let [first, end] =
            [stretch.start, stretch.end].map(|edge| edge.saturating_sub(*before).min(run.len()));
        *before += run.len();
        Some(run.start + first..run.start + end)
    })
}
