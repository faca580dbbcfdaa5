//! The calls that make no map. Each result ends in its report, as JSON.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::arrays::{self, Array, Buffer};
use crate::inputs::{PyInputs, Rows};
use crate::maps::delivered;
use crate::options::Options;
use crate::run::Run;

fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("a report has only text keys")
}

/// Indices and distances.
#[pyfunction]
pub fn knn<'py>(
    py: Python<'py>,
    data: Rows,
    queries: Option<Rows>,
    options: Options<'_>,
    run: Run,
) -> PyResult<(Array<'py>, Array<'py>, String)> {
    let (data, queries, options) =
        (data.input()?, queries.as_ref().map(Rows::input).transpose()?, options.knn()?);
    let found = run.call(py, |engine| match queries {
        Some(queries) => engine.knn_query(data, queries, &options),
        None => engine.knn(data, &options),
    })?;
    let (report, lists) = (run.report(found.report()), found.into_neighbors());
    let (shape, (indices, distances)) = ([lists.rows(), lists.k()], lists.into_parts());
    Ok((arrays::array(py, indices, &shape)?, arrays::array(py, distances, &shape)?, report))
}

/// Weights, columns and offsets.
#[pyfunction]
pub fn graph<'py>(
    py: Python<'py>,
    method: &str,
    inputs: PyInputs,
    options: Options<'_>,
    run: Run,
) -> PyResult<([Array<'py>; 3], String)> {
    let inputs = inputs.inputs()?;
    let made = if method == "tsne" {
        let options = options.tsne()?;
        run.call(py, |engine| engine.affinities(inputs, &options))?
    } else {
        let options = options.umap()?;
        run.call(py, |engine| engine.fuzzy_graph(inputs, &options))?
    };
    let graph = made.graph();
    let arrays = [
        arrays::vector(py, graph.weights().to_vec())?,
        arrays::vector(py, graph.columns().to_vec())?,
        arrays::vector(py, graph.offsets().to_vec())?,
    ];
    Ok((arrays, run.report(made.report())))
}

/// Scores and loadings; means and scales.
#[pyfunction]
pub fn pca<'py>(
    py: Python<'py>,
    data: Rows,
    options: Options<'_>,
    run: Run,
) -> PyResult<([Array<'py>; 2], [Vec<f64>; 2], String)> {
    let (data, options) = (data.input()?, options.pca()?);
    let found = run.call(py, |engine| engine.pca(data, &options))?;
    let (loadings, columns) = (found.loadings().clone(), [found.mean().to_vec(), found.scale().to_vec()]);
    let (report, resident) = (run.report(found.report()), found.device_scores().cloned());
    Ok(([delivered(py, found.into_scores(), resident)?, arrays::matrix(py, loadings)?], columns, report))
}

#[pyfunction]
pub fn landmarks<'py>(
    py: Python<'py>,
    data: Rows,
    options: Options<'_>,
    run: Run,
) -> PyResult<(Array<'py>, String)> {
    let size = options.choose("landmarks")?.ok_or_else(|| PyTypeError::new_err("how many landmarks?"))?;
    let (data, (search, seed)) =
        (data.input()?, options.finish((options.search()?, options.take::<u64>("seed")?))?);
    let chosen = run.call(py, |engine| engine.select_landmarks(data, size, &search, seed))?;
    let report = run.report(chosen.report());
    Ok((arrays::vector(py, chosen.into_rows())?, report))
}

#[pyfunction]
pub fn cluster<'py>(
    py: Python<'py>,
    inputs: PyInputs,
    options: Options<'_>,
    run: Run,
) -> PyResult<(Array<'py>, String)> {
    let (inputs, options) = (inputs.inputs()?, options.cluster()?);
    let found = run.call(py, |engine| engine.cluster(inputs, &options))?;
    Ok((arrays::vector(py, found.membership().to_vec())?, run.report(found.report())))
}

#[pyfunction]
pub fn evaluate(
    py: Python<'_>,
    data: Rows,
    layout: Buffer<f32>,
    labels: Option<Buffer<u32>>,
    options: Options<'_>,
    run: Run,
) -> PyResult<String> {
    let options = options.evaluate()?.labels(labels.as_ref().map(Buffer::values));
    let (data, layout) = (data.input()?, layout.matrix()?);
    run.call(py, |engine| engine.evaluate(data, layout, &options)).map(|scores| json(&scores))
}

#[pyfunction]
pub fn compare(
    py: Python<'_>,
    first: Buffer<f32>,
    second: Buffer<f32>,
    options: Options<'_>,
    run: Run,
) -> PyResult<String> {
    let (first, second, options) = (first.matrix()?, second.matrix()?, options.compare()?);
    run.call(py, |engine| engine.compare(first, second, &options)).map(|scores| json(&scores))
}

#[pyfunction]
pub fn devices(py: Python<'_>) -> String {
    json(&py.detach(nearfold::devices))
}
