//! The t-SNE optimiser with exact repulsion, and the helpers that the mesh's cases share.
//!
//! Trajectories diverge after a few dozen steps, so each step is checked from the back end's own last layout.

use nearfold_core::backend::{Bounds, Repulsion, TsneKernels, TsneStep};
use nearfold_core::method::Optimizer;
use nearfold_core::method::tsne::TsneOptimizer;
use nearfold_core::options::{InputShape, RepulsionMethod, TsneOptions};
use nearfold_core::{Graph, Matrix, Measure};

use super::{fetch, fetch_rows, upload};
use crate::check::{self, EPSILON, Fingerprint, assert_close};
use crate::data::squared;
use crate::reference::graphs::{self, Weights, weights_of};
use crate::reference::tsne::{self, Motion};
use crate::reference::{Rows, difference, search, tables, transpose, widen};
use crate::{data, fixtures};

/// Tests a back end's `TsneKernels` with exact repulsion. [`mesh!`](crate::mesh) tests the rest.
#[macro_export]
macro_rules! tsne {
    ($open:ident) => {
        $crate::stage! { tsne, $open:
            early_steps_follow_the_formula,
            late_steps_follow_the_formula,
            long_steps_are_shortened,
            first_steps_match_open_tsne,
            coincident_points_stay_still,
            centring_moves_the_mean_to_the_origin,
            bounds_reveal_a_layout_that_is_not_finite,
            the_divergence_matches_the_reference,
            split_iterations_give_the_same_bits,
            a_whole_run_separates_clusters_however_it_is_split,
        }
    };
}

/// A back end may take reciprocals to 12 bits (3.7e-4, twice in `q²`) and keep `p` in 16. As a share of the
/// sizes of a force's terms, and in nats for the divergence, this covers both.
pub(crate) const TOLERANCE: f64 = 1e-3;
/// What the mesh's default spacing promises, for the forces in norm and for `Z`.
pub(super) const MESH_ERROR: f64 = 0.03;

pub fn early_steps_follow_the_formula<B: TsneKernels>(backend: &B) {
    for (rows, steps) in [(1, 2), (2, 3), (3, 3), (50, 5), (101, 5), (1000, 3)] {
        let start = data::scaled(&data::normal(rows, 2, 1), 1e-4);
        Run::new(backend, &affinities(rows), &start).follow(&vec![usual_step(rows, 12.0); steps]);
    }
}

pub fn late_steps_follow_the_formula<B: TsneKernels>(backend: &B) {
    for (rows, steps) in [(2, 3), (3, 3), (50, 12), (101, 12), (3001, 2)] {
        // The settings change between steps, as they do between phases.
        let changed = TsneStep { momentum: 0.3, learning_rate: 0.7 * rows as f32, ..usual_step(rows, 4.0) };
        // Between two rows, unexaggerated forces cancel exactly.
        let usual = usual_step(rows, if rows == 2 { 2.0 } else { 1.0 });
        let schedule: Vec<_> = [usual, changed].into_iter().cycle().take(steps).collect();
        let start = data::scaled(&data::normal(rows, 2, 2), 3.0);
        Run::new(backend, &affinities(rows), &start).follow(&schedule);
    }
}

pub fn long_steps_are_shortened<B: TsneKernels>(backend: &B) {
    for max_step in [0.05, 5.0, f32::INFINITY] {
        let step = TsneStep { max_step, learning_rate: 300.0, ..usual_step(101, 12.0) };
        Run::new(backend, &affinities(101), &data::normal(101, 2, 3)).follow(&[step; 3]);
    }
}

pub fn first_steps_match_open_tsne<B: TsneKernels>(backend: &B) {
    let graph = data::graph(&fixtures::affinities().2);
    for fixture in fixtures::tsne_runs() {
        let mut run = Run::new(backend, &graph, &fixture.start);
        run.iterate(&fixture.step, fixture.steps);
        fixture.check(&run.layout(), run.divergence(&Repulsion::Exact), fixture.steps as f64 * TOLERANCE);
    }
}

pub fn coincident_points_stay_still<B: TsneKernels>(backend: &B) {
    let start = Matrix::from_fn(101, 2, |_, _| 0.0);
    let mut run = Run::new(backend, &affinities(101), &start);
    run.iterate(&usual_step(101, 12.0), 3);
    assert_eq!(run.layout(), widen(&start));
    Run::new(backend, &affinities(101), &data::duplicates(101, 2, 7)).follow(&[usual_step(101, 1.0); 3]);
}

pub fn centring_moves_the_mean_to_the_origin<B: TsneKernels>(backend: &B) {
    for (rows, spread) in [(1, 1.0), (2, 1.0), (50, 1e-4), (101, 1.0), (1000, 30.0), (3001, 1e-4)] {
        let start = data::changed(&data::normal(rows, 2, 4), |_, axis, x| spread * (x + [40.0, -7.0][axis]));
        let mut run = Run::new(backend, &affinities(rows), &start);
        assert_eq!(run.layout(), widen(&start), "{rows} rows: the start");
        let bounds = run.centre(0);
        // The mean is rounded at the size of the offset, in its sum and in the subtraction.
        let allowed = 4.0 * EPSILON * 40.0 * f64::from(spread);
        let layout = run.layout();
        check::entries(&format!("{rows} rows"), &layout, &tables::centred(&widen(&start), false), |_, _| {
            allowed
        });
        for (axis, values) in transpose(&layout).into_iter().enumerate() {
            let extreme = |pick: fn(f64, f64) -> f64| values.iter().copied().reduce(pick).unwrap();
            assert_close!(bounds.min[axis], extreme(f64::min), allowed, "{rows} rows: lower bound");
            assert_close!(bounds.max[axis], extreme(f64::max), allowed, "{rows} rows: upper bound");
        }
    }
}

pub fn bounds_reveal_a_layout_that_is_not_finite<B: TsneKernels>(backend: &B) {
    for (place, bad) in [((0, 0), f32::NAN), ((100, 1), f32::NAN), ((37, 1), f32::NEG_INFINITY)] {
        let start = data::changed(
            &data::normal(101, 2, 5),
            |row, axis, x| if (row, axis) == place { bad } else { x },
        );
        let bounds = Run::new(backend, &affinities(101), &start).centre(0);
        assert!(!bounds.min.iter().chain(&bounds.max).all(|edge| edge.is_finite()), "{bad} gave {bounds:?}");
    }
}

pub fn the_divergence_matches_the_reference<B: TsneKernels>(backend: &B) {
    for (rows, spread) in [(1, 1.0), (2, 1.0), (3, 1e4), (50, 1e-4), (101, 300.0), (1000, 1.0), (3001, 10.0)]
    {
        let start = data::scaled(&data::normal(rows, 2, 6), spread);
        Run::new(backend, &affinities(rows), &start).check_divergence(&Repulsion::Exact);
    }
}

pub fn split_iterations_give_the_same_bits<B: TsneKernels>(backend: &B) {
    check_splits(backend, &data::normal(101, 2, 7), &usual_step(101, 4.0));
}

pub fn a_whole_run_separates_clusters_however_it_is_split<B: TsneKernels>(backend: &B) {
    check_whole_run(backend, RepulsionMethod::Exact);
}

pub fn fingerprint<B: TsneKernels>(backend: &B) -> Fingerprint {
    trace(backend, &data::normal(1000, 2, 8), &usual_step(1000, 4.0), &[3])
}

pub(super) fn usual_step(rows: usize, exaggeration: f32) -> TsneStep {
    let learning_rate = rows as f32 / exaggeration;
    TsneStep { exaggeration, learning_rate, momentum: 0.8, max_step: 5.0, repulsion: Repulsion::Exact }
}

/// From 50 rows up they have a hub, short rows and an isolated row.
pub(super) fn affinities(rows: usize) -> Graph {
    let lists = match rows {
        ..50 => data::neighbors(&data::normal(rows, 3, 9), rows - 1),
        _ => data::hub_lists(rows, 13),
    };
    data::graph(&graphs::affinities(&lists, squared(if rows < 50 { 1.5 } else { 4.5 })))
}

/// The bits after iterating in these batches, with a look at the layout and its divergence after each.
pub(super) fn trace<B: TsneKernels>(
    backend: &B,
    start: &Matrix,
    step: &TsneStep,
    batches: &[usize],
) -> Fingerprint {
    let mut run = Run::new(backend, &affinities(start.rows()), start);
    run.centre(0);
    let mut bits = Fingerprint::default();
    for &count in batches {
        run.iterate(step, count);
        bits = Fingerprint::default();
        bits.numbers("layout", &run.layout().concat());
        bits.numbers("divergence", &[run.divergence(&step.repulsion)]);
    }
    let bounds = run.centre(10);
    bits.numbers("bounds", &[bounds.min, bounds.max].concat());
    bits
}

pub(super) fn check_splits<B: TsneKernels>(backend: &B, start: &Matrix, step: &TsneStep) {
    let whole = trace(backend, start, step, &[10]);
    for batches in [&[3, 7][..], &[1, 1, 2, 5, 1]] {
        whole
            .assert_same(&trace(backend, start, step, batches), &format!("when 10 steps run as {batches:?}"));
    }
}

/// Runs core's schedule on three clusters, in one piece and in uneven pieces.
pub(super) fn check_whole_run<B: TsneKernels>(backend: &B, repulsion: RepulsionMethod) {
    const ROWS: usize = 101;
    let options =
        TsneOptions::new().perplexity(10.0).early_iterations(33).iterations(22).repulsion(repulsion);
    let plan = options.resolve(InputShape::data(ROWS, 17), nearfold_core::Context::default()).unwrap();
    let lists = data::neighbors(&data::clusters(ROWS, 17, 3, 5.0), plan.neighbors);
    let graph = data::graph(&graphs::affinities(&lists, plan.affinities()));
    let start = data::scaled(&data::normal(ROWS, 2, 10), 1e-4);
    let [whole, pieces] = [usize::MAX, 7].map(|count| {
        let (graph, start) = (backend.upload_graph(&graph).unwrap(), upload(backend, &start));
        let mut optimizer = TsneOptimizer::new(backend, &plan, graph, start, ROWS).unwrap();
        for _ in (0..optimizer.total()).step_by(count) {
            optimizer.advance(count).unwrap();
        }
        let finished = optimizer.finish(nearfold_core::Context::default()).unwrap();
        (fetch(backend, Ok(finished.layout)), finished.tsne.unwrap().kl_divergence)
    });
    assert!(whole == pieces, "the bits differ when the run advances 7 steps at a time");

    let layout = widen(&whole.0);
    let strays =
        (0..ROWS).filter(|&row| search::nearest(&layout, Measure::Euclidean, row, 1)[0].1 % 3 != row % 3);
    assert_eq!(strays.count(), 0, "rows whose nearest is in another cluster");
    let allowed = if repulsion == RepulsionMethod::Exact { TOLERANCE } else { MESH_ERROR };
    assert_close!(
        whole.1,
        tsne::divergence(&weights_of(&graph), &layout, &Repulsion::Exact),
        allowed,
        "divergence"
    );
}

/// An optimiser's state on the back end.
pub(super) struct Run<'a, B: TsneKernels> {
    backend: &'a B,
    state: B::Tsne,
    affinities: Weights,
}

impl<'a, B: TsneKernels> Run<'a, B> {
    pub(super) fn new(backend: &'a B, graph: &Graph, start: &Matrix) -> Self {
        let state =
            backend.tsne_begin(backend.upload_graph(graph).unwrap(), upload(backend, start), 1.0).unwrap();
        Self { backend, state, affinities: weights_of(graph) }
    }

    pub(super) fn layout(&self) -> Rows {
        fetch_rows(self.backend, self.backend.tsne_layout(&self.state))
    }

    pub(super) fn centre(&mut self, iteration: usize) -> Bounds {
        self.backend.tsne_centre(&mut self.state, iteration).unwrap();
        self.backend.tsne_bounds(&self.state).unwrap()
    }

    pub(super) fn iterate(&mut self, step: &TsneStep, count: usize) {
        self.backend.tsne_iterate(&mut self.state, step, count).unwrap();
    }

    pub(super) fn divergence(&mut self, repulsion: &Repulsion) -> f64 {
        self.backend.tsne_divergence(&mut self.state, repulsion).unwrap()
    }

    pub(super) fn check_divergence(&mut self, repulsion: &Repulsion) {
        self.centre(0);
        let expected = tsne::divergence(&self.affinities, &self.layout(), repulsion);
        let rows = self.affinities.len();
        assert_close!(
            self.divergence(repulsion),
            expected,
            TOLERANCE,
            "divergence of {rows} rows, {repulsion:?}"
        );
    }

    /// Checks every row's move in every step. A gain jumps where a sign flips, so a row is no longer checked once its
    /// gradient or velocity has come within rounding of 0.
    pub(super) fn follow(&mut self, schedule: &[TsneStep]) {
        let rows = self.affinities.len();
        let mut motion = Motion::new(rows);
        // How far each row's velocity may be from the reference's.
        let mut doubts = vec![0.0; rows];
        let mut followed = vec![true; rows];
        for (number, step) in schedule.iter().enumerate() {
            // Wherever among these a back end renumbers its rows, their velocities and gains must move too.
            for iteration in (100 * number..100 * (number + 1)).step_by(10) {
                self.centre(iteration);
            }
            let before = self.layout();
            self.iterate(step, 1);
            let moves = difference(&self.layout(), &before);

            let gradient = tsne::gradient(&self.affinities, &before, step);
            let earlier = motion.velocity.clone();
            let after = motion.advance(&before, &gradient.total, step);
            for row in 0..rows {
                let noise = TOLERANCE * gradient.magnitude[row];
                let near_zero = |values: &[f64], doubt: f64| values.iter().any(|value| value.abs() < doubt);
                followed[row] &=
                    !near_zero(&gradient.total[row], noise) && !near_zero(&earlier[row], doubts[row]);
                let gain = motion.gains[row][0].max(motion.gains[row][1]);
                let doubt =
                    f64::from(step.momentum) * doubts[row] + f64::from(step.learning_rate) * gain * noise;
                doubts[row] = doubt * motion.shortening[row];
                for axis in (0..2).filter(|_| followed[row] || number == 0) {
                    let allowed = doubts[row] + 2.0 * EPSILON * after[row][axis].abs();
                    let what = format!("{rows} rows, step {number} with {step:?}, row {row}");
                    assert_close!(moves[row][axis], motion.velocity[row][axis], allowed, "{what}");
                }
            }
        }
        let left = followed.iter().filter(|&&followed| followed).count();
        assert!(2 * left >= rows, "only {left} of {rows} rows could be followed to the end");
    }
}
