//! The density term, and how the optimisers take its force and hold rows still.

use nearfold_core::backend::{Curve, Kernels, RadiusWeights, TsneStep};
use nearfold_core::method::umap;
use nearfold_core::options::{InputShape, UmapOptions};
use nearfold_core::{Context, Graph, Matrix};

use super::tsne::{affinities, usual_step};
use super::{fetch, fetch_rows, upload};
use crate::check::{self, EPSILON, Fingerprint};
use crate::data;
use crate::reference::graphs::weights_of;
use crate::reference::umap::Averages;
use crate::reference::{density, difference, from_fn, widen};

/// Tests a back end's `DensityKernels`, and its optimisers' forces and pins.
#[macro_export]
macro_rules! density {
    ($open:ident) => {
        $crate::stage! { density, $open:
            radii_follow_the_formula,
            the_force_is_the_gradient_of_the_radii,
            a_force_adds_to_a_step_of_tsne,
            pinned_rows_of_tsne_stay_together,
            a_row_of_umap_without_edges_follows_only_its_force,
        }
    };
}

const ROWS: usize = 101;
/// `sᵇ` may be off by 1e-3.
const TOLERANCE: f64 = 2e-3;
const CURVES: [(usize, Curve); 3] =
    [(1, Curve { a: 1.0, b: 1.0 }), (2, Curve { a: 1.6, b: 0.9 }), (5, Curve { a: 0.3, b: 1.4 })];
const WEIGHTS: RadiusWeights = RadiusWeights { radius: -0.7, sum: 0.4, constant: 0.2 };

pub fn radii_follow_the_formula<B: Kernels>(backend: &B) {
    let (graph, targets) = (weights_of(&affinities(ROWS)), widen(&data::normal(ROWS, 1, 2)));
    let spreads = [0.0, 1e-3, 1.0, 50.0];
    for ((dims, curve), spread) in CURVES.into_iter().flat_map(|case| spreads.map(|spread| (case, spread))) {
        let layout = data::scaled(&data::normal(ROWS, dims, 1), spread);
        let of_row = |row: usize| {
            let radius = density::radius(&graph, &widen(&layout), curve, row);
            radius.map_or(vec![0.0; 4], |[r, u, v]| vec![r, r + targets[row][0], u, v])
        };
        let (found, expected) =
            (radii(backend, &affinities(ROWS), &layout, curve), Vec::from_iter((0..ROWS).map(of_row)));
        check::entries(
            &format!("{dims} x {spread}"),
            &fetch_rows(backend, Ok(found)),
            &expected,
            |row, column| TOLERANCE * if column < 2 { 1.0 } else { expected[row][column] },
        );
    }
}

pub fn the_force_is_the_gradient_of_the_radii<B: Kernels>(backend: &B) {
    let (graph, targets) = (weights_of(&affinities(ROWS)), widen(&data::normal(ROWS, 1, 2)));
    for (dims, curve) in CURVES {
        let layout = data::normal(ROWS, dims, 1);
        let factor = |row: usize| {
            let r = density::radius(&graph, &widen(&layout), curve, row).unwrap_or_default()[0];
            let [radius, sum, constant] = [WEIGHTS.radius, WEIGHTS.sum, WEIGHTS.constant].map(f64::from);
            radius * r + sum * (r + targets[row][0]) + constant
        };
        let slopes =
            density::gradient(&graph, &widen(&layout), curve, &Vec::from_iter((0..ROWS).map(factor)));
        let expected = from_fn(ROWS, dims, |row, axis| if is_pinned(row) { 0.0 } else { slopes[row][axis] });
        check::in_norm(
            &format!("{dims} dimensions"),
            &widen(&forces(backend, &layout, curve)),
            &expected,
            TOLERANCE,
        );
    }
}

pub fn a_force_adds_to_a_step_of_tsne<B: Kernels>(backend: &B) {
    let step = TsneStep { max_step: f32::INFINITY, ..usual_step(ROWS, 1.0) };
    for dims in [1, 2, 3] {
        let force = data::scaled(&data::normal(ROWS, dims, 4), 0.01);
        let [with, without] = [true, false].map(|is_forced| {
            let mut state = begin_tsne(backend, backend.upload_graph(&affinities(ROWS)).unwrap(), dims);
            // The force comes in the graph's order, whichever the back end has chosen by then.
            for iteration in [0, 50, 100] {
                backend.tsne_centre(&mut state, iteration).unwrap();
            }
            if is_forced {
                backend.tsne_set_force(&mut state, upload(backend, &force)).unwrap();
            }
            backend.tsne_iterate(&mut state, &step, 1).unwrap();
            fetch_rows(backend, backend.tsne_layout(&state))
        });
        let rate = step.learning_rate * (1.0 + TsneStep::GAIN_RISE);
        let expected = widen(&data::scaled(&force, rate));
        check::in_norm(&format!("{dims} dimensions"), &difference(&with, &without), &expected, TOLERANCE);
    }
}

pub fn pinned_rows_of_tsne_stay_together<B: Kernels>(backend: &B) {
    let pinned = Vec::from_iter((0..ROWS).map(is_pinned));
    for dims in [1, 2, 3] {
        let mut state = begin_tsne(backend, moving(backend, &affinities(ROWS)), dims);
        backend.tsne_pin(&mut state, &pinned).unwrap();
        for iteration in [0, 50, 100] {
            backend.tsne_centre(&mut state, iteration).unwrap();
            backend.tsne_iterate(&mut state, &usual_step(ROWS, 1.0), 2).unwrap();
        }
        let moves = difference(
            &fetch_rows(backend, backend.tsne_layout(&state)),
            &widen(&data::normal(ROWS, dims, 1)),
        );
        for (row, moved) in moves.iter().enumerate() {
            let apart = moved.iter().zip(&moves[0]).any(|(own, first)| (own - first).abs() > 100.0 * EPSILON);
            assert_eq!(apart, !is_pinned(row), "{dims} dimensions, row {row}");
        }
    }
}

pub fn a_row_of_umap_without_edges_follows_only_its_force<B: Kernels>(backend: &B) {
    let plan = UmapOptions::new().resolve(InputShape::data(ROWS, 3), Context::default()).unwrap();
    for dims in [2, 3, 5] {
        let (start, mut averages) = (data::normal(ROWS, dims, 1), Averages::new(ROWS, dims, &plan.forces()));
        let graph = moving(backend, &affinities(ROWS));
        let (mut state, mut expected) =
            (backend.umap_begin(graph, upload(backend, &start), plan.forces()).unwrap(), widen(&start));
        for number in 0..3 {
            let force =
                data::changed(&data::normal(ROWS, dims, 5 + number as u64), |row, _, x| x * (row % 2) as f32);
            let epoch = umap::epoch(&plan, ROWS, number);
            backend.umap_set_force(&mut state, upload(backend, &force)).unwrap();
            backend.umap_iterate(&mut state, &[epoch]).unwrap();
            averages.add(&widen(&force));
            expected = from_fn(ROWS, dims, |row, axis| {
                expected[row][axis] + f64::from(epoch.step) * averages.direction(row, axis)
            });
        }
        let found = fetch_rows(backend, backend.umap_layout(&state));
        check::entries(&format!("{dims} dimensions"), &found, &expected, |row, _| match is_pinned(row) {
            true => TOLERANCE * (row % 2) as f64,
            false => f64::INFINITY,
        });
    }
}

pub fn fingerprint<B: Kernels>(backend: &B) -> Fingerprint {
    let mut bits = Fingerprint::default();
    bits.matrix("forces", &forces(backend, &data::normal(1000, 2, 1), CURVES[1].1));
    bits
}

fn is_pinned(row: usize) -> bool {
    row.is_multiple_of(3)
}

/// The edges of the rows that are not pinned.
fn moving<B: Kernels>(backend: &B, graph: &Graph) -> B::Graph {
    let marked = Vec::from_iter((0..graph.rows()).map(|row| !is_pinned(row)));
    backend.edges_from(&backend.upload_graph(graph).unwrap(), &marked).unwrap()
}

fn radii<B: Kernels>(backend: &B, graph: &Graph, layout: &Matrix, curve: Curve) -> B::Dense {
    let (graph, targets) = (backend.upload_graph(graph).unwrap(), data::normal(layout.rows(), 1, 2));
    backend.map_radii(&graph, &upload(backend, layout), &upload(backend, &targets), curve).unwrap()
}

/// On the rows that are not pinned.
fn forces<B: Kernels>(backend: &B, layout: &Matrix, curve: Curve) -> Matrix {
    let graph = affinities(layout.rows());
    let radii = backend.as_table(radii(backend, &graph, layout, curve));
    let moving = moving(backend, &graph);
    fetch(backend, backend.density_forces(&moving, &upload(backend, layout), &radii, curve, WEIGHTS))
}

fn begin_tsne<B: Kernels>(backend: &B, graph: B::Graph, dims: usize) -> B::Tsne {
    let start = upload(backend, &data::normal(ROWS, dims, 1));
    backend.tsne_begin(graph, start, 1.0).unwrap()
}
