//! `evaluate` and `compare`, which print their scores to standard output.

use std::collections::BTreeSet;
use std::path::Path;

use nearfold::{Comparison, Evaluation, RowScores};
use nearfold_io::{NamedMatrix, Outputs, RowIds, TextColumn, require_extension};
use serde::Serialize;

use crate::arguments::{CompareArgs, EvaluateArgs, ScoreArgs};
use crate::console::{Console, print};
use crate::data::dense;
use crate::engine::engine;
use crate::failure::Result;
use crate::files::Files;
use crate::job::{Content, Job};
use crate::layouts::{in_order, read_layout};
use crate::{interrupt, report};

pub fn evaluate(arguments: &EvaluateArgs, console: &Console) -> Result<()> {
    let (run, per_row) = (arguments.score.run(), arguments.per_row.as_deref());
    // An NPY file could not say which rows were sampled.
    per_row.map(|path| require_extension(path, &["csv", "tsv"])).transpose()?;
    let files =
        Files { inputs: vec![&arguments.layout], matrices: Vec::from_iter(per_row), ..Files::default() };
    let options = arguments.options.0.clone().sample(arguments.score.sample).seed(run.seed);
    let mut job = Job::start(
        (&arguments.input, &arguments.cells),
        &run,
        files,
        Content::rows(&options.search_options()),
        console,
    )?;
    let layout = job.read_layout(&arguments.layout)?;

    let classes = job.data.labels.as_ref().map(|labels| classes(&labels.cells));
    let search = options.search_options().pca(arguments.pca);
    match arguments.pca {
        Some(_) => job.reduce(&arguments.cells, search)?,
        None => job.prepare(&arguments.cells, search)?,
    };
    let options = match &job.reduction {
        Some(reduction) => {
            job.data.warnings.extend(reduction.report().warnings.iter().map(ToString::to_string));
            console.warn(&reduction.report().warnings);
            options.standardize(None)
        }
        None => options.arcsinh(job.arcsinh()),
    };
    let options = options.labels(classes.as_deref());
    let scores = job
        .engine()
        .evaluate(job.matrix()?, layout.view(), &options)
        .map_err(|error| job.locate(error, 0))?;
    if let Some(path) = per_row {
        write_rows(path, &scores.per_row, &job)?;
    }
    job.commit()?;
    console.warn(&scores.warnings);
    show(&scores, &job.data.warnings, evaluation_table, &arguments.score, console)
}

pub fn compare(arguments: &CompareArgs, console: &Console) -> Result<()> {
    let run = arguments.score.run();
    interrupt::watch(Outputs::default(), console.clone())?;
    let (first, second) =
        (read_layout(&arguments.first, run.threads)?, read_layout(&arguments.second, run.threads)?);
    let ids = (!arguments.ignore_ids).then(|| RowIds::of(&arguments.first, &first));
    let matched = in_order(ids, (&arguments.second, &second), console)?;
    let options = arguments.options.0.clone().sample(arguments.score.sample).seed(run.seed);
    let scores = engine(&run, console, None).compare(dense(&first)?, matched.view(), &options)?;
    let read_warnings = [&first.warnings[..], &second.warnings].concat();
    console.warn(&read_warnings);
    console.warn(&scores.warnings);
    show(&scores, &read_warnings, comparison_table, &arguments.score, console)
}

fn show<T: Serialize>(
    scores: &T,
    read_warnings: &[String],
    table: fn(&T) -> Vec<String>,
    how: &ScoreArgs,
    console: &Console,
) -> Result<()> {
    console.end_progress();
    print(if how.json {
        vec![format!("{:#}", report::to_json(scores, read_warnings))]
    } else {
        table(scores)
    })
}

/// Numbers the labels in their sorted order, by value if all are numbers, since a tied vote goes to the first.
fn classes(labels: &[String]) -> Vec<u32> {
    let mut distinct = Vec::from_iter(BTreeSet::from_iter(labels));
    let value = |label: &String| label.parse::<f64>().ok();
    let numeric = distinct.iter().all(|label| value(label).is_some());
    let order = |a: &String, b: &String| {
        let key = |label| if numeric { value(label).unwrap_or_default() } else { 0.0 };
        key(a).total_cmp(&key(b)).then(a.cmp(b))
    };
    distinct.sort_by(|a, b| order(a, b));
    labels.iter().map(|label| distinct.partition_point(|other| order(other, label).is_lt()) as u32).collect()
}

/// The sampled rows' numbers, ids and labels, and then their scores.
fn write_rows(path: &Path, rows: &[RowScores], job: &Job<'_>) -> Result<()> {
    let column = |name: &str, cell: &dyn Fn(usize) -> String| TextColumn {
        name: name.into(),
        cells: rows.iter().map(|scores| cell(scores.row)).collect(),
    };
    let mut text = vec![column("row", &|row| row.to_string())];
    let carried = job.data.carried.iter().chain(&job.data.labels);
    text.extend(carried.map(|whole| column(&whole.name, &|row| whole.cells[row].clone())));
    let names = named_scores(&rows[0]).map(|(name, _)| name).collect();
    let values: Vec<f32> = rows.iter().flat_map(named_scores).map(|(_, score)| score as f32).collect();
    job.write_matrix(path, &NamedMatrix { values: &values, names, text: text.iter().collect() })
}

fn named_scores(row: &RowScores) -> impl Iterator<Item = (String, f64)> {
    let by_size = row.neighborhoods.iter().flat_map(|scores| {
        [
            ("trustworthiness", scores.trustworthiness),
            ("continuity", scores.continuity),
            ("preservation", scores.preservation),
        ]
        .map(|(name, score)| (format!("{name}_{}", scores.k), score))
    });
    let by_class = [("knn_correct", row.knn_correct.map(f64::from)), ("silhouette", row.silhouette)];
    by_size.chain(by_class.into_iter().filter_map(|(name, score)| Some((name.to_owned(), score?))))
}

fn evaluation_table(scores: &Evaluation) -> Vec<String> {
    let sizes = &scores.neighborhoods;
    let mut lines = vec![
        line("rows scored", [format!("{} of {}", scores.sample, scores.rows)]),
        line("neighbours", sizes.iter().map(|size| size.k.to_string())),
        score_line("trustworthiness", sizes.iter().map(|size| Some(size.trustworthiness))),
        score_line("continuity", sizes.iter().map(|size| Some(size.continuity))),
        score_line("preservation", sizes.iter().map(|size| Some(size.preservation))),
        score_line("distance rank correlation", [scores.distance_rank_correlation]),
    ];
    if let Some(voters) = scores.voters {
        lines.push(score_line(&format!("kNN accuracy, {voters} voters"), [scores.knn_accuracy]));
        lines.push(score_line("silhouette", [scores.silhouette]));
    }
    lines
}

fn comparison_table(scores: &Comparison) -> Vec<String> {
    vec![
        line("rows scored", [format!("{} of {}", scores.sample, scores.rows)]),
        line("identical", [if scores.identical { "yes" } else { "no" }.to_owned()]),
        score_line("coordinate correlation", scores.coordinate_correlation.iter().copied()),
        score_line("Procrustes RMSD", [scores.procrustes_rmsd]),
        score_line(&format!("neighbour overlap at {}", scores.neighbors), [Some(scores.neighbor_overlap)]),
        score_line("distance correlation", [scores.distance_correlation]),
    ]
}

fn score_line(name: &str, scores: impl IntoIterator<Item = Option<f64>>) -> String {
    line(
        name,
        scores.into_iter().map(|score| score.map_or("undefined".into(), |score| format!("{score:.4}"))),
    )
}

fn line(name: &str, cells: impl IntoIterator<Item = String>) -> String {
    let cells: String = cells.into_iter().map(|cell| format!(" {cell:9}")).collect();
    format!("{name:27}{}", cells.trim_end())
}

#[cfg(test)]
mod tests {
    #[test]
    fn labels_are_ordered_by_value_only_if_all_are_numbers() {
        let classes = |labels: [&str; 4]| super::classes(&labels.map(String::from));
        assert_eq!(classes(["10", "9", "-1.5", "9"]), [2, 1, 0, 1]);
        assert_eq!(classes(["10", "9", "b", "9"]), [0, 1, 2, 1]);
    }
}
