//! Finds each row of a layout in its data.

use std::path::Path;

use nearfold_io::{Dataset, RowIds};

use crate::arguments::PlotArgs;
use crate::failure::{FAILED, Failure, Result};
use crate::job::Job;

/// For each of these rows of the input, its row of the `matrix`, unless that was dropped.
pub(super) fn same_input_rows(rows: impl Iterator<Item = usize>, matrix: &Dataset) -> Vec<Option<usize>> {
    let place =
        |row: usize| Some(row - matrix.dropped.binary_search(&row).err()?).filter(|&at| at < matrix.rows());
    rows.map(place).collect()
}

/// By ids, or by the numbers in a column `row`, or else by position.
pub(super) fn matched_rows(
    arguments: &PlotArgs,
    job: &Job<'_>,
    matrix: &Dataset,
) -> Result<Vec<Option<usize>>> {
    let (layout, path): (_, &Path) = (&job.data, &arguments.data[0]);
    let all = matrix.rows() + matrix.dropped.len();
    let numbers =
        layout.find_text("row").filter(|_| matrix.find_text("row").is_none() && !arguments.input.ignore_ids);
    let number = |cell: &String| cell.parse::<usize>().ok()?.checked_sub(1).filter(|&row| row < all);
    if let Some(rows) =
        numbers.and_then(|numbers| numbers.cells.iter().map(number).collect::<Option<Vec<_>>>())
    {
        let (rows, ids) = (same_input_rows(rows.into_iter(), matrix), RowIds::of(path, matrix));
        let present = Vec::from_iter(rows.iter().flatten().copied());
        if present.len() == rows.len() && !job.ids().has_same_samples(&ids, &present) {
            let cause = "its samples are not those of the layout, or not in the same order";
            return Err(Failure::in_file(path, cause)
                .with_help("give --data the inputs of the map, in the same order"));
        }
        return Ok(rows);
    }
    let ids = (!arguments.input.ignore_ids).then(|| job.ids());
    if let Some(found) = ids.map(|ids| ids.find_in(&RowIds::of(path, matrix), all)).transpose()?.flatten() {
        found.note.iter().for_each(|note| job.console.note(note));
        return Ok(found.rows.into_iter().map(Some).collect());
    }
    match layout.rows() + layout.dropped.len() {
        rows if rows == all => Ok(same_input_rows(layout.kept_rows(), matrix)),
        rows if rows == matrix.rows() => Ok(layout.kept_rows().map(Some).collect()),
        rows => Err(Failure::new(
            FAILED,
            format!("--data has {all} rows, but the layout has {rows}, and no ids match them"),
        )),
    }
}
