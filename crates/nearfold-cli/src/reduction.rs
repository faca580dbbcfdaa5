//! `--counts` and `--batch`: what the engine is given for them, and what the run says of them.

use nearfold::{Labels, RawData, Report};
use nearfold_io::{Dataset, counted};

use crate::classes::classes;
use crate::data::{Blocks, ReadData, matrix};
use crate::failure::{BAD_USAGE, Failure, Result};

/// Calls `work` with the data, which stays in its file if it is counts.
pub fn with_raw_data<T>(
    data: &ReadData,
    batches: &[Labels],
    work: impl FnOnce(RawData<'_>) -> T,
) -> Result<T> {
    let blocks = Blocks(data);
    let rows = if data.is_counts { RawData::streamed(&blocks) } else { RawData::new(matrix(data)?) };
    Ok(work(rows.batches(batches).variable_genes(&data.variable).absent_genes(&data.absent)))
}

/// The columns that `--batch` names, each once.
pub fn batches(data: &Dataset, names: &[String]) -> Result<Vec<Labels>> {
    let mut found: Vec<Labels> = Vec::new();
    for name in names {
        let column = data.find_text(name).ok_or_else(|| no_such_batch(data, name))?;
        if found.iter().all(|earlier| earlier.name() != column.name) {
            found.push(classes(column, 0..data.rows(), &[]));
        }
    }
    Ok(found)
}

fn no_such_batch(data: &Dataset, name: &str) -> Failure {
    let choices = Vec::from_iter(data.text().iter().map(|column| format!("{:?}", column.name)));
    let choices =
        if choices.is_empty() { String::new() } else { format!("choose among {}; ", choices.join(", ")) };
    Failure::new(BAD_USAGE, format!("--batch is {name:?}, but the input has no such column"))
        .with_help(format!("{choices}several inputs get the column sample, and --metadata adds others"))
}

/// A line for each thing that the reduction did.
pub fn describe(report: &Report) -> Vec<String> {
    let components = report.pca.as_ref().map(|pca| counted(pca.explained_variance.len(), "component"));
    let space = components.unwrap_or("the embedded columns".into());
    let counts = report.counts.map(|counts| {
        let unseen = match counts.unseen_genes {
            0 => String::new(),
            count => format!("{} without counts dropped; ", counted(count, "gene")),
        };
        let genes = counted(counts.variable_genes, "variable gene");
        let whose = if counts.were_marked { " (the file's highly_variable)" } else { "" };
        format!("raw counts: {unseen}normalised, log1p, {genes}{whose}, scaled, {space}; --no-counts turns this off")
    });
    let batches = report.batches.as_ref().map(|found| {
        let columns = found
            .batches
            .iter()
            .zip(&found.columns)
            .map(|(count, name)| format!("{count} batches of {name:?}"));
        format!("Harmony corrected {}, in {space}", Vec::from_iter(columns).join(" and "))
    });
    counts.into_iter().chain(batches).collect()
}
