//! Reads input files, each in its own format, and stacks their rows.

pub(crate) mod folders;
mod lakehouse;
mod lists;
mod readers;
mod stack;
mod steps;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::ThreadPool;

use crate::columns::{annotations, missing};
use crate::data::{Dataset, thread_pool};
use crate::error::Result;
use crate::ids::RowIds;
use crate::options::{Counts, Missing, ReadOptions};
use crate::request::{Input, Parts, Request, one_part};
use crate::rows::{samples, subsample};
use crate::source::Stream;
use readers::{by_format, concatenate, no_rows, open, oriented};
use stack::Stack;
use steps::Steps;

pub use lists::{expand_lists, list_file};

/// Reads `first`, then puts the rows of each of `more` below it.
pub fn read(first: &Path, more: &[impl AsRef<Path>], options: &ReadOptions) -> Result<Dataset> {
    let inputs = inputs(first, more)?;
    thread_pool(first, options.threads)?.install(|| read_whole(first, inputs, options, open))
}

/// As [`read`], for contents that are in memory, on the threads of the caller's pool.
pub fn read_bytes(name: &Path, mut contents: Vec<u8>, options: &ReadOptions) -> Result<Dataset> {
    let open = |request: &Request| by_format(request, Stream::of_bytes(name, std::mem::take(&mut contents))?);
    read_whole(name, vec![Input::file(name.to_owned())], options, open)
}

/// The rows that [`read`] gives, a few at a time. Tables, NPY, Parquet and Arrow are never held whole, unless they
/// are transposed, their missing values take the mean, or they are chosen from or joined with metadata.
///
/// The inputs must have the same genes, unless [`Columns::Named`](crate::Columns) says which are wanted.
pub fn read_chunks(first: &Path, more: &[impl AsRef<Path>], options: &ReadOptions) -> Result<Chunks> {
    let parts = if options.missing == Missing::Mean || options.needs_whole_inputs() {
        one_part(read(first, more, options)?)
    } else {
        chunks(first, inputs(first, more)?, options)?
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

impl Iterator for Chunks {
    type Item = Result<Dataset>;

    fn next(&mut self) -> Option<Self::Item> {
        let chunk = if self.failed { None } else { self.pool.install(|| self.parts.next()) }?;
        self.failed = chunk.is_err();
        Some(chunk)
    }
}

fn inputs(first: &Path, more: &[impl AsRef<Path>]) -> Result<Vec<Input>> {
    folders::inputs([first].into_iter().chain(more.iter().map(AsRef::as_ref)))
}

/// What was dropped from all chunks is reported with the last.
fn chunks(path: &Path, inputs: Vec<Input>, options: &ReadOptions) -> Result<Parts> {
    let (mut steps, requests) = Steps::new(inputs, options, true)?;
    let parts = requests.into_iter().flat_map(|request| {
        let parts = oriented(&request, open).unwrap_or_else(|error| Box::new(std::iter::once(Err(error))));
        let (mut parts, request) = (parts.peekable(), Arc::new(request));
        std::iter::from_fn(move || {
            Some((parts.next()?, request.is_last && parts.peek().is_none(), request.clone()))
        })
    });
    let may_drop = options.missing == Missing::Drop || options.counts == Counts::Always;
    let (path, mut rows_before, mut kept) = (path.to_owned(), 0, 0);
    Ok(Box::new(parts.map(move |(part, is_last, request)| {
        let mut part = steps.apply(&request, part?)?;
        if may_drop && part.own_text().next().is_none() {
            part.number_rows(rows_before);
        }
        (rows_before, kept) = (rows_before + part.input_rows(), kept + part.rows);
        steps.complete(&path, &mut part)?;
        if is_last {
            steps.report(&path, &mut part, kept)?;
        }
        Ok(part)
    })))
}

fn read_whole(
    path: &Path,
    inputs: Vec<Input>,
    options: &ReadOptions,
    mut open: impl FnMut(&Request) -> Result<Parts>,
) -> Result<Dataset> {
    let (mut steps, requests) = Steps::new(inputs, options, false)?;
    loop {
        if let Some(dataset) = stack_inputs(path, &mut steps, &requests, options, &mut open)? {
            return Ok(dataset);
        }
    }
}

/// `None` if the steps must start again.
fn stack_inputs(
    path: &Path,
    steps: &mut Steps,
    requests: &[Request],
    options: &ReadOptions,
    mut open: impl FnMut(&Request) -> Result<Parts>,
) -> Result<Option<Dataset>> {
    // Where each file ends among the kept rows, and each input among all rows.
    let (mut stack, mut bounds, mut ends) = (Stack::default(), vec![0], Vec::new());
    let (mut kept, mut rows) = (0, 0);
    for files in requests.chunk_by(|a, b| a.input == b.input) {
        let (mut shards, start) = (Stack::default(), rows);
        for request in files {
            let mut parts = oriented(request, &mut open)?;
            if steps.drops_rows_early {
                parts = one_part(concatenate(&request.path, parts)?);
            }
            for part in parts {
                let part = steps.apply(request, part?);
                if steps.restart()? {
                    return Ok(None);
                }
                let mut part = part?;
                steps.unsampled += subsample::apply(request, &mut part, rows - start)?;
                (kept, rows) = (kept + part.rows, rows + part.input_rows());
                let is_shard = options.subsample.is_some() && files.len() > 1;
                if is_shard { &mut shards } else { &mut stack }.push(part, &request.path, options)?;
            }
            bounds.push(kept);
        }
        if let Some(mut table) = shards.join(&mut steps.empty)? {
            steps.unsampled += subsample::apply(&files[0], &mut table, 0)?;
            stack.push(table, &files[0].path, options)?;
        }
        ends.push(rows);
    }
    let mut dataset = stack.join(&mut steps.empty)?.ok_or_else(|| no_rows(path))?;
    if dataset.default_columns.is_some() {
        bounds.dedup();
        annotations::carry_counters(&mut dataset, &bounds, options)?;
    }
    steps.incomplete += missing::handle(path, &mut dataset, options)?;
    let kept = dataset.rows;
    steps.report(path, &mut dataset, kept)?;
    if needs_row_numbers(path, &dataset, options) {
        dataset.number_rows(0);
    }
    samples::tell_inputs_apart(&mut dataset, &requests[0].pool.samples, &ends);
    dataset.ends = ends;
    steps.complete(path, &mut dataset)?;
    dataset.spill_if_large()?;
    dataset.infer_types();
    Ok(Some(dataset))
}

/// Whether an output could not be matched with the input without them.
fn needs_row_numbers(path: &Path, dataset: &Dataset, options: &ReadOptions) -> bool {
    let own = RowIds { columns: dataset.own_text().collect(), ..RowIds::of(path, dataset) };
    match options.chooses_rows() {
        true => !own.has_ids(),
        false => own.columns.is_empty() && (options.missing == Missing::Drop || !dataset.dropped.is_empty()),
    }
}
