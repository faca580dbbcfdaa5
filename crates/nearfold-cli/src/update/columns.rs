//! The columns of text beside the coordinates of a grown map.

use std::path::Path;

use nearfold::Model;
use nearfold_io::{ColumnType, Dataset, TextColumn};

use crate::failure::{Failure, Result};
use crate::layouts::{CLUSTER, read_layout};
use crate::predictions;

/// Says whether a row is `old`, `new`, or new and `novel`.
pub const STATUS: &str = "update_status";

/// The table that was written with the model. Its coordinates show that its rows are the model's, in their order.
pub fn read_old_map(path: &Path, model: &Model, threads: Option<usize>) -> Result<Dataset> {
    let map = read_layout(path, threads)?;
    let (given, own) = (map.values(), model.layout().values());
    // A spreadsheet may have dropped some digits.
    let slack = 1e-3 * own.iter().fold(0.0, |most: f32, value| most.max(value.abs()));
    if given.len() != own.len() || given.iter().zip(own).any(|(given, own)| (given - own).abs() > slack) {
        return Err(Failure::in_file(path, "its coordinates are not the model's, row by row")
            .with_help("give --old-map the --output of the run that saved the model, unsorted"));
    }
    Ok(map)
}

pub fn status(first_new: usize, rows: usize, novel_groups: &[Vec<u32>]) -> TextColumn {
    let mut cells =
        Vec::from_iter((0..rows).map(|row| if row < first_new { "old" } else { "new" }.to_owned()));
    novel_groups.iter().flatten().for_each(|&row| cells[row as usize] = "novel".into());
    TextColumn { name: STATUS.into(), cells }
}

/// Those of the `old` and the `new` rows, which are empty where only the others have them; and then the model's labels.
pub fn of_all_rows(model: &Model, old: Option<&Dataset>, new: &Dataset) -> Dataset {
    let (rows, mut table) = (model.layout().rows(), Dataset::default());
    let mut labels = Vec::from_iter(
        model.labels().iter().map(|labels| predictions::as_text(labels, labels.name().into())),
    );
    let mut mixed = Vec::new();
    for (data, first) in old.map(|old| (old, 0)).into_iter().chain([(new, rows - new.rows())]) {
        for text in data.text().into_iter().filter(|text| text.name != STATUS) {
            let mut name = text.name.clone();
            // An input's own clusters are of another clustering.
            let is_own =
                first > 0 && name == CLUSTER && data.labels.as_ref().is_none_or(|own| own.name != name);
            if is_own && labels.iter().any(|labels| labels.name == name) {
                name += "_input";
            }
            table.excluded.extend(data.excluded.contains(&text.name).then(|| name.clone()));
            let kind = data.types.get(&text.name).copied().unwrap_or(ColumnType::Text);
            let is_labels = labels.iter().any(|labels| labels.name == name);
            // The model's classes need not fit the type of numbers that a file has.
            if *table.types.entry(name.clone()).or_insert(kind) != kind
                || is_labels && kind != ColumnType::Text
            {
                mixed.push(name.clone());
            }
            let columns = if is_labels { &mut labels } else { &mut table.carried };
            let at = columns.iter().position(|column| column.name == name).unwrap_or_else(|| {
                columns.push(TextColumn { name, cells: vec![String::new(); rows] });
                columns.len() - 1
            });
            let cells = columns[at].cells[first..].iter_mut().zip(&text.cells);
            cells.filter(|(cell, _)| cell.is_empty()).for_each(|(cell, own)| cell.clone_from(own));
        }
    }
    table.carried.extend(labels);
    table.types.retain(|name, _| !mixed.contains(name));
    table.infer_types();
    table
}
