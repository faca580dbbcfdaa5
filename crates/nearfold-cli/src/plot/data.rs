//! The data that a map was made from: in the map's own file, or in those of `--data`.

use std::path::{Path, PathBuf};

use nearfold_core::options::ReducePlan;
use nearfold_io::{Assay, Columns, Counts, Dataset, FeatureRecord, Missing, ReadOptions, RowIds};
use nearfold_plot::{Features, Transform};

use super::layout;
use crate::arguments::PlotArgs;
use crate::data::{Blocks, cofactors_or};
use crate::failure::{BAD_USAGE, FAILED, Failure, Result};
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
        let is_raw = |record: &FeatureRecord| record.scale.is_some() && record.target_sum.is_none();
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
            options.key = arguments.input.options().key;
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
        record.take_if(|record| record.columns.is_none() && record.scale.as_deref() != scale::name(&matrix));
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
            let columns = std::collections::HashSet::<&String>::from_iter(columns);
            let is_embedded = |at: usize| {
                columns.contains(&features.names[at])
                    || features.aliases.get(at).is_some_and(|alias| columns.contains(alias))
            };
            features.embedded = (0..features.names.len()).map(is_embedded).collect();
        }
        let excluded = arguments.input.options().exclude;
        let excluded = self.matrix.find_columns(&Vec::from_iter(excluded.iter().map(String::as_str)));
        excluded.into_iter().flatten().for_each(|column| features.private[column] = true);
        Ok(Some(Features { rows: Some(self.rows.clone()), ..features }))
    }
}

/// By the flags, or else as the map's `record` says, or else as a map would do by default.
pub(super) fn transform(
    data: &Dataset,
    record: Option<&FeatureRecord>,
    arguments: &PlotArgs,
    job: &Job<'_>,
) -> Result<Transform> {
    let (given, names) = (&arguments.input.arcsinh, data.names().unwrap_or_default());
    let recorded = record.filter(|record| {
        record.scale.is_some() || record.target_sum.is_some() || !record.cofactors.is_empty()
    });
    let is_counts = data.is_counts
        || (data.assay == Assay::Unknown && recorded.is_some_and(|record| record.target_sum.is_some()));
    if is_counts && given.is_empty() && arguments.counts.reading() != Counts::Never {
        let target_sum =
            recorded.and_then(|record| record.target_sum).unwrap_or(ReducePlan::USUAL_TARGET_SUM);
        job.console.note(format!("counts: each cell is normalised to {target_sum}, and log1p is taken"));
        return Ok(Transform::Counts(target_sum));
    }
    let cofactors = match recorded.filter(|_| given.iter().all(|cofactor| cofactor.column.is_some())) {
        Some(record) => {
            let of = |name: Option<&String>| record.cofactors.get(name?).copied();
            let own = cofactors_or(data, given, f32::NAN)?.into_iter().enumerate();
            let or_recorded = |(at, own): (usize, f32)| match own.is_nan() {
                true => of(names.get(at)).or(of(data.aliases().get(at))).unwrap_or(0.0),
                false => own,
            };
            Some(own.map(or_recorded).collect())
        }
        None => scale::cofactors_or_default(data, given, job.console)?,
    };
    Ok(cofactors.map_or(Transform::None, Transform::Arcsinh))
}

fn read(paths: &[PathBuf], options: ReadOptions) -> Result<Dataset> {
    let read = |options: &ReadOptions| nearfold_io::read(&paths[0], &paths[1..], options);
    // Counts can stay in their file only if no value may be missing.
    Ok(read(&options)
        .or_else(|error| read(&ReadOptions { missing: Missing::Keep, ..options }).map_err(|_| error))?)
}

/// For each of these rows of the input, its row of the `matrix`, unless that was dropped.
fn same_input_rows(rows: impl Iterator<Item = usize>, matrix: &Dataset) -> Vec<Option<usize>> {
    let place =
        |row: usize| Some(row - matrix.dropped.binary_search(&row).err()?).filter(|&at| at < matrix.rows());
    rows.map(place).collect()
}

/// By ids, or by the numbers in a column `row`, or else by position.
fn matched_rows(arguments: &PlotArgs, job: &Job<'_>, matrix: &Dataset) -> Result<Vec<Option<usize>>> {
    let (layout, path): (_, &Path) = (&job.data, &arguments.data[0]);
    let all = matrix.rows() + matrix.dropped.len();
    let numbers =
        layout.find_text("row").filter(|_| matrix.find_text("row").is_none() && !arguments.input.ignore_ids);
    let number = |cell: &String| cell.parse::<usize>().ok()?.checked_sub(1).filter(|&row| row < all);
    if let Some(rows) =
        numbers.and_then(|numbers| numbers.cells.iter().map(number).collect::<Option<Vec<_>>>())
    {
        let (rows, ids) = (same_input_rows(rows.into_iter(), matrix), RowIds::of(path, matrix));
        let present = Vec::from_iter(rows.iter().flatten().copied());
        if present.len() == rows.len() && !job.ids().has_same_samples(&ids, &present) {
            let cause = "its samples are not those of the layout, or not in the same order";
            return Err(Failure::in_file(path, cause)
                .with_help("give --data the inputs of the map, in the same order"));
        }
        return Ok(rows);
    }
    let ids = (!arguments.input.ignore_ids).then(|| job.ids());
    if let Some(found) = ids.map(|ids| ids.find_in(&RowIds::of(path, matrix), all)).transpose()?.flatten() {
        found.note.iter().for_each(|note| job.console.note(note));
        return Ok(found.rows.into_iter().map(Some).collect());
    }
    match layout.rows() + layout.dropped.len() {
        rows if rows == all => Ok(same_input_rows(layout.kept_rows(), matrix)),
        rows if rows == matrix.rows() => Ok(layout.kept_rows().map(Some).collect()),
        rows => Err(Failure::new(
            FAILED,
            format!("--data has {all} rows, but the layout has {rows}, and no ids match them"),
        )),
    }
}

/// Refuses a flag that says how to read data, where there is none.
pub(super) fn check_unused(arguments: &PlotArgs) -> Result<()> {
    if arguments.counts.reading() == Counts::Always || arguments.for_data(Counts::Detect).key.is_some() {
        let cause = "--counts and --layer say how to read the map's data, which its file does not have";
        return Err(Failure::new(BAD_USAGE, cause).with_help("give that with --data"));
    }
    Ok(())
}
