//! Scores every query against every row.

use std::ops::Range;

use nearfold_core::{Context, Measure, Result};

use super::{Asked, Picks, scanner};
use crate::products::tiles;
use crate::runtime::launch;
use crate::{Dense, NeighborLists, Wgpu};

pub(super) fn search(
    gpu: &Wgpu,
    asked: &Asked,
    table: &Dense,
    measure: Measure,
    k: usize,
    context: Context<'_>,
) -> Result<NeighborLists> {
    let lists = gpu.lists(asked.rows.len(), k)?;
    let picks = Picks::new(gpu, lists.rows, table.rows, k, 0)?;
    for batch in picks.batches() {
        context.report(batch.start, lists.rows)?;
        scan(gpu, asked, &batch, table, measure, &picks)?;
        picks.pick(&batch, None)?;
        picks.turn_into_distances(&batch, measure)?;
        picks.write(&batch, &lists, None)?;
    }
    Ok(lists)
}

pub(super) fn scan(
    gpu: &Wgpu,
    asked: &Asked,
    batch: &Range<usize>,
    table: &Dense,
    measure: Measure,
    picks: &Picks<'_>,
) -> Result<()> {
    let Dense { values: ref table, rows, columns } = *table;
    launch!(gpu, scanner(measure) => scan_all, tiles(batch.len(), rows, 1, columns);
        queries = asked.source.values, asked = asked.rows, table, keys = picks.keys, stride = picks.stride,
        rows, columns, first = batch.start, count = batch.len(), among_themselves = asked.among_themselves)
}
