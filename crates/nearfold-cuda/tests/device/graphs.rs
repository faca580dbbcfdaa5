//! The paths that only large graphs take: hubs that are spread over all blocks, UMAP's renumbering, and t-SNE's tiles.

use nearfold_core::backend::{
    Device, Graphs, Grid, Repulsion, TsneKernels, TsneStep, UmapEpoch, UmapForces, UmapKernels,
};
use nearfold_core::{Graph, Matrix};
use nearfold_cuda::{Cuda, Limits};

use crate::common::{gpu, random, small, tiling};

/// Each row is joined to the next ones in a ring, as many as `length` says.
fn ring(rows: usize, length: impl Fn(usize) -> usize) -> Graph {
    let (mut offsets, mut columns) = (vec![0], Vec::new());
    for row in 0..rows {
        let first = columns.len();
        columns.extend((1..=length(row)).map(|step| ((row + step) % rows) as u32));
        columns[first..].sort_unstable();
        offsets.push(columns.len() as u64);
    }
    let weights = (0..columns.len()).map(|at| 1.0 / (1 + at % 7) as f32).collect();
    Graph::from_sorted(offsets, columns, weights)
}

#[test]
fn a_sweep_reaches_each_hub_where_they_are_spread() {
    let Some((_turn, _)) = gpu() else { return };
    // Several hubs for each block, and then fewer hubs than blocks.
    for (cuda, period) in [(small(), 2), (small(), 90)] {
        let graph = ring(2003, |row| if row % period == 0 { 513 + row % 7 } else { row % 5 });
        assert!(cuda.download_graph(cuda.upload_graph(&graph).unwrap()).unwrap() == graph);
    }
}

#[test]
fn renumbering_changes_no_bit_of_umap() {
    let Some((_turn, usual)) = gpu() else { return };
    let (rows, forces) =
        (601, UmapForces { a: 1.5, b: 0.9, repulsion: 1.0, negative_rate: 5.0, momentum: 0.8 });
    let graph = ring(rows, |row| if row % 200 == 0 { 550 } else { row % 6 });
    let epoch = |key| UmapEpoch { step: 0.1, repulsion_share: 1.0, key, pool_first: key, pool_stride: 7 };
    for dims in [1, 5] {
        let layouts = |cuda: &Cuda| {
            let start = || cuda.upload(random(rows, dims).view()).unwrap();
            let mut state = cuda.umap_begin(cuda.upload_graph(&graph).unwrap(), start(), forces).unwrap();
            // The force is set after the first renumbering, and must follow the second.
            [0..9, 9..12].map(|keys| {
                cuda.umap_iterate(&mut state, &Vec::from_iter(keys.map(epoch))).unwrap();
                cuda.umap_set_force(&mut state, start()).unwrap();
                cuda.download(&cuda.umap_layout(&state).unwrap()).unwrap()
            })
        };
        assert_eq!(layouts(&usual), layouts(&small()));
    }
}

/// Several tiles, with hubs and empty rows, at the size of a start and at that of a map.
#[test]
fn tiles_move_points_as_a_sweep_by_rows_does() {
    let Some((_turn, usual)) = gpu() else { return };
    let (rows, graph) = (7001, ring(7001, |row| if row % 3500 == 0 { 550 } else { row % 6 }));
    for size in [1e-12, 30.0] {
        let start = Matrix::from_fn(rows, 2, |row, axis| size * (0.3 * (2 * row + axis) as f32).sin());
        let repulsion = Repulsion::Grid(Grid { nodes: 64, spacing: 2.0, origin: [-64.0; 2] });
        // So exaggerated that the repulsion does not count.
        let step =
            TsneStep { exaggeration: 1e14, learning_rate: 1e-14, momentum: 0.0, max_step: 1e3, repulsion };
        let layouts = |cuda: &Cuda| {
            let mut state = cuda
                .tsne_begin(cuda.upload_graph(&graph).unwrap(), cuda.upload(start.view()).unwrap(), 1.0)
                .unwrap();
            cuda.tsne_centre(&mut state, 0).unwrap();
            [0, 1].map(|count| {
                cuda.tsne_iterate(&mut state, &step, count).unwrap();
                cuda.download(&cuda.tsne_layout(&state).unwrap()).unwrap()
            })
        };
        let ([before, by_rows], [_, by_tiles]) = (layouts(&usual), layouts(&tiling()));
        let no_room = Limits { untiled_rows: 0, spare_bytes: 0, ..Limits::USUAL };
        assert!(
            layouts(&Cuda::open_within(0, no_room).unwrap())[1] == by_tiles,
            "the memory changes the bits"
        );
        let gap = |a: &Matrix, b: &Matrix| {
            a.values().iter().zip(b.values()).map(|(a, b)| f64::from(a - b).powi(2)).sum::<f64>().sqrt()
        };
        assert!(by_rows != by_tiles && gap(&by_rows, &by_tiles) < 1e-3 * gap(&before, &by_rows), "{size}");
    }
}
