//! The transform: the search for new rows' neighbours, t-SNE's repulsion field, and both methods' optimisers.

use nearfold_core::backend::{Anchors, Kernels, Lattice, Tree, TsnePlacing, UmapForces, UmapPlacing};
use nearfold_core::index::{self, Index, IndexRequest, Table};
use nearfold_core::options::{InputShape, SearchMethod, SearchOptions};
use nearfold_core::random::Key;
use nearfold_core::{Context, Input, Matrix, MatrixView, Measure, Neighbors};

use super::{load, prepare};
use crate::check::{self, Fingerprint};
use crate::data;
use crate::reference::{Rows, difference, kernel, placing, search, transpose, widen};

/// Tests a back end's placing kernels, and its search for rows from elsewhere.
#[macro_export]
macro_rules! placing {
    ($open:ident) => {
        $crate::stage! { placing, $open:
            other_rows_find_their_true_neighbours_in_any_batch,
            an_index_answers_other_rows_in_any_batch,
            a_new_member_finds_its_rare_group,
            the_field_matches_the_sum_over_the_map,
            tsne_rows_follow_the_formula,
            umap_rows_follow_the_formula,
        }
    };
}

/// Powers may be off by one part in a thousand, in each of a few steps.
const TOLERANCE: f64 = 5e-3;

pub fn other_rows_find_their_true_neighbours_in_any_batch<B: Kernels>(backend: &B) {
    for (rows, columns, k) in [(1, 3, 1), (50, 7, 50), (101, 1, 5), (3001, 33, 15)] {
        let table = data::normal(rows, columns, 1);
        // The first query is a row of the table, which it may list.
        let queries =
            data::changed(
                &data::normal(45, columns, 2),
                |row, column, x| if row == 0 { table.row(0)[column] } else { x },
            );
        for measure in [Measure::Euclidean, Measure::HalfSquared, Measure::Manhattan, Measure::NegativeDot] {
            let lists = in_any_batch(
                backend,
                &*index::exact(Table::Dense(&prepare(backend, &table)), measure),
                &table,
                queries.view(),
                k,
            );
            let expected = true_distances(&widen(&table), &widen(&queries), measure, k);
            check::entries(
                &format!("{measure:?} among {rows} rows"),
                &distances(&lists),
                &expected,
                |row, at| 1e-5 * (columns as f64 + expected[row][at].abs()),
            );
            assert!(
                measure == Measure::NegativeDot || (lists.indices(0)[0], lists.distances(0)[0]) == (0, 0.0)
            );
        }
    }
}

pub fn an_index_answers_other_rows_in_any_batch<B: Kernels>(backend: &B) {
    const K: usize = 10;
    let all = data::low_rank(3101, 200, 12, 0.9);
    let (table, queries) = (all.view().slice(0..3001).to_matrix(), all.view().slice(3001..3101));
    let found = distances(&in_any_batch(backend, &*indexed(backend, &table, K), &table, queries, K));
    let expected = true_distances(&widen(&table), &widen(&queries.to_matrix()), Measure::Euclidean, K);
    let hits = |(found, expected): (&Vec<f64>, &Vec<f64>)| {
        found.iter().filter(|&&own| own <= expected[K - 1] * 1.00001).count()
    };
    let recall = found.iter().zip(&expected).map(hits).sum::<usize>() as f64 / (100 * K) as f64;
    assert!(recall >= 0.975, "recall {recall}");
}

pub fn a_new_member_finds_its_rare_group<B: Kernels>(backend: &B) {
    let table = data::rare_group(2001, 4);
    let queries =
        data::changed(&data::rare_group(45, 45), |_, column, x| if column < 100 { -x / 2.0 } else { x });
    let found = in_any_batch(backend, &*indexed(backend, &table, 7), &table, queries.view(), 4);
    assert!(found.all_indices().iter().all(|&row| row < 4), "{:?}", found.all_indices());
}

pub fn the_field_matches_the_sum_over_the_map<B: Kernels>(backend: &B) {
    for (rows, dims, dof, theta, allowed) in [
        (1, 2, 1.0, 0.5, 1e-3),
        (101, 1, 1.0, 0.0, 1e-3),
        (1000, 3, 0.7, 0.0, 1e-3),
        (3001, 2, 1.0, 0.5, 0.03),
    ] {
        let map = data::scaled(&data::clusters(rows, dims, 5, 4.0), 3.0);
        let targets = Matrix::from_fn(3 * Tree::GROUP, dims, |row, axis| {
            (row >> (3 * axis)) as f32 % 40.0 * 0.35 - 2.0
        });
        let found = backend
            .repulsion_at(&load(backend, &map), &load(backend, &targets), dof, Tree { theta })
            .unwrap();
        let map = widen(&map);
        let field = |target: &Vec<f64>| {
            let (force, total) = kernel::push(target, map.iter(), f64::from(dof));
            force.into_iter().map(|along| along / total).collect()
        };
        let expected: Rows = widen(&targets).iter().map(field).collect();
        check::in_norm(&format!("the field of {rows} × {dims}"), &widen(&found), &expected, allowed);
    }
}

pub fn tsne_rows_follow_the_formula<B: Kernels>(backend: &B) {
    for (dims, k, dof) in [(1, 1, 1.0), (2, 15, 1.0), (3, 37, 0.5)] {
        let (map, anchors, field, spec) = tsne_case(dims, k, dof);
        let found =
            backend.place_tsne(&load(backend, &map), &load(backend, &field), &anchors, &spec).unwrap();
        check_moves(&found, &placing::tsne(&widen(&map), &widen(&field), &anchors, &spec), &anchors);
    }
}

pub fn umap_rows_follow_the_formula<B: Kernels>(backend: &B) {
    for (dims, k) in [(1, 1), (2, 14), (5, 37), (17, 14)] {
        let (map, anchors, pool, spec) = umap_case(dims, k);
        let found = backend.place_umap(&load(backend, &map), &load(backend, &pool), &anchors, &spec).unwrap();
        check_moves(
            &found,
            &placing::umap(&widen(&map), &transpose(&widen(&pool)), &anchors, &spec),
            &anchors,
        );
    }
}

pub fn fingerprint<B: Kernels>(backend: &B) -> Fingerprint {
    let (mut print, (map, anchors, field, spec)) = (Fingerprint::default(), tsne_case(3, 15, 1.0));
    let (fixed, targets) = (load(backend, &map), data::normal(20 * Tree::GROUP, 3, 9));
    print.matrix(
        "field",
        &backend.repulsion_at(&fixed, &load(backend, &targets), 1.0, Tree { theta: 0.5 }).unwrap(),
    );
    print.matrix("t-SNE", &backend.place_tsne(&fixed, &load(backend, &field), &anchors, &spec).unwrap());
    let (_, anchors, pool, spec) = umap_case(3, 14);
    print.matrix("UMAP", &backend.place_umap(&fixed, &load(backend, &pool), &anchors, &spec).unwrap());
    print
}

/// The lists of all queries together, which those of single ones and of a slice must equal.
fn in_any_batch<B: Kernels>(
    backend: &B,
    index: &dyn Index<B>,
    table: &Matrix,
    queries: MatrixView<'_>,
    k: usize,
) -> Neighbors {
    let table = prepare(backend, table);
    let search = |queries| {
        index.query(backend, Table::Dense(&table), Input::Dense(queries), k, Context::default()).unwrap()
    };
    let all = search(queries);
    for batch in [0..1, 7..40] {
        let (some, entries) = (search(queries.slice(batch.clone())), batch.start * k..batch.end * k);
        assert!(
            some.all_indices() == &all.all_indices()[entries.clone()]
                && some.all_distances() == &all.all_distances()[entries]
        );
    }
    all
}

fn indexed<B: Kernels>(backend: &B, table: &Matrix, k: usize) -> Box<dyn Index<B>> {
    let given = InputShape::data(table.rows(), table.columns());
    let plan = SearchOptions::new().method(SearchMethod::Approximate).resolve(given).unwrap();
    let request = IndexRequest { plan: &plan, k, seed: 0 };
    index::build(backend, Table::Dense(&prepare(backend, table)), request, Context::default()).unwrap()
}

pub(super) fn true_distances(table: &Rows, queries: &Rows, measure: Measure, k: usize) -> Rows {
    let nearest = |query: &Vec<f64>| {
        let mut all: Vec<f64> = table.iter().map(|row| search::distance(query, row, measure)).collect();
        all.sort_by(f64::total_cmp);
        all[..k].to_vec()
    };
    queries.iter().map(nearest).collect()
}

pub(super) fn distances(lists: &Neighbors) -> Rows {
    (0..lists.rows()).map(|row| lists.distances(row).iter().copied().map(f64::from).collect()).collect()
}

fn check_moves(found: &Matrix, expected: &Rows, anchors: &Anchors) {
    let (start, what) = (widen(&anchors.start), format!("moves in {} dimensions", found.columns()));
    check::in_norm(&what, &difference(&widen(found), &start), &difference(expected, &start), TOLERANCE);
}

fn map_and_anchors(dims: usize, k: usize) -> (Matrix, Anchors) {
    const ROWS: usize = 131;
    let draws = || 0..(ROWS * k) as u64;
    let anchors = Anchors {
        rows: draws().map(|at| Key(1).below(at, 500) as u32).collect(),
        weights: draws().map(|at| Key(2).signed_unit(at).max(0.0) / (k as f32).sqrt()).collect(),
        k,
        start: data::scaled(&data::normal(ROWS, dims, 3), 2.0),
        keys: (0..ROWS as u64).map(|row| Key(4).bits(row) as u32).collect(),
    };
    (data::scaled(&data::normal(500, dims, 5), 2.0), anchors)
}

/// Some rows start beyond the lattice.
fn tsne_case(dims: usize, k: usize, dof: f32) -> (Matrix, Anchors, Matrix, TsnePlacing) {
    let ((map, anchors), nodes) =
        (map_and_anchors(dims, k), [0, 1, 2].map(|axis| if axis < dims { 7 - axis as u32 } else { 1 }));
    let field = data::scaled(&data::normal(nodes.iter().product::<u32>() as usize, dims, 6), 0.2);
    let lattice = Lattice { nodes, origin: [-3.0, -2.5, -2.0], spacing: 0.9 };
    (
        map,
        anchors,
        field,
        TsnePlacing { lattice, dof, exaggeration: 1.5, learning_rate: 0.2, momentum: 0.8, iterations: 5 },
    )
}

fn umap_case(dims: usize, k: usize) -> (Matrix, Anchors, Matrix, UmapPlacing) {
    let (map, anchors) = map_and_anchors(dims, k);
    let pool = data::scaled(&data::normal(dims, UmapPlacing::WINDOWS + UmapForces::MAX_NEGATIVES, 7), 4.0);
    let forces = UmapForces { a: 1.58, b: 0.9, repulsion: 1.2, negative_rate: 11.0, momentum: 0.6 };
    (map, anchors, pool, UmapPlacing { forces, steps: vec![0.02, 0.015, 0.01] })
}
