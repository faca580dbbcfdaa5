//! A graph as it lies on the GPU: laid out for the kernels that sweep over its rows; see `kernels/adjacency.cuh`.
//!
//! Every stage works on this one copy, since the largest graphs take most of a GPU's memory. Only t-SNE's
//! attraction has a copy of its own, where there is room.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use nearfold_core::backend::array_bytes;
use nearfold_core::{Graph, Result};

use crate::prefix_sum::offsets_bytes;
use crate::runtime::{Buffer, ByValue, Cuda, LaunchConfig, Module};

static ADJACENCY: Module = module!("adjacency");
const THREADS: usize = 256;
/// As in the kernels.
const SECTOR_EDGES: usize = 4;
const HUB_EDGES: usize = 512;
const COPY_LANES: usize = 8;
/// A graph is small if it fits in the scratch space of so many batches.
const MOVED_BATCHES: usize = 2;

/// A column, and the bits of a weight.
pub(super) type Edge = [u32; 2];

/// A graph in the normal form of [`Graph`], until it is renumbered. Clones share their memory.
#[derive(Clone)]
pub struct Adjacency(Arc<Buffers>);

struct Buffers {
    starts: Buffer<u64>,
    lengths: Buffer<u32>,
    edges: Buffer<Edge>,
    hubs: Buffer<u32>,
    spreads_hubs: bool,
}

/// A copy with three edges in each pair, which only `for_each_packed_edge` can read; see `kernels/packed_edges.cuh`.
pub(crate) struct PackedEdges(Adjacency);

/// The kernels' `Adjacency`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct View {
    starts: u64,
    lengths: u64,
    pairs: u64,
    hubs: u64,
    rows: u32,
    hub_count: u32,
    spreads_hubs: u64,
}

impl Adjacency {
    /// For a graph made from lists of `k`, and so with up to `2k` edges a row on average.
    pub(super) fn bytes(rows: usize, k: usize) -> f64 {
        Self::edge_bytes(rows, k) * (1.0 + 1.0 / HUB_EDGES as f64)
            + offsets_bytes(rows)
            + array_bytes::<u32>(&[rows])
    }

    /// Its edges alone.
    pub(crate) fn edge_bytes(rows: usize, k: usize) -> f64 {
        array_bytes::<Edge>(&[rows, 2 * k + SECTOR_EDGES - 1])
    }

    /// Each row's first pair of edges if the rows lay in order, and the end of the last.
    pub(crate) fn starts_in_order(&self, cuda: &Cuda) -> Result<Buffer<u64>> {
        Ok(row_starts(cuda, &self.0.lengths)?.0)
    }

    /// Rows of these lengths. Their padding is written, but not their edges.
    pub(super) fn alloc(cuda: &Cuda, lengths: Buffer<u32>) -> Result<Self> {
        let (rows, config) = (lengths.len(), LaunchConfig::threads(lengths.len(), THREADS));
        let (starts, hub_count) = row_starts(cuda, &lengths)?;
        let (edges, hubs) =
            (cuda.alloc(2 * starts.get(rows)? as usize)?, cuda.alloc(hub_count.get(0)? as usize)?);
        let spreads_hubs = rows * size_of::<[f32; 2]>() > cuda.limits().cache_bytes;
        let graph = Self(Arc::new(Buffers { starts, lengths, edges, hubs, spreads_hubs }));
        launch!(cuda, ADJACENCY.pad_rows, config, graph.view())?;
        graph.list_hubs(cuda).map(|()| graph)
    }

    fn list_hubs(&self, cuda: &Cuda) -> Result<()> {
        if self.0.hubs.is_empty() {
            return Ok(());
        }
        launch!(cuda, ADJACENCY.list_hubs, self.config(1), self.view(), self.0.hubs, cuda.zeros::<u32>(1)?)
    }

    pub(super) fn upload(cuda: &Cuda, graph: &Graph) -> Result<Self> {
        let lengths = Vec::from_iter((0..graph.rows()).map(|row| graph.row(row).0.len() as u32));
        let uploaded = Self::alloc(cuda, cuda.buffer_of(&lengths)?)?;
        let mut edges: Vec<Edge> = Vec::with_capacity(uploaded.edges());
        for row in 0..graph.rows() {
            let (columns, weights) = graph.row(row);
            edges.extend(columns.iter().zip(weights).map(|(&column, weight)| [column, weight.to_bits()]));
            edges.resize(edges.len().next_multiple_of(SECTOR_EDGES), [row as u32, 0]);
        }
        uploaded.0.edges.write(0, &edges).map(|()| uploaded)
    }

    pub(super) fn download(&self, cuda: &Cuda) -> Result<Graph> {
        // The host would take longer to part the columns from the weights than to receive them.
        let offsets = cuda.offsets(&self.0.lengths)?;
        let values = cuda.alloc::<u32>(offsets.get(self.rows())? as usize)?;
        let download = |field: u32| {
            launch!(
                cuda,
                ADJACENCY.copy_field,
                self.config(COPY_LANES),
                self.view(),
                offsets,
                field,
                values
            )?;
            values.download()
        };
        let (columns, weights) = (download(0)?, download(1)?.into_iter().map(f32::from_bits).collect());
        Ok(Graph::from_sorted(offsets.download()?, columns, weights))
    }

    /// A copy in which only the `marked` rows have their edges.
    pub(super) fn edges_from(&self, cuda: &Cuda, marked: &[bool]) -> Result<Self> {
        let lengths = cuda.buffer_of(&Vec::from_iter(marked.iter().copied().map(u32::from)))?;
        launch!(cuda, ADJACENCY.keep_lengths, self.config(1), self.view(), lengths)?;
        let kept = Self::alloc(cuda, lengths)?;
        launch!(
            cuda,
            ADJACENCY.copy_rows,
            self.config(COPY_LANES),
            self.view(),
            kept.view(),
            None::<&Buffer<u32>>
        )
        .map(|()| kept)
    }

    /// Makes row `order[i][1]` row `i`. The [`view`](Self::view) stays the same, so recorded launches remain valid.
    ///
    /// Sweeps are a little faster if the rows also lie in that order, so those of a small graph are moved.
    pub(crate) fn renumber(&self, cuda: &Cuda, order: &Buffer<[u32; 2]>) -> Result<()> {
        if (self.edges() * size_of::<Edge>()) as f64 > most_moved_bytes(cuda) {
            return self.renumber_in_place(cuda, order);
        }
        let Buffers { starts, edges, .. } = &*self.0;
        let (numbers, sweep, view) = (self.reorder_rows(cuda, order)?, self.config(COPY_LANES), self.view());
        let (new_starts, moved) = (self.starts_in_order(cuda)?, cuda.alloc(edges.len())?);
        let target = ByValue(View { starts: new_starts.address(), pairs: moved.address(), ..view.0 });
        launch!(cuda, ADJACENCY.copy_rows, sweep, view, target, numbers)?;
        starts.copy_from(0, &new_starts, 0..starts.len())?;
        edges.copy_from(0, &moved, 0..edges.len())
    }

    /// The same, where every row's edges stay where they lie.
    pub(crate) fn renumber_in_place(&self, cuda: &Cuda, order: &Buffer<[u32; 2]>) -> Result<()> {
        let numbers = self.reorder_rows(cuda, order)?;
        launch!(cuda, ADJACENCY.copy_rows, self.config(COPY_LANES), self.view(), self.view(), numbers)
    }

    /// Leaves the columns as they are, and returns each old row's new number.
    fn reorder_rows(&self, cuda: &Cuda, order: &Buffer<[u32; 2]>) -> Result<Buffer<u32>> {
        let Buffers { starts, lengths, .. } = &*self.0;
        let (config, rows, numbers) = (self.config(1), self.rows() as u32, cuda.alloc(self.rows())?);
        let old = (starts.try_clone()?, lengths.try_clone()?);
        launch!(cuda, ADJACENCY.gather_rows, config, order, rows, old.0, old.1, starts, lengths, numbers)?;
        self.list_hubs(cuda).map(|()| numbers)
    }

    /// The scratch space of [`renumber`](Self::renumber), with any moved edges.
    pub(crate) fn renumbering_bytes(cuda: &Cuda, rows: usize, k: usize) -> f64 {
        let moved = Self::edge_bytes(rows, k).min(most_moved_bytes(cuda));
        Self::in_place_renumbering_bytes(rows) + moved
    }

    /// The new numbers, and the rows' places.
    pub(crate) fn in_place_renumbering_bytes(rows: usize) -> f64 {
        array_bytes::<u32>(&[2, rows + 1]) + offsets_bytes(rows)
    }

    pub(crate) fn rows(&self) -> usize {
        self.0.lengths.len()
    }

    /// With the padding.
    pub(crate) fn edges(&self) -> usize {
        self.0.edges.len()
    }

    pub(crate) fn view(&self) -> ByValue<View> {
        let Buffers { starts, lengths, edges, hubs, spreads_hubs } = &*self.0;
        ByValue(View {
            starts: starts.address(),
            lengths: lengths.address(),
            pairs: edges.address(),
            hubs: hubs.address(),
            rows: self.rows() as u32,
            hub_count: hubs.len() as u32,
            spreads_hubs: u64::from(*spreads_hubs),
        })
    }

    /// A launch in which each team of `lanes` lanes owns one row.
    pub(crate) fn config(&self, lanes: usize) -> LaunchConfig {
        LaunchConfig::threads(self.rows() * lanes, THREADS)
    }
}

impl PackedEdges {
    pub fn bytes(rows: usize, k: usize) -> f64 {
        Adjacency::bytes(rows, (2 * k).div_ceil(3))
    }

    /// Room for the `graph`.
    pub fn new(cuda: &Cuda, graph: &Adjacency) -> Result<Self> {
        let lengths = cuda.alloc(graph.rows())?;
        launch!(cuda, ADJACENCY.packed_lengths, graph.config(1), graph.view(), lengths)?;
        Adjacency::alloc(cuda, lengths).map(Self)
    }

    /// Copies the `graph` in its present order. The view stays the same.
    pub fn fill(&self, cuda: &Cuda, graph: &Adjacency) -> Result<()> {
        let Buffers { starts, lengths, .. } = &*self.0.0;
        launch!(cuda, ADJACENCY.packed_lengths, graph.config(1), graph.view(), lengths)?;
        starts.copy_from(0, &self.0.starts_in_order(cuda)?, 0..starts.len())?;
        self.0.list_hubs(cuda)?;
        launch!(cuda, ADJACENCY.pack_rows, graph.config(COPY_LANES), graph.view(), self.view())
    }

    pub fn view(&self) -> ByValue<View> {
        self.0.view()
    }
}

fn most_moved_bytes(cuda: &Cuda) -> f64 {
    (MOVED_BATCHES * cuda.limits().scratch_bytes) as f64
}

/// Where rows of these lengths start if they lie in order, and the number of hubs.
fn row_starts(cuda: &Cuda, lengths: &Buffer<u32>) -> Result<(Buffer<u64>, Buffer<u32>)> {
    let (rows, counts, hub_count) = (lengths.len(), cuda.alloc(lengths.len())?, cuda.zeros(1)?);
    launch!(
        cuda,
        ADJACENCY.count_pairs,
        LaunchConfig::threads(rows, THREADS),
        lengths,
        rows as u32,
        counts,
        hub_count
    )?;
    Ok((cuda.offsets(&counts)?, hub_count))
}
