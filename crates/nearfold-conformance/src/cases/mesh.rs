//! t-SNE's repulsion from a mesh: tightly against the scheme's formula, and loosely against the exact sums.

use nearfold_core::Matrix;
use nearfold_core::backend::{Bounds, Grid, Repulsion, TsneKernels, TsneStep};
use nearfold_core::method::tsne::fit_grid;
use nearfold_core::options::RepulsionMethod;
use nearfold_core::random::Key;

use super::tsne::{MESH_ERROR, Run, TOLERANCE, affinities, check_splits, check_whole_run, trace, usual_step};
use crate::check::{self, Fingerprint, assert_close};
use crate::data;
use crate::reference::{Rows, difference, from_fn, narrow, tables, tsne, widen};

/// Tests a back end's `TsneKernels` with repulsion from a mesh.
#[macro_export]
macro_rules! mesh {
    ($open:ident) => {
        $crate::stage! { mesh, $open:
            small_meshes_follow_the_formula,
            large_meshes_follow_the_formula,
            a_realistic_map_is_within_three_percent_of_exact,
            a_tiny_layout_is_within_three_percent_of_exact,
            a_crowd_on_one_node_is_counted_in_full,
            points_beyond_the_mesh_are_clamped,
            the_mesh_can_change_between_steps,
            a_few_far_points_stay_finite,
            split_iterations_give_the_same_bits,
            a_whole_run_separates_clusters_however_it_is_split,
        }
    };
}

const SPACING: f32 = 0.4;
/// Meshes above this take an emulated GPU long, so they have a test of their own.
const SMALL_NODES: usize = 256;

pub fn small_meshes_follow_the_formula<B: TsneKernels>(backend: &B) {
    let sizes = backend.tsne_profile().grid_nodes;
    assert!(sizes.is_sorted_by(|a, b| a < b) && sizes[0] <= SMALL_NODES, "{sizes:?}");
    check_sizes(backend, sizes.iter().filter(|&&nodes| nodes <= SMALL_NODES));
}

pub fn large_meshes_follow_the_formula<B: TsneKernels>(backend: &B) {
    check_sizes(backend, backend.tsne_profile().grid_nodes.iter().filter(|&&nodes| nodes > SMALL_NODES));
}

/// Each mesh holds clumps in its four corners, where a wrapped convolution would show, and one in the middle.
fn check_sizes<'a, B: TsneKernels>(backend: &B, sizes: impl Iterator<Item = &'a usize>) {
    for (&nodes, spacing) in sizes.zip([SPACING, 0.2, 0.48].into_iter().cycle()) {
        let corner = (nodes - 4) as f32 * spacing / 2.0 - 1.5;
        let sites = [[-1.0, -1.0], [1.0, 1.0], [-1.0, 1.0], [1.0, -1.0], [0.0, 0.0]];
        let start = Matrix::from_fn(101, 2, |row, axis| {
            corner * sites[(row + 4) % 5][axis] + Key(1).signed_unit((2 * row + axis) as u64)
        });
        check_formula(backend, &start, square(nodes, spacing));
    }
}

pub fn a_realistic_map_is_within_three_percent_of_exact<B: TsneKernels>(backend: &B) {
    let map = realistic_map(3001);
    let grid = fitted(backend, &map, SPACING);
    // Core halves the spacing where a mesh has room to spare, but the promise is for the default.
    let grid =
        Grid { origin: grid.origin.map(|edge| edge * SPACING / grid.spacing), spacing: SPACING, ..grid };
    check_exact(backend, &map, grid);
    check_formula(backend, &map, grid);
}

pub fn a_tiny_layout_is_within_three_percent_of_exact<B: TsneKernels>(backend: &B) {
    for (rows, spread) in [(50, 1e-4), (101, 0.3), (1000, 1e-2), (3001, 1e-4)] {
        let start = centred(&data::scaled(&data::normal(rows, 2, 2), spread));
        check_exact(backend, &start, fitted(backend, &start, SPACING));
    }
}

pub fn a_crowd_on_one_node_is_counted_in_full<B: TsneKernels>(backend: &B) {
    let crowd = |row: usize, _, x: f32| if row.is_multiple_of(30) { x } else { 0.0 };
    let start = centred(&data::changed(&data::normal(3001, 2, 3), crowd));
    check_formula(backend, &start, fitted(backend, &start, SPACING));
}

pub fn points_beyond_the_mesh_are_clamped<B: TsneKernels>(backend: &B) {
    let nodes = backend.tsne_profile().grid_nodes[0];
    let start = data::scaled(&data::normal(101, 2, 4), nodes as f32 * 0.1);
    check_formula(backend, &start, square(nodes, 0.2));
    // So far out that a node's number would overflow. Opposite signs keep the mean where it was.
    let mut run =
        Run::new(backend, &affinities(50), &Matrix::from_fn(50, 2, |row, _| [1e12, -1e12][row % 2]));
    run.check_divergence(&Repulsion::Grid(square(nodes, 0.2)));
}

pub fn the_mesh_can_change_between_steps<B: TsneKernels>(backend: &B) {
    let sizes = backend.tsne_profile().grid_nodes;
    let (first, finer) = (square(sizes[0], SPACING), square(sizes[0], 0.3));
    let moved = Grid { origin: [finer.origin[0] + 0.77, finer.origin[1] - 0.31], ..finer };
    let larger = square(sizes[1.min(sizes.len() - 1)], 0.3);
    let mut methods = [first, first, finer, moved, larger, first].map(Repulsion::Grid).to_vec();
    methods.insert(5, Repulsion::Exact);
    let schedule: Vec<_> =
        methods.iter().map(|&repulsion| TsneStep { repulsion, ..usual_step(101, 2.0) }).collect();
    Run::new(backend, &affinities(101), &data::normal(101, 2, 5)).follow(&schedule);
}

pub fn a_few_far_points_stay_finite<B: TsneKernels>(backend: &B) {
    // `Z` is then smaller than the mesh's error in a point's own potential, and may come out negative.
    for rows in [1, 2, 3] {
        let start = centred(&data::scaled(&data::normal(rows, 2, 6), 300.0));
        let repulsion = Repulsion::Grid(fitted(backend, &start, 100.0));
        let mut run = Run::new(backend, &affinities(rows), &start);
        run.centre(0);
        run.iterate(&TsneStep { repulsion, ..usual_step(rows, 1.0) }, 2);
        check::entries("two limited steps", &run.layout(), &widen(&start), |_, _| 10.001);
        assert!(run.divergence(&repulsion).is_finite(), "{rows} rows");
    }
}

pub fn split_iterations_give_the_same_bits<B: TsneKernels>(backend: &B) {
    let repulsion = Repulsion::Grid(square(backend.tsne_profile().grid_nodes[0], SPACING));
    check_splits(backend, &data::normal(101, 2, 7), &TsneStep { repulsion, ..usual_step(101, 4.0) });
}

pub fn a_whole_run_separates_clusters_however_it_is_split<B: TsneKernels>(backend: &B) {
    check_whole_run(backend, RepulsionMethod::Fft);
}

pub fn fingerprint<B: TsneKernels>(backend: &B) -> Fingerprint {
    let map = realistic_map(3001);
    let repulsion = Repulsion::Grid(fitted(backend, &map, SPACING));
    trace(backend, &map, &TsneStep { repulsion, ..usual_step(3001, 4.0) }, &[2])
}

/// Seven discs, evenly filled with about 2.5 points to a unit of area, as a finished map of 70,000 rows is.
fn realistic_map(rows: usize) -> Matrix {
    const GOLDEN_ANGLE: f32 = 2.399_963;
    let radius_of = |points: usize| (points as f32 / (2.5 * std::f32::consts::PI)).sqrt();
    let polar =
        |radius: f32, angle: f32, axis: usize| radius * if axis == 0 { angle.cos() } else { angle.sin() };
    centred(&data::changed(&data::normal(rows, 2, 8), |row, axis, noise| {
        let (disc, seed) = (row % 7, row / 7);
        let away = if disc == 0 { 0.0 } else { 2.2 * radius_of(rows / 7) };
        polar(away, disc as f32 * 1.047, axis)
            + polar(radius_of(seed), seed as f32 * GOLDEN_ANGLE, axis)
            + 0.15 * noise
    }))
}

fn centred(layout: &Matrix) -> Matrix {
    narrow(&tables::centred(&widen(layout), false))
}

/// A mesh around the origin, with no node on it.
fn square(nodes: usize, spacing: f32) -> Grid {
    Grid { nodes, spacing, origin: [0.13, -0.29].map(|shift| (shift - (nodes - 1) as f32 / 2.0) * spacing) }
}

/// The mesh that core would choose for a centred layout.
fn fitted<B: TsneKernels>(backend: &B, layout: &Matrix, spacing: f32) -> Grid {
    let reach = layout.values().iter().fold(0.0, |reach: f32, x| reach.max(x.abs())) + 1.0;
    fit_grid(Bounds { min: [-reach; 2], max: [reach; 2] }, spacing, backend.tsne_profile().grid_nodes)
}

/// The centred layout, and the repulsion on it as one step without attraction reveals it.
fn measure<B: TsneKernels>(run: &mut Run<'_, B>, grid: Grid) -> (Rows, Rows) {
    // A step this long keeps the force's digits when it is added to the layout.
    const LEARNING_RATE: f32 = 1e8;
    let before = run.layout();
    let repulsion = Repulsion::Grid(grid);
    run.iterate(
        &TsneStep {
            exaggeration: 1e-20,
            learning_rate: LEARNING_RATE,
            momentum: 0.0,
            max_step: f32::INFINITY,
            repulsion,
        },
        1,
    );
    let moves = difference(&run.layout(), &before);
    let factor = f64::from(LEARNING_RATE * (1.0 + TsneStep::GAIN_RISE));
    (before, from_fn(moves.len(), 2, |row, axis| moves[row][axis] / factor))
}

fn check_formula<B: TsneKernels>(backend: &B, start: &Matrix, grid: Grid) {
    let mut run = Run::new(backend, &affinities(start.rows()), start);
    run.check_divergence(&Repulsion::Grid(grid));
    let (layout, forces) = measure(&mut run, grid);
    let expected = tsne::repulsion(&layout, &Repulsion::Grid(grid)).total;
    check::in_norm(&format!("repulsion of {} rows on {grid:?}", start.rows()), &forces, &expected, TOLERANCE);
}

fn check_exact<B: TsneKernels>(backend: &B, start: &Matrix, grid: Grid) {
    let what = format!("{} rows on {grid:?}", start.rows());
    let graph = affinities(start.rows());
    let mut run = Run::new(backend, &graph, start);
    run.centre(0);
    let divergence = run.divergence(&Repulsion::Grid(grid));
    let (layout, forces) = measure(&mut run, grid);
    // The affinities sum to nearly 1, so the divergences differ by the logarithm of the ratio of the `Z`s.
    let exact = tsne::divergence(&crate::reference::graphs::weights_of(&graph), &layout, &Repulsion::Exact);
    assert_close!(divergence, exact, MESH_ERROR, "{what}: divergence");
    // A drift that all points share is undone by centring.
    let expected = tsne::repulsion(&layout, &Repulsion::Exact).total;
    check::in_norm(&what, &tables::centred(&forces, false), &expected, MESH_ERROR);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reference_mesh_converges_to_the_exact_sums() {
        let map = widen(&realistic_map(701));
        let exact =
            (tsne::repulsion(&map, &Repulsion::Exact).total, tsne::normalizer(&map, &Repulsion::Exact));
        // A cubic spline's gradient gains a factor of 8 each time the spacing is halved.
        for (nodes, spacing, error) in [(80, SPACING, MESH_ERROR), (320, SPACING / 4.0, MESH_ERROR / 64.0)] {
            let method = Repulsion::Grid(square(nodes, spacing));
            check::in_norm("forces", &tsne::repulsion(&map, &method).total, &exact.0, error);
            assert_close!(tsne::normalizer(&map, &method), exact.1, error * exact.1, "Z");
        }
    }
}
