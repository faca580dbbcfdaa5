//! The UMAP optimiser. As for t-SNE, each epoch is checked from the back end's own last layout.

use nearfold_core::backend::{UmapEpoch, UmapForces, UmapKernels};
use nearfold_core::method::Optimizer;
use nearfold_core::method::umap::{self, UmapOptimizer};
use nearfold_core::options::{InputShape, UmapOptions, UmapPlan};
use nearfold_core::{Graph, Matrix, Measure, Neighbors};

use super::{fetch, fetch_rows, upload};
use crate::check::{EPSILON, Fingerprint, assert_close};
use crate::data;
use crate::reference::graphs::{self, weights_of};
use crate::reference::umap::{Averages, gradient};
use crate::reference::{from_fn, search, widen};

/// Tests a back end's `UmapKernels`.
#[macro_export]
macro_rules! umap {
    ($open:ident) => {
        $crate::stage! { umap, $open:
            epochs_follow_the_formula_in_any_dimension,
            epochs_follow_the_formula_at_any_size,
            every_force_parameter_takes_effect,
            near_and_far_points_follow_the_formula,
            points_nearer_than_tiny_follow_the_formula,
            coincident_points_stay_still,
            a_pool_shorter_than_the_layout_is_followed,
            split_epochs_give_the_same_bits,
            a_whole_run_separates_clusters_however_it_is_split,
        }
    };
}

/// As a share of the sizes of a force's terms: `sᵇ` may be off by 1e-3, and 12-bit reciprocals add as much.
const TOLERANCE: f64 = 2e-3;
/// The first epoch shows only each gradient's sign; later ones show its size against the earlier ones.
const EPOCHS: usize = 4;

pub fn epochs_follow_the_formula_in_any_dimension<B: UmapKernels>(backend: &B) {
    for dims in [1, 2, 3, 5, 33, 100] {
        follow(backend, &data::hub_lists(101, 7), &start(101, dims), UmapOptions::new());
    }
}

pub fn epochs_follow_the_formula_at_any_size<B: UmapKernels>(backend: &B) {
    for rows in [1, 2, 3] {
        follow(
            backend,
            &data::neighbors(&data::normal(rows, 3, 1), rows - 1),
            &start(rows, 2),
            UmapOptions::new(),
        );
    }
    // The larger hubs would have more than the most negatives allowed.
    for (rows, k, dims) in [(50, 37, 2), (1000, 13, 3), (3001, 13, 2)] {
        follow(backend, &data::hub_lists(rows, k), &start(rows, dims), UmapOptions::new());
    }
}

pub fn every_force_parameter_takes_effect<B: UmapKernels>(backend: &B) {
    let new = UmapOptions::new;
    for options in [
        new().a(1.0).b(1.0),
        new().a(30.0).b(0.01),
        new().a(0.02).b(4.0),
        new().min_dist(1.0),
        new().negative_samples(0),
        new().negative_samples(1),
        new().negative_samples(1000),
        new().repulsion_strength(0.0),
        new().repulsion_strength(17.0),
        new().learning_rate(0.03),
    ] {
        for dims in [2, 5] {
            follow(backend, &data::hub_lists(50, 7), &start(50, dims), options.clone());
        }
    }
}

pub fn near_and_far_points_follow_the_formula<B: UmapKernels>(backend: &B) {
    let lists = data::hub_lists(101, 7);
    // Short steps keep the points as near as they began: inside the softening, and clipped.
    for spread in [1e-3, 0.1, 300.0] {
        let options = UmapOptions::new().learning_rate(spread / 3.0);
        follow(backend, &lists, &data::scaled(&data::normal(101, 2, 2), spread), options);
    }
    follow(backend, &lists, &data::duplicates(101, 3, 7), UmapOptions::new());
}

pub fn points_nearer_than_tiny_follow_the_formula<B: UmapKernels>(backend: &B) {
    let start = data::scaled(&data::normal(101, 2, 2), 1e-7);
    follow(backend, &data::hub_lists(101, 7), &start, UmapOptions::new().learning_rate(3e-8));
}

pub fn coincident_points_stay_still<B: UmapKernels>(backend: &B) {
    for dims in [2, 5] {
        let start = Matrix::from_fn(101, dims, |_, _| 3.7);
        assert!(run(backend, &data::hub_lists(101, 7), &start, &[3]) == start, "{dims} dimensions");
    }
}

pub fn a_pool_shorter_than_the_layout_is_followed<B: UmapKernels>(backend: &B) {
    let rows = 300_001;
    let plan = resolve(UmapOptions::new(), rows);
    let strides = [0, plan.epochs / 4].map(|number| u64::from(umap::epoch(&plan, rows, number).pool_stride));
    let overflows = |stride: &u64| stride * UmapEpoch::windows(rows) as u64 > u32::MAX.into();
    assert!(
        strides.iter().any(overflows),
        "an entry times a followed epoch's stride must overflow 32 bits: {strides:?}"
    );
    let ring = data::lists(rows, 1, |row| vec![(1.0, ((row + 1) % rows) as u32)]);
    follow_for(backend, &ring, &start(rows, 2), UmapOptions::new(), 2);
}

pub fn split_epochs_give_the_same_bits<B: UmapKernels>(backend: &B) {
    for dims in [2, 5] {
        let (lists, start) = (data::hub_lists(101, 7), start(101, dims));
        let whole = run(backend, &lists, &start, &[37]);
        for batches in [&[3, 34][..], &[1, 0, 1, 2, 32, 1]] {
            assert!(
                run(backend, &lists, &start, batches) == whole,
                "{dims} dimensions, epochs split as {batches:?}"
            );
        }
    }
}

pub fn a_whole_run_separates_clusters_however_it_is_split<B: UmapKernels>(backend: &B) {
    const ROWS: usize = 101;
    let plan = resolve(UmapOptions::new().epochs(100), ROWS);
    let graph = graph(&data::neighbors(&data::clusters(ROWS, 17, 3, 5.0), plan.neighbors - 1), &plan);
    let [whole, pieces] = [usize::MAX, 7].map(|count| {
        let (graph, start) = (backend.upload_graph(&graph).unwrap(), upload(backend, &start(ROWS, 2)));
        let mut optimizer = UmapOptimizer::new(backend, &plan, graph, start, ROWS).unwrap();
        for _ in (0..optimizer.total()).step_by(count) {
            optimizer.advance(count).unwrap();
        }
        fetch_rows(backend, optimizer.layout())
    });
    assert!(whole == pieces, "the bits differ when the run advances 7 epochs at a time");
    let strays =
        (0..ROWS).filter(|&row| search::nearest(&whole, Measure::Euclidean, row, 1)[0].1 % 3 != row % 3);
    assert_eq!(strays.count(), 0, "rows whose nearest is in another cluster");
}

pub fn fingerprint<B: UmapKernels>(backend: &B) -> Fingerprint {
    let lists = data::hub_lists(3001, 5);
    let mut bits = Fingerprint::default();
    for dims in [2, 5] {
        bits.matrix(&format!("{dims} dimensions"), &run(backend, &lists, &start(3001, dims), &[2]));
    }
    bits
}

fn start(rows: usize, dims: usize) -> Matrix {
    data::scaled(&data::normal(rows, dims, 3), 3.0 / (dims as f32).sqrt())
}

fn resolve(options: UmapOptions, rows: usize) -> UmapPlan {
    options.resolve(InputShape::data(rows, 3), nearfold_core::Context::default()).unwrap()
}

fn graph(lists: &Neighbors, plan: &UmapPlan) -> Graph {
    data::graph(&graphs::fuzzy(lists, plan.fuzzy()))
}

fn begin<B: UmapKernels>(backend: &B, graph: &Graph, start: &Matrix, plan: &UmapPlan) -> B::Umap {
    backend.umap_begin(backend.upload_graph(graph).unwrap(), upload(backend, start), plan.forces()).unwrap()
}

/// The layout after the default schedule's first epochs, run in these batches with a look after each.
fn run<B: UmapKernels>(backend: &B, lists: &Neighbors, start: &Matrix, batches: &[usize]) -> Matrix {
    let plan = resolve(UmapOptions::new(), start.rows());
    let mut state = begin(backend, &graph(lists, &plan), start, &plan);
    let mut epochs = (0..).map(|number| umap::epoch(&plan, start.rows(), number));
    let mut layout = start.clone();
    for &count in batches {
        backend.umap_iterate(&mut state, &epochs.by_ref().take(count).collect::<Vec<_>>()).unwrap();
        layout = fetch(backend, backend.umap_layout(&state));
    }
    layout
}

fn follow<B: UmapKernels>(backend: &B, lists: &Neighbors, start: &Matrix, options: UmapOptions) {
    follow_for(backend, lists, start, options, EPOCHS);
}

/// Checks every coordinate's move, within what the forces' tolerance can do to Adam's quotient.
fn follow_for<B: UmapKernels>(
    backend: &B,
    lists: &Neighbors,
    start: &Matrix,
    options: UmapOptions,
    epochs: usize,
) {
    let (rows, dims) = (start.rows(), start.columns());
    let plan = resolve(options, rows);
    let what = format!("{rows} x {dims} from {:e}, {:?}", start.values()[0], plan.forces());
    let graph = graph(lists, &plan);
    let (mut state, weights) = (begin(backend, &graph, start, &plan), weights_of(&graph));
    let mut before = fetch_rows(backend, backend.umap_layout(&state));
    assert!(before == widen(start), "{what}: the start has changed");

    // The same averages of the gradients' error bounds are bounds on the errors of the averages.
    let [mut averages, mut doubts] = [(); 2].map(|()| Averages::new(rows, dims, &plan.forces()));
    let mut vague = 0;
    for number in 0..epochs {
        // Spread over the schedule, so that the repulsion and the step both vary.
        let epoch = umap::epoch(&plan, rows, number * plan.epochs / (2 * epochs));
        backend.umap_iterate(&mut state, &[epoch]).unwrap();
        let after = fetch_rows(backend, backend.umap_layout(&state));
        let (total, magnitude) = gradient(&weights, &before, &plan.forces(), &epoch);
        averages.add(&total);
        doubts.add(&from_fn(rows, dims, |row, axis| TOLERANCE * magnitude[row][axis]));
        for (row, axis) in (0..rows).flat_map(|row| (0..dims).map(move |axis| (row, axis))) {
            let direction = averages.direction(row, axis);
            let (root, root_doubt) = (averages.square[row][axis].sqrt(), doubts.square[row][axis].sqrt());
            let least_divisor = (root - root_doubt).max(0.0) + f64::from(UmapForces::EPSILON);
            let doubt = (doubts.mean[row][axis] + direction.abs() * root_doubt) / least_divisor;
            vague += usize::from(doubt > 0.1);
            let step = f64::from(epoch.step);
            let expected = before[row][axis] + step * direction;
            let allowed = step * doubt + EPSILON * expected.abs();
            assert_close!(
                after[row][axis],
                expected,
                allowed,
                "{what}: epoch {number}, row {row}, axis {axis}"
            );
        }
        before = after;
    }
    assert!(4 * vague <= epochs * rows * dims, "{what}: {vague} moves cancel too much to be checked");
}
