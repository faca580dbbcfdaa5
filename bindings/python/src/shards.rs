//! The steps of the search in shards, which `nearfold.dask` runs as tasks.

use nearfold::Neighbors;
use nearfold::shards::{self, Cells, Router, ShardedSearch};
use pyo3::prelude::*;

use crate::arrays::{self, Array, Buffer};
use crate::options::Keywords;
use crate::run::Run;

/// Indices and distances.
#[derive(FromPyObject)]
pub struct Lists(Buffer<u32>, Buffer<f32>);

impl Lists {
    fn to_neighbors(&self) -> PyResult<Neighbors> {
        let (rows, k) = self.0.shape()?;
        Ok(Neighbors::from_sorted(self.0.values().to_vec(), self.1.values().to_vec(), rows, k))
    }
}

/// The cells' centres, each cell's shard, each shard's floor, and where the outskirts begin.
#[derive(FromPyObject)]
pub struct RouterParts(Buffer<f32>, Buffer<u32>, Buffer<f32>, Buffer<f32>);

fn vectors(py: Python<'_>, all: impl IntoIterator<Item = Vec<u32>>) -> PyResult<Vec<Array<'_>>> {
    all.into_iter().map(|rows| arrays::vector(py, rows)).collect()
}

#[pyfunction]
pub fn shard_attempts() -> Vec<f64> {
    shards::ATTEMPTS.to_vec()
}

/// Whatever the number of neighbours.
#[pyfunction]
pub fn least_shard_rows(rows: usize) -> usize {
    shards::least_shard_rows(rows, 0)
}

#[pyfunction]
pub fn shard_samples<'py>(
    py: Python<'py>,
    shape: (usize, usize),
    options: Keywords<'_>,
    run: Run,
) -> PyResult<Vec<Array<'py>>> {
    let search = ShardedSearch { rows: shape.0, columns: shape.1, options: &options.parse()? };
    vectors(py, run.call(py, |engine| engine.shard_samples(search))?)
}

/// The router, unless all rows make one shard, and the recall that each search must reach.
#[pyfunction]
pub fn plan_shards<'py>(
    py: Python<'py>,
    rows: usize,
    known: (Buffer<u32>, Buffer<f32>),
    truth: Lists,
    share: f64,
    options: Keywords<'_>,
    run: Run,
) -> PyResult<(Option<[Array<'py>; 4]>, f64)> {
    let (known, truth) = ((known.0.values(), known.1.matrix()?), truth.to_neighbors()?);
    let search = ShardedSearch { rows, columns: known.1.columns(), options: &options.parse()? };
    let plan = run.call(py, |engine| engine.plan_shards(search, known, truth, share))?;
    let parts = |Router { cells, shard_of, floors, outskirts }| {
        PyResult::Ok([
            arrays::matrix(py, cells.centres)?,
            arrays::vector(py, shard_of)?,
            arrays::vector(py, floors)?,
            arrays::vector(py, vec![outskirts])?,
        ])
    };
    Ok((plan.router.map(parts).transpose()?, plan.recall))
}

#[pyfunction]
pub fn route<'py>(
    py: Python<'py>,
    router: RouterParts,
    rows: Buffer<f32>,
    run: Run,
) -> PyResult<Vec<Array<'py>>> {
    let (cells, rows) = (Cells { centres: router.0.matrix()?.to_matrix() }, rows.matrix()?);
    let (shard_of, floors) = (router.1.values().to_vec(), router.2.values().to_vec());
    let router = Router { cells, shard_of, floors, outskirts: router.3.values()[0] };
    vectors(py, run.call(py, |engine| engine.route(&router, rows))?)
}

/// For each search of a shard, the bounds of its two stretches of the members.
#[pyfunction]
pub fn shard_stretches(members: usize, shard_rows: usize) -> Vec<[(usize, usize); 2]> {
    shards::stretches(members, shard_rows).map(|both| both.map(|part| (part.start, part.end))).collect()
}

/// Lists of this `shape`, from those that were found for some rising rows each.
#[pyfunction]
pub fn merge_lists<'py>(
    py: Python<'py>,
    shape: [usize; 2],
    found: Vec<(Buffer<u32>, Lists)>,
) -> PyResult<[Array<'py>; 2]> {
    let mut lists = Neighbors::empty(shape[0], shape[1]);
    for (rows, offered) in &found {
        let found = (rows.values(), &offered.to_neighbors()?);
        py.detach(|| shards::merge_lists(&mut lists, found, |_, index| Some(index), shards::Threads::one()));
    }
    let (indices, distances) = lists.into_parts();
    Ok([arrays::array(py, indices, &shape)?, arrays::array(py, distances, &shape)?])
}

/// The share of the `truth` that was `found`.
#[pyfunction]
pub fn recall(truth: Lists, found: Lists) -> PyResult<f64> {
    Ok(shards::recall(&truth.to_neighbors()?, &found.to_neighbors()?).mean)
}
