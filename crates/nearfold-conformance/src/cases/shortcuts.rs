//! What an index may offer beyond its own search: a quicker exact search of a sample, and the mutual search.

use nearfold_core::backend::{Kernels, SearchParams};
use nearfold_core::options::{SearchMethod, SearchPlan};
use nearfold_core::random::Key;
use nearfold_core::{Context, Measure, Metric, Neighbors};

use super::index::Indexed;
use super::search::{MEASURES, checked_recall};
use super::{every_row, prepare};
use crate::check::Fingerprint;
use crate::data;
use crate::reference::widen;

/// Tests a back end that has both of these searches.
#[macro_export]
macro_rules! shortcuts {
    ($open:ident) => {
        $crate::stage! { shortcuts, $open:
            a_sample_is_exact_whatever_the_projection_hides,
            a_pair_is_found_if_either_row_probes_the_other,
            high_intrinsic_dimensions_are_searched_mutually,
        }
    };
}

pub fn a_sample_is_exact_whatever_the_projection_hides<B: Kernels>(backend: &B) {
    let (thin, noise) = (data::low_rank(7001, 16, 16, 0.6), data::normal(7001, 16, 1));
    let apart = data::changed(&thin, |row, _, x| x + (row % 3) as f32 * 1e4);
    let queries = Key(1).sample(7001, 31);
    for (matrix, measure) in
        [(&thin, Measure::HalfSquared), (&noise, Measure::Euclidean), (&apart, Measure::Euclidean)]
    {
        let Indexed { table, index, rows, .. } = Indexed::new(backend, matrix, measure, 5, Some(4));
        let found = backend.search_sample(&table, &index, measure, &queries, 3, Context::default()).unwrap();
        let recall = checked_recall(&rows, measure, &queries, 3, &backend.download_neighbors(found).unwrap());
        assert!(recall == 1.0, "{measure:?}: recall {recall}");
    }
}

fn mutual_lists<B: Kernels>(
    backend: &B,
    indexed: &Indexed<'_, B>,
    k: usize,
    params: SearchParams,
) -> Neighbors {
    let found = backend.search_mutually(&indexed.table, &indexed.index, k, params, Context::default());
    backend.download_neighbors(found.unwrap()).unwrap()
}

pub fn a_pair_is_found_if_either_row_probes_the_other<B: Kernels>(backend: &B) {
    const K: usize = 7;
    let (matrix, everyone) = (data::normal(1000, 27, 2), every_row(1000));
    let params = SearchParams { probes: 4, candidates: 5 * K };
    for measure in MEASURES {
        let indexed = Indexed::new(backend, &matrix, measure, 29, None);
        let found = mutual_lists(backend, &indexed, K, params);
        let recall = checked_recall(&indexed.rows, measure, &everyone, K, &found);
        assert!(recall > indexed.recall(None, K, params) + 0.05, "{measure:?}: recall {recall}");

        let truth = data::neighbors_by(&matrix, measure, K);
        let rows: Vec<u32> = everyone.iter().flat_map(|&row| [row; K]).collect();
        let ranks =
            |queries, targets| backend.probe_ranks(&indexed.table, &indexed.index, queries, targets).unwrap();
        let (out, back) = (ranks(&rows, truth.all_indices()), ranks(truth.all_indices(), &rows));
        for (at, (&row, target)) in rows.iter().zip(truth.all_indices()).enumerate() {
            let probed = (out[at].min(back[at]) as usize) < params.probes;
            assert_eq!(
                found.indices(row as usize).contains(target),
                probed,
                "{measure:?}: rows {row} and {target}"
            );
        }
    }
}

pub fn high_intrinsic_dimensions_are_searched_mutually<B: Kernels>(backend: &B) {
    const K: usize = 7;
    let (matrix, metric) = (data::clusters(24_000, 128, 2400, 0.7), Metric::Euclidean);
    let plan = SearchPlan { metric, method: SearchMethod::Auto, recall: 0.99, ..SearchPlan::default() };
    let (lists, report) =
        super::find_all(backend, &prepare(backend, &matrix), &plan, (K, 5), Context::default());
    let (lists, queries) = (backend.download_neighbors(lists).unwrap(), Key(3).sample(matrix.rows(), 400));
    let entries = |at: usize| {
        let row = queries[at] as usize;
        lists.distances(row).iter().copied().zip(lists.indices(row).iter().copied()).collect::<Vec<_>>()
    };
    let (distances, indices) = (0..queries.len()).flat_map(entries).unzip();
    let sampled = Neighbors::from_sorted(indices, distances, queries.len(), K);
    let recall = checked_recall(&widen(&matrix), Measure::Euclidean, &queries, K, &sampled);
    assert!(report.mutual && report.recall >= 0.99 && recall >= 0.985, "recall {recall}, with {report:?}");
}

pub fn fingerprint<B: Kernels>(backend: &B) -> Fingerprint {
    let (matrix, mut bits) = (data::normal(3001, 27, 3), Fingerprint::default());
    let indexed = Indexed::new(backend, &matrix, Measure::Euclidean, 67, None);
    bits.neighbors(
        "search_mutually",
        &mutual_lists(backend, &indexed, 7, SearchParams { probes: 9, candidates: 8 }),
    );
    bits
}
