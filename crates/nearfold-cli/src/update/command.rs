//! Reads the new rows, grows the model, and writes what was asked for.

use std::io::Write;
use std::path::Path;

use nearfold::{Model, RawData, UpdateReport};
use nearfold_io::{Dataset, LayoutFile, MatrixFormat, ReadOptions, counted};
use nearfold_plot::Picture;

use super::columns::{self, STATUS};
use super::{labels, pins};
use crate::arguments::UpdateArgs;
use crate::console::Console;
use crate::failure::{Failure, Result};
use crate::files::Files;
use crate::job::Job;
use crate::layouts::numbered;
use crate::reduction::with_raw_data;
use crate::{new_rows, pictures, provenance};

pub fn update(arguments: &UpdateArgs, console: &Console) -> Result<()> {
    let (rows, plot, saved) = (&arguments.rows, arguments.plot.as_deref(), arguments.save_model.as_deref());
    let (output, result) = (arguments.output.as_deref(), arguments.new_output.as_deref());
    let help = "--new-output writes the new rows to an .h5ad or an .fcs file";
    output.map(MatrixFormat::of).transpose().map_err(|cause| Failure::from(cause).with_help(help))?;
    let model = new_rows::load(rows)?;
    model.check_can_grow()?;
    let (pinned, old_map) = (pins::rows(&arguments.pin, &model)?, arguments.old_map.as_deref());
    let (inputs, matrices) = (Vec::from_iter(old_map), Vec::from_iter(output));
    let files = Files { inputs, result, matrices, plot, model: saved, ..Files::default() };
    let mut job = new_rows::open(rows, &model, files, true, console)?.0;
    let old_map = old_map.map(|path| columns::read_old_map(path, &model, rows.run.threads)).transpose()?;
    let batches = new_rows::batches(&job, &model, &rows.batch)?;
    new_rows::prepare(&mut job, &model)?;

    let (engine, options) = (job.engine(), arguments.options.0.clone().pinned(&pinned[..]));
    let grow = |new: RawData<'_>| {
        let update = engine.update(&model, new, &options)?;
        Ok((update, labels::has_clusters(&model).then(|| engine.transform(&model, new)).transpose()?))
    };
    let (update, placed) = with_raw_data(&job.data, &batches, grow)?.map_err(|error| job.locate(error, 0))?;
    let (report, first_new) = (update.report().clone(), model.layout().rows());
    let status = columns::status(first_new, update.model().layout().rows(), update.novel_groups());
    let grown = labels::keep(update, old_map.as_ref(), &job.data, placed.as_ref(), console)?;
    let grown = provenance::also_exclude(grown, &rows.model, &job.data)?;
    provenance::exclude_as_fitted(&grown, &rows.model, &mut job.data)?;
    if let Some(path) = saved {
        job.outputs.stage(path, |file| file.write_all(&grown.to_bytes()))?;
    }

    let (layout, names) = (grown.layout(), numbered(grown.method(), grown.layout().columns()));
    let mut table = columns::of_all_rows(&grown, old_map.as_ref(), &job.data);
    table.carried.push(status);
    provenance::exclude_as_fitted(&grown, &rows.model, &mut table)?;
    if result.is_some() {
        job.record_map(grown.method())?;
        job.write_result(&layout.values()[first_new * layout.columns()..], &names)?;
    }
    if let Some(path) = plot {
        draw(&mut job, path, &grown, &table)?;
    }
    if let Some(path) = output {
        let mut file = LayoutFile::new(path, &[], &ReadOptions::default())?;
        file.write(&job.outputs, &table, layout.values(), &names)?;
        file.finish(&job.outputs)?;
    }
    report.update.iter().for_each(|facts| describe(&mut job, facts, first_new, pinned.len()));
    job.finish(&report)
}

/// Coloured by the `--labels`, or else by which rows are new.
fn draw(job: &mut Job<'_>, path: &Path, model: &Model, table: &Dataset) -> Result<()> {
    let (layout, color) = (model.layout(), job.data.labels.as_ref().map_or(STATUS, |labels| &labels.name));
    let mut picture = Picture::new(layout.values(), layout.columns())
        .axis_names(numbered(model.method(), layout.columns()));
    for column in &table.carried {
        if column.name == color {
            picture = picture.color(pictures::column(column));
        } else if !table.excluded.contains(&column.name) {
            picture = picture.column(pictures::column(column));
        }
    }
    let warnings = pictures::stage(job, picture, None, 0, path)?;
    job.warn(&warnings);
    Ok(())
}

fn describe(job: &mut Job<'_>, facts: &UpdateReport, old: usize, pinned: usize) {
    let (added, moved) = (counted(facts.new_rows, "row"), 100.0 * facts.median_move);
    let pins = if pinned > 0 { format!("; pinned {pinned}") } else { String::new() };
    job.console
        .note(format!("added {added} to {old}, whose median move is {moved:.2}% of the map's width{pins}"));
    if !facts.novel_groups.is_empty() {
        let (groups, rows) = (counted(facts.novel_groups.len(), "group"), facts.novel_groups.iter().sum());
        job.console
            .note(format!("unlike any old row: {} in {groups}, marked as novel", counted(rows, "row")));
    }
    if 2 * facts.known_rows > facts.new_rows {
        job.warn(&[format!(
            "the map had {} of the new rows already, and now has them twice",
            facts.known_rows
        )]);
    }
}
