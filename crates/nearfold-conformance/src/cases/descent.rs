//! NN-descent: each of its steps against the pairs that it must compare, and core's schedule on top of them.

use nearfold_core::backend::{Candidates, Device, Groups, Kernels, MinHash, Queries, SparseRows};
use nearfold_core::index::{self, IndexRequest, Table};
use nearfold_core::options::{SearchMethod, SearchPlan};
use nearfold_core::random::Key;
use nearfold_core::{Context, Matrix, Measure, Metric, Neighbors, SparseMatrix};

use super::every_row;
use super::index::Indexed;
use super::search::checked_recall;
use super::sparse::{prepared, suited};
use crate::check::Fingerprint;
use crate::data;
use crate::reference::search::{distance, metric_distance};
use crate::reference::{Rows, widen};

/// Tests a back end's `Descent`.
#[macro_export]
macro_rules! descent {
    ($open:ident) => {
        $crate::stage! { descent, $open:
            a_join_leaves_each_row_the_best_that_it_met,
            min_hash_joins_the_groups_that_core_defines,
            probing_fills_every_list,
            a_round_compares_the_neighbors_of_each_row,
            every_sparse_metric_reaches_its_recall,
            degenerate_sparse_rows_get_their_true_neighbors,
        }
    };
}

const LENGTH: usize = Groups::PANEL;
const MIN_HASH: MinHash = MinHash(Key(7));

pub fn a_join_leaves_each_row_the_best_that_it_met<B: Kernels>(backend: &B) {
    const ROWS: usize = 150;
    const K: usize = 5;
    // All rows; every other, backwards; too few to reach the leaders; and none.
    let groups =
        [every_row(ROWS), every_row(ROWS).into_iter().rev().step_by(2).collect(), vec![4, 9], vec![]];
    // With more columns than a GPU has masks for, and with more entries than a byte counts.
    for (measure, columns, entries, leaders) in [
        (Measure::Jaccard, 90, 12, 0..37),
        (Measure::Dice, 5000, 300, 3..11),
        (Measure::Euclidean, 5000, 40, 2..39),
        (Measure::Manhattan, 90, 12, 0..9),
        (Measure::NegativeDot, 90, 12, 0..9),
    ] {
        let is_set = matches!(measure, Measure::Jaccard | Measure::Dice);
        let table =
            data::changed(
                &topics(ROWS, columns, entries),
                |_, _, x| if is_set { f32::from(x != 0.0) } else { x },
            );
        let (sparse, wide) = (Sparse::new(&table, measure), widen(&table));
        let mut lists = sparse.candidates(backend, LENGTH + 8);
        lists.join(&flattened(&groups), leaders.clone(), Context::default()).unwrap();

        let mut met = vec![Vec::new(); ROWS];
        for group in &groups {
            for (at, &leader) in group.iter().enumerate().take(leaders.end).skip(leaders.start) {
                for &other in &group[at + 1..] {
                    met[leader as usize].push(other);
                    met[other as usize].push(leader);
                }
            }
        }
        let queries = Vec::from_iter(leaders.start as u32..ROWS as u32);
        let found = nearest(backend, &*lists, Queries::Rows(&queries), K);
        for (list, &row) in queries.iter().enumerate() {
            let (met, to) = (&mut met[row as usize], |&other: &u32| {
                distance(&wide[row as usize], &wide[other as usize], measure)
            });
            met.sort_by(|a, b| to(a).total_cmp(&to(b)).then(a.cmp(b)));
            met.dedup();
            for (at, listed) in found.indices(list).iter().enumerate() {
                let (expected, reported) = (to(&met[at]), f64::from(found.distances(list)[at]));
                let is_right = |found: f64| (found - expected).abs() <= 1e-5 * (1.0 + expected.abs());
                assert!(
                    met.contains(listed) && is_right(to(listed)) && is_right(reported),
                    "{measure:?}: row {row} lists {listed} at {reported}, and not {} at {expected}",
                    met[at]
                );
            }
        }
    }
}

pub fn min_hash_joins_the_groups_that_core_defines<B: Kernels>(backend: &B) {
    let table = data::changed(&topics(3 * MinHash::GROUP_ROWS - 9, 200, 30), |_, _, x| f32::from(x != 0.0));
    let sparse = Sparse::new(&table, Measure::Jaccard);
    let (mut hashed, mut listed) = (sparse.candidates(backend, LENGTH), sparse.candidates(backend, LENGTH));
    hashed.seed(1..3, Context::default()).unwrap();
    for number in 1..3 {
        let mut order = every_row(table.rows());
        order.sort_by_key(|&row| {
            MinHash::key(MIN_HASH.salts(number), sparse.matrix.view().row(row as usize).0)
        });
        let groups = Vec::from_iter(order.chunks(MinHash::GROUP_ROWS).map(Vec::from));
        listed.join(&flattened(&groups), 0..MinHash::GROUP_ROWS, Context::default()).unwrap();
    }
    assert_eq!(
        nearest(backend, &*hashed, Queries::All, LENGTH),
        nearest(backend, &*listed, Queries::All, LENGTH)
    );
}

pub fn probing_fills_every_list<B: Kernels>(backend: &B) {
    // The cells are far smaller than the lists, or all but one are empty.
    for (matrix, least) in [(data::clusters(201, 67, 5, 3.0), 0.9), (data::duplicates(201, 67, 1), 1.0)] {
        let Indexed { table, index, plan, rows, .. } =
            Indexed::new(backend, &matrix, Measure::Euclidean, 29, None);
        let mut lists = backend.dense_candidates(&table, index, &plan, LENGTH).unwrap();
        let recall = |lists: &dyn Candidates<B>, k| {
            checked_recall(&rows, plan.measure, &every_row(201), k, &nearest(backend, lists, Queries::All, k))
        };
        lists.seed(0..1, Context::default()).unwrap();
        let first = recall(&*lists, LENGTH);
        lists.seed(1..29, Context::default()).unwrap();
        let last = recall(&*lists, 13);
        assert!(last >= least && last >= first, "recall {first}, and then {last}");
    }
}

pub fn a_round_compares_the_neighbors_of_each_row<B: Kernels>(backend: &B) {
    const ROWS: usize = 600;
    const K: usize = 11;
    let matrix = data::low_rank(ROWS, 67, 20, 0.95);
    for (measure, quantized) in
        [(Measure::Euclidean, true), (Measure::HalfSquared, false), (Measure::NegativeDot, false)]
    {
        let Indexed { table, index, mut plan, rows, .. } = Indexed::new(backend, &matrix, measure, 13, None);
        plan.quantized &= quantized;
        if backend.descent_cost(&plan, plan.quantized).is_none() {
            assert!(!measure.is_euclidean(), "there is no descent for {measure:?}");
            continue;
        }
        let mut lists = backend.dense_candidates(&table, index, &plan, LENGTH).unwrap();
        lists.seed(0..2, Context::default()).unwrap();
        // The second round must not pass over what the first has added.
        for round in 0..2 {
            let before = nearest(backend, &*lists, Queries::All, LENGTH);
            // The second admits fewer, but some spare ones: a quantised score may rank a neighbour too far.
            lists.join_neighbors([LENGTH, K + 7][round], Context::default()).unwrap();
            let after = nearest(backend, &*lists, Queries::All, K);
            let recall = checked_recall(&rows, measure, &every_row(ROWS), K, &after);
            assert!(round == 0 || recall > 0.95, "{measure:?}: recall {recall}");
            for row in (0..ROWS).step_by(7) {
                check_two_steps(&rows, measure, (&before, &after), row);
            }
        }
    }
}

/// No row that was two steps from this one `before` is nearer than its last neighbour `after`, unless it is listed.
fn check_two_steps(rows: &Rows, measure: Measure, (before, after): (&Neighbors, &Neighbors), row: usize) {
    let last = f64::from(after.distances(row)[after.k() - 1]);
    for &far in before.indices(row).iter().flat_map(|&near| before.indices(near as usize)) {
        let is_nearer = distance(&rows[row], &rows[far as usize], measure) < last - 1e-5 * last.abs();
        assert!(
            !is_nearer || far as usize == row || after.indices(row).contains(&far),
            "{measure:?}: row {row} misses {far}"
        );
    }
}

pub fn every_sparse_metric_reaches_its_recall<B: Kernels>(backend: &B) {
    // Long rows of sets start from MinHash, and the others from their columns.
    for (metric, entries) in [
        (Metric::Jaccard, 30),
        (Metric::Dice, 6),
        (Metric::Cosine, 6),
        (Metric::Correlation, 6),
        (Metric::Euclidean, 3),
        (Metric::Hamming, 6),
    ] {
        let table = data::changed(&topics(400, 500, entries), |_, _, x| suited(x, metric));
        let recall = sparse_recall(backend, &table, metric, 7);
        assert!(recall >= 0.985, "{metric}: recall {recall}");
    }
}

pub fn degenerate_sparse_rows_get_their_true_neighbors<B: Kernels>(backend: &B) {
    let apart = Matrix::from_fn(70, 70, |row, column| if row == column { 1.0 + row as f32 } else { 0.0 });
    let copies = Matrix::from_fn(70, 5, |row, column| f32::from(row % 2 == 0 && column < 2));
    for (table, k) in [(topics(2, 9, 3), 1), (topics(50, 40, 5), 49), (apart, 3), (copies, 40)] {
        for metric in [Metric::Jaccard, Metric::Euclidean] {
            let recall = sparse_recall(backend, &table, metric, k);
            assert!(recall == 1.0, "{metric}, {} rows: recall {recall}", table.rows());
        }
    }
}

pub fn fingerprint<B: Kernels>(backend: &B) -> Fingerprint {
    let (matrix, mut bits) = (data::normal(700, 67, 3), Fingerprint::default());
    let Indexed { table, index, plan, .. } = Indexed::new(backend, &matrix, Measure::Euclidean, 17, None);
    let sparse = Sparse::new(&topics(300, 200, 9), Measure::Euclidean);
    let dense = backend.dense_candidates(&table, index, &plan, LENGTH).unwrap();
    for (name, mut lists) in [("dense", dense), ("sparse", sparse.candidates(backend, LENGTH))] {
        lists.seed(0..2, Context::default()).unwrap();
        lists.join_neighbors(LENGTH - 9, Context::default()).unwrap();
        bits.neighbors(name, &nearest(backend, &*lists, Queries::All, LENGTH));
    }
    bits
}

/// The recall of core's approximate search, whose lists must be in normal form and have true distances.
fn sparse_recall<B: Kernels>(backend: &B, table: &Matrix, metric: Metric, k: usize) -> f64 {
    let plan = SearchPlan { metric, method: SearchMethod::Approximate, ..SearchPlan::default() };
    let (rows, wide, request) =
        (prepared(table, metric), widen(table), IndexRequest { plan: &plan, k, seed: 3 });
    let (lists, report) =
        index::all_neighbors(backend, Table::Sparse(rows.view()), request, Context::default()).unwrap();
    assert!(report.rounds.is_some() && report.recall >= plan.recall, "{metric}: {report:?}");
    let lists = backend.download_neighbors(lists).unwrap();
    let (unit, mut hits) = (metric.distance_unit(1.0, table.columns()), 0);
    for (row, values) in wide.iter().enumerate() {
        let mut all = Vec::from_iter(wide.iter().map(|other| metric_distance(values, other, metric)));
        all[row] = f64::INFINITY;
        let entries = Vec::from_iter(lists.distances(row).iter().zip(lists.indices(row)));
        assert!(entries.is_sorted_by(|a, b| a < b), "{metric}: row {row} has {entries:?}");
        let listed = Vec::from_iter(
            entries.iter().map(|&(&reported, &other)| (f64::from(reported) * unit, all[other as usize])),
        );
        let radius = *all.select_nth_unstable_by(k - 1, f64::total_cmp).1;
        for (reported, truth) in listed {
            assert!(
                truth.is_finite() && (reported - truth).abs() <= 1e-5 * (1.0 + truth),
                "{metric}: {reported} for {truth}"
            );
            hits += usize::from(truth <= radius + 1e-6);
        }
    }
    hits as f64 / (wide.len() * k) as f64
}

/// For all rows, from all of their first [`LENGTH`] candidates. Listed rows need only have `k`.
fn nearest<B: Device>(backend: &B, lists: &dyn Candidates<B>, queries: Queries<'_>, k: usize) -> Neighbors {
    let candidates = if let Queries::All = queries { LENGTH } else { k };
    backend.download_neighbors(lists.nearest(queries, k, candidates, Context::default()).unwrap()).unwrap()
}

/// Rows that draw about so many `entries` from the columns of one of five topics, which overlap.
fn topics(rows: usize, columns: usize, entries: usize) -> Matrix {
    data::changed(&data::normal(rows, columns, 5), |row, column, x| {
        let in_topic = Key(row as u64 % 5).below(column as u64, 3) == 0;
        if in_topic && Key(row as u64).below(column as u64, columns) < 3 * entries { x + 1.0 } else { 0.0 }
    })
}

fn flattened(groups: &[Vec<u32>]) -> Groups {
    let starts = (0..=groups.len()).map(|end| groups[..end].iter().map(|group| group.len() as u64).sum());
    Groups { starts: starts.collect(), members: groups.concat() }
}

/// Sparse rows with what a descent needs of them.
struct Sparse {
    matrix: SparseMatrix,
    norms: Vec<f64>,
    measure: Measure,
}

impl Sparse {
    fn new(table: &Matrix, measure: Measure) -> Self {
        let norm = |row: &Vec<f64>| row.iter().map(|&value| measure.shared_term(value, value)).sum();
        Self {
            matrix: SparseMatrix::from_dense(table.view()),
            norms: widen(table).iter().map(norm).collect(),
            measure,
        }
    }

    fn candidates<'a, B: Kernels>(&'a self, backend: &'a B, length: usize) -> Box<dyn Candidates<B> + 'a> {
        let (rows, Self { norms, measure, .. }) = (self.matrix.view(), self);
        let binary = rows.is_binary();
        let table =
            SparseRows { rows, measure: *measure, norms, imaginary: None, binary, min_hash: MIN_HASH };
        backend.sparse_candidates(table, length).unwrap()
    }
}
