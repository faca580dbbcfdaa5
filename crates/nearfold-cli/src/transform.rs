//! `transform`, which places new rows on a saved map.

use nearfold::{Placement, RawData};
use nearfold_io::{Chunks, MatrixFormat, write_sparse};
use nearfold_plot::Column;

use crate::arguments::TransformArgs;
use crate::console::Console;
use crate::failure::{Failure, Result};
use crate::files::Files;
use crate::interrupt;
use crate::layouts::{NOVELTY, numbered};
use crate::reduction::with_raw_data;
use crate::{data, new_rows, pictures, predictions, provenance};

pub fn transform(arguments: &TransformArgs, console: &Console) -> Result<()> {
    let TransformArgs { output, rows, .. } = arguments;
    let (model, plot, archive) =
        (new_rows::load(rows)?, arguments.plot.as_deref(), arguments.graph.as_deref());
    let (dims, input) = (model.layout().columns(), &rows.input);
    let column = arguments.novelty.then_some(NOVELTY);
    let files = Files { result: Some(output), column, plot, archive, ..Files::default() };
    let (mut job, mut rest) = new_rows::open(rows, &model, files, plot.or(archive).is_some(), console)?;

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
    let batches = new_rows::batches(&job, &model, &rows.batch)?;
    let (engine, mut last, mut earlier) = (job.engine(), None, 0);
    let mut placer = engine.placer(&model)?;
    loop {
        provenance::exclude_as_fitted(&model, &rows.model, &mut job.data)?;
        new_rows::prepare(&mut job, &model)?;
        if let Some(path) = archive {
            let edges = with_raw_data(&job.data, &batches, |rows| engine.transform_graph(&model, rows))?;
            let edges = data::sparse(edges.map_err(|error| job.locate(error, 0))?.weights().view());
            job.outputs.stage(path, |file| write_sparse(file, &edges, None))?;
        }
        let place = |rows: RawData<'_>| placer.place(rows).map_err(|error| job.locate(error, earlier));
        let placed = (job.data.rows() > 0).then(|| with_raw_data(&job.data, &batches, place)?).transpose()?;
        let values = placed.as_ref().map(|placed| results(placed, arguments.novelty, predicts));
        job.write_result(&values.unwrap_or_default(), &names)?;
        last = placed.or(last);
        let Some(mut chunk) = rest.as_mut().and_then(Chunks::next).transpose().map_err(interrupt::or)? else {
            break;
        };
        let warnings = std::mem::replace(&mut chunk.warnings, std::mem::take(&mut job.data.warnings));
        earlier += job.data.rows() + job.data.dropped.len();
        chunk.changes.iter().for_each(|change| console.note(change));
        new_rows::check(&chunk, &model, input)?;
        *job.data = chunk;
        job.warn(&warnings);
    }
    let placed = last.ok_or_else(|| Failure::in_file(&input.inputs[0], "there are no rows"))?;
    job.record_map(model.method())?;
    console.note(format!("rows placed: {}", placed.report().rows));
    let novelty = Column::values(NOVELTY, placed.novelty());
    let data = &mut *job.data;
    if plot.is_some() {
        data.carried.extend(predictions::text_columns(&placed));
        if data.labels.is_none() && !model.labels().is_empty() {
            data.labels = Some(data.carried.remove(data.carried.len() - model.labels().len()));
        }
    }
    pictures::draw(&mut job, plot, (placed.layout(), model.method()), Some(novelty))?;
    job.finish(placed.report())
}

fn results(placed: &Placement, with_novelty: bool, predicts: bool) -> Vec<f32> {
    let of_row = |row: usize| {
        let place =
            placed.layout().row(row).iter().copied().chain(with_novelty.then(|| placed.novelty()[row]));
        place.chain(predictions::values(placed, row).filter(move |_| predicts))
    };
    (0..placed.layout().rows()).flat_map(of_row).collect()
}
