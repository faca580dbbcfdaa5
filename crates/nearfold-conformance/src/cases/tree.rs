//! t-SNE in one to three dimensions, with any degrees of freedom, and with Barnes-Hut repulsion.

use nearfold_core::backend::{Repulsion, Tree, TsneKernels, TsneStep};
use nearfold_core::method::Optimizer;
use nearfold_core::method::tsne::{TsneOptimizer, fit_grid};
use nearfold_core::options::{InputShape, RepulsionMethod, TsneOptions};
use nearfold_core::{Context, Graph, Matrix};

use super::tsne::{TOLERANCE, affinities, usual_step};
use super::{fetch, fetch_rows, upload};
use crate::check::{self, Fingerprint, assert_close};
use crate::data;
use crate::reference::graphs::weights_of;
use crate::reference::tsne::Motion;
use crate::reference::{Rows, difference, from_fn, kernel, widen};

/// Tests the rest of a back end's `TsneKernels`.
#[macro_export]
macro_rules! tree {
    ($open:ident) => {
        $crate::stage! { tree, $open:
            exact_steps_follow_the_formula_in_any_dimension_and_tail,
            approximate_forces_on_a_finished_map_are_within_three_percent,
            coincident_and_far_points_stay_finite,
            a_whole_run_gives_the_same_bits_however_it_is_split,
        }
    };
}

const USUAL: Repulsion = Repulsion::Tree(Tree { theta: 0.5 });

pub fn exact_steps_follow_the_formula_in_any_dimension_and_tail<B: TsneKernels>(backend: &B) {
    let (exact, opened) = (Repulsion::Exact, Repulsion::Tree(Tree::EXACT));
    for (rows, dims, dof, repulsion) in [
        (3, 3, 1.0, exact),
        (33, 1, 1.0, exact),
        (50, 1, 0.5, opened),
        (65, 2, 1.0, opened),
        (101, 2, 0.6, exact),
        (101, 3, 4.0, opened),
        (1000, 3, 1.0, exact),
    ] {
        let (graph, start) = (affinities(rows), data::scaled(&data::normal(rows, dims, 2), 3.0));
        let (weights, mut motion, wide) = (weights_of(&graph), Motion::in_dims(rows, dims), f64::from(dof));
        let mut state = begin(backend, &graph, &start, dof);
        let step = TsneStep { repulsion, max_step: 1.0, ..usual_step(rows, 2.0) };
        for _ in 0..2 {
            let layout = fetch_rows(backend, backend.tsne_layout(&state));
            let (pull, push) =
                (kernel::attraction(&weights, &layout, wide), kernel::repulsion(&layout, wide).0);
            let moved = motion.advance(
                &layout,
                &from_fn(rows, dims, |row, axis| 2.0 * pull[row][axis] - push[row][axis]),
                &step,
            );
            backend.tsne_iterate(&mut state, &step, 1).unwrap();
            let found = difference(&fetch_rows(backend, backend.tsne_layout(&state)), &layout);
            check::in_norm(
                &format!("a step of {rows} × {dims}, dof {dof}"),
                &found,
                &difference(&moved, &layout),
                TOLERANCE,
            );
        }
        backend.tsne_centre(&mut state, 50).unwrap();
        let expected = kernel::divergence(&weights, &fetch_rows(backend, backend.tsne_layout(&state)), wide);
        let found = backend.tsne_divergence(&mut state, &repulsion).unwrap();
        assert_close!(found, expected, TOLERANCE, "divergence of {rows} × {dims}, dof {dof}");
    }
}

pub fn approximate_forces_on_a_finished_map_are_within_three_percent<B: TsneKernels>(backend: &B) {
    const ROWS: usize = 3001;
    for (dims, dof) in [(1, 1.0), (2, 1.0), (3, 1.0), (2, 0.6)] {
        // The map is made on the CPU, which is much faster than an emulated GPU.
        let cpu = nearfold_cpu::Cpu::new(2).unwrap();
        let map = whole_run(&cpu, ROWS, TsneOptions::new().dims(dims).dof(dof).iterations(250), usize::MAX);
        let none = Graph::from_sorted(vec![0; ROWS + 1], Vec::new(), Vec::new());
        let expected = kernel::repulsion(&widen(&map), f64::from(dof)).0;
        for meshed in [false, true].into_iter().filter(|&meshed| !meshed || dims == 2) {
            let mut state = begin(backend, &none, &map, dof);
            backend.tsne_centre(&mut state, 0).unwrap();
            let bounds = backend.tsne_bounds(&state).unwrap();
            let grid = || fit_grid(bounds, 0.4 * dof.sqrt(), backend.tsne_profile().grid_nodes);
            let repulsion = if meshed { Repulsion::Grid(grid()) } else { USUAL };
            let step = TsneStep { repulsion, max_step: f32::INFINITY, ..usual_step(ROWS, 0.01) };
            let before = fetch_rows(backend, backend.tsne_layout(&state));
            backend.tsne_iterate(&mut state, &step, 1).unwrap();
            let moves = difference(&fetch_rows(backend, backend.tsne_layout(&state)), &before);
            let rate = f64::from(step.learning_rate * (1.0 + TsneStep::GAIN_RISE));
            let found: Rows = from_fn(ROWS, dims, |row, axis| moves[row][axis] / rate);
            check::in_norm(
                &format!("{repulsion:?} in {dims} dimensions, dof {dof}"),
                &found,
                &expected,
                0.03,
            );
        }
    }
}

pub fn coincident_and_far_points_stay_finite<B: TsneKernels>(backend: &B) {
    const ROWS: usize = 300;
    for outlier in [0.0, 1e12] {
        let start = Matrix::from_fn(ROWS, 3, |row, _| if row == 7 { outlier } else { 0.0 });
        let mut state = begin(backend, &affinities(ROWS), &start, 1.0);
        backend.tsne_iterate(&mut state, &TsneStep { repulsion: USUAL, ..usual_step(ROWS, 1.0) }, 2).unwrap();
        let layout = fetch(backend, backend.tsne_layout(&state));
        assert!(layout.values().iter().all(|value| value.is_finite()));
        assert!(outlier != 0.0 || layout == start, "coincident points moved");
    }
    let start =
        Matrix::from_fn(ROWS, 3, |row, axis| if (row, axis) == (7, 2) { f32::NAN } else { row as f32 });
    let mut state = begin(backend, &affinities(ROWS), &start, 1.0);
    backend.tsne_centre(&mut state, 0).unwrap();
    let bounds = backend.tsne_bounds(&state).unwrap();
    assert!(!bounds.min.iter().chain(&bounds.max).all(|edge| edge.is_finite()), "{bounds:?}");
}

pub fn a_whole_run_gives_the_same_bits_however_it_is_split<B: TsneKernels>(backend: &B) {
    let options = || TsneOptions::new().dims(3).early_iterations(23).iterations(22).late_iterations(12);
    assert!(whole_run(backend, 200, options(), usize::MAX) == whole_run(backend, 200, options(), 7));
}

pub fn fingerprint<B: TsneKernels>(backend: &B) -> Fingerprint {
    let mut print = Fingerprint::default();
    for dims in 1..=3 {
        let options = TsneOptions::new().dims(dims).early_iterations(12).iterations(12);
        print.matrix(&format!("{dims} dimensions"), &whole_run(backend, 1000, options, usize::MAX));
    }
    print
}

fn begin<B: TsneKernels>(backend: &B, graph: &Graph, start: &Matrix, dof: f32) -> B::Tsne {
    backend.tsne_begin(backend.upload_graph(graph).unwrap(), upload(backend, start), dof).unwrap()
}

/// The bits of a run on clustered rows with Barnes-Hut, `stride` iterations at a time.
fn whole_run<B: TsneKernels>(backend: &B, rows: usize, options: TsneOptions, stride: usize) -> Matrix {
    let options = options.perplexity(10.0).repulsion(RepulsionMethod::BarnesHut);
    let plan = options.resolve(InputShape::data(rows, 8), nearfold_core::Context::default()).unwrap();
    let lists =
        backend.upload_neighbors(data::neighbors(&data::clusters(rows, 8, 7, 4.0), plan.neighbors)).unwrap();
    let graph = backend.affinities(lists, plan.affinities(), Context::default()).unwrap();
    let start = upload(backend, &data::scaled(&data::normal(rows, plan.dims, 1), 1e-4));
    let mut optimizer = TsneOptimizer::new(backend, &plan, graph, start, rows).unwrap();
    for _ in (0..optimizer.total()).step_by(stride) {
        optimizer.advance(stride).unwrap();
    }
    fetch(backend, optimizer.layout())
}
