//! The data that a map was made from: in the map's own file, or in those of `--data`.

use std::path::PathBuf;

use nearfold_io::{Assay, Columns, Counts, Dataset, FeatureRecord, Missing, ReadOptions, expand_lists};
use nearfold_plot::Features;

use super::flags::{DataFlags, can_be_read_twice};
use super::rows::{matrix_row, rows_beside, rows_in_data};
use super::scale::transform;
use crate::console::Console;
use crate::data::Blocks;
use crate::engine::budget;
use crate::failure::{BAD_USAGE, Failure, Result};
use crate::job::Job;
use crate::{features, scale};

/// Where scanpy keeps all genes once `X` has only the variable ones.
const ALL_GENES: &str = "raw/X";

pub struct Data {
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
    pub fn read(
        flags: DataFlags<'_>,
        job: &Job<'_>,
        stem: Option<&str>,
        lacking: &[&str],
    ) -> Result<Option<Self>> {
        if !flags.data.is_empty() {
            let matrix =
                read(flags.data, ReadOptions { budget: budget(job.run)?, ..flags.for_data(Counts::Detect) })?;
            let rows = rows_in_data(flags, job, &matrix)?;
            return Ok(Some(Self { matrix, rows, record: FeatureRecord::default(), is_other: false }));
        }
        let Some(map) = &job.data.map else { return Ok(None) };
        if !can_be_read_twice(&flags.input.inputs) {
            job.console.warn(&[
                "a pipe gives only the map and its columns, without the scale of its genes or markers",
            ]);
            return Ok(None);
        }
        let (record, asked) = (map.features_of(stem).cloned().unwrap_or_default(), flags.key());
        let key = asked.clone().or(map.modality.clone()).or(record.key.clone());
        let found = match Self::beside_map(flags, job, key, record.clone()) {
            Err(failure) if lacking.is_empty() && asked.is_none() => {
                job.console.warn(&[format!("only the map is drawn, without its data: {}", failure.message)]);
                return Ok(None);
            }
            found => found?,
        };
        let count =
            |data: &Self| data.matrix.find_columns(lacking).iter().filter(|found| !found.is_empty()).count();
        if found.matrix.assay == Assay::Genes
            && count(&found) < lacking.len()
            && let Ok(raw) = Self::beside_map(flags, job, Some(ALL_GENES.into()), record)
            && count(&raw) > count(&found)
        {
            job.console.note(format!(
                "the genes are taken from {ALL_GENES}, which has more of those that are asked for"
            ));
            return Ok(Some(raw));
        }
        Ok(Some(found))
    }

    fn beside_map(
        flags: DataFlags<'_>,
        job: &Job<'_>,
        key: Option<String>,
        mut record: FeatureRecord,
    ) -> Result<Self> {
        let is_other = key != record.key;
        record.scale.take_if(|_| is_other);
        let is_raw = record.scale.as_ref().is_some_and(|scale| scale.target_sum.is_none());
        let mut options =
            ReadOptions { key, ..flags.for_data(if is_raw { Counts::Never } else { Counts::Detect }) };
        options.budget = budget(job.run)?;
        if record.columns.is_some() {
            options.columns = Columns::Only(vec!["all".into()]);
        }
        if job.data.assay != Assay::Unknown {
            let ReadOptions { key, exclude, .. } = flags.input.options();
            let is_channel = |name: &String| {
                job.data.find_text(name).is_none_or(|text| !job.data.added.contains(&text.name))
            };
            (options.key, options.exclude) = (key, exclude.into_iter().filter(is_channel).collect());
        }
        let inputs = &flags.input.inputs;
        // The file's latest map, which the reader follows, may be another than this one.
        options.compensate_as_recorded = record.is_compensated;
        let compensated = (record.is_compensated && job.data.is_events() && !job.data.is_compensated())
            .then(|| read_shared(inputs, ReadOptions { compensate: true, ..options.clone() }, &record).ok());
        let matrix = compensated.flatten().map_or_else(|| read_shared(inputs, options, &record), Ok)?;
        let genes =
            record.scale.as_ref().filter(|scale| scale.target_sum.is_some()).map_or(0, |scale| scale.genes);
        if matrix.is_counts && matrix.columns() < genes {
            job.console.warn(&[format!(
                "the file has only {} of the {genes} genes that the map was made from, so normalised values are higher than the map's",
                matrix.columns()
            )]);
        }
        Ok(Self { rows: rows_beside(&job.data, &matrix)?, matrix, record, is_other })
    }

    pub fn features<'a>(
        &self,
        blocks: &'a Blocks<'a>,
        flags: DataFlags<'_>,
        job: &Job<'_>,
    ) -> Result<Option<Features<'a>>> {
        let mut embedded = self.embedded(job.console);
        let transform = transform(&self.matrix, (self.record.scale.as_ref(), &embedded), flags, job.console)?;
        let Some(mut features) = features::of(blocks, transform) else { return Ok(None) };
        // What the map left out stays off the page, though in another matrix it counts towards a cell's total.
        features.private.iter_mut().zip(&embedded).for_each(|(private, embedded)| *private |= !embedded);
        self.excluded(flags, job)?.into_iter().for_each(|column| features.private[column] = true);
        embedded.retain(|_| !self.is_other);
        let rows = Some(self.rows.iter().map(|&row| matrix_row(&self.matrix, row)).collect());
        Ok(Some(Features { rows, embedded, ..features }))
    }

    /// For each column, whether the map used it; or empty for all.
    fn embedded(&self, console: &Console) -> Vec<bool> {
        let Some(used) = &self.record.columns else { return Vec::new() };
        let embedded = scale::embedded(&self.record, &self.matrix);
        if 2 * embedded.iter().filter(|&&is_used| is_used).count() < used.len().min(embedded.len()) {
            console.warn(&["the features have been renamed since the map was made, so those that it left out are used too"]);
            return Vec::new();
        }
        embedded
    }

    /// The columns that `--exclude` keeps from a page.
    fn excluded(&self, flags: DataFlags<'_>, job: &Job<'_>) -> Result<Vec<usize>> {
        let mut options = flags.input.options();
        let listed = expand_lists(&mut options)?;
        let found = self.matrix.find_columns(&Vec::from_iter(options.exclude.iter().map(String::as_str)));
        // Without `--data`, the layout's reader has checked them.
        let is_unknown = |(name, found): &(&String, &Vec<usize>)| {
            let is_known =
                !found.is_empty() || job.data.find_text(name).is_some() || name.contains(['*', '?']);
            !(is_known || listed.contains(*name) || flags.data.is_empty())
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

/// A map and the rows that were placed on it have different results among their channels, so only their markers pool.
fn read_shared(paths: &[PathBuf], options: ReadOptions, record: &FeatureRecord) -> Result<Dataset> {
    let with = |columns| read(paths, ReadOptions { columns, ..options.clone() });
    with(options.columns.clone()).or_else(|failure| {
        match record.columns.as_ref().filter(|_| paths.len() > 1) {
            Some(used) => with(Columns::Numeric)
                .or_else(|_| with(Columns::Only(used.iter().cloned().collect())))
                .map_err(|_| failure),
            None => Err(failure),
        }
    })
}

fn read(paths: &[PathBuf], options: ReadOptions) -> Result<Dataset> {
    let read =
        |missing| nearfold_io::read(&paths[0], &paths[1..], &ReadOptions { missing, ..options.clone() });
    if !can_be_read_twice(paths) {
        return Ok(read(Missing::Keep)?);
    }
    // Counts can stay in their file only if no value may be missing.
    Ok(read(Missing::Error).or_else(|error| read(Missing::Keep).map_err(|_| error))?)
}
