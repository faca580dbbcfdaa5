//! Reads input files, each in its own format, and stacks their rows.

pub(crate) mod folders;
mod lakehouse;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::ThreadPool;

use crate::columns::stacking::FirstFile;
use crate::columns::{annotations, barcodes, missing, selection};
use crate::data::{Dataset, TextColumn, thread_pool};
use crate::error::{Error, Result, catch_panics};
use crate::formats::array::{self, Array};
use crate::formats::detect::Format;
use crate::formats::{arrow, fcs, hdf5, table, tenx, workbook, zarr};
use crate::options::{Columns, FILE_COLUMN, Missing, ReadOptions};
use crate::request::{Parts, Request, one_part};
use crate::source::Stream;

/// Reads `first`, then puts the rows of each of `more` below it.
pub fn read(first: &Path, more: &[impl AsRef<Path>], options: &ReadOptions) -> Result<Dataset> {
    let requests = Request::for_each(files(first, more)?, options, false);
    thread_pool(first, options.threads)?.install(|| read_whole(first, stacked(requests), options))
}

/// As [`read`], for contents that are in memory, on the threads of the caller's pool.
pub fn read_bytes(name: &Path, contents: Vec<u8>, options: &ReadOptions) -> Result<Dataset> {
    let (path, options) = (name.to_owned(), options.clone());
    let request = Request { path, options, sample: "sample".into(), ..Request::default() };
    let parts = oriented(&request, |request| by_format(request, Stream::of_bytes(name, contents)?))?;
    read_whole(name, parts, &request.options)
}

/// The rows that [`read`] gives, a few at a time. Tables, NPY, Parquet and Arrow are never held whole,
/// unless they are transposed or their missing values take the mean.
pub fn read_chunks(first: &Path, more: &[impl AsRef<Path>], options: &ReadOptions) -> Result<Chunks> {
    let parts = if options.missing == Missing::Mean {
        one_part(read(first, more, options)?)
    } else {
        let parts = stacked(Request::for_each(files(first, more)?, options, true));
        missing::in_chunks(first, annotations::in_chunks(parts, options), options)
    };
    Ok(Chunks { parts, pool: thread_pool(first, options.threads)?, path: first.to_owned(), failed: false })
}

/// Each chunk has the same numeric columns. It has no rows if all of them were dropped.
pub struct Chunks {
    parts: Parts,
    pool: ThreadPool,
    path: PathBuf,
    failed: bool,
}

impl Chunks {
    /// The first chunk, and the rest.
    pub fn split_first(mut self) -> Result<(Dataset, Self)> {
        Ok((self.next().unwrap_or_else(|| Err(no_rows(&self.path)))?, self))
    }
}

fn no_rows(path: &Path) -> Error {
    Error::new(path, "there are no rows")
}

impl Iterator for Chunks {
    type Item = Result<Dataset>;

    fn next(&mut self) -> Option<Self::Item> {
        let chunk = if self.failed { None } else { self.pool.install(|| self.parts.next()) }?;
        self.failed = chunk.is_err();
        Some(chunk)
    }
}

fn files(first: &Path, more: &[impl AsRef<Path>]) -> Result<Vec<PathBuf>> {
    folders::expand([first].into_iter().chain(more.iter().map(AsRef::as_ref)))
}

/// The parts of every file, with the columns of the first.
fn stacked(requests: Vec<Request>) -> Parts {
    let mut known = requests[0].options.fitted.clone();
    let columns = requests[0].options.columns.clone();
    let parts = requests.into_iter().flat_map(|request| {
        let parts = oriented(&request, open).unwrap_or_else(|error| Box::new(std::iter::once(Err(error))));
        parts.map(move |part| Ok((with_file_name(part?, &request), request.path.clone())))
    });
    let mut first_file: Option<FirstFile> = None;
    Box::new(parts.map(move |part| {
        let (mut part, path) = part?;
        known.align(&mut part, &path, &columns)?;
        first_file.get_or_insert_with(|| FirstFile::of(&part, &path)).align(&mut part, &path)?;
        Ok(part)
    }))
}

fn with_file_name(mut part: Dataset, request: &Request) -> Dataset {
    if request.options.name_files
        && request.is_pooled()
        && part.text().iter().all(|column| column.name != FILE_COLUMN)
    {
        let column = TextColumn { name: FILE_COLUMN.into(), cells: vec![request.sample.clone(); part.rows] };
        part.add_text(column, part.labels.is_none());
    }
    part
}

fn read_whole(path: &Path, parts: Parts, options: &ReadOptions) -> Result<Dataset> {
    // The parts of one table share its header.
    let (mut bounds, mut default_columns) = (vec![0], None);
    let parts = parts.inspect(|part| {
        let Ok(part) = part else { return };
        let before = std::mem::replace(&mut default_columns, part.default_columns.clone());
        let end = bounds[bounds.len() - 1] + part.rows;
        if before.zip(part.default_columns.as_ref()).is_some_and(|(before, own)| Arc::ptr_eq(&before, own)) {
            bounds.pop();
        }
        bounds.push(end);
    });
    let mut dataset = concatenate(path, parts)?;
    annotations::carry_counters(&mut dataset, &bounds, options);
    missing::handle(path, &mut dataset, options)?;
    dataset.infer_types();
    Ok(dataset)
}

fn concatenate(path: &Path, mut parts: impl Iterator<Item = Result<Dataset>>) -> Result<Dataset> {
    let mut dataset = parts.next().unwrap_or_else(|| Err(no_rows(path)))?;
    for part in parts {
        dataset.reserve_for_parts();
        dataset.append(part?);
    }
    Ok(dataset)
}

/// A file's parts with a row for each point, and with the columns in the order and form that are wanted.
fn oriented(request: &Request, open: impl FnOnce(&Request) -> Result<Parts>) -> Result<Parts> {
    let parts = if request.options.transpose { one_part(transposed(request, open)?) } else { open(request)? };
    let (request, mut is_first) = (request.clone(), true);
    Ok(Box::new(parts.map(move |part| {
        let mut part = part?;
        if std::mem::take(&mut is_first) && part.default_columns.is_some() {
            barcodes::refuse_cells_in_columns(&request, &part)?;
        }
        if let Columns::Named(names) = &request.options.columns {
            part.order_columns(names);
        }
        if !request.options.sparse {
            part.make_dense().map_err(|cause| request.error(cause))?;
        }
        Ok(part)
    })))
}

/// The options that choose columns refer to the transposed matrix.
fn transposed(request: &Request, open: impl FnOnce(&Request) -> Result<Parts>) -> Result<Dataset> {
    let mut options = request.options.clone();
    (options.columns, options.exclude, options.labels) = (Columns::Numeric, Vec::new(), None);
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
        dataset.keep_columns(&kept);
    }
    dataset.transpose().map_err(|cause| request.error(cause))?;
    let is_table = dataset.default_columns.take().is_some();
    let mut dataset = selection::apply(&request, dataset, &[])?;
    if is_table {
        annotations::carry_transposed(&request, &mut dataset);
    }
    Ok(dataset)
}

fn open(request: &Request) -> Result<Parts> {
    if zarr::is_store(&request.path) {
        return catch_panics(&request.path, || zarr::read(request)).map(one_part);
    }
    if request.path.is_dir() {
        return tenx::read_folder(request).map(one_part);
    }
    by_format(request, Stream::open(&request.path)?)
}

fn by_format(request: &Request, stream: Stream) -> Result<Parts> {
    let (format, options) = (Format::of(&stream)?, &request.options);
    if options.compensate && format != Format::Fcs {
        return Err(request.error("--compensate is for FCS files, and this is not one").usage());
    }
    if options.key.is_some() && !matches!(format, Format::Zip | Format::Hdf5 | Format::Fcs) {
        return Err(request
            .error("the file holds one matrix, so there is no key, sheet or layer to choose")
            .usage());
    }
    let parts = match format {
        Format::Table => table::read(request, stream),
        Format::Npy => array::read(request, Array::of_npy(&stream.into_source()?), "NPY"),
        Format::Idx => array::read(request, Array::of_idx(&stream.into_source()?), "IDX"),
        Format::Zip => {
            let source = stream.into_source()?;
            let archive = array::Archive::new(source.clone()).map_err(|cause| request.error(cause))?;
            if archive.is_workbook() {
                catch_panics(&request.path, || workbook::read(request, source))
            } else {
                array::read_npz(request, archive).map(one_part)
            }
        }
        Format::MatrixMarket => tenx::read_market(request, stream).map(one_part),
        Format::Hdf5 => {
            catch_panics(&request.path, || hdf5::read(request, stream.into_source()?)).map(one_part)
        }
        Format::Parquet | Format::Arrow => arrow::read(request, stream, format),
        Format::Fcs => fcs::read(request, stream.into_source()?).map(one_part),
    }?;
    let text = "the model was fitted on compensated events, so these rows must be compensated already";
    let mut warning = (options.must_be_compensated && format != Format::Fcs).then(|| request.warning(text));
    Ok(Box::new(parts.map(move |part| {
        let mut part = part?;
        part.warnings.extend(warning.take());
        Ok(part)
    })))
}
