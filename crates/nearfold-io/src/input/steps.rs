//! What happens to each part of an input between its reader and the stack, and what the user is told of it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::lists;
use crate::columns::annotations::Counters;
use crate::columns::genes::Genes;
use crate::columns::missing;
use crate::columns::stacking::{FirstFile, Kinds};
use crate::data::Dataset;
use crate::error::{Error, Result, catch_panics, counted, shortened};
use crate::formats::arrow;
use crate::formats::detect::Format;
use crate::options::{Columns, Counts, Missing, ReadOptions};
use crate::paths::is_standard_input;
use crate::provenance::Provenance;
use crate::request::{Input, Pool, Request};
use crate::rows::added::AddedColumns;
use crate::rows::filter::{self, Filter};
use crate::rows::metadata::Metadata;
use crate::rows::{counts, samples, unlisted};
use crate::source::Stream;

pub(super) struct Steps {
    options: ReadOptions,
    pool: Arc<Pool>,
    /// Whether a table loses rows before the next is read. Its row numbers must then be recognised at once.
    pub(super) drops_rows_early: bool,
    counters: Counters,
    added: AddedColumns,
    metadata: Vec<Metadata>,
    filter: Filter,
    kinds: Kinds,
    known: Provenance,
    first_file: Option<FirstFile>,
    /// The latest file, and its rows so far.
    place: (PathBuf, usize),
    /// The rows that were dropped for a missing value, for having no counts, and for a subsample.
    pub(super) incomplete: usize,
    pub(super) empty: usize,
    pub(super) unsampled: usize,
}

impl Steps {
    /// Also gives the request for each file.
    pub(super) fn new(
        inputs: Vec<Input>,
        options: &ReadOptions,
        chunked: bool,
    ) -> Result<(Self, Vec<Request>)> {
        let mut options = options.clone();
        let mut pool = Pool::of(inputs);
        pool.listed = lists::expand_lists(&mut options)?;
        let read =
            |path: &PathBuf| Ok(Metadata::new(path.clone(), read_metadata(path, &options)?, &pool, &options));
        let metadata = options.metadata.iter().map(read).collect::<Result<Vec<_>>>()?;
        pool.added = samples::columns(&pool.inputs);
        pool.added.extend(metadata.iter().flat_map(Metadata::names));
        pool.metadata.extend(metadata.iter().flat_map(Metadata::columns));
        pool.metadata_keys.extend(metadata.iter().filter_map(|table| table.columns().next()));
        let added = AddedColumns::take(&mut options, &pool.added);
        let requests = Request::for_inputs(pool, &options, chunked);
        let steps = Self {
            pool: requests[0].pool.clone(),
            drops_rows_early: chunked || options.needs_whole_inputs() || options.counts == Counts::Always,
            counters: Counters::default(),
            added,
            metadata,
            filter: Filter::new(&options.conditions),
            kinds: Kinds::default(),
            known: options.fitted.clone(),
            first_file: None,
            place: Default::default(),
            incomplete: 0,
            empty: 0,
            unsampled: 0,
            options,
        };
        Ok((steps, requests))
    }

    /// Whether all inputs must be read again, since the latest has changed how the metadata is joined. The steps are
    /// then ready for the first.
    pub(super) fn restart(&mut self) -> Result<bool> {
        let Some(reason) = self.metadata.iter_mut().find_map(Metadata::outdated) else { return Ok(false) };
        // A pipe can be read only once.
        if self.pool.files.iter().any(|file| is_standard_input(file) || !(file.is_file() || file.is_dir())) {
            return Err(reason);
        }
        self.metadata.iter_mut().for_each(Metadata::restart);
        self.pool.droplets().clear();
        self.filter = Filter::new(&self.options.conditions);
        (self.place, self.incomplete, self.empty, self.unsampled) = Default::default();
        Ok(true)
    }

    pub(super) fn apply(&mut self, request: &Request, mut part: Dataset) -> Result<Dataset> {
        let (options, path) = (&request.options, &request.path);
        if self.place.0 != *path {
            self.place = (path.clone(), 0);
        }
        if self.drops_rows_early {
            self.counters.carry(&mut part, options)?;
        }
        let is_whole = part.names.is_none() && part.text().is_empty();
        filter::copy_tested_columns(request, &mut part, is_whole)?;
        unlisted::copy_key(request, &mut part);
        if let Columns::Named(names) = &options.columns {
            take_model_columns(request, &mut part, names)?;
        }
        if options.missing != Missing::Error {
            part.load()?;
        }
        if options.missing == Missing::Drop && part.default_columns.is_none() {
            self.incomplete += missing::drop_incomplete(&mut part)?;
        }
        self.empty += counts::apply(request, &mut part, self.place.1)?;
        self.place.1 += part.input_rows();
        self.kinds.check(&part, path, options)?;
        samples::name_rows(request, &mut part);
        self.metadata.iter_mut().try_for_each(|metadata| metadata.join(request, &mut part))?;
        unlisted::remove(&mut part);
        self.filter.apply(request, &mut part)?;

        self.known.align(&mut part, path, &options.columns)?;
        let first = self.first_file.get_or_insert_with(|| FirstFile::of(&part, path, options));
        if request.chunked || !first.has_genes || part.genes(options).is_none() {
            first.align(&mut part, path)?;
        }
        Ok(part)
    }

    /// Puts the rows in the form that the caller asked for.
    pub(super) fn complete(&self, path: &Path, dataset: &mut Dataset) -> Result<()> {
        self.added.give_roles(path, dataset)?;
        dataset.exclude_namesakes();
        if !self.options.sparse {
            dataset.load()?;
            dataset.make_dense().map_err(|stopped| stopped.in_file(path))?;
        }
        Ok(())
    }

    /// Says what was dropped from all inputs, of which `kept` rows are left. It is an error if none is.
    pub(super) fn report(&self, path: &Path, dataset: &mut Dataset, kept: usize) -> Result<()> {
        missing::report_dropped(
            path,
            self.incomplete,
            kept + self.empty + self.filter.dropped + self.unsampled,
            &mut dataset.warnings,
        )?;
        let skipped = self.pool.inputs.iter().flat_map(|input| &input.skipped);
        let skipped = Vec::from_iter(skipped.map(|folder| folder.display().to_string()));
        if !skipped.is_empty() {
            let count = counted(skipped.len(), "folder");
            dataset.warnings.push(format!("skipped {count} without a 10x matrix: {}", shortened(skipped)));
        }
        let droplets = counts::describe_droplets(&self.pool.droplets(), self.pool.samples.len() > 1);
        dataset.changes.splice(..0, droplets);
        if self.empty > 0 {
            dataset.changes.push(format!("dropped {} without counts", counted(self.empty, "cell")));
        }
        self.metadata.iter().try_for_each(|metadata| metadata.report(dataset))?;
        self.filter.report(path, dataset)?;
        if let Some(most) = self.options.subsample.filter(|_| self.unsampled > 0) {
            let rows = counted(kept + self.unsampled, "row");
            dataset.changes.push(format!("kept {kept} of {rows} at random, at most {most} of each input"));
        }
        if kept == 0 {
            return Err(Error::new(path, "no cell has any counts of the genes that are read"));
        }
        Ok(())
    }
}

fn read_metadata(path: &Path, options: &ReadOptions) -> Result<Dataset> {
    // A pipe can be opened only once.
    if path.is_file() {
        let stream = Stream::open(path)?;
        if let format @ (Format::Parquet | Format::Arrow) = Format::of(&stream)? {
            return catch_panics(path, || arrow::read_text(stream, format));
        }
    }
    lists::read_metadata(path, options.encoding)
}

/// Puts the columns in the model's order. A gene that the input lacks becomes zeros, and an extra one is left out.
fn take_model_columns(request: &Request, part: &mut Dataset, names: &[String]) -> Result<()> {
    let Some(own) = part.genes(&request.options).filter(|own| own.names != names) else {
        return part.order_columns(names);
    };
    let model = Genes { names, ids: &[] };
    let places = model.find_in(own);
    let kept = Vec::from_iter(places.iter().flatten().copied());
    if kept.is_empty() {
        let (own, model) = (own.examples(), model.examples());
        let cause = format!("it has none of the model's genes: it has names such as {own}, against {model}");
        return Err(request
            .error(cause)
            .with_help("name the genes as in the data that the model was fitted on"));
    }
    let mut extra = Vec::from_iter(own.names.iter().map(Some));
    kept.iter().for_each(|&column| extra[column] = None);
    let extra = Vec::from_iter(extra.into_iter().flatten().cloned());
    part.left_out.extend(extra);
    if kept.len() < part.columns {
        counts::before_choosing_genes(request, part)?;
    }
    if kept.len() == names.len() {
        part.keep_columns(&kept)?;
        part.names = Some(names.to_vec());
    } else {
        part.take_columns(names, &places)?;
    }
    Ok(())
}
