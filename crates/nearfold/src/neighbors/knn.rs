//! Neighbour lists as a result of their own.

use nearfold_core::backend::Kernels;
use nearfold_core::index;
use nearfold_core::memory::{Estimate, Memory};
use nearfold_core::options::{InputShape, KnnOptions, KnnPlan};
use nearfold_core::{Input, Metric, Neighbors, Result, RowsView, Stage};

use super::reference::Reference;
use super::search::{self, request, search};
use crate::call::{Call, Report, Run, on_backend};
use crate::input::Inputs;
use crate::preprocess::steps::UnitRows;
use crate::preprocess::{self, Preprocessing};

/// A query's number, its cell and its place in the search's order.
const BYTES_PER_QUERY: f64 = 24.0;
/// Smaller blocks of queries would spend their time on launches.
const LEAST_BLOCK_VALUES: usize = 1 << 20;

/// The result of a neighbour search.
#[derive(Debug, Clone, PartialEq)]
pub struct Knn {
    neighbors: Neighbors,
    report: Report,
}

impl Knn {
    /// Each row's nearest other rows.
    pub fn neighbors(&self) -> &Neighbors {
        &self.neighbors
    }

    /// The same, without a copy.
    pub fn into_neighbors(self) -> Neighbors {
        self.neighbors
    }

    /// The account of the call.
    pub fn report(&self) -> &Report {
        &self.report
    }
}

pub fn knn(call: &Call, data: Input<'_>, options: &KnnOptions) -> Result<Knn> {
    let (shape, plan) = resolve(call, data, options)?;
    let neighbors = on_backend!(call.open(shape.rows, shape.gpu)?, |backend| {
        let mut run = Run::new(call, &*backend)?;
        run.check_memory(&estimate_lists(&run, shape, &plan), Some(shape))?;
        among_themselves(&run, data, &plan)?
    });
    Ok(Knn { neighbors, report: call.report() })
}

pub fn knn_query(call: &Call, data: Input<'_>, queries: Input<'_>, options: &KnnOptions) -> Result<Knn> {
    let (shape, plan) = resolve(call, data, options)?;
    let (data, queries) = (data.on_host("the data")?, queries.on_host("the data")?);
    let neighbors = on_backend!(call.open(shape.rows, None)?, |backend| {
        let mut run = Run::new(call, &*backend)?;
        // The index holds all rows, so only a GPU's preprocessing gains from blocks.
        let input = run.on_gpu().then_some(shape);
        run.check_memory(&estimate_queries(&run, shape, &plan, queries), input)?;
        for_queries(&run, data, queries, &plan)?
    });
    Ok(Knn { neighbors, report: call.report() })
}

fn resolve(call: &Call, data: Input<'_>, options: &KnnOptions) -> Result<(InputShape, KnnPlan)> {
    let shape = Inputs::new(data).shape_for(&options.search_options())?;
    let plan = options.resolve(shape, call.context())?;
    call.describe(shape, &plan);
    Ok((shape, plan))
}

fn among_themselves<B: Kernels>(run: &Run<'_, B>, input: Input<'_>, plan: &KnnPlan) -> Result<Neighbors> {
    let data = preprocess::fit(run, input, &plan.search, plan.seed)?.data;
    let (lists, unit) =
        (search(run, &data, plan, plan.k)?, plan.search.metric.distance_unit(data.unit(), input.columns()));
    run.stage(Stage::Neighbors, |_| run.backend.download_neighbors(lists)?.rescaled(unit))
}

/// The memory of a call that ends with the data's own lists on the host.
pub fn estimate_lists<B: Kernels>(run: &Run<'_, B>, shape: InputShape, plan: &KnnPlan) -> Estimate {
    let mut estimate = preprocess::estimate(run, shape, &plan.search);
    search::estimate(run.backend, &mut estimate, plan);
    let lists = estimate.list_bytes(plan.k);
    estimate.record_peak(Memory::layout(lists) + estimate.transfer(lists));
    estimate
}

/// The data is preprocessed twice: to fit the steps, and then as the queries are, so that equal rows get equal bits.
fn for_queries<B: Kernels>(
    run: &Run<'_, B>,
    rows: RowsView<'_>,
    queries: RowsView<'_>,
    plan: &KnnPlan,
) -> Result<Neighbors> {
    let Preprocessing { data, preprocessor } = preprocess::fit(run, rows.into(), &plan.search, plan.seed)?;
    let (backend, unit, k) =
        (run.backend, plan.search.metric.distance_unit(data.unit(), rows.columns()), plan.k.max(1));
    drop(data);
    preprocessor.check(queries.into())?;
    // The estimate has found room on a GPU for the data or a block of it, but not for the raw queries.
    let fitting = rows.rows().max(LEAST_BLOCK_VALUES / rows.columns());
    let block_rows = run.block_rows().unwrap_or(if run.on_gpu() { fitting } else { usize::MAX });
    let (lists, how) = run.stage(Stage::Neighbors, |context| {
        let rows = preprocessor.apply_in_blocks(backend, rows, block_rows)?;
        let reference = Reference::load(backend, rows.view(), None)?;
        let index = index::build(backend, reference.table(), request(plan, k), context)?;
        let lists = match queries.rows() {
            0 => Neighbors::from_sorted(Vec::new(), Vec::new(), 0, k),
            _ => reference.nearest(
                backend,
                &*index,
                (preprocessor.apply_in_blocks(backend, queries, block_rows)?.view(), 0),
                k,
                context,
            )?,
        };
        Ok((lists.rescaled(unit)?, index.report()))
    })?;
    run.call.note(|report| report.search = Some(how));
    Ok(lists)
}

fn estimate_queries<B: Kernels>(
    run: &Run<'_, B>,
    shape: InputShape,
    plan: &KnnPlan,
    queries: RowsView<'_>,
) -> Estimate {
    let (mut estimate, search) = (preprocess::estimate(run, shape, &plan.search), &plan.search);
    let (count, dense) =
        (queries.rows() as f64, 4.0 * shape.columns.unwrap_or(0) as f64 * queries.rows() as f64);
    // The queries in the data's storage. Sparse rows are gathered in arrays that double.
    let stored = match shape.entries {
        Some(_) => 16.0 * (queries.entries_as_sparse() as f64 + count),
        None => dense,
    };
    let converted = queries.entries().is_some() != shape.entries.is_some();
    let has_own_step =
        !search.metric.takes_coordinates() && (search.metric != Metric::Hamming || shape.entries.is_some());
    let (early, normalized) = (
        usize::from(converted) + usize::from(search.arcsinh.is_some()) + usize::from(has_own_step),
        usize::from(UnitRows::fit(search.metric).is_some()),
    );
    // A step's input is dropped once its output is whole.
    let copies = |steps: usize| steps.min(2) as f64;
    let preprocessed = match search.pca {
        Some(_) => {
            stored * copies(early) + 4.0 * (estimate.columns + 1) as f64 * count * copies(1 + normalized)
        }
        None => (stored + 4.0 * count) * copies(early + usize::from(search.standardize) + normalized),
    };
    estimate.stage = Stage::Neighbors;
    // Only the data shows whether outliers make a reduction standardise first.
    estimate.record_peak(Memory::host(
        preprocessed + stored * f64::from(search.standardize && search.pca.is_some()),
    ));
    let lists = 8.0 * plan.k as f64 * count;
    estimate.held.host += preprocessed + lists + BYTES_PER_QUERY * count;
    if run.on_gpu() {
        estimate.held.layout +=
            lists + estimate.entries.map_or(4.0 * estimate.columns as f64 * count, |_| stored);
    }
    let (index, working) =
        index::estimate_index(run.backend, &mut estimate, request(plan, plan.k), queries.rows());
    estimate.record_peak(index + working + Memory::layout(estimate.list_bytes(plan.k)));
    estimate
}

#[cfg(test)]
mod tests {
    use nearfold_core::options::SearchOptions;
    use nearfold_core::random::Key;
    use nearfold_core::{Error, Matrix};

    use super::*;
    use crate::call::Blocks;

    /// The last block has fewer rows than a list.
    fn knn(data: &Matrix, search: SearchOptions, block_rows: Option<usize>) -> Result<Neighbors> {
        let call = Call::new(Default::default(), "knn");
        let plan = resolve(&call, data.into(), &KnnOptions::new().k(7).search(search.recall(1.0)))?.1;
        among_themselves(&in_blocks(&call, block_rows), data.into(), &plan)
    }

    fn in_blocks(call: &Call, rows: Option<usize>) -> Run<'_, nearfold_cpu::Cpu> {
        let blocks = |rows| Blocks {
            shard_rows: rows,
            block_rows: rows,
            searched_rows: rows,
            queues: 1,
            holds_all: false,
            spills: false,
            on_gpu: false,
            log: call.log.clone(),
        };
        Run { blocks: rows.map(blocks), ..Run::new(call, &**call.cpu().unwrap()).unwrap() }
    }

    #[test]
    fn queries_in_blocks_get_the_neighbours_of_the_whole() {
        let data = Matrix::from_fn(300, 9, |row, column| Key(row as u64).signed_unit(column as u64));
        let (rows, queries) = (RowsView::Dense(data.view().slice(0..150)), RowsView::Dense(data.view()));
        let options = KnnOptions::new().k(3).search(SearchOptions::new().pca(4).metric(Metric::Cosine));
        let [whole, streamed] = [None, Some(64)].map(|block_rows| {
            let call = Call::new(Default::default(), "knn");
            let plan = resolve(&call, rows.into(), &options).unwrap().1;
            for_queries(&in_blocks(&call, block_rows), rows, queries, &plan).unwrap()
        });
        assert_eq!(whole.all_indices(), streamed.all_indices());
    }

    #[test]
    fn blocks_give_the_neighbours_of_the_whole() {
        // The mean drifts from block to block.
        let value = |row: usize, column: usize| {
            Key(row as u64).signed_unit(column as u64) * (column + 1) as f32 + row as f32 / 50.0
        };
        let (mut data, search) = (Matrix::from_fn(195, 9, value), SearchOptions::new);
        for search in [
            search(),
            search().standardize(true).metric(Metric::Correlation),
            search().standardize(true).pca(3),
            search().arcsinh(vec![2.0]),
            search().metric(Metric::Chebyshev),
            search().metric(Metric::Jaccard),
        ] {
            let (whole, streamed) =
                (knn(&data, search.clone(), None).unwrap(), knn(&data, search, Some(64)).unwrap());
            assert_eq!(whole.all_indices(), streamed.all_indices());
            assert!(
                whole
                    .all_distances()
                    .iter()
                    .zip(streamed.all_distances())
                    .all(|(a, b)| (a - b).abs() <= 1e-3 * a)
            );
        }
        let counts =
            Matrix::from_fn(195, 9, |row, column| value(row, column).max(0.0) * f32::from(row != 150));
        let [whole, streamed] =
            [None, Some(64)].map(|rows| knn(&counts, search().metric(Metric::Hellinger), rows).unwrap());
        assert!(
            whole.all_distances().iter().zip(streamed.all_distances()).all(|(a, b)| (a - b).abs() <= 1e-6)
        );
        // A far row must not take the components.
        data.values_mut()[130 * 9 + 4] = 1e7;
        let [whole, streamed] = [None, Some(64)].map(|rows| knn(&data, search().pca(3), rows).unwrap());
        assert_eq!(whole.all_indices()[..130 * 7], streamed.all_indices()[..130 * 7]);
        data.values_mut()[130 * 9 + 4] = f32::NAN;
        assert!(matches!(knn(&data, search(), Some(64)), Err(Error::NotFinite { row: 130, column: 4, .. })));
    }
}
