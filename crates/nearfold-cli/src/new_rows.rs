//! Reads new rows as a model's own were read, for `transform` and `update`.

use nearfold::{Labels, Model};
use nearfold_io::{Chunks, Columns, Counts, Dataset, Missing, ReadOptions, SAMPLE_COLUMN};

use crate::arguments::{InputArgs, NewRowArgs};
use crate::console::Console;
use crate::data::cofactors;
use crate::engine::refuse_shards;
use crate::failure::{BAD_USAGE, Failure, Result};
use crate::files::Files;
use crate::job::Job;
use crate::provenance::{self, COMPENSATED, SCALE};
use crate::{features, reduction, scale};

/// Chunks of this size give the engine enough rows at once, however wide they are.
const CHUNK_BYTES: usize = 8 << 20;

/// The model, unless a flag cannot apply to it.
pub fn load(NewRowArgs { model, input, run, .. }: &NewRowArgs) -> Result<Model> {
    if run.seed.is_some() && input.options().subsample.is_none() {
        return Err(Failure::new(BAD_USAGE, "--seed does not apply: a model places rows with its own seed"));
    }
    if matches!(input.options().missing, Missing::Mean) {
        let cause = "--missing mean does not apply: a row's place would depend on the rows that come with it";
        return Err(Failure::new(BAD_USAGE, cause));
    }
    refuse_shards(run)?;
    Ok(Model::load(model)?)
}

/// A job with the first chunk, and the other chunks. It has all rows if they are needed `at_once`, or if counts,
/// batches or a file of labels need them.
pub fn open<'a>(
    arguments: &'a NewRowArgs,
    model: &Model,
    files: Files<'_>,
    at_once: bool,
    console: &'a Console,
) -> Result<(Job<'a>, Option<Chunks>)> {
    let NewRowArgs { model: path, batch, input, run } = arguments;
    let (mut rest, fitted) = (None, provenance::recorded(model, path)?);
    let expected_carried = provenance::listed(model, path, provenance::CARRIED)?;
    let expected_vectors = provenance::listed(model, path, provenance::VECTORS)?;
    let files = Files { inputs: [&files.inputs[..], &[path]].concat(), ..files };
    let mut job = Job::open(input, run, files, console, |options| {
        let mut options =
            as_fitted(model, ReadOptions { fitted, expected_carried, expected_vectors, ..options });
        options.carry = [batch, model.batch_columns().unwrap_or_default()].concat();
        if at_once || model.takes_counts() || !options.carry.is_empty() || input.labels_file().is_some() {
            return input.read(&options, console);
        }
        options.chunk_bytes = Some(CHUNK_BYTES);
        let (first, chunks) =
            nearfold_io::read_chunks(&input.inputs[0], &input.inputs[1..], &options)?.split_first()?;
        rest = Some(chunks);
        Ok(first)
    })?;
    check(&job.data, model, input)?;
    console.note(job.data.describe_columns());
    console.warn(&job.data.warnings);
    if job.data.is_compensated() && model.metadata(COMPENSATED).is_none() {
        job.warn(&["the model was not fitted with --compensate, so these rows may be misplaced".into()]);
    }
    let has_names = job.data.names().is_some() && features::meaningless(&job.data).is_none();
    if has_names && model.column_names().is_none() && job.data.columns() == model.columns() {
        job.warn(&["the model has no column names, so these are matched by position; they must be in the order of the fit".into()]);
    }
    let conditions = provenance::listed(model, path, provenance::CONDITIONS)?;
    if !conditions.is_empty() && input.options().conditions.is_empty() {
        let fitted = conditions.join(" and ");
        console.note(format!(
            "the model has only rows where {fitted}, but all new rows are placed; --where chooses"
        ));
    }
    job.follow(model);
    Ok((job, rest))
}

fn as_fitted(model: &Model, mut options: ReadOptions) -> ReadOptions {
    if let (Columns::Numeric, Some(names)) = (&options.columns, model.column_names()) {
        options.columns = Columns::Named(names.to_vec());
    }
    options.expected_columns = Some(model.columns());
    options.booleans = model.metric().counts_columns();
    options.exact = model.origin().is_some();
    options.must_be_compensated = model.metadata(COMPENSATED).is_some();
    options.compensate_as_recorded = false;
    options.streamed = model.takes_counts();
    options.counts = match model.metadata(SCALE) {
        _ if model.takes_counts() => Counts::Always,
        Some(scale::NORMALIZED) => Counts::Detect,
        _ => Counts::Never,
    };
    options
}

/// Does to the job's rows what the reader did to the fitted ones, and the model therefore does not.
pub fn prepare(job: &mut Job<'_>, model: &Model) -> Result<()> {
    if model.arcsinh().is_none() {
        job.apply_arcsinh()?;
    }
    // Rows of another width are left for the engine to refuse.
    if let Some(origin) = model.origin().filter(|origin| origin.len() == job.data.columns()) {
        job.data.subtract_origin(origin)?;
    }
    Ok(())
}

/// Refuses rows whose columns, scale or `--arcsinh` do not suit the model.
pub fn check(data: &Dataset, model: &Model, input: &InputArgs) -> Result<()> {
    data.names().map_or(Ok(()), |names| model.check_column_names(names))?;
    if model.arcsinh().is_some()
        && cofactors(data, &input.arcsinh)?.is_some_and(|given| model.arcsinh() != Some(&given))
    {
        return Err(Failure::new(
            BAD_USAGE,
            "--arcsinh differs from the model's; leave it out, since the model applies its own",
        ));
    }
    if model.takes_counts() && !input.arcsinh.is_empty() {
        return Err(Failure::new(BAD_USAGE, "--arcsinh does not apply: the model takes raw counts"));
    }
    if model.metric().counts_columns() && !input.arcsinh.is_empty() {
        let cause = format!("--arcsinh does not apply: the model's metric is {}", model.metric());
        return Err(Failure::new(BAD_USAGE, cause));
    }
    model
        .metadata(SCALE)
        .map_or(Ok(()), |fitted| scale::check_new_rows(data, fitted, !input.arcsinh.is_empty()))
}

/// The columns that are `given`; or else those of the model's that the new rows have; or else their samples.
pub fn batches(job: &Job<'_>, model: &Model, given: &[String]) -> Result<Vec<Labels>> {
    let Some(fitted) = model.batch_columns() else { return reduction::batches(&job.data, given) };
    let present = |names: &[String]| {
        Vec::from_iter(names.iter().filter(|name| job.data.find_text(name).is_some()).cloned())
    };
    let choices = [given.to_vec(), present(fitted), present(&[SAMPLE_COLUMN.into()])];
    let found = reduction::batches(
        &job.data,
        &choices.into_iter().find(|names| !names.is_empty()).unwrap_or_default(),
    )?;
    let by = Vec::from_iter(found.iter().map(|column| format!("{:?}", column.name()))).join(" and ");
    let how = if found.is_empty() { "as one batch".into() } else { format!("by {by}") };
    job.console.note(format!("the new rows are corrected onto the model's, {how}"));
    Ok(found)
}
