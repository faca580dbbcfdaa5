//! Dot plots and heatmaps of the tables of `summarize`.

use std::path::PathBuf;

use nearfold_plot::{Format, Summary, SummaryKind, SummaryPlot};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::options::Keywords;
use crate::picture::{Drawn, draw, palette};

/// Writes the file at `path`, or else returns a PNG. The `columns` are text, and of one length.
#[pyfunction]
pub fn plot_summary<'py>(
    py: Python<'py>,
    columns: Vec<(String, Vec<String>)>,
    path: Option<PathBuf>,
    options: Keywords<'_>,
) -> PyResult<Drawn<'py>> {
    let columns = columns.iter().map(|(name, cells)| (&name[..], &cells[..]));
    let (figures, text): (Vec<_>, Vec<_>) = columns.partition(|column| Summary::is_figure(column.0));
    let numbers = |cells: &[String]| cells.iter().map(|cell| cell.parse().unwrap_or(f32::NAN)).collect();
    let figures = Vec::from_iter(figures.into_iter().map(|(name, cells)| (name, numbers(cells))));
    let summary = Summary::of(&text, &figures).ok_or_else(|| {
        PyValueError::new_err(
            "table must have the columns of one that `nearfold summarize` wrote, such as the group, feature, mean, \
             share and auc",
        )
    })?;
    let mut plot = summary.plot().palette(palette(&options)?);
    plot = match options.take::<String>("kind")?.as_deref() {
        None => plot,
        Some("dots") => plot.kind(SummaryKind::Dots),
        Some("heatmap") => plot.kind(SummaryKind::Heatmap),
        Some(other) => {
            return Err(PyValueError::new_err(format!("kind is {other:?}, but it must be dots or heatmap")));
        }
    };
    plot = options.take("top")?.into_iter().fold(plot, SummaryPlot::top);
    plot = options.take("scaled")?.into_iter().fold(plot, SummaryPlot::scaled);
    plot = options.take("dpi")?.into_iter().fold(plot, SummaryPlot::dpi);
    plot = plot.features(&options.take::<Vec<String>>("features")?.unwrap_or_default());
    let plot = options.finish(plot.title(&options.take::<String>("title")?.unwrap_or_default()))?;
    draw(py, |drawn| path.map_or_else(|| plot.write(Format::Png, drawn), |path| plot.save(&path)))
}
