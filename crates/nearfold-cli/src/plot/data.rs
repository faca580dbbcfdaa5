//! The data that a map was made from: in the map's own file, or in those of `--data`.

use std::path::PathBuf;

use nearfold_io::{Assay, Columns, Counts, Dataset, FeatureRecord, Missing, ReadOptions, expand_lists};
use nearfold_plot::Features;

use super::layout;
use super::rows::{matrix_row, rows_in_data};
use super::scale::transform;
use crate::arguments::PlotArgs;
use crate::console::Console;
use crate::data::Blocks;
use crate::failure::{BAD_USAGE, Failure, Result};
use crate::features;
use crate::job::Job;

/// Where scanpy keeps all genes once `X` has only the variable ones.
const ALL_GENES: &str = "raw/X";

pub(super) struct Data {
    pub matrix: Dataset,
    /// For each row of the layout, its row among all of the matrix's input.
    pub rows: Vec<usize>,
    /// What the map's file says of the features.
    record: FeatureRecord,
    /// Whether the map was made from another of the file's matrices.
    is_other: bool,
}

impl Data {
    /// `None` if there is no data, or if only a page would have used it and it cannot be read. `lacking` are the
    /// colours that are no column of the layout, whose coordinates have this `stem`.
    pub(super) fn read(
        arguments: &PlotArgs,
        job: &Job<'_>,
        stem: Option<&str>,
        lacking: &[&str],
    ) -> Result<Option<Self>> {
        if !arguments.data.is_empty() {
            let matrix = read(&arguments.data, arguments.for_data(Counts::Detect))?;
            let rows = rows_in_data(arguments, job, &matrix)?;
            return Ok(Some(Self { matrix, rows, record: FeatureRecord::default(), is_other: false }));
        }
        let Some(map) = &job.data.map else { return Ok(None) };
        if !layout::are_files(arguments) {
            job.console.warn(&[
                "a pipe gives only the map and its columns, without the scale of its genes or markers",
            ]);
            return Ok(None);
        }
        let (record, asked) =
            (map.features_of(stem).cloned().unwrap_or_default(), arguments.for_data(Counts::Detect).key);
        let key = asked.clone().or(map.modality.clone()).or(record.key.clone());
        let found = match Self::beside_map(arguments, job, key, record.clone()) {
            Err(failure) if lacking.is_empty() && asked.is_none() => {
                job.console.warn(&[format!("only the map is drawn, without its data: {}", failure.message)]);
                return Ok(None);
            }
            found => found?,
        };
        let has_all = |data: &Self| data.matrix.find_columns(lacking).iter().all(|found| !found.is_empty());
        if found.matrix.assay == Assay::Genes
            && !has_all(&found)
            && let Some(raw) =
                Self::beside_map(arguments, job, Some(ALL_GENES.into()), record).ok().filter(has_all)
        {
            job.console
                .note(format!("the genes are taken from {ALL_GENES}, which has all that are asked for"));
            return Ok(Some(raw));
        }
        Ok(Some(found))
    }

    fn beside_map(
        arguments: &PlotArgs,
        job: &Job<'_>,
        key: Option<String>,
        mut record: FeatureRecord,
    ) -> Result<Self> {
        let is_other = key != record.key;
        record.scale.take_if(|_| is_other);
        let is_raw = record.scale.as_ref().is_some_and(|scale| scale.target_sum.is_none());
        let mut options =
            ReadOptions { key, ..arguments.for_data(if is_raw { Counts::Never } else { Counts::Detect }) };
        if record.columns.is_some() {
            options.columns = Columns::Only(vec!["all".into()]);
        }
        if job.data.assay != Assay::Unknown {
            let ReadOptions { key, exclude, .. } = arguments.input.options();
            let is_channel = |name: &String| {
                job.data.find_text(name).is_none_or(|text| !job.data.added.contains(&text.name))
            };
            (options.key, options.exclude) = (key, exclude.into_iter().filter(is_channel).collect());
        }
        let inputs = &arguments.input.inputs;
        let compensated = (record.is_compensated && !options.compensate)
            .then(|| read(inputs, ReadOptions { compensate: true, ..options.clone() }));
        let matrix = match compensated {
            Some(Ok(matrix)) => matrix,
            Some(Err(failure)) => {
                job.console.warn(&[format!(
                    "the map was made with --compensate, but its colours are not: {}",
                    failure.message
                )]);
                read(inputs, options)?
            }
            None => read(inputs, options)?,
        };
        Ok(Self { rows: job.data.kept_rows().collect(), matrix, record, is_other })
    }

    pub(super) fn features<'a>(
        &self,
        blocks: &'a Blocks<'a>,
        arguments: &PlotArgs,
        job: &Job<'_>,
    ) -> Result<Option<Features<'a>>> {
        let mut embedded = self.embedded(job.console);
        let transform =
            transform(&self.matrix, (self.record.scale.as_ref(), &embedded), arguments, job.console)?;
        let Some(mut features) = features::of(blocks, transform) else { return Ok(None) };
        // What the map left out stays off the page, though in another matrix it counts towards a cell's total.
        features.private.iter_mut().zip(&embedded).for_each(|(private, embedded)| *private |= !embedded);
        self.excluded(arguments, job)?.into_iter().for_each(|column| features.private[column] = true);
        embedded.retain(|_| !self.is_other);
        let rows = Some(self.rows.iter().map(|&row| matrix_row(&self.matrix, row)).collect());
        Ok(Some(Features { rows, embedded, ..features }))
    }

    /// For each column, whether the map used it; or empty for all.
    fn embedded(&self, console: &Console) -> Vec<bool> {
        let (Some(used), Some(names)) = (&self.record.columns, self.matrix.names()) else {
            return Vec::new();
        };
        let has_alias = |at: usize| self.matrix.aliases().get(at).is_some_and(|alias| used.contains(alias));
        let embedded = Vec::from_iter((0..names.len()).map(|at| used.contains(&names[at]) || has_alias(at)));
        if 2 * embedded.iter().filter(|&&is_used| is_used).count() < used.len().min(names.len()) {
            console.warn(&["the features have been renamed since the map was made, so those that it left out are used too"]);
            return Vec::new();
        }
        embedded
    }

    /// The columns that `--exclude` keeps from a page.
    fn excluded(&self, arguments: &PlotArgs, job: &Job<'_>) -> Result<Vec<usize>> {
        let mut options = arguments.input.options();
        let listed = expand_lists(&mut options)?;
        let found = self.matrix.find_columns(&Vec::from_iter(options.exclude.iter().map(String::as_str)));
        // Without `--data`, the layout's reader has checked them.
        let is_unknown = |(name, found): &(&String, &Vec<usize>)| {
            let is_known =
                !found.is_empty() || job.data.find_text(name).is_some() || name.contains(['*', '?']);
            !(is_known || listed.contains(*name) || arguments.data.is_empty())
        };
        if let Some((name, _)) = options.exclude.iter().zip(&found).find(is_unknown) {
            return Err(Failure::new(
                BAD_USAGE,
                format!("--exclude: neither the layout nor --data has a column {name:?}"),
            ));
        }
        Ok(found.concat())
    }
}

fn read(paths: &[PathBuf], options: ReadOptions) -> Result<Dataset> {
    let read =
        |missing| nearfold_io::read(&paths[0], &paths[1..], &ReadOptions { missing, ..options.clone() });
    if !layout::can_be_read_twice(paths) {
        return Ok(read(Missing::Keep)?);
    }
    // Counts can stay in their file only if no value may be missing.
    Ok(read(Missing::Error).or_else(|error| read(Missing::Keep).map_err(|_| error))?)
}

/// Refuses a flag that says how to read data, where there is none.
pub(super) fn check_unused(arguments: &PlotArgs) -> Result<()> {
    if arguments.counts.reading() == Counts::Always || arguments.for_data(Counts::Detect).key.is_some() {
        let cause = "--counts and --layer say how to read the map's data, which its file does not have";
        return Err(Failure::new(BAD_USAGE, cause).with_help("give that with --data"));
    }
    Ok(())
}
