//! `summarize`, which says what sets each group of rows apart.

mod columns;
mod features;
mod overview;
mod tables;

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use nearfold_cells::markers::{Groups, marker_words};
use nearfold_core::{Context, Log, Progress, Stage};
use nearfold_io::{Missing, ReadOptions, SAMPLE_COLUMN, TextColumn, require_extension};
use nearfold_plot::{Summary, SummaryPlot};

use crate::arguments::SummarizeArgs;
use crate::console::Console;
use crate::failure::{BAD_USAGE, Failure, Result};
use crate::files::Files;
use crate::job::Job;
use crate::{interrupt, pictures};
use features::Features;
use overview::Overview;
use tables::Tables;

/// Of a vocabulary, only the first few are worth reading.
const USUAL_WORDS: usize = 30;

pub fn summarize(arguments: &SummarizeArgs, console: &Console) -> Result<()> {
    let run = arguments.run();
    let (mut markers_file, mut words_file) = (arguments.output.as_deref(), arguments.words.as_deref());
    if arguments.text.is_some() && words_file.is_none() {
        words_file = Some(markers_file.take().ok_or_else(|| {
            let other = if arguments.shares.is_some() { "--shares" } else { "--plot" };
            Failure::new(BAD_USAGE, format!("--text gives words, which {other} has no place for"))
                .with_help("add --words FILE; `nearfold plot` draws that table")
        })?);
    }
    let outputs: Vec<&Path> =
        [markers_file, words_file, arguments.shares.as_deref()].into_iter().flatten().collect();
    // An NPY file could not name the groups.
    outputs.iter().try_for_each(|path| require_extension(path, &["csv", "tsv", "parquet"]).map(drop))?;
    let plot = arguments.plot.as_deref();
    plot.iter().try_for_each(|path| require_extension(path, &["png", "svg", "pdf"]).map(drop))?;
    let read = |options: ReadOptions| {
        // Words do not depend on the numbers beside them.
        let is_unused = markers_file.is_none()
            && plot.is_none()
            && words_file.is_some()
            && options.missing == Missing::Error;
        let missing = if is_unused { Missing::Keep } else { options.missing };
        let (counts, carry) = (arguments.counts(), columns::to_carry(arguments));
        let prefers_raw = markers_file.or(plot).is_some();
        arguments.input.read(
            &ReadOptions {
                counts,
                carry,
                missing,
                streamed: true,
                prefers_map: true,
                prefers_raw,
                ..options
            },
            console,
        )
    };
    let files = Files { matrices: outputs, plot, ..Files::default() };
    let mut job = Job::open(&arguments.input, &run, files, console, read).map_err(with_way_out)?;
    console.note(job.data.describe());
    console.warn(&job.data.warnings);

    if markers_file.or(plot).is_some()
        && let Some(kind) = features::meaningless(&job.data, &arguments.input)
    {
        if words_file.or(plot).is_some() || columns::prose(&job.data, None).is_none() {
            return Err(features::none_to_list(kind, words_file.is_some()));
        }
        words_file = markers_file.take();
    }
    if markers_file.or(plot).is_some() && !job.data.is_counts {
        job.apply_arcsinh_or_default()?;
    }

    let by = columns::by(&job.data, arguments)?;
    let groups = columns::groups(by, console)?;
    let samples =
        arguments.shares.as_ref().map(|_| columns::samples(&job.data, by, arguments)).transpose()?;
    let text = words_file.map(|_| columns::text(&job.data, by, arguments)).transpose()?;
    let (tables, mut overview) = (Tables::new(&job, by, &groups), Overview::new(by, &groups));

    if let Some((path, column)) = arguments.shares.as_deref().zip(samples) {
        let samples = Groups::of_labels(&column.cells);
        columns::note_blanks(column, &samples, "left out of the shares", console);
        tables.write_shares(path, column, &samples)?;
    }
    if markers_file.or(plot).is_some() {
        let features = Features::of(&job, by, arguments)?;
        let most = arguments.top.map_or(usize::MAX, usize::from).min(job.data.columns());
        features::check_size(job.data.columns(), most, &groups)?;
        let markers = compute(&job, "markers", |context| features.compare(&groups, context))?;
        if let Some(path) = markers_file {
            tables.write_markers(path, |group| features.best(&markers, group, most))?;
        }
        if let Some(path) = plot {
            let summary = Summary::of_markers(&by.name, features.lines(&markers, &groups));
            let plot = arguments.top.map(usize::from).into_iter().fold(summary.plot(), SummaryPlot::top);
            console.warn(&pictures::stage_file(&job, path, |format, file| plot.write(format, file))?);
        }
        overview.add_markers(|group, most| features.best(&markers, group, most));
    }
    if let Some((path, text)) = words_file.zip(text) {
        let most = arguments.top.map_or(USUAL_WORDS, usize::from);
        let words = compute(&job, "words", |context| marker_words(&text.cells, &groups, most, context))?;
        tables.write_words(path, &words)?;
        overview.add_words(text, &words);
    }
    job.commit()?;
    overview.lines().iter().for_each(|line| console.note(line));
    tell_of_other_tables(&job, by, samples.is_none(), text.is_none());
    Ok(())
}

/// The readers need a matrix, which a table of clusters and text lacks.
fn with_way_out(failure: Failure) -> Failure {
    match failure.message.contains("no column of numbers is left") {
        true => failure.with_help(
            "if this file has only the groups, give the data as the input, and this to --metadata",
        ),
        false => failure,
    }
}

/// Runs `work` on the job's threads, with a progress bar that shows `step`, until Ctrl-C.
fn compute<T: Send>(
    job: &Job<'_>,
    step: &'static str,
    work: impl FnOnce(Context<'_>) -> nearfold::Result<T> + Send,
) -> Result<T> {
    let console = job.console.clone();
    let observer = move |progress: Progress| {
        console.progress(step, progress.fraction);
        if interrupt::check().is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let log = Log::new(Some(Arc::new(observer)));
    Ok(job.on_threads(|| work(log.context(Stage::default())))??)
}

/// No file is written unasked, so the run says what else there is to ask for.
fn tell_of_other_tables(job: &Job<'_>, by: &TextColumn, lacks_shares: bool, lacks_words: bool) {
    let varies = |column: &&TextColumn| column.cells.iter().any(|cell| *cell != column.cells[0]);
    let samples = columns::find(&job.data, SAMPLE_COLUMN).ok().filter(|column| column.name != by.name);
    if lacks_shares && samples.filter(varies).is_some() {
        job.console.note("for each group's share of each sample, add --shares shares.csv");
    }
    if lacks_words && let Some(TextColumn { name, .. }) = columns::prose(&job.data, Some(by)) {
        job.console.note(format!("for the words of {name:?} that mark each group, add --words words.csv"));
    }
}
