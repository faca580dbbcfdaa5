//! `--plot`: the picture of a command's result, with all that the command knows about the rows.

use std::io::{self, Write};
use std::path::Path;
use std::time::Instant;

use nearfold::{Backend, Error, EvaluateOptions, Matrix, PcaOptions, SearchOptions};
use nearfold_io::{Assay, Counts, EXPORTED_ROWS, TextColumn, counted};
use nearfold_plot::{Column, Features, Format, Picture, USUAL_FEATURE_BYTES};

use crate::data::Blocks;
use crate::engine::engine;
use crate::failure::{BAD_USAGE, FAILED, Failure, Result};
use crate::features;
use crate::files::picture_format;
use crate::job::Job;
use crate::layouts::{CLUSTER, numbered};
use crate::map_data::{Data, DataFlags};

/// Sparse rows that standardising would make dense are scored in this many principal components.
const SPARSE_COMPONENTS: usize = 50;

/// With fewer, each row is the other's only neighbour on any map.
const LEAST_SCORED_ROWS: usize = 3;

/// Draws `layout`, whose axes are named for `stem`, if there is a `path` to draw it to. A page also offers `extra`.
pub fn draw(
    job: &mut Job<'_>,
    path: Option<&Path>,
    (layout, stem): (&Matrix, &str),
    extra: Option<Column<'_>>,
) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    // A map of components, or of another entry of `obsm`, is explained by the genes beside them.
    let (data, flags) = (&job.data, DataFlags { input: job.input, data: &[], counts: Counts::Detect });
    let is_beside = data.assay == Assay::Unknown && picture_format(path)? == Format::Html;
    let beside = if is_beside { Data::read(flags, job, None, &[])? } else { None };
    let blocks = Blocks(beside.as_ref().map_or(data, |beside| &beside.matrix));
    let features = beside
        .as_ref()
        .map_or_else(|| Ok(job.features(&blocks)), |beside| beside.features(&blocks, flags, job))?;
    let mut picture = Picture::new(layout.values(), layout.columns())
        .axis_names(numbered(stem, layout.columns()))
        .noun(features::nouns(blocks.0).0)
        .input_rows(data.kept_rows().collect())
        .file_rows(EXPORTED_ROWS[0], data.ends.clone());
    let is_private = |name: &String| {
        data.excluded.contains(name) || data.map.iter().any(|map| map.excluded.contains(name))
    };
    let shared = data.carried.iter().filter(|text| !is_private(&text.name));
    picture = shared.map(column).fold(picture, Picture::column);
    picture = data.labels.iter().map(column).fold(picture, Picture::color);
    picture = extra.into_iter().fold(picture, Picture::column);
    let warnings = stage(job, picture, features.as_ref(), USUAL_FEATURE_BYTES, path)?;
    job.warn(&warnings);
    Ok(())
}

pub fn column(text: &TextColumn) -> Column<'_> {
    // However few rows each has, they are no values.
    if text.name == CLUSTER {
        Column::classes(&text.name, &text.cells)
    } else {
        Column::text(&text.name, &text.cells)
    }
}

/// Writes the picture among the job's outputs, and returns its warnings. A page gets so many `bytes` of the `features`.
pub fn stage(
    job: &Job<'_>,
    mut picture: Picture<'_>,
    features: Option<&Features<'_>>,
    bytes: u64,
    path: &Path,
) -> Result<Vec<String>> {
    let is_page = picture_format(path)? == Format::Html;
    if let Some(features) = features.filter(|_| is_page) {
        job.console.progress("drawing", 0.0);
        picture = job.on_threads(|| picture.hold_features(features, bytes))?.map_err(undrawn)?;
    }
    let warnings = stage_file(job, path, |format, file| picture.write(format, file))?;
    if is_page {
        job.console.note(contents(&picture, features));
    }
    Ok(warnings)
}

/// `write` returns warnings.
pub fn stage_file(
    job: &Job<'_>,
    path: &Path,
    write: impl FnOnce(Format, &mut dyn Write) -> io::Result<Vec<String>> + Send,
) -> Result<Vec<String>> {
    job.console.progress("drawing", 0.0);
    let (format, outputs, mut drawn) = (picture_format(path)?, &job.outputs, Ok(Vec::new()));
    // What cannot be drawn is no fault of the file's.
    let write = |file: &mut dyn Write| match write(format, file) {
        Err(cause) if cause.kind() != io::ErrorKind::InvalidInput => Err(cause),
        outcome => {
            drawn = outcome;
            Ok(())
        }
    };
    job.on_threads(|| outputs.stage(path, |file| write(file)))??;
    drawn.map_err(undrawn)
}

/// The picture cannot be as it was asked for, or its features cannot be read from their file.
pub fn undrawn(cause: io::Error) -> Failure {
    Failure::new(
        if cause.kind() == io::ErrorKind::InvalidInput { BAD_USAGE } else { FAILED },
        cause.to_string(),
    )
}

/// A page is made to be shared, so the user must know what goes with it.
fn contents(picture: &Picture<'_>, features: Option<&Features<'_>>) -> String {
    let (held, mut parts) = (picture.page_features(), vec!["the map".to_owned()]);
    if let Some(features) = features.filter(|_| held > 0) {
        parts.push(match features.offered() {
            all if held < all => format!("{held} of the {}, chosen to fit", counted(all, features.noun)),
            _ => counted(held, features.noun),
        });
    }
    let names = Vec::from_iter(picture.page_columns().map(|name| format!("{name:?}")));
    parts.extend(
        (!names.is_empty()).then(|| format!("{}: {}", counted(names.len(), "column"), names.join(", "))),
    );
    format!("the page holds {}", parts.join("; "))
}

/// Each row's score, if the picture is a page: the others have no place for it.
pub fn quality(
    job: &Job<'_>,
    path: Option<&Path>,
    layout: &Matrix,
    search: &SearchOptions,
) -> Result<Option<Column<'static>>> {
    if path.map(picture_format).transpose()? != Some(Format::Html) || layout.rows() < LEAST_SCORED_ROWS {
        return Ok(None);
    }
    if job.reduction.is_none() && job.data.is_large() {
        job.console
            .note("the page has no trustworthiness, since scoring each row needs all the data in memory");
        return Ok(None);
    }
    let began = Instant::now();
    let scorer = engine(job.run, job.console, Some("scoring")).backend(Backend::Cpu);
    let options = EvaluateOptions::from(search);
    let data = job.matrix()?;
    let (scores, note) = match scorer.score_every_row(data, layout.view(), &options) {
        Err(Error::Option { name: "standardize", .. }) => {
            let dims = SPARSE_COMPONENTS.min(data.columns()).min(data.rows() - 1);
            let pca = job.engine().pca(data, &PcaOptions::from(search).dims(dims))?;
            let options = options.arcsinh(None).standardize(None);
            let (scores, note) = scorer.score_every_row(pca.scores().view(), layout.view(), &options)?;
            (scores, format!("{note} The data is taken as its first {dims} principal components."))
        }
        scored => scored?,
    };
    job.console.note(format_args!("scored each row for the page in {:.2} s", began.elapsed().as_secs_f64()));
    Ok(Some(Column::values("trustworthiness", &scores).note(&note)))
}
