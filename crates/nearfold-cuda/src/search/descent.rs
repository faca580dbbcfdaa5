//! NN-descent. Joins leave their offers in a table for each row, and these are merged into the lists between joins.
//!
//! Dense rows are seeded by the inverted file's own search, whose large tiles are faster than a join's.

use std::ops::Range;

use nearfold_core::backend::{
    Candidates, Descent, DescentCost, DescentShape, Groups, IvfPlan, MinHash, Queries, Search, SearchParams,
    SparseKernels, SparseRows, array_bytes,
};
use nearfold_core::{Context, Neighbors, Result};

use super::index::IvfIndex;
use super::kernels::THREADS;
use super::results::{QueryCost, Results};
use super::shortlists::Shortlists;
use crate::device::{Dense, NeighborLists};
use crate::prefix_sum::offsets_bytes;
use crate::runtime::{Buffer, ByValue, Cuda, DropInContext, LaunchConfig, Module};
use crate::sort::sort_bytes;
use crate::sparse::Sparse;

static DESCENT: Module = module!("descent");
static JOIN: Module = module!("join", sm80);

const PANEL: usize = Groups::PANEL;
/// As in `join.cu`.
const JOIN_THREADS: usize = 64;
/// So many warps' longest lists and offers fit in a block's shared memory.
const MERGE_WARPS: usize = 4;
/// A launch joins tiles with about this many values in all, so that cancelling is prompt.
const LAUNCH_VALUES: usize = 1 << 34;
/// In the time of scanning one value of a cell: what the rounds take for each value of a row, and for its list.
const VALUE_COST: f64 = 10_000.0;
const ROW_COST: f64 = 2e6;

impl Descent for Cuda {
    fn descent_cost(&self, plan: &IvfPlan, _quantized: bool) -> Option<DescentCost> {
        let cost = DescentCost::seeded_by_index(VALUE_COST, ROW_COST);
        (!plan.measure.is_direct() && plan.projection.is_none()).then_some(cost)
    }

    fn dense_candidates<'a>(
        &'a self,
        table: &'a Dense,
        index: Self::Index,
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
        let rows = Rows::Sparse(table, Box::new(self.load_sparse(table.rows)?), self.buffer_of(table.norms)?);
        DescentState::boxed(self, rows, table.rows.rows(), length)
    }

    /// The lists and their offers; and either a round's groups, the seeds' lists, or a sort.
    fn descent_bytes(&self, DescentShape { rows, length, .. }: DescentShape) -> f64 {
        let lists = array_bytes::<[u8; 9]>(&[rows, length]) + array_bytes::<u64>(&[rows, length + PANEL]);
        let tiles = 2.0 * (array_bytes::<u32>(&[rows]) + offsets_bytes(rows));
        lists
            + array_bytes::<f64>(&[rows])
            + array_bytes::<u32>(&[2, rows, length]).max(sort_bytes(rows))
            + tiles
    }
}

enum Rows<'a> {
    Dense(&'a Dense, Box<DropInContext<IvfIndex>>),
    /// With their copy and their norms on the GPU.
    Sparse(SparseRows<'a>, Box<Sparse>, Buffer<f64>),
}

/// `Candidates` in `candidates.cuh` describes the buffers.
struct DescentState<'a> {
    cuda: &'a Cuda,
    rows: Rows<'a>,
    lists: NeighborLists,
    fresh: Buffer<u8>,
    offers: Buffer<u64>,
}

impl<'a> DescentState<'a> {
    fn boxed(
        cuda: &'a Cuda,
        rows: Rows<'a>,
        count: usize,
        length: usize,
    ) -> Result<Box<dyn Candidates<Cuda> + 'a>> {
        let (lists, offers) =
            (NeighborLists::alloc(cuda, count, length)?, cuda.alloc(count * (length + PANEL))?);
        lists.indices.fill_bytes(u8::MAX)?;
        lists.distances.fill_bytes(u8::MAX)?;
        offers.fill_bytes(u8::MAX)?;
        Ok(Box::new(Self { cuda, rows, lists, fresh: cuda.zeros(count * length)?, offers }))
    }

    fn argument(&self) -> ByValue<[u64; 5]> {
        let NeighborLists { indices, distances, k, .. } = &self.lists;
        struct_arg![indices, distances, self.fresh, self.offers, *k as u64]
    }

    fn merge_offers(&self) -> Result<()> {
        let NeighborLists { rows, k: length, .. } = self.lists;
        let config = LaunchConfig::warps(rows, 32 * MERGE_WARPS)
            .shared(MERGE_WARPS * (2 * length + PANEL) * size_of::<u64>());
        launch!(self.cuda, DESCENT.merge_offers, config, self.argument(), rows as u32)
    }

    /// Joins the groups a panel at a time. Merging after each lowers the limits for the next.
    fn join_groups(
        &self,
        (starts, members): (&Buffer<u64>, &Buffer<u32>),
        leaders: Range<usize>,
        context: Context<'_>,
    ) -> Result<()> {
        let (cuda, groups) = (self.cuda, starts.len() - 1);
        let (counts, share) =
            (cuda.alloc(groups)?, |at: usize| (at - leaders.start) as f64 / leaders.len() as f64);
        for from in leaders.clone().step_by(PANEL) {
            let width = PANEL.min(leaders.end - from);
            let config = LaunchConfig::threads(groups, THREADS);
            launch!(cuda, DESCENT.count_tiles, config, starts, groups as u32, from as u64, counts)?;
            let first_tiles = cuda.offsets(&counts)?;
            let (total, step) =
                (first_tiles.get(groups)? as usize, (LAUNCH_VALUES / (PANEL * self.row_values())).max(1));
            if total == 0 {
                break;
            }
            for first in (0..total).step_by(step) {
                context.part(share(from), share(from + width)).report(first, total)?;
                let end = total.min(first + step);
                let tiles = struct_arg![
                    starts,
                    members,
                    first_tiles,
                    groups as u64,
                    from as u64,
                    width as u64,
                    first as u64,
                    end as u64
                ];
                self.join_tiles(tiles, LaunchConfig::warps(end - first, JOIN_THREADS))?;
                if end < total {
                    cuda.synchronize()?;
                }
            }
            self.merge_offers()?;
        }
        Ok(())
    }

    /// The work of comparing a row with a panel, in dense values.
    fn row_values(&self) -> usize {
        /// A sparse entry takes so many times as long.
        const ENTRY_COST: usize = 32;
        match &self.rows {
            Rows::Dense(_, index) => index.coarse.width,
            Rows::Sparse(SparseRows { rows, .. }, ..) => ENTRY_COST * (1 + rows.entries() / rows.rows()),
        }
    }

    fn join_tiles(&self, tiles: ByValue<[u64; 8]>, config: LaunchConfig) -> Result<()> {
        match &self.rows {
            Rows::Dense(_, index) => {
                let IvfIndex { coarse, order, measure, normalization, .. } = &***index;
                let unit = f64::from(normalization.scale).recip().to_bits();
                let scorer = struct_arg![
                    coarse.halves,
                    coarse.biases,
                    order.positions,
                    coarse.width as u64,
                    *measure as u64,
                    unit
                ];
                launch!(self.cuda, JOIN.join_dense, config, tiles, scorer, self.argument())
            }
            Rows::Sparse(table, matrix, norms) => {
                let Sparse { offsets, columns, values } = &**matrix;
                let scorer = struct_arg![
                    offsets,
                    columns,
                    values,
                    norms,
                    table.rows.columns() as u64,
                    table.measure as u64,
                    u64::from(table.imaginary.unwrap_or(Neighbors::MISSING)),
                    u64::from(table.binary)
                ];
                launch!(self.cuda, JOIN.join_sparse, config, tiles, scorer, self.argument())
            }
        }
    }

    /// The rows in the order of a MinHash table.
    fn hashed_order(
        &self,
        Sparse { offsets, columns, values }: &Sparse,
        [low, high]: [[u32; 2]; 2],
    ) -> Result<Buffer<u32>> {
        let (cuda, rows) = (self.cuda, self.lists.rows);
        let (mut pairs, config) = (cuda.alloc(rows)?, LaunchConfig::threads(rows, THREADS));
        for (starting, [first, second]) in [(1u32, low), (0, high)] {
            let matrix = struct_arg![offsets, columns, values];
            launch!(cuda, DESCENT.hash_rows, config, matrix, rows as u32, first, second, starting, pairs)?;
            pairs = cuda.sort_pairs(pairs, u32::MAX)?;
        }
        cuda.drop_keys(&pairs)
    }
}

impl Candidates<Cuda> for DescentState<'_> {
    fn seed(&mut self, steps: Range<usize>, context: Context<'_>) -> Result<()> {
        let (cuda, rows, length) = (self.cuda, self.lists.rows, self.lists.k);
        match &self.rows {
            Rows::Dense(table, index) => {
                let params = SearchParams { probes: steps.end, candidates: length };
                let found = cuda.search_index(table, index, Queries::All, length, params, context)?;
                let (entries, config) =
                    ((rows * length) as u64, LaunchConfig::threads(rows * length, THREADS));
                launch!(
                    cuda,
                    DESCENT.offer_lists,
                    config,
                    self.argument(),
                    found.indices,
                    found.distances,
                    entries
                )?;
                self.merge_offers()
            }
            Rows::Sparse(table, matrix, _) => {
                let starts = MinHash::starts(rows).map(|start| start as u64);
                let starts = cuda.buffer_of(&Vec::from_iter(starts))?;
                steps.clone().try_for_each(|number| {
                    context.report(number - steps.start, steps.len())?;
                    let members = self.hashed_order(matrix, table.min_hash.half_salts(number))?;
                    self.join_groups((&starts, &members), 0..MinHash::GROUP_ROWS, Context::default())
                })
            }
        }
    }

    fn join(&mut self, groups: &Groups, leaders: Range<usize>, context: Context<'_>) -> Result<()> {
        let (starts, members) = (self.cuda.buffer_of(&groups.starts)?, self.cuda.buffer_of(&groups.members)?);
        self.join_groups((&starts, &members), leaders, context)
    }

    fn join_neighbors(&mut self, _wanted: usize, context: Context<'_>) -> Result<()> {
        let (cuda, entries) = (self.cuda, self.lists.indices.len());
        // In the order of the cells, successive groups share members.
        let positions =
            if let Rows::Dense(_, index) = &self.rows { Some(&index.order.positions) } else { None };
        let (sizes, members) = (cuda.zeros(self.lists.rows)?, cuda.alloc(2 * entries)?);
        let (config, entries) = (LaunchConfig::threads(entries, THREADS), entries as u64);
        launch!(cuda, DESCENT.count_members, config, self.argument(), entries, positions, sizes)?;
        let starts = cuda.offsets(&sizes)?;
        launch!(
            cuda,
            DESCENT.list_members,
            config,
            self.argument(),
            entries,
            positions,
            starts,
            sizes,
            members
        )?;
        self.join_groups((&starts, &members), 0..PANEL, context)
    }

    fn nearest(
        &self,
        queries: Queries<'_>,
        k: usize,
        candidates: usize,
        context: Context<'_>,
    ) -> Result<NeighborLists> {
        let cuda = self.cuda;
        let Rows::Dense(table, index) = &self.rows else {
            // A sparse row's scores are its true distances.
            let listed = if let Queries::Rows(rows) = queries { Some(cuda.buffer_of(rows)?) } else { None };
            let found = NeighborLists::alloc(cuda, listed.as_ref().map_or(self.lists.rows, Buffer::len), k)?;
            let (NeighborLists { indices, distances, .. }, listed) = (&found, listed.as_ref());
            let (config, entries) = (LaunchConfig::threads(indices.len(), THREADS), indices.len() as u64);
            launch!(
                cuda,
                DESCENT.copy_first,
                config,
                self.argument(),
                listed,
                entries,
                k as u32,
                indices,
                distances
            )?;
            return Ok(found);
        };
        let results = Results::new(cuda, table, index.measure, queries, k)?;
        let listed = results.query_rows.as_ref().map(|_| results.all_outputs()).transpose()?;
        let cost = QueryCost {
            bytes: Shortlists::slot_bytes(candidates),
            work: (candidates * table.columns) as f64,
        };
        results.in_batches(listed.as_ref().unwrap_or(&index.order.row_ids), cost, context, |batch| {
            let slots = batch.queries.len();
            let (lists, config) = (
                Shortlists::new(cuda, slots, candidates, candidates)?,
                LaunchConfig::threads(slots * candidates, THREADS),
            );
            launch!(
                cuda,
                DESCENT.copy_to_shortlists,
                config,
                self.argument(),
                batch.queries,
                slots as u32,
                lists.argument()
            )?;
            results.rerank(batch, &lists)
        })?;
        Ok(results.lists)
    }
}
