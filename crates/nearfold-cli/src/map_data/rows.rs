//! Finds each row of a layout in its data, and in its own file.

use std::collections::HashMap;

use nearfold_io::{Assay, Dataset, EXPORTED_ROWS, ROW_COLUMNS, RowIds, SAMPLE_COLUMN, TextColumn};

use super::flags::DataFlags;
use crate::failure::{FAILED, Failure, Result};
use crate::job::Job;

/// The row of the `matrix` that is this one of its input, unless that was dropped.
pub(super) fn matrix_row(matrix: &Dataset, row: usize) -> Option<usize> {
    Some(row - matrix.dropped.binary_search(&row).err()?).filter(|&at| at < matrix.rows())
}

/// For each row of a `layout`, its row in the input of the `matrix` from the same file. A modality of MuData may have
/// other cells than the shared map; a row beyond all stands for one that it lacks.
pub(super) fn rows_beside(layout: &Dataset, matrix: &Dataset) -> Result<Vec<usize>> {
    let rows = Vec::from_iter(layout.kept_rows());
    let ids = matrix.carried.first().and_then(|theirs| Some((layout.find_text(&theirs.name)?, theirs)));
    let Some((ours, theirs)) = ids.filter(|_| layout.assay == Assay::Unknown) else { return Ok(rows) };
    let agrees =
        |(id, &row): (&String, &usize)| matrix_row(matrix, row).is_none_or(|at| theirs.cells[at] == *id);
    if ours.cells.iter().zip(&rows).all(agrees) {
        return Ok(rows);
    }
    let places = HashMap::<_, _>::from_iter(theirs.cells.iter().zip(matrix.kept_rows()));
    if places.len() < matrix.rows() {
        return Err(Failure::new(FAILED, "the data has other cells than the map, and their ids repeat"));
    }
    Ok(ours.cells.iter().map(|id| places.get(id).copied().unwrap_or(usize::MAX)).collect())
}

/// For each row of the layout, its row among all of `--data`: by ids, or by its number, or else by position.
pub(super) fn rows_in_data(flags: DataFlags<'_>, job: &Job<'_>, matrix: &Dataset) -> Result<Vec<usize>> {
    let (layout, path, kept) = (&job.data, &flags.data[0], Vec::from_iter(matrix.kept_rows()));
    let (all, ids) = (matrix.rows() + matrix.dropped.len(), RowIds::of(path, matrix));
    if !flags.input.ignore_ids {
        let (numbers, mut own) = (row_numbers(layout, matrix), job.ids());
        own.columns.retain(|text| numbers.as_ref().is_none_or(|numbers| numbers.0.name != text.name));
        let found = own.find_in(&ids, all);
        if let Ok(Some(found)) = found {
            found.note.iter().for_each(|note| job.console.note(note));
            return Ok(found.rows.into_iter().map(|row| kept[row]).collect());
        }
        if let Some((column, rows)) = numbers.filter(|_| found.is_ok()) {
            let present = Vec::from_iter(rows.iter().filter_map(|&row| matrix_row(matrix, row)));
            let cause = if layout.ends.len() > 1 || (column.name == EXPORTED_ROWS[0] && matrix.ends.len() > 1)
            {
                format!("the layout's {:?} does not say which of several files a row is from", column.name)
            } else if rows.iter().any(|&row| row >= all) {
                format!("it has {all} rows, fewer than the layout's {:?} counts", column.name)
            } else if present.len() == rows.len() && !own.has_same_samples(&ids, &present) {
                "its samples are not those of the layout, or not in the same order".into()
            } else {
                return Ok(rows);
            };
            return Err(Failure::in_file(path, cause)
                .with_help("draw one map at a time, and give --data its inputs, in the same order"));
        }
        found?;
    }
    match layout.rows() + layout.dropped.len() {
        rows if rows == all => Ok(layout.kept_rows().collect()),
        rows if rows == matrix.rows() => Ok(layout.kept_rows().map(|row| kept[row]).collect()),
        rows => Err(Failure::new(
            FAILED,
            format!("--data has {all} rows, but the layout has {rows}, and no ids match them"),
        )),
    }
}

/// The column that numbers the layout's rows in their input, and those numbers from 0. A plate's rows repeat.
fn row_numbers<'a>(layout: &'a Dataset, matrix: &Dataset) -> Option<(&'a TextColumn, Vec<usize>)> {
    let names = Vec::from_iter(layout.carried.iter().map(|text| text.name.as_str()));
    let numbered = |name: &&str| {
        let column = layout.find_text(name).filter(|_| matrix.find_text(name).is_none())?;
        let rows: Vec<usize> = column
            .cells
            .iter()
            .map(|cell| cell.parse::<usize>().ok()?.checked_sub(1))
            .collect::<Option<_>>()?;
        let mut sorted = rows.clone();
        sorted.sort_unstable();
        // Each of several maps has its own numbers.
        sorted.chunk_by(|a, b| a == b).all(|same| same.len() <= layout.ends.len()).then_some((column, rows))
    };
    nearfold_io::row_headings(&names)
        .iter()
        .rev()
        .filter(|name| **name != EXPORTED_ROWS[1])
        .find_map(numbered)
}

/// The heading for the rows' places in their own files, and where those files end, as far as the layout shows.
pub fn files(layout: &Dataset) -> (&'static str, Vec<usize>) {
    let pooled = layout.map.iter().flat_map(|record| &record.files);
    let ends = Vec::from_iter(pooled.scan(0, |end, rows| Some(*end + rows).inspect(|&next| *end = next)));
    // Cells can be put in another order, which shows in an index of their numbers.
    let is_in_order =
        |ids: &TextColumn| layout.kept_rows().zip(&ids.cells).all(|(row, id)| id.parse() == Ok(row + 1));
    let is_unmoved = layout.assay != Assay::Unknown || layout.carried.first().is_some_and(is_in_order);
    if layout.ends.len() == 1 && ends.last() == layout.ends.last() && is_unmoved {
        return (EXPORTED_ROWS[0], ends);
    }
    // A place in this file could be taken for one in the input that it has only a part of, or in a sample's.
    let samples = layout.find_text(SAMPLE_COLUMN).map_or(&[][..], |samples| &samples.cells);
    let is_pooled = samples.chunk_by(|a, b| a == b).count() > layout.ends.len()
        || !(samples.is_empty() || layout.dropped.is_empty());
    let is_part = layout.map.as_ref().is_some_and(|map| map.dropped.is_some())
        || ROW_COLUMNS.iter().any(|&name| layout.find_text(name).is_some());
    (EXPORTED_ROWS[usize::from(is_pooled || is_part)], layout.ends.clone())
}
