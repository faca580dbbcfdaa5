//! The paths that only large graphs take: hubs that are spread over all blocks, and UMAP's renumbering.

use nearfold_core::Graph;
use nearfold_core::backend::{Device, Graphs, UmapEpoch, UmapForces, UmapKernels};
use nearfold_cuda::Cuda;

use crate::common::{gpu, random, small};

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
