//! The columns that say from which input a pooled row comes.

use std::collections::HashMap;

use crate::data::{ColumnType, Dataset, TextColumn};
use crate::error::quoted;
use crate::options::{FILE_COLUMN, SAMPLE_COLUMN};
use crate::request::{Input, Request};

/// The columns that the rows of these inputs can be given.
pub(crate) fn columns(inputs: &[Input]) -> Vec<String> {
    if inputs.len() > 1 { vec![SAMPLE_COLUMN.into(), FILE_COLUMN.into()] } else { Vec::new() }
}

/// Flags find a file's own `Sample` as `sample`, so it must not get a rival.
fn has(dataset: &Dataset, name: &str) -> bool {
    dataset.has_column(name) || dataset.find_text(name).is_some()
}

/// Adds `sample` and `file` where they are due, unless the file has such a column itself.
pub(crate) fn name_rows(request: &Request, part: &mut Dataset) {
    let options = &request.options;
    let is_named = |name: &str| options.named_columns().any(|wanted| wanted.eq_ignore_ascii_case(name));
    // Layouts that are drawn together are told apart by `file`.
    let needs_sample = request.pool.samples.len() > 1 && (!options.name_files || is_named(SAMPLE_COLUMN));
    if needs_sample && !has(part, SAMPLE_COLUMN) {
        part.add_column(SAMPLE_COLUMN, vec![request.sample.clone(); part.rows], ColumnType::Text);
    }
    if !request.is_pooled() || has(part, FILE_COLUMN) {
        return;
    }
    let cells = || vec![request.file.clone(); part.rows];
    if options.name_files {
        let column = TextColumn { name: FILE_COLUMN.into(), cells: cells() };
        part.add_text(column, part.labels.is_none());
    } else if is_named(FILE_COLUMN) {
        part.add_column(FILE_COLUMN, cells(), ColumnType::Text);
    }
}

/// Adds `file` if the inputs have their own `sample`, and it does not tell them apart. Input `i` ends before the row
/// `ends[i]`, counting the dropped ones.
pub(crate) fn tell_inputs_apart(dataset: &mut Dataset, names: &[String], ends: &[usize]) {
    let samples = dataset.find_text(SAMPLE_COLUMN);
    let Some(samples) = samples.filter(|_| names.len() > 1 && !has(dataset, FILE_COLUMN)) else {
        return;
    };
    let mut inputs = Vec::new();
    for (name, &end) in names.iter().zip(ends) {
        inputs.resize(end - dataset.dropped.partition_point(|&row| row < end), name);
    }
    let mut first_inputs = HashMap::new();
    let mut rows = samples.cells.iter().zip(&inputs);
    if let Some((sample, _)) =
        rows.find(|(sample, input)| *first_inputs.entry(*sample).or_insert(*input) != *input)
    {
        dataset.changes.push(format!(
            "several inputs have the sample {} in their own column \"sample\"; the column \"file\" tells them apart",
            quoted(sample)
        ));
        dataset.add_column(FILE_COLUMN, inputs.into_iter().cloned().collect(), ColumnType::Text);
    }
}
