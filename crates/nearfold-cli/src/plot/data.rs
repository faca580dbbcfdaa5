//! The data that a map was made from: in the map's own file, or in those of `--data`.

use std::collections::HashSet;
use std::path::PathBuf;

use nearfold_io::{Assay, Columns, Counts, Dataset, FeatureRecord, Missing, ReadOptions, expand_lists};
use nearfold_plot::Features;

use super::layout;
use super::rows::{matched_rows, same_input_rows};
use super::scale::transform;
use crate::arguments::PlotArgs;
use crate::data::Blocks;
use crate::failure::{BAD_USAGE, Failure, Result};
use crate::job::Job;
use crate::{features, scale};

/// Where scanpy keeps all genes once `X` has only the variable ones.
const ALL_GENES: &str = "raw/X";

pub(super) struct Data {
    pub matrix: Dataset,
    /// What the map's file says of the matrix, if that is still true.
    record: Option<FeatureRecord>,
    /// For each row of the layout.
    rows: Vec<Option<usize>>,
}

impl Data {
    /// `None` if there is no data, or if only a page would have used it and it cannot be read. `lacking` are the
    /// colours that are no column of the layout.
    pub(super) fn read(arguments: &PlotArgs, job: &Job<'_>, lacking: &[&str]) -> Result<Option<Self>> {
        if !arguments.data.is_empty() {
            let matrix = read(&arguments.data, arguments.for_data(Counts::Detect))?;
            return Ok(Some(Self { rows: matched_rows(arguments, job, &matrix)?, matrix, record: None }));
        }
        let Some(map) = job.data.map.as_ref().filter(|_| layout::are_files(arguments)) else {
            return Ok(None);
        };
        let found = match Self::beside_map(arguments, job, map.features.clone()) {
            Err(failure) if lacking.is_empty() && arguments.for_data(Counts::Detect).key.is_none() => {
                job.console.warn(&[format!("only the map is drawn, without its data: {}", failure.message)]);
                return Ok(None);
            }
            found => found?,
        };
        let has_all = |data: &Self| data.matrix.find_columns(lacking).iter().all(|found| !found.is_empty());
        if found.matrix.assay == Assay::Genes && !has_all(&found) {
            let record = FeatureRecord { key: Some(ALL_GENES.into()), ..FeatureRecord::default() };
            if let Some(raw) = Self::beside_map(arguments, job, Some(record)).ok().filter(has_all) {
                job.console
                    .note(format!("the genes are taken from {ALL_GENES}, which has all that are asked for"));
                return Ok(Some(raw));
            }
        }
        Ok(Some(found))
    }

    fn beside_map(arguments: &PlotArgs, job: &Job<'_>, record: Option<FeatureRecord>) -> Result<Self> {
        let is_raw = |record: &FeatureRecord| {
            (record.scale.is_some() || !record.cofactors.is_empty()) && record.target_sum.is_none()
        };
        let mut record = record.filter(|record| {
            arguments.for_data(Counts::Detect).key.is_none_or(|key| record.key == Some(key))
        });
        let mut options = arguments.for_data(if record.as_ref().is_some_and(is_raw) {
            Counts::Never
        } else {
            Counts::Detect
        });
        if let Some(record) = &record {
            options.key.clone_from(&record.key);
            if record.columns.is_some() {
                options.columns = Columns::Only(vec!["all".into()]);
            }
        }
        if job.data.assay != Assay::Unknown {
            let ReadOptions { key, exclude, .. } = arguments.input.options();
            let is_channel = |name: &String| {
                job.data.find_text(name).is_none_or(|text| !job.data.added.contains(&text.name))
            };
            (options.key, options.exclude) = (key, exclude.into_iter().filter(is_channel).collect());
        }
        let inputs = &arguments.input.inputs;
        let was_compensated =
            record.as_ref().is_some_and(|record| record.is_compensated) && !options.compensate;
        let compensated =
            was_compensated.then(|| read(inputs, ReadOptions { compensate: true, ..options.clone() }));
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
        // Another program has changed the values since.
        record.take_if(|record| {
            record.columns.is_none()
                && record.scale.as_deref().is_some_and(|was| Some(was) != scale::name(&matrix))
        });
        Ok(Self { rows: same_input_rows(job.data.kept_rows(), &matrix), matrix, record })
    }

    pub(super) fn features<'a>(
        &self,
        blocks: &'a Blocks<'a>,
        arguments: &PlotArgs,
        job: &Job<'_>,
    ) -> Result<Option<Features<'a>>> {
        let transform = transform(&self.matrix, self.record.as_ref(), arguments, job)?;
        let Some(mut features) = features::of(blocks, transform) else { return Ok(None) };
        if let Some(columns) = self.record.as_ref().and_then(|record| record.columns.as_ref()) {
            let columns = HashSet::<&String>::from_iter(columns);
            let is_embedded = |at: usize| {
                columns.contains(&features.names[at])
                    || features.aliases.get(at).is_some_and(|alias| columns.contains(alias))
            };
            features.embedded = (0..features.names.len()).map(is_embedded).collect();
        }
        self.excluded(arguments, job)?.into_iter().for_each(|column| features.private[column] = true);
        Ok(Some(Features { rows: Some(self.rows.clone()), ..features }))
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
    let read = |options: &ReadOptions| nearfold_io::read(&paths[0], &paths[1..], options);
    // Counts can stay in their file only if no value may be missing.
    Ok(read(&options)
        .or_else(|error| read(&ReadOptions { missing: Missing::Keep, ..options }).map_err(|_| error))?)
}

/// Refuses a flag that says how to read data, where there is none.
pub(super) fn check_unused(arguments: &PlotArgs) -> Result<()> {
    if arguments.counts.reading() == Counts::Always || arguments.for_data(Counts::Detect).key.is_some() {
        let cause = "--counts and --layer say how to read the map's data, which its file does not have";
        return Err(Failure::new(BAD_USAGE, cause).with_help("give that with --data"));
    }
    Ok(())
}
