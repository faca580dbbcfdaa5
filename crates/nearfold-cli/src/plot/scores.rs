//! `--scores`: the columns that `evaluate --per-row` wrote.

use std::path::{Path, PathBuf};

use nearfold_io::{Columns, ReadOptions, RowIds, TextColumn};

use crate::failure::{FAILED, Failure, Result};
use crate::job::Job;

/// The column that says which row each line scores.
const ROW: &str = "row";

/// A score's name, and its value for each row of the layout: NaN where the row was not sampled.
pub(super) type Score = (String, Vec<f32>);

/// Each line goes to the row with its id, or else to the row that it numbers.
pub(super) fn read(path: &Path, job: &Job<'_>, ignore_ids: bool) -> Result<Vec<Score>> {
    let help = "--scores takes what `nearfold evaluate --per-row` wrote for this layout";
    let refusal = |cause: String| Failure::new(FAILED, cause).with_help(help);
    let options = ReadOptions { columns: Columns::Only(vec![ROW.into()]), exact: true, ..Default::default() };
    let table =
        nearfold_io::read(path, &[] as &[PathBuf], &options).map_err(|cause| refusal(cause.to_string()))?;
    let count = job.data.rows();
    let numbered = |line: usize| match table.exact(line, 0) {
        row if row.fract() == 0.0 && (0.0..count as f64).contains(&row) => Ok(row as usize),
        row => Err(refusal(format!("{}: \"{row}\" is not among the layout's {count} rows", path.display()))),
    };
    let mut ids = RowIds::of(path, &table);
    ids.columns.retain(|text| !is_score(&text.name) && !ignore_ids);
    let rows = match ids.find_in(&job.ids(), count)? {
        Some(found) => found.rows,
        None => (0..table.rows()).map(numbered).collect::<Result<_>>()?,
    };
    if !ids.has_same_samples(&job.ids(), &rows) {
        let cause = "the scores are of other samples, or of the same in another order than the layout's";
        return Err(refusal(format!("{}: {cause}", path.display())));
    }
    let score = |text: &TextColumn| {
        let mut values = vec![f32::NAN; count];
        rows.iter().zip(&text.cells).for_each(|(&row, cell)| values[row] = cell.parse().unwrap_or(f32::NAN));
        (text.name.clone(), values)
    };
    Ok(table.carried.iter().filter(|text| is_score(&text.name)).map(score).collect())
}

/// Whether `evaluate --per-row` gives a score this name.
fn is_score(name: &str) -> bool {
    matches!(name, "knn_correct" | "silhouette")
        || matches!(name.split_once('_'), Some(("trustworthiness" | "continuity" | "preservation", _)))
}
