//! The memory that each stage states, against the most that it allocates.

use nearfold_core::backend::{
    ColumnMap, Device, Fuzzy, Graphs, Grid, IvfPlan, Perplexity, Queries, Recurrence, Repulsion, Search,
    SearchParams, SearchProfile, SearchShape, Spectral, Tables, Tree, TsneKernels, TsneStep, UmapEpoch,
    UmapForces, UmapKernels,
};
use nearfold_core::random::Key;
use nearfold_core::{Context, Measure, Neighbors, Result};
use nearfold_cuda::{Cuda, Limits};

use crate::common::{gpu, random, small, tiling};

const ROWS: usize = 1200;
const K: usize = 6;
/// A figure allows for the worst data, so it may be this many times the peak.
const MAX_EXCESS: f64 = 1.5;
const FUZZY: Fuzzy = Fuzzy { local_connectivity: 1.0, mix: 1.0, binary: false, signed: false };

#[track_caller]
fn assert_peak<T>(cuda: &Cuda, stated: f64, work: impl FnOnce() -> Result<T>) {
    let peak = cuda.peak_memory(|| drop(work().unwrap())) as f64;
    assert!(
        peak <= stated && stated <= MAX_EXCESS * peak,
        "{stated} bytes are stated, and the peak is {peak}"
    );
}

fn list_bytes(rows: usize) -> f64 {
    (rows * K * size_of::<(u32, f32)>()) as f64
}

/// Each row lists the next ones in a ring, so no edge is mutual. That gives the largest graph.
fn ring(cuda: &Cuda) -> Result<<Cuda as Device>::Neighbors> {
    rings(cuda, ROWS)
}

fn rings(cuda: &Cuda, size: usize) -> Result<<Cuda as Device>::Neighbors> {
    let indices =
        (0..ROWS * K).map(|at| (at / K / size * size + (at / K + at % K + 1) % size) as u32).collect();
    let distances = (0..ROWS * K).map(|at| (at % K + 1) as f32).collect();
    cuda.copy_neighbors(&Neighbors::from_sorted(indices, distances, ROWS, K))
}

fn ring_graph(cuda: &Cuda) -> <Cuda as Graphs>::Graph {
    cuda.fuzzy_graph(ring(cuda).unwrap(), FUZZY, Context::default()).unwrap()
}

#[test]
fn products_take_what_they_state() {
    let Some((_turn, cuda)) = gpu() else { return };
    // The projection of the wide table is split into parts, and that of the tall one is not.
    for (rows, columns, width) in [(ROWS, 20, 8), (100, 1100, 16)] {
        let (table, basis) = (cuda.upload(random(rows, columns).view()).unwrap(), random(columns, width));
        let map = ColumnMap { offset: vec![0.0; columns], scale: vec![1.0; columns] };
        assert_peak(&cuda, cuda.product_bytes(rows, columns, width), || {
            cuda.gram_times(&table, &map, basis.view())
        });
        if columns < rows {
            assert_peak(&cuda, cuda.product_bytes(rows, columns, columns), || cuda.gram(&table, &map));
        }
    }
}

#[test]
fn searches_take_what_they_state() {
    assert_search_peaks(ROWS, 8);
    // Cells this large get codes.
    assert_search_peaks(4100, 2);
}

fn assert_search_peaks(rows: usize, cells: usize) {
    let Some((_turn, cuda)) = gpu() else { return };
    let (columns, measure, context) = (60, Measure::Euclidean, Context::default());
    let (table, queries) = (cuda.upload(random(rows, columns).view()).unwrap(), Key(2).sample(rows, 64));
    let stated = |others, index| {
        let shape = SearchShape { rows, columns, queries: queries.len(), others, k: K, index };
        cuda.search_bytes(shape) + list_bytes(queries.len())
    };
    let search_exact = || cuda.search_exact(&table, measure, Queries::Rows(&queries), K, context);
    assert_peak(&cuda, stated(0, None), search_exact);
    let others = random(queries.len(), columns);
    assert_peak(&cuda, stated(others.rows(), None), || {
        cuda.search_exact(&table, measure, Queries::Others(others.view()), K, context)
    });

    let profile = SearchProfile { cells, ..cuda.search_profile(rows, columns, K, measure) };
    let (centre, training_rows) = (vec![0.0; columns], Key(3).sample(rows, 8 * cells));
    let plan =
        IvfPlan { measure, centre, radius: 4.0, projection: None, quantized: false, cells, training_rows };
    assert_peak(&cuda, stated(0, Some(profile)), || {
        let index = cuda.build_index(&table, &plan, context)?;
        // Tuning finds the true neighbours of a sample while the index exists.
        search_exact()?;
        let params = SearchParams { probes: cells, candidates: 2 * K };
        cuda.search_index(&table, &index, Queries::Rows(&queries), K, params, context)
    });
}

#[test]
fn graphs_take_what_they_state() {
    let Some((_turn, cuda)) = gpu() else { return };
    let (batched, context) = (small(), Context::default());
    assert_peak(&batched, batched.graph_bytes(ROWS, K).peak, || {
        batched.fuzzy_graph(ring(&batched)?, FUZZY, context)
    });
    let stated = cuda.graph_bytes(ROWS, K);
    assert_peak(&cuda, stated.peak, || cuda.fuzzy_graph(ring(&cuda)?, FUZZY, context));
    let perplexity = Perplexity { perplexities: &[3.0, 4.0], square: true };
    assert_peak(&cuda, stated.peak, || cuda.affinities(ring(&cuda)?, perplexity, context));
    let graph = cuda.download_graph(ring_graph(&cuda)).unwrap();
    assert_peak(&cuda, stated.kept, || cuda.upload_graph(&graph));
}

#[test]
fn spectral_initialisation_takes_what_it_states() {
    let Some((_turn, cuda)) = gpu() else { return };
    // About as many components as the figure allows for.
    let (components, width) = (30, 8);
    let graph =
        cuda.fuzzy_graph(rings(&cuda, ROWS / components).unwrap(), FUZZY, Context::default()).unwrap();
    let start = cuda.upload(random(ROWS, width - 1).view()).unwrap();
    assert_peak(&cuda, cuda.spectral_bytes(ROWS, K, width), || {
        let walk = cuda.walk(&graph)?;
        let mut block = cuda.pack_block(&walk, &start)?;
        cuda.filter(
            &walk,
            &mut block,
            &vec![Recurrence { walk: 1.0, current: 0.0, previous: 0.0 }; components],
            Context::default(),
        )?;
        cuda.moments(&walk, &block)?;
        cuda.rotate(&walk, &mut block, random(components * width, width).values())?;
        cuda.unpack_block(&walk, &block, width)
    });
}

#[test]
fn tsne_takes_what_it_states() {
    let Some((_turn, cuda)) = gpu() else { return };
    let mesh = |nodes| Repulsion::Grid(Grid { nodes, spacing: 0.1, origin: [-3.0; 2] });
    let tree = Repulsion::Tree(Tree { theta: 0.5 });
    let (tiling, meshes) = (tiling(), [mesh(64), mesh(80)]);
    for (cuda, dims, nodes, repulsions) in [
        (&cuda, 2, 80, &meshes[..]),
        (&tiling, 2, 80, &meshes),
        (&cuda, 2, 0, &[tree]),
        (&cuda, 3, 0, &[tree]),
    ] {
        // The optimiser frees its start, which would hide as many bytes of its peak.
        let start = random(ROWS, dims);
        let (graph, start_bytes) = (ring_graph(cuda), size_of_val(start.values()) as f64);
        assert_peak(cuda, cuda.tsne_bytes(ROWS, K, dims, nodes) + start_bytes, || {
            let mut state = cuda.tsne_begin(graph, cuda.upload(start.view())?, 1.0)?;
            let _in_place_of_start = cuda.upload(start.view())?;
            for &repulsion in repulsions {
                let step = TsneStep {
                    exaggeration: 1.0,
                    learning_rate: 1.0,
                    momentum: 0.5,
                    max_step: 1.0,
                    repulsion,
                };
                cuda.tsne_iterate(&mut state, &step, 1)?;
            }
            cuda.tsne_centre(&mut state, 0)?;
            cuda.tsne_divergence(&mut state, &repulsions[0])
        });
    }
}

#[test]
fn umap_takes_what_it_states() {
    let Some((_turn, cuda)) = gpu() else { return };
    let forces = UmapForces { a: 1.5, b: 0.9, repulsion: 1.0, negative_rate: 5.0, momentum: 0.8 };
    let epoch = UmapEpoch { step: 1.0, repulsion_share: 1.0, key: 1, pool_first: 0, pool_stride: 1 };
    let renumbering = Cuda::open_within(0, Limits { cache_bytes: 0, ..Limits::USUAL }).unwrap();
    for (cuda, dims) in [(&cuda, 2), (&cuda, 5), (&renumbering, 2), (&renumbering, 5)] {
        // The optimiser frees its start, which would hide as many bytes of its peak.
        let (graph, start) = (ring_graph(cuda), random(ROWS, dims));
        assert_peak(cuda, cuda.umap_bytes(ROWS, K, dims) + size_of_val(start.values()) as f64, || {
            let mut state = cuda.umap_begin(graph, cuda.upload(start.view())?, forces)?;
            let _in_place_of_start = cuda.upload(start.view())?;
            cuda.umap_iterate(&mut state, &[epoch])
        });
    }
}
