//! NN-descent. Joins leave their offers in a table for each row, and these are merged into the lists between joins.
//!
//! Dense rows are seeded by the inverted file's own search. Every score is a true distance, so nothing is reranked.

use std::ops::Range;

use nearfold_core::backend::{
    Candidates, Descent, DescentCost, DescentShape, Groups, IvfPlan, MinHash, Queries, Search, SearchParams,
    SparseKernels, SparseRows, array_bytes,
};
use nearfold_core::{Context, Neighbors, Result};

use super::index::IvfIndex;
use crate::device::{Dense, NeighborLists};
use crate::kernels::{DESCENT_GROUPS, JOIN_DENSE, JOIN_SPARSE, MERGE_DENSE, MERGE_SPARSE, TILE};
use crate::products::tile_work;
use crate::runtime::{Buffer, LaunchConfig, Wgpu, launch};
use crate::sort;
use crate::sparse::{MERGE_WORK, Sparse};

/// In the time of scanning one value of a cell: what the rounds take for each value of a row, and for its list.
const VALUE_COST: f64 = 8000.0;
const ROW_COST: f64 = 1e6;

impl Descent for Wgpu {
    fn descent_cost(&self, plan: &IvfPlan, _quantized: bool) -> Option<DescentCost> {
        let cost = DescentCost::seeded_by_index(VALUE_COST, ROW_COST);
        plan.measure.is_euclidean().then_some(cost)
    }

    fn dense_candidates<'a>(
        &'a self,
        table: &'a Dense,
        index: IvfIndex,
        _plan: &IvfPlan,
        length: usize,
    ) -> Result<Box<dyn Candidates<Self> + 'a>> {
        DescentState::boxed(self, Rows::Dense(table, Box::new(index)), table.rows, length)
    }

    fn sparse_candidates<'a>(
        &'a self,
        table: SparseRows<'a>,
        length: usize,
    ) -> Result<Box<dyn Candidates<Self> + 'a>> {
        DescentState::boxed(
            self,
            Rows::Sparse(table, self.load_sparse(table.rows)?),
            table.rows.rows(),
            length,
        )
    }

    /// The lists and their offers, and a round's sort of all entries.
    fn descent_bytes(&self, DescentShape { rows, length, .. }: DescentShape) -> f64 {
        let lists = NeighborLists::bytes(rows, length) + array_bytes::<u32>(&[rows, length + Groups::PANEL]);
        lists + array_bytes::<u32>(&[rows, length + 6]) + sort::bytes(rows.saturating_mul(length))
    }
}

enum Rows<'a> {
    Dense(&'a Dense, Box<IvfIndex>),
    /// With their copy on the GPU.
    Sparse(SparseRows<'a>, Sparse),
}

/// `candidates.wgsl` describes the buffers.
struct DescentState<'a> {
    gpu: &'a Wgpu,
    rows: Rows<'a>,
    lists: NeighborLists,
    offers: Buffer<u32>,
    slots: usize,
}

/// Launches a kernel that compares rows, from the module for their storage. `$pairs` is its work in pairs of rows.
macro_rules! launch_on_rows {
    ($own:ident, [$dense:ident, $sparse:ident] => $kernel:ident, $groups:expr, $pairs:expr; $($arguments:tt)*) => {{
        let DescentState { gpu, lists: NeighborLists { indices, distances, rows, k: length }, offers, slots, .. } = $own;
        let config = LaunchConfig::groups($groups);
        match &$own.rows {
            Rows::Dense(Dense { values: table, columns, .. }, index) => {
                launch!(gpu, $dense => $kernel, config.with_cost($pairs * tile_work(*columns) / TILE.pow(2));
                    indices, distances, offers, rows, length, slots, table, columns,
                    measure = index.measure as u32, $($arguments)*)
            }
            Rows::Sparse(table, matrix) => {
                launch!(gpu, $sparse => $kernel, config.with_cost($pairs * MERGE_WORK * (2 * matrix.values.len() / rows + 4));
                    indices, distances, offers, rows, length, slots, offsets = matrix.offsets,
                    entry_columns = matrix.indices, entry_values = matrix.values, measure = table.measure as u32,
                    imaginary = table.imaginary.unwrap_or(Neighbors::MISSING), $($arguments)*)
            }
        }
    }};
}

impl<'a> DescentState<'a> {
    fn boxed(
        gpu: &'a Wgpu,
        rows: Rows<'a>,
        count: usize,
        length: usize,
    ) -> Result<Box<dyn Candidates<Wgpu> + 'a>> {
        let (lists, slots) = (gpu.lists(count, length)?, length + Groups::PANEL);
        launch!(gpu, DESCENT_GROUPS => empty_lists, LaunchConfig::threads(count * length);
            indices = lists.indices, rows = count, length)?;
        Ok(Box::new(Self { gpu, rows, lists, offers: gpu.alloc(count * slots)?, slots }))
    }

    fn merge_offers(&self) -> Result<()> {
        // Unlike a tile's, these pairs are read from memory; and ranking compares all entries.
        let pairs = 10 * self.slots + (self.lists.k + self.slots).pow(2) / 16;
        launch_on_rows!(self, [MERGE_DENSE, MERGE_SPARSE] => merge_offers, self.lists.rows, pairs;)
    }

    /// Joins the groups a panel at a time. Merging after each lowers the limits for the next.
    fn join_groups(
        &self,
        (starts, members): (&Buffer<u32>, &Buffer<u32>),
        leaders: Range<usize>,
        context: Context<'_>,
    ) -> Result<()> {
        let (gpu, groups) = (self.gpu, starts.len() - 1);
        for first in leaders.clone().step_by(TILE) {
            context.report(first - leaders.start, leaders.len())?;
            let (tile_counts, group_starts) = (gpu.alloc(groups + 1)?, gpu.alloc::<[u32; 2]>(groups + 1)?);
            let config = LaunchConfig::threads(groups + 1);
            launch!(gpu, DESCENT_GROUPS => count_tiles, config; starts, tile_counts, groups, first)?;
            gpu.prefix_sums(&tile_counts)?;
            launch!(gpu, DESCENT_GROUPS => pair_starts, config; starts, tile_counts, group_starts, groups)?;
            let (tiles, width) =
                (gpu.read_one(&tile_counts, groups)? as usize, TILE.min(leaders.end - first));
            if tiles == 0 {
                break;
            }
            launch_on_rows!(self, [JOIN_DENSE, JOIN_SPARSE] => join_tiles, tiles, TILE.pow(2);
                group_starts, members, groups, first, width)?;
            self.merge_offers()?;
        }
        Ok(())
    }

    /// The rows in the order of a MinHash table.
    fn hashed_order(&self, matrix: &Sparse, [low, high]: [[u32; 2]; 2]) -> Result<Buffer<u32>> {
        let (gpu, rows) = (self.gpu, self.lists.rows);
        let mut pairs = gpu.alloc(rows)?;
        for (count, [high_salt, low_salt]) in [(0, low), (rows, high)] {
            launch!(gpu, MERGE_SPARSE => hash_rows,
                LaunchConfig::threads(rows).with_cost(MERGE_WORK * 2 * matrix.values.len() / rows);
                offsets = matrix.offsets, entry_columns = matrix.indices, pairs, rows, count, high_salt, low_salt)?;
            pairs = gpu.sort_pairs(pairs, u32::MAX as usize)?;
        }
        gpu.indices_of(&pairs)
    }

    fn upload_starts(&self, starts: impl Iterator<Item = usize>) -> Result<Buffer<u32>> {
        self.gpu.buffer_of(&Vec::from_iter(starts.map(|start| start as u32)))
    }
}

impl Candidates<Wgpu> for DescentState<'_> {
    fn seed(&mut self, steps: Range<usize>, context: Context<'_>) -> Result<()> {
        let (gpu, rows, length) = (self.gpu, self.lists.rows, self.lists.k);
        match &self.rows {
            Rows::Dense(table, index) => {
                let params = SearchParams { probes: steps.end, candidates: length };
                let found = gpu.search_index(table, index, Queries::All, length, params, context)?;
                if steps.start == 0 {
                    self.lists = found;
                    return Ok(());
                }
                launch!(gpu, DESCENT_GROUPS => offer_lists, LaunchConfig::threads(rows * length).with_cost(10 * length);
                    indices = self.lists.indices, distances = self.lists.distances, offers = self.offers,
                    other_indices = found.indices, other_distances = found.distances, rows, length, slots = self.slots)?;
                self.merge_offers()
            }
            Rows::Sparse(table, matrix) => {
                let starts = self.upload_starts(MinHash::starts(rows))?;
                steps.clone().try_for_each(|number| {
                    context.report(number - steps.start, steps.len())?;
                    let members = self.hashed_order(matrix, table.min_hash.half_salts(number))?;
                    self.join_groups((&starts, &members), 0..MinHash::GROUP_ROWS, Context::default())
                })
            }
        }
    }

    fn join(&mut self, groups: &Groups, leaders: Range<usize>, context: Context<'_>) -> Result<()> {
        // Once the members are uploaded, their number is known to fit.
        let members = self.gpu.buffer_of(&groups.members)?;
        let starts = self.upload_starts(groups.starts.iter().map(|&start| start as usize))?;
        self.join_groups((&starts, &members), leaders, context)
    }

    fn join_neighbors(&mut self, _wanted: usize, context: Context<'_>) -> Result<()> {
        let (gpu, NeighborLists { indices, rows, k: length, .. }) = (self.gpu, &self.lists);
        let (listed, config) = (gpu.alloc(indices.len())?, LaunchConfig::threads(indices.len()));
        launch!(gpu, DESCENT_GROUPS => copy_listed, config; indices, listed, rows, length)?;
        let sorted = gpu.group(&listed, rows + 1)?;
        drop(listed);
        let (starts, members) = (gpu.alloc(rows + 1)?, gpu.alloc(2 * indices.len())?);
        launch!(gpu, DESCENT_GROUPS => list_members, config;
            indices, sorted_entries = sorted.members, sorted_starts = sorted.starts, starts, members, rows, length)?;
        drop(sorted);
        // A tile has room for more leaders than a round needs. The sort is stable, so they are always the same.
        self.join_groups((&starts, &members), 0..TILE, context)
    }

    fn nearest(
        &self,
        queries: Queries<'_>,
        k: usize,
        _candidates: usize,
        _context: Context<'_>,
    ) -> Result<NeighborLists> {
        let (gpu, NeighborLists { indices, distances, rows, k: length }) = (self.gpu, &self.lists);
        let queries = if let Queries::Rows(rows) = queries { gpu.buffer_of(rows)? } else { gpu.iota(*rows)? };
        let found = gpu.lists(queries.len(), k)?;
        launch!(gpu, DESCENT_GROUPS => copy_first, LaunchConfig::threads(found.indices.len());
            indices, distances, queries, found_indices = found.indices, found_distances = found.distances,
            count = queries.len(), k, length)?;
        Ok(found)
    }
}
