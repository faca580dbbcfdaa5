//! `inverse` and `combine`, which read saved models and no data.

use std::io::Write;
use std::path::Path;
use std::time::Instant;

use nearfold::{Model, Report};
use nearfold_io::{MatrixFormat, NamedMatrix, Outputs, write_sparse};

use crate::arguments::{CombineArgs, InverseArgs, RunArgs};
use crate::console::Console;
use crate::engine::{engine, refuse_shards};
use crate::failure::{Failure, Result};
use crate::files::Files;
use crate::layouts::{numbered, read_layout};
use crate::{data, interrupt, report};

pub fn inverse(arguments: &InverseArgs, console: &Console) -> Result<()> {
    let InverseArgs { model, points, output, run } = arguments;
    let files = Files { inputs: vec![model, points], matrices: vec![output], ..Files::default() };
    write_all_or_none(files, run, console, |outputs| {
        let (model, points) = (Model::load(model)?, read_layout(points, run.threads)?);
        console.warn(&points.warnings);
        let found = engine(run, console, None).inverse_transform(&model, data::dense(&points)?)?;
        let (rows, origin) = (found.rows(), model.origin().unwrap_or_default());
        let names =
            model.column_names().map_or_else(|| numbered("column", rows.columns()), <[String]>::to_vec);
        let (format, matrix) =
            (MatrixFormat::of(output)?, NamedMatrix { values: rows.values(), names, text: points.text() });
        outputs.stage(output, |file| matrix.write_around(origin, format, file))?;
        Ok(found.report().clone())
    })
}

pub fn combine(arguments: &CombineArgs, console: &Console) -> Result<()> {
    let CombineArgs { first, second, operation, output, run } = arguments;
    let files = Files { inputs: vec![first, second], archive: Some(output), ..Files::default() };
    write_all_or_none(files, run, console, |outputs| {
        let engine = engine(run, console, None);
        let graph = |path: &Path| match Model::load(path)? {
            model if model.method() == "umap" => Ok(engine.model_graph(&model)?.into_graph()),
            _ => Err(Failure::in_file(path, "only the fuzzy graphs of UMAP's models can be combined")),
        };
        let combined = engine.combine(&graph(first)?, &graph(second)?, *operation)?;
        outputs.stage(output, |file| write_sparse(file, &data::weights(combined.graph()), None))?;
        Ok(combined.report().clone())
    })
}

/// Checks the `files`, lets `work` stage its outputs, and commits them with its report.
fn write_all_or_none(
    files: Files<'_>,
    run: &RunArgs,
    console: &Console,
    work: impl FnOnce(&Outputs) -> Result<Report>,
) -> Result<()> {
    refuse_shards(run)?;
    let (began, outputs) = (Instant::now(), Outputs::of_inputs(&files.inputs));
    interrupt::watch(outputs.clone(), console.clone())?;
    files.check(&outputs, run)?;
    let commit = |report: Report| {
        if let Some(path) = &run.report {
            outputs.stage(path, |file| writeln!(file, "{:#}", report::to_json(&report, &[])))?;
        }
        interrupt::check()?;
        outputs.commit()?;
        console.end_progress();
        console.warn(&report.warnings);
        console.note(report::summary(&report, began.elapsed().as_secs_f64()));
        Ok(())
    };
    let outcome = work(&outputs).and_then(commit);
    // The signal handler shares the outputs, so dropping them would delete nothing.
    outputs.abandon(|| ());
    outcome
}
