//! Makes a model from a map and what it was fitted to.

use std::sync::Arc;

use nearfold_core::method::{MapOptions, Method, with_method};
use nearfold_core::{Error, Input, Matrix, Result, Rows, RowsView, Stage};
use nearfold_cpu::Cpu;

use super::fitted::{FittedRows, Model};
use super::map::Map;
use super::mapped::{block_rows, each_block, mapped, select};
use crate::call::Call;
use crate::input::{Distances, Inputs, Source};
use crate::layout::FittedMap;
use crate::neighbors::{Duplicates, typical_distance};
use crate::preprocess::{Preprocessed, Preprocessor};

impl Model {
    /// The bytes of the dense rows that a model of this fit would store, for a front end to refuse it before the fit.
    #[doc(hidden)]
    pub fn dense_bytes(inputs: Inputs<'_>, options: &MapOptions) -> Result<u64> {
        let search = options.search_options();
        let shape = inputs.shape_for(&search)?;
        let landmarks = with_method!(options, |M, options| M::landmarks(options));
        let rows = landmarks.map_or(Ok(shape.rows), |landmarks| landmarks.resolve(shape.rows))?;
        let columns = search.resolve(shape)?.pca.or(shape.columns.filter(|_| shape.entries.is_none()));
        Ok((rows * columns.unwrap_or(0) * size_of::<f32>()) as u64)
    }
}

/// The stored rows are preprocessed on the CPU, so that they are the same whichever back end made the map.
pub fn build(call: &Call, inputs: Inputs<'_>, map: &FittedMap) -> Result<Model> {
    let (cpu, fit, landmarks) = (&**call.cpu()?, &map.metadata, map.landmarks.as_deref());
    let (rows, fitted) = (inputs.shape()?.rows, map.layout.rows());
    if rows != fitted {
        return Err(Error::Data(format!("the input has {rows} rows, but the map has {fitted}")));
    }
    let (preprocessor, reference, lengths, duplicates) = match (&fit.preprocessor, inputs.source) {
        (Some(preprocessor), source) if let Some(data) = source.data() => {
            let data = checked(preprocessor, data)?;
            let in_blocks = landmarks.is_none()
                && mapped(data).is_some()
                && !(preprocessor.input.sparse
                    || preprocessor.output().sparse
                    || preprocessor.steps.is_empty());
            let stored = preprocessor.row_bytes(data);
            let made = if preprocessor.steps.is_empty() { stored } else { preprocessor.peak_row_bytes(data) };
            let bytes = match landmarks {
                // Landmarks are copied out first.
                Some(rows) => rows.len() as f64 * (stored + made),
                None if in_blocks => {
                    let kept = size_of::<f32>() * rows * (preprocessor.output().columns + 2);
                    kept as f64 + rows.min(block_rows(data.columns())) as f64 * (stored + made)
                }
                None => rows as f64 * made,
            };
            call.check_memory(Stage::Prepare, bytes)?;
            let chosen = landmarks.map(|rows| select(data, rows));
            let (fitted, lengths) = match &chosen {
                None if in_blocks => apply_in_blocks(cpu, preprocessor, data)?,
                None => preprocessor.apply_with_lengths(cpu, data)?,
                Some(rows) => preprocessor.apply_with_lengths(cpu, rows.view().with_origin_of(data))?,
            };
            // Supplied lists may have been too short to merge the duplicates by.
            let may_repeat = fit.merged_duplicates || fit.repeated_rows > Some(rows / 2);
            let duplicates = may_repeat.then(|| Duplicates::of_rows(cpu, fitted.view())).flatten();
            let (reference, lengths) = match &duplicates {
                Some(Duplicates { distinct, .. }) => {
                    (fitted.view().select(distinct), lengths.map(|lengths| lengths.view().select(distinct)))
                }
                None => (owned(cpu, fitted), lengths),
            };
            (preprocessor.clone(), FittedRows::Preprocessed(reference), lengths, duplicates)
        }
        (None, Source::Distances(matrix)) => {
            let (distances, k) = (Distances::square(matrix)?, fit.placing.neighbors().min(rows - 1));
            let mut lists = distances.nearest(cpu, k, None)?;
            let may_repeat = fit.merged_duplicates && k > 0 && distances.is_whole();
            let duplicates = may_repeat.then(|| Duplicates::of_supplied(&lists)).flatten();
            if let Some(Duplicates { distinct, .. }) = &duplicates {
                lists = distances.nearest(cpu, k, Some(distinct))?;
            }
            (
                Preprocessor::identity(rows),
                FittedRows::Distances(typical_distance(&lists, 0)),
                None,
                duplicates,
            )
        }
        _ => {
            let cause = "a model needs the data or the distances that its map was fitted to; neighbours or a graph alone cannot place new rows";
            return Err(Error::Data(cause.into()));
        }
    };
    let layout = landmarks.map_or_else(|| map.layout.clone(), |rows| map.layout.view().select(rows));
    // A search merges rows at distance 0, and a model only those that are equal. Lists of other sets are of no use.
    let compared = duplicates.as_ref().map_or(layout.rows(), |duplicates| duplicates.distinct.len());
    let lists = fit.lists.clone().filter(|lists| lists.rows() == compared);
    let place =
        |row: &u32| landmarks.map_or(Some(*row), |rows| rows.binary_search(row).ok().map(|at| at as u32));
    Ok(Model {
        reducer: None,
        preprocessor,
        rows: Arc::new(reference),
        lengths,
        lists,
        graph_source: fit.graph_source,
        map: Map::new(layout, duplicates, 1.0),
        disconnected: map.disconnected.iter().filter_map(place).collect(),
        search: fit.search.clone(),
        placing: fit.placing.clone(),
        seed: fit.seed,
        options: fit.options.clone(),
        labels: Vec::new(),
        column_names: None,
        metadata: Default::default(),
        caches: Default::default(),
    })
}

fn checked<'a>(preprocessor: &Preprocessor, data: Input<'a>) -> Result<RowsView<'a>> {
    preprocessor.check_width(data.columns())?;
    let rows = data.on_host("the data")?;
    each_block(rows, |_, block| preprocessor.check(block.into()).map(drop)).map(|()| rows)
}

/// What [`Preprocessor::apply_with_lengths`] gives for dense rows, with only the result held whole.
fn apply_in_blocks<'a>(
    cpu: &Cpu,
    preprocessor: &Preprocessor,
    data: RowsView<'_>,
) -> Result<(Preprocessed<'a>, Option<Matrix>)> {
    let (rows, columns) = (data.rows(), preprocessor.output().columns);
    let (mut values, mut lengths) = (Vec::with_capacity(rows * columns), Vec::new());
    each_block(data, |_, block| {
        let (made, own) = preprocessor.apply_with_lengths(cpu, block)?;
        values.extend_from_slice(made.view().dense().values());
        lengths.extend(own.iter().flat_map(Matrix::values));
        Ok(())
    })?;
    let lengths = preprocessor.normalizes().then(|| Matrix::new(lengths, rows, 2)).transpose()?;
    Ok((Preprocessed::Changed(Rows::Dense(Matrix::new(values, rows, columns)?)), lengths))
}

/// One thread would take five times as long to copy a large table.
fn owned(cpu: &Cpu, rows: Preprocessed<'_>) -> Rows {
    match rows {
        Preprocessed::Same(RowsView::Dense(rows)) => Rows::Dense(cpu.stack(rows, rows.slice(0..0))),
        other => other.into_rows(),
    }
}
