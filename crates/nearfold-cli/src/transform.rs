//! `transform`, which places new rows on a saved map.

use nearfold::{Labels, Model, Placement, RawData};
use nearfold_io::{Chunks, Columns, Counts, Dataset, MatrixFormat, Missing, ReadOptions, SAMPLE_COLUMN};
use nearfold_plot::Column;

use crate::arguments::{InputArgs, TransformArgs};
use crate::console::Console;
use crate::data::cofactors;
use crate::engine::refuse_device_limit;
use crate::failure::{BAD_USAGE, Failure, Result};
use crate::files::Files;
use crate::job::Job;
use crate::layouts::{NOVELTY, numbered};
use crate::pictures;
use crate::predictions;
use crate::provenance::{self, COMPENSATED, SCALE};
use crate::reduction::{batches, with_raw_data};
use crate::scale;

/// Chunks of this size give the engine enough rows at once, however wide they are.
const CHUNK_BYTES: usize = 8 << 20;

pub fn transform(arguments: &TransformArgs, console: &Console) -> Result<()> {
    let TransformArgs { output, input, run, .. } = arguments;
    if run.seed.is_some() {
        return Err(Failure::new(BAD_USAGE, "--seed does not apply: a model places rows with its own seed"));
    }
    if matches!(input.options().missing, Missing::Mean) {
        let cause = "--missing mean does not apply: a row's place would depend on the rows that come with it";
        return Err(Failure::new(BAD_USAGE, cause));
    }
    refuse_device_limit(run)?;
    let (model, plot) = (Model::load(&arguments.model)?, arguments.plot.as_deref());
    let dims = model.layout().columns();
    let column = arguments.novelty.then_some(NOVELTY);
    let files =
        Files { inputs: vec![&arguments.model], result: Some(output), column, plot, ..Files::default() };
    let (mut rest, fitted) = (None, provenance::recorded(&model, &arguments.model)?);
    let expected_carried = provenance::listed(&model, &arguments.model, provenance::CARRIED)?;
    let excluded = provenance::listed(&model, &arguments.model, provenance::EXCLUDED)?;
    let mut job = Job::open(input, run, files, console, |options| {
        first_rows(arguments, &model, ReadOptions { fitted, expected_carried, ..options }, &mut rest, console)
    })?;
    check_new_rows(&job.data, &model, input)?;
    console.note(job.data.describe_columns());
    console.warn(&job.data.warnings);
    if input.compensate && model.metadata(COMPENSATED).is_none() {
        job.warn(&["the model was not fitted with --compensate, so these rows may be misplaced".into()]);
    }

    let mut names = numbered(model.method(), dims);
    names.extend(column.map(str::to_owned));
    // An array has no names, and whoever reads it expects only coordinates.
    let predicts = !MatrixFormat::of(output).is_ok_and(|format| format == MatrixFormat::Npy)
        && job.result().check_column("predicted").is_ok();
    if predicts {
        names.extend(predictions::column_names(&model));
        for labels in model.labels() {
            job.result().name_classes(&predictions::column_name(labels), labels.classes());
        }
    }
    job.follow(&model);
    let batches = new_batches(&job, &model, &arguments.batch)?;
    let (engine, mut last, mut earlier) = (job.engine(), None, 0);
    let mut placer = engine.placer(&model)?;
    loop {
        if model.arcsinh().is_none() {
            job.apply_arcsinh()?;
        }
        // Rows of another width are left for the engine to refuse.
        if let Some(origin) = model.origin().filter(|origin| origin.len() == job.data.columns()) {
            job.data.subtract_origin(origin);
        }
        let place = |rows: RawData<'_>| placer.place(rows).map_err(|error| job.locate(error, earlier));
        let placed = (job.data.rows() > 0).then(|| with_raw_data(&job.data, &batches, place)?).transpose()?;
        let values = placed.as_ref().map(|placed| results(placed, arguments.novelty, predicts));
        job.write_result(&values.unwrap_or_default(), &names)?;
        last = placed.or(last);
        console.progress("reading", 0.0);
        let Some(mut chunk) = rest.as_mut().and_then(Chunks::next).transpose()? else { break };
        let warnings = std::mem::replace(&mut chunk.warnings, std::mem::take(&mut job.data.warnings));
        earlier += job.data.rows() + job.data.dropped.len();
        chunk.changes.iter().for_each(|change| console.note(change));
        check_new_rows(&chunk, &model, input)?;
        job.data = chunk;
        job.warn(&warnings);
    }
    let placed = last.ok_or_else(|| Failure::in_file(&input.inputs[0], "there are no rows"))?;
    job.record_map(model.method())?;
    console.note(format!("rows placed: {}", placed.report().rows));
    let novelty = Column::values(NOVELTY, placed.novelty());
    let is_excluded =
        |name: &String| excluded.iter().any(|known| known.to_lowercase() == name.to_lowercase());
    job.data.excluded.extend(job.data.carried.iter().map(|text| text.name.clone()).filter(is_excluded));
    if plot.is_some() {
        job.data.carried.extend(predictions::text_columns(&placed));
        if job.data.labels.is_none() && !model.labels().is_empty() {
            job.data.labels = Some(job.data.carried.remove(job.data.carried.len() - model.labels().len()));
        }
    }
    pictures::draw(&mut job, plot, (placed.layout(), model.method()), Some(novelty))?;
    job.finish(placed.report())
}

/// Refuses rows whose columns, scale or `--arcsinh` do not suit the model.
fn check_new_rows(data: &Dataset, model: &Model, input: &InputArgs) -> Result<()> {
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
fn new_batches(job: &Job<'_>, model: &Model, given: &[String]) -> Result<Vec<Labels>> {
    let Some(fitted) = model.batch_columns() else { return batches(&job.data, given) };
    let present = |names: &[String]| {
        Vec::from_iter(names.iter().filter(|name| job.data.find_text(name).is_some()).cloned())
    };
    let choices = [given.to_vec(), present(fitted), present(&[SAMPLE_COLUMN.into()])];
    let found = batches(&job.data, &choices.into_iter().find(|names| !names.is_empty()).unwrap_or_default())?;
    let by = Vec::from_iter(found.iter().map(|column| format!("{:?}", column.name()))).join(" and ");
    let how = if found.is_empty() { "as one batch".into() } else { format!("by {by}") };
    job.console.note(format!("the new rows are corrected onto the model's, {how}"));
    Ok(found)
}

/// The first chunk, with the others left in `rest`; or all rows, where counts, batches, a picture or a file of labels
/// need them.
fn first_rows(
    TransformArgs { input, plot, batch, .. }: &TransformArgs,
    model: &Model,
    mut options: ReadOptions,
    rest: &mut Option<Chunks>,
    console: &Console,
) -> nearfold_io::Result<Dataset> {
    if let (Columns::Numeric, Some(names)) = (&options.columns, model.column_names()) {
        options.columns = Columns::Named(names.to_vec());
    }
    options.expected_columns = Some(model.columns());
    options.booleans = model.metric().counts_columns();
    options.exact = model.origin().is_some();
    options.must_be_compensated = model.metadata(COMPENSATED).is_some();
    options.streamed = model.takes_counts();
    options.counts = match model.metadata(SCALE) {
        _ if model.takes_counts() => Counts::Always,
        Some(scale::NORMALIZED) => Counts::Detect,
        _ => Counts::Never,
    };
    options.carry = [batch, model.batch_columns().unwrap_or_default()].concat();
    if model.takes_counts() || !options.carry.is_empty() || plot.is_some() || input.labels_file().is_some() {
        return input.read(&options, console);
    }
    options.chunk_bytes = Some(CHUNK_BYTES);
    let (first, chunks) =
        nearfold_io::read_chunks(&input.inputs[0], &input.inputs[1..], &options)?.split_first()?;
    *rest = Some(chunks);
    Ok(first)
}

fn results(placed: &Placement, with_novelty: bool, predicts: bool) -> Vec<f32> {
    let of_row = |row: usize| {
        let place =
            placed.layout().row(row).iter().copied().chain(with_novelty.then(|| placed.novelty()[row]));
        place.chain(predictions::values(placed, row).filter(move |_| predicts))
    };
    (0..placed.layout().rows()).flat_map(of_row).collect()
}
