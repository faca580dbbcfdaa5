//! Forces that are strong or uneven.

use nearfold::{Inputs, Matrix, Neighbors, RepulsionMethod};
use nearfold_core::random::Key;

use crate::common::{blobs, purity};
use crate::harness::{Both, On, warns};
use crate::scores::assert_none_flung;

/// Rows on a ring list the 14 beside them. With a hub, row 0 replaces the nearest in every other list.
fn ring_lists(rows: usize, hub: bool) -> Neighbors {
    let entry = |at: usize| {
        let (row, rank) = (at / 14, at % 14);
        let step = if rank % 2 == 0 { 1 + rank / 2 } else { rows - 1 - rank / 2 };
        (if hub && rank == 0 && row > 0 { 0 } else { ((row + step) % rows) as i64 }, 1.0 + rank as f32 / 14.0)
    };
    let (indices, distances): (Vec<_>, Vec<_>) = (0..14 * rows).map(entry).unzip();
    Neighbors::from_lists(&indices, &distances, rows).unwrap()
}

/// The hub's degree is 1,100 in software, past any kernel's block, and 10,000 on the CPU. At full size it is also
/// 100,000, past 16 bits.
pub fn a_hub_flings_no_point_away(on: &On) {
    for &degree in on.size(&[1100][..], &[10_000], &[10_000, 100_000]) {
        let (hub, even) = (ring_lists(degree + 1, true), ring_lists(degree + 1, false));
        let options = on.size(Both::steps(15), Both::steps(50), Both::default());
        for graph in on.graphs(Inputs::from_neighbors(&hub), &options) {
            assert_eq!(graph.row(0).0.len(), degree);
        }
        for map in
            on.maps_in_usual_time(Inputs::from_neighbors(&hub), Inputs::from_neighbors(&even), &options)
        {
            assert_none_flung(&map);
        }
    }
}

/// Row `r` is on moon `r % 2`.
fn half_moons(rows: usize) -> Matrix {
    Matrix::from_fn(rows, 2, |row, axis| {
        let draw = |at| Key(7).child(row as u64).signed_unit(at);
        let angle = std::f32::consts::FRAC_PI_2 * (draw(2) + 1.0);
        let arc = [angle.cos(), angle.sin()][axis];
        0.05 * draw(axis as u64) + if row % 2 == 0 { arc } else { [1.0, 0.5][axis] - arc }
    })
}

/// 50,000 points at full size, with the default schedules; 10,000 on the CPU, which still takes the mesh.
pub fn half_moons_stay_whole(on: &On) {
    let options = on.size(Both::steps(30), Both::steps(50), Both::default());
    let options = options.with_tsne(|tsne| tsne.repulsion(RepulsionMethod::Fft));
    for map in on.maps(&half_moons(on.size(400, 10_000, 50_000)), &options) {
        assert_none_flung(&map);
        assert!(purity(map.layout(), 2) >= 0.99, "{}", map.report().method);
        assert!(!warns(map.report(), "outgrew"), "{:?}", map.report().warnings);
    }
}

/// UMAP has no exaggeration; a thirtieth of the repulsion is its like.
pub fn strong_exaggeration_flings_no_point_away(on: &On) {
    let data = blobs(on.size(200, 1500, 50_000), 12, 5);
    let early = on
        .usual()
        .with_tsne(|tsne| tsne.early_exaggeration(30.0))
        .with_umap(|umap| umap.repulsion_strength(1.0 / 30.0));
    let throughout = early
        .clone()
        .with_tsne(|tsne| tsne.exaggeration(30.0))
        .with_umap(|umap| umap.repulsion_strength(30.0));
    for options in [early, throughout] {
        for map in on.maps(&data, &options) {
            assert_none_flung(&map);
            assert!(purity(map.layout(), 5) >= 0.99, "{options:?}");
        }
    }
}
