//! Picks the reader of one file's format, and turns its rows into points.

use std::fs::File;
use std::io::Seek;
use std::path::Path;

use super::stack;
use crate::columns::{annotations, barcodes, selection};
use crate::data::Dataset;
use crate::error::{Error, Result, catch_panics};
use crate::formats::array::{self, Array};
use crate::formats::detect::Format;
use crate::formats::{arrow, fcs, hdf5, table, tenx, workbook, zarr};
use crate::options::{Columns, Counts, ReadOptions};
use crate::request::{Parts, Request, one_part};
use crate::rows::unlisted::mark_annotations;
use crate::source::Stream;

pub(super) fn no_rows(path: &Path) -> Error {
    Error::new(path, "there are no rows")
}

/// The parts of one file, as one.
pub(super) fn concatenate(path: &Path, mut parts: Parts) -> Result<Dataset> {
    let mut dataset = parts.next().unwrap_or_else(|| Err(no_rows(path)))?;
    for part in parts {
        stack::append(&mut dataset, part?)?;
    }
    Ok(dataset)
}

/// A file's parts, with a row for each point.
pub(super) fn oriented(request: &Request, open: impl FnOnce(&Request) -> Result<Parts>) -> Result<Parts> {
    let parts = if request.options.transpose { one_part(transposed(request, open)?) } else { open(request)? };
    let (request, mut is_first) = (request.clone(), true);
    Ok(Box::new(parts.map(move |part| {
        let part = part?;
        if std::mem::take(&mut is_first) && part.default_columns.is_some() {
            barcodes::refuse_cells_in_columns(&request, &part)?;
        }
        Ok(part)
    })))
}

/// The options that choose columns refer to the transposed matrix.
fn transposed(request: &Request, open: impl FnOnce(&Request) -> Result<Parts>) -> Result<Dataset> {
    let mut options = request.options.clone();
    (options.columns, options.exclude, options.labels) = (Columns::Numeric, Vec::new(), None);
    (options.carry, options.counts, options.streamed) = (Vec::new(), Counts::Never, false);
    (options.conditions, options.metadata, options.prefers_raw) = (Vec::new(), Vec::new(), false);
    let mut dataset =
        concatenate(&request.path, open(&Request { options, chunked: false, ..request.clone() })?)?;
    // Tables of genes have columns such as `Length` beside the samples, which must not become points.
    let mut request = request.clone();
    if let Some(names) = dataset.names() {
        let exclude = &mut request.options.exclude;
        let kept: Vec<_> = (0..names.len()).filter(|&column| !exclude.contains(&names[column])).collect();
        exclude.retain(|name| !names.contains(name) && dataset.carried.iter().all(|text| text.name != *name));
        if kept.is_empty() {
            return Err(request.error("no column of numbers is left to embed"));
        }
        dataset.keep_columns(&kept)?;
    }
    dataset.transpose().map_err(|stopped| stopped.in_file(&request.path))?;
    let is_table = dataset.default_columns.take().is_some();
    let mut dataset = selection::apply(&request, dataset, &[])?;
    if is_table {
        annotations::carry_transposed(&request, &mut dataset)?;
    }
    Ok(dataset)
}

pub(super) fn open(request: &Request) -> Result<Parts> {
    if zarr::is_store(&request.path) {
        return annotated(request, zarr::read);
    }
    if request.path.is_dir() {
        return tenx::read_folder(request).map(one_part);
    }
    by_format(request, Stream::open(&request.path)?)
}

/// Reads AnnData or its like.
fn annotated(request: &Request, read: impl FnOnce(&Request) -> Result<Dataset>) -> Result<Parts> {
    let dataset = catch_panics(&request.path, || read(&request.with_annotations()))?;
    // Events that are compensated already can be pooled with FCS files that need the flag.
    if request.options.compensate && !dataset.is_compensated() {
        return Err(not_fcs(request));
    }
    Ok(one_part(mark_annotations(request, dataset)))
}

fn not_fcs(request: &Request) -> Error {
    request.error("--compensate is for FCS files, and this is not one").usage()
}

pub(super) fn by_format(request: &Request, stream: Stream) -> Result<Parts> {
    let (format, options) = (Format::of(&stream)?, &request.options);
    if options.compensate && !matches!(format, Format::Fcs | Format::Hdf5) {
        return Err(not_fcs(request));
    }
    if options.key.is_some() && !matches!(format, Format::Zip | Format::Hdf5 | Format::Fcs) {
        return Err(request
            .error("the file holds one matrix, so there is no key, sheet or layer to choose")
            .usage());
    }
    let is_sequential = matches!(format, Format::Table | Format::MatrixMarket)
        || (format == Format::Arrow && !arrow::is_file(&stream));
    let stream = if is_sequential { stream } else { stream.seekable(&options.budget)? };
    // A clone of a file shares its position.
    let mut position =
        stream.position.as_ref().filter(|_| is_sequential).and_then(|file| file.try_clone().ok());
    let parts = match format {
        Format::Table => table::read(request, stream),
        Format::Npy => array::read(request, Array::of_npy(&stream.into_source()?), "NPY"),
        Format::Idx => array::read(request, Array::of_idx(&stream.into_source()?), "IDX"),
        Format::Zip => {
            let source = stream.into_source()?;
            let archive =
                array::Archive::new(source.clone(), &options.budget).map_err(|cause| request.error(cause))?;
            if archive.is_workbook() {
                catch_panics(&request.path, || workbook::read(request, source))
            } else {
                array::read_npz(request, archive).map(one_part)
            }
        }
        Format::MatrixMarket => tenx::read_market(request, stream).map(one_part),
        Format::Hdf5 => {
            let source = stream.into_source()?;
            annotated(request, |request| hdf5::read(request, source))
        }
        Format::Parquet | Format::Arrow => arrow::read(request, stream, format),
        Format::Fcs => fcs::read(request, stream.into_source()?).map(one_part),
    }?;
    let text = "the model was fitted on compensated events, so these rows must be compensated already";
    let mut warning = options.must_be_compensated.then(|| request.warning(text));
    let ReadOptions { budget, progress, .. } = options.clone();
    Ok(Box::new(parts.map(move |part| {
        let mut part = part?;
        if is_sequential {
            let (done, total) = position.as_mut().and_then(bytes_read).unwrap_or((0, 1));
            progress.report(done, total)?;
        }
        part.budget = budget.clone();
        let is_in_doubt = !part.is_compensated();
        part.warnings.extend(warning.take().filter(|_| is_in_doubt));
        Ok(part)
    })))
}

/// How many of its bytes have been read, and how many it has.
fn bytes_read(file: &mut File) -> Option<(usize, usize)> {
    Some((file.stream_position().ok()? as usize, file.metadata().ok()?.len() as usize))
}
