//! `--plot`: the picture of a command's result, with all that the command knows about the rows.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::Instant;

use nearfold::{Backend, EvaluateOptions, Input, Matrix, PcaOptions, Progress};
use nearfold_io::{Dataset, Outputs, TextColumn, require_extension};
use nearfold_plot::{Column, Format, Picture};

use crate::arguments::SearchArgs;
use crate::failure::Result;
use crate::job::Job;
use crate::layouts::numbered;
use crate::{cluster, interrupt};

/// Sparse rows are scored in this many principal components, since their full width would be too slow.
const SPARSE_COMPONENTS: usize = 50;

/// With fewer, each row is the other's only neighbour on any map.
const LEAST_SCORED_ROWS: usize = 3;

/// A column, and its part in the picture.
pub enum Extra<'a> {
    /// One more choice on the page.
    Column(Column<'a>),
    /// It colours the points, in place of any labels.
    Color(Column<'a>),
}

impl<'a> Extra<'a> {
    pub fn add_to(self, picture: Picture<'a>) -> Picture<'a> {
        match self {
            Self::Column(column) => picture.column(column),
            Self::Color(column) => picture.color(column),
        }
    }
}

pub fn format(path: &Path) -> Result<Format> {
    Ok(Format::ALL[require_extension(path, &Format::EXTENSIONS)?])
}

/// Draws `layout`, whose axes are named for `stem`, if there is a `path` to draw it to.
pub fn draw(
    job: &mut Job<'_>,
    path: Option<&Path>,
    (layout, stem): (&Matrix, &str),
    extra: Option<Extra<'_>>,
) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    job.console.progress("drawing", 0.0);
    let picture =
        Picture::new(layout.values(), layout.columns()).axis_names(numbered(stem, layout.columns()));
    let columns = text_columns(&job.data, None).chain(extra);
    let warnings =
        stage(&columns.fold(picture, |picture, column| column.add_to(picture)), path, &job.outputs)?;
    job.warn(&warnings);
    Ok(())
}

/// The carried columns and the labels. The column named `color`, or else the labels, colours the points.
///
/// A page is made to be shared, so it has no excluded column that is not one of those two.
pub fn text_columns<'a>(data: &'a Dataset, color: Option<&'a str>) -> impl Iterator<Item = Extra<'a>> {
    let is_shown = move |(at, text): &(usize, &TextColumn)| {
        *at == data.carried.len() || color == Some(&text.name) || !data.excluded.contains(&text.name)
    };
    data.carried.iter().chain(&data.labels).enumerate().filter(is_shown).map(move |(at, text)| {
        let colors = color.map_or(at == data.carried.len(), |name| name == text.name);
        // Many clusters would otherwise pass for a measurement.
        let column = if text.name == cluster::COLUMN {
            Column::classes(&text.name, &text.cells)
        } else {
            Column::text(&text.name, &text.cells)
        };
        if colors { Extra::Color(column) } else { Extra::Column(column) }
    })
}

/// Returns warnings.
pub fn stage(picture: &Picture<'_>, path: &Path, outputs: &Outputs) -> Result<Vec<String>> {
    let (format, mut warnings) = (format(path)?, Vec::new());
    outputs.stage(path, |file| picture.write(format, file).map(|found| warnings = found))?;
    Ok(warnings)
}

/// Each row's score, if the picture is a page: the others have no place for it.
pub fn quality(
    job: &Job<'_>,
    path: Option<&Path>,
    layout: &Matrix,
    search: &SearchArgs,
) -> Result<Option<Extra<'static>>> {
    if path.map(format).transpose()? != Some(Format::Html) || layout.rows() < LEAST_SCORED_ROWS {
        return Ok(None);
    }
    let (began, console) = (Instant::now(), job.console.clone());
    let scorer = job.engine().backend(Backend::Cpu).observer(move |progress: Progress| {
        console.progress("scoring", progress.fraction);
        interrupt::check().map_or(ControlFlow::Break(()), ControlFlow::Continue)
    });
    let options = EvaluateOptions::new().metric(search.metric);
    let (scores, note) = match job.matrix()? {
        Input::Dense(data) => {
            scorer.score_every_row(data, layout.view(), &options.standardize(search.standardize))?
        }
        data => {
            let dims = SPARSE_COMPONENTS.min(data.columns()).min(data.rows() - 1);
            let pca =
                job.engine().pca(data, &PcaOptions::new().dims(dims).standardize(search.standardize))?;
            let (scores, note) = scorer.score_every_row(pca.scores().view(), layout.view(), &options)?;
            (scores, format!("{note} The data is taken as its first {dims} principal components."))
        }
    };
    job.console.note(format_args!("scored each row for the page in {:.2} s", began.elapsed().as_secs_f64()));
    Ok(Some(Extra::Column(Column::values("trustworthiness", &scores).note(&note))))
}
