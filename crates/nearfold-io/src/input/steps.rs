//! What happens to each part of an input between its reader and the stack, and what the user is told of it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::columns::annotations::Counters;
use crate::columns::genes::Genes;
use crate::columns::missing;
use crate::columns::stacking::{FirstFile, Kinds};
use crate::data::Dataset;
use crate::error::{Error, Result, counted};
use crate::options::{Columns, Counts, Missing, ReadOptions};
use crate::provenance::Provenance;
use crate::request::{Input, Pool, Request};
use crate::rows::added::AddedColumns;
use crate::rows::{counts, samples};

pub(super) struct Steps {
    options: ReadOptions,
    pool: Arc<Pool>,
    /// Whether a table loses rows before the next is read. Its row numbers must then be recognised at once.
    pub(super) is_early: bool,
    counters: Counters,
    added: AddedColumns,
    kinds: Kinds,
    known: Provenance,
    first_file: Option<FirstFile>,
    /// The latest file, and its rows so far.
    place: (PathBuf, usize),
    /// The rows that were dropped for a missing value, and for having no counts.
    pub(super) incomplete: usize,
    pub(super) empty: usize,
}

impl Steps {
    /// Also gives the request for each file.
    pub(super) fn new(inputs: Vec<Input>, options: &ReadOptions, chunked: bool) -> Result<(Self, Vec<Request>)> {
        let mut options = options.clone();
        let added = AddedColumns::take(&mut options, &samples::columns(&inputs));
        let requests = Request::for_inputs(Pool::of(inputs), &options, chunked);
        let steps = Self {
            pool: requests[0].pool.clone(),
            is_early: chunked || options.needs_whole_inputs() || options.counts == Counts::Always,
            counters: Counters::default(),
            added,
            kinds: Kinds::default(),
            known: options.fitted.clone(),
            first_file: None,
            place: Default::default(),
            incomplete: 0,
            empty: 0,
            options,
        };
        Ok((steps, requests))
    }

    pub(super) fn apply(&mut self, request: &Request, mut part: Dataset) -> Result<Dataset> {
        let (options, path) = (&request.options, &request.path);
        if self.place.0 != *path {
            self.place = (path.clone(), 0);
        }
        if self.is_early {
            self.counters.carry(&mut part, options);
        }
        if let Columns::Named(names) = &options.columns {
            take_model_columns(request, &mut part, names)?;
        }
        if options.missing != Missing::Error {
            part.load()?;
        }
        if options.missing == Missing::Drop && part.default_columns.is_none() {
            self.incomplete += missing::drop_incomplete(&mut part);
        }
        self.empty += counts::apply(request, &mut part, self.place.1)?;
        self.place.1 += part.input_rows();
        self.kinds.check(&part, path)?;
        samples::name_rows(request, &mut part);

        self.known.align(&mut part, path, &options.columns)?;
        let first = self.first_file.get_or_insert_with(|| FirstFile::of(&part, path, options));
        if request.chunked || !first.has_genes || part.genes(options).is_none() {
            first.align(&mut part, path)?;
        }
        Ok(part)
    }

    /// Puts the rows in the form that the caller asked for.
    pub(super) fn complete(&self, path: &Path, dataset: &mut Dataset) -> Result<()> {
        self.added.give_roles(dataset);
        if !self.options.sparse {
            dataset.load()?;
            dataset.make_dense().map_err(|cause| Error::new(path, cause))?;
        }
        Ok(())
    }

    /// Says what was dropped from all inputs, of which `kept` rows are left. It is an error if none is.
    pub(super) fn report(&self, path: &Path, dataset: &mut Dataset, kept: usize) -> Result<()> {
        missing::report_dropped(path, self.incomplete, kept + self.empty, &mut dataset.warnings)?;
        let droplets = counts::describe_droplets(&self.pool.droplets(), self.pool.samples.len() > 1);
        dataset.changes.splice(..0, droplets);
        if self.empty > 0 {
            dataset.changes.push(format!("dropped {} without counts", counted(self.empty, "cell")));
        }
        if kept == 0 {
            return Err(Error::new(path, "no cell has any counts of the genes that are read"));
        }
        Ok(())
    }
}

/// Puts the columns in the model's order. A gene that the input lacks becomes zeros, and an extra one is left out.
fn take_model_columns(request: &Request, part: &mut Dataset, names: &[String]) -> Result<()> {
    let Some(own) = part.genes(&request.options).filter(|own| own.names != names) else {
        part.order_columns(names);
        return Ok(());
    };
    let model = Genes { names, ids: &[] };
    let places = model.find_in(own);
    let kept = Vec::from_iter(places.iter().flatten().copied());
    if kept.is_empty() {
        let (own, model) = (own.examples(), model.examples());
        let cause = format!("it has none of the model's genes: it has names such as {own}, against {model}");
        return Err(request.error(cause).with_help("name the genes as in the data that the model was fitted on"));
    }
    let mut extra = Vec::from_iter(own.names.iter().map(Some));
    kept.iter().for_each(|&column| extra[column] = None);
    let extra = Vec::from_iter(extra.into_iter().flatten().cloned());
    part.left_out.extend(extra);
    if kept.len() < part.columns {
        counts::before_choosing_genes(request, part)?;
    }
    if kept.len() == names.len() {
        part.keep_columns(&kept);
        part.names = Some(names.to_vec());
    } else {
        part.take_columns(names, &places);
    }
    Ok(())
}
