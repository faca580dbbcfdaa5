//! Searches an index. Each cell is scanned once for all of a batch's queries that visit it.

use nearfold_core::backend::{Queries, SearchParams};
use nearfold_core::{Context, Result};

use super::{Asked, Index, Picks, exact, scanner};
use crate::kernels::{CELLS, TILE};
use crate::products::tile_work;
use crate::runtime::{Grid, launch};
use crate::{Dense, NeighborLists, Wgpu};

/// The workgroups that share a tile of rows, at most.
const MOST_SWEEPS: usize = 16;
/// As in `score_picks`.
const PICK_LANES: usize = 16;

impl Index {
    /// How many cells a query may need, to make `probes` visits and to see `rows` rows.
    fn most_visits(&self, probes: usize, rows: usize) -> usize {
        let mut seen = 0;
        let enough = self.sizes.iter().position(|size| {
            seen += size;
            seen >= rows
        });
        enough.map_or(usize::MAX, |last| probes.max(last + 1)).min(self.sizes.len())
    }

    /// How many rows such a query may see.
    fn most_rows(&self, probes: usize, rows: usize) -> usize {
        let probed: usize = self.sizes.iter().rev().take(probes).sum();
        probed.max(rows + self.sizes[self.sizes.len() - 1]).min(self.coarse.rows)
    }
}

pub(super) fn search(
    gpu: &Wgpu,
    table: &Dense,
    index: &Index,
    queries: Queries<'_>,
    k: usize,
    SearchParams { probes, candidates }: SearchParams,
    context: Context<'_>,
) -> Result<NeighborLists> {
    // Cell by cell, a batch's queries visit few cells, and fill whole tiles there.
    let by_cells = matches!(queries, Queries::All).then_some(&index.cells.members);
    let asked = match by_cells {
        Some(rows) => Asked { source: table.clone(), rows: rows.clone(), among_themselves: true },
        None => Asked::new(gpu, table, queries)?,
    };
    let coarse = index.coarsen(gpu, &asked)?;
    let (cells, among_themselves) = (index.sizes.len(), asked.among_themselves);
    let (probes, least_rows) = (probes.min(cells), k + usize::from(among_themselves));
    let listed = index.most_visits(probes, least_rows);
    let from_outside = Asked { among_themselves: false, ..coarse.clone() };

    let lists = gpu.lists(asked.rows.len(), k)?;
    let wanted = if index.projection.is_some() { candidates } else { k };
    let found =
        Picks::new(gpu, lists.rows, index.most_rows(probes, least_rows), wanted, 3 * cells + 5 * listed)?;
    let (Picks { keys, stride, picks, .. }, module) = (&found, scanner(index.measure));
    let (members, cell_starts, tiles) = (&index.cells.members, &index.cells.starts, &index.tiles);
    let (visits, lengths) = (gpu.alloc::<[u32; 2]>(found.batch * cells)?, gpu.alloc(found.batch)?);
    let key_starts = gpu.alloc::<u32>(found.batch * listed)?;
    let (near, near_cells) =
        (Picks::new(gpu, found.batch, cells, listed, 0)?, gpu.lists(found.batch, listed)?);
    let nearest = &near_cells.indices;
    for batch in found.batches() {
        context.report(batch.start, lists.rows)?;
        exact::scan(gpu, &from_outside, &batch, &index.centres, index.measure, &near)?;
        near.pick(&batch, None)?;
        near.write(&(0..batch.len()), &near_cells, None)?;
        let (first, count, visit_counts) = (batch.start, batch.len(), gpu.alloc::<u32>(cells)?);
        launch!(gpu, CELLS => book_visits, Grid::threads(count).costing(60 * listed);
            nearest, cell_starts, key_starts, lengths, visits, visit_counts, count, listed, probes,
            least_rows)?;
        let sweeps = count.div_ceil(TILE).min(MOST_SWEEPS);
        let work = tile_work(index.coarse.columns) * (count * stride / TILE.pow(2)) / (tiles.len() * sweeps);
        launch!(gpu, module => scan_cells, Grid::groups(tiles.len() * sweeps).costing(work);
            queries = coarse.source.values, asked = coarse.rows, table = index.coarse.values, keys, members,
            cell_starts, tiles, visits, visit_counts, columns = index.coarse.columns, first, count, stride,
            sweeps,
            among_themselves)?;
        found.pick(&batch, Some(&lengths))?;
        launch!(gpu, CELLS => name_picks, Grid::threads(count * wanted);
            picks, nearest, key_starts, members, cell_starts, count, listed, wanted)?;
        if index.projection.is_some() {
            launch!(gpu, module => score_picks,
                Grid::threads(count * wanted * PICK_LANES).costing(table.columns);
                queries = asked.source.values, asked = asked.rows, table = table.values, picks,
                columns = table.columns, first, count, wanted)?;
        }
        found.turn_into_distances(&batch, index.measure)?;
        found.write(&batch, &lists, by_cells)?;
    }
    Ok(lists)
}

/// For each of the queries' equally many targets, how many cells come before the one that holds it.
pub(super) fn ranks(gpu: &Wgpu, index: &Index, asked: &Asked, targets: &[u32]) -> Result<Vec<u32>> {
    let asked = Asked { among_themselves: false, ..index.coarsen(gpu, asked)? };
    let (cells, wanted) = (index.sizes.len(), targets.len() / asked.rows.len().max(1));
    let (ranks, targets) = (gpu.alloc(targets.len())?, gpu.buffer_of(targets)?);
    let scores = Picks::new(gpu, asked.rows.len(), cells, 0, 0)?;
    for batch in scores.batches() {
        exact::scan(gpu, &asked, &batch, &index.centres, index.measure, &scores)?;
        launch!(gpu, CELLS => rank_targets, Grid::threads(batch.len() * wanted).costing(10 * cells);
            keys = scores.keys, cell_of = index.cell_of, targets, ranks,
            cells, wanted, first = batch.start, count = batch.len())?;
    }
    gpu.read(&ranks)
}
