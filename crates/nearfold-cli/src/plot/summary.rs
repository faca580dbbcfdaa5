//! Draws a table of `summarize` as a dot plot or heatmap.

use nearfold_io::{Columns, Dataset, ReadOptions};
use nearfold_plot::Summary;

use super::layout;
use crate::arguments::PlotArgs;
use crate::console::Console;
use crate::failure::{BAD_USAGE, Failure, Result};
use crate::job::Job;
use crate::pictures;

/// Whether the matrix is figures of a summary, and perhaps its numbered groups.
fn is_summary(table: &Dataset) -> bool {
    let has = |name: &str| {
        table.names().is_some_and(|names| names.iter().any(|own| own.eq_ignore_ascii_case(name)))
    };
    has("share") && ["mean", "rest_share", "rows"].into_iter().any(has) && others(table) <= 2
}

fn others(table: &Dataset) -> usize {
    table.names().unwrap_or_default().iter().filter(|name| !Summary::is_figure(name)).count()
}

/// Reads it again if its groups were taken for measurements.
pub(super) fn with_groups_as_text(
    arguments: &PlotArgs,
    table: Dataset,
    options: ReadOptions,
    console: &Console,
) -> nearfold_io::Result<Dataset> {
    if !is_summary(&table) || others(&table) == 0 || !layout::are_files(arguments) {
        return Ok(table);
    }
    let figures = table.names().unwrap_or_default().iter().filter(|name| Summary::is_figure(name));
    arguments
        .input
        .read(&ReadOptions { columns: Columns::Only(figures.cloned().collect()), ..options }, console)
}

/// Returns warnings, or `None` if the input is a layout.
pub(super) fn draw(arguments: &PlotArgs, job: &Job<'_>) -> Result<Option<Vec<String>>> {
    let table = &job.data;
    let text = Vec::from_iter(table.carried.iter().map(|column| (&column.name[..], &column.cells[..])));
    let column = |at: usize| table.values().iter().copied().skip(at).step_by(table.columns()).collect();
    let is_chosen = arguments.input.options().columns != Columns::Numeric;
    let names = table.names().filter(|_| is_summary(table) && !is_chosen).unwrap_or_default();
    let figures = Vec::from_iter(names.iter().enumerate().map(|(at, name)| (&name[..], column(at))));
    let Some(summary) = Summary::of(&text, &figures) else {
        return arguments.summary.given().map_or(Ok(None), |flag| {
            let cause =
                format!("{flag} is for a table that `nearfold summarize` wrote, but the input is a layout");
            Err(Failure::new(BAD_USAGE, cause))
        });
    };
    if let Some(flag) = arguments.map_flag() {
        let failure = Failure::new(BAD_USAGE, format!("{flag} is for a map, but the input is a summary"));
        return Err(failure.with_help("choose what is shown with --features or --top"));
    }
    let plot = arguments.style_summary(summary.plot());
    pictures::stage_file(job, &arguments.output, |format, file| plot.write(format, file)).map(Some)
}
