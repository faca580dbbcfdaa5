//! Finds the columns of groups, samples and text.

use nearfold_cells::markers::{Groups, is_prose};
use nearfold_io::{Dataset, SAMPLE_COLUMN, TextColumn};

use crate::arguments::SummarizeArgs;
use crate::console::Console;
use crate::failure::{BAD_USAGE, FAILED, Failure, Result};

/// The columns that the reader must not take for features. A file of labels is joined only after the reading.
pub(super) fn to_carry(arguments: &SummarizeArgs) -> Vec<String> {
    let by = arguments.by.as_ref().filter(|_| arguments.input.labels_file().is_none());
    by.into_iter().chain(&arguments.sample_column).chain(&arguments.text).cloned().collect()
}

/// The labels or carried column of this name, or else of this name in another case.
pub(super) fn find<'a>(data: &'a Dataset, name: &str) -> Result<&'a TextColumn> {
    data.find_text(name).ok_or_else(|| {
        let names: Vec<_> = data.text().iter().map(|column| format!("{:?}", column.name)).collect();
        let help = match names.is_empty() {
            true => "give a file that has it to --metadata".into(),
            false => format!("choose among {}, or give a file that has it to --metadata", names.join(", ")),
        };
        Failure::new(BAD_USAGE, format!("there is no column {name:?}")).with_help(help)
    })
}

pub(super) fn by<'a>(data: &'a Dataset, arguments: &SummarizeArgs) -> Result<&'a TextColumn> {
    match &arguments.by {
        Some(name) => find(data, name),
        None => Ok(data.labels.as_ref().expect("without --by, there is --labels")),
    }
}

/// Refuses groups that cannot be compared.
pub(super) fn groups(by: &TextColumn, console: &Console) -> Result<Groups> {
    let groups = Groups::of_labels(&by.cells);
    let (count, rows) = (groups.count(), groups.members());
    let cause = match groups.names() {
        [] => "is empty".into(),
        [only] => format!("has only the group {only:?}, so there is no rest to compare it with"),
        _ if 2 * count > rows => format!("has {count} groups in {rows} rows, as ids or measurements do"),
        _ => {
            note_blanks(by, &groups, "left out", console);
            return Ok(groups);
        }
    };
    Err(Failure::new(FAILED, format!("the column {:?} {cause}", by.name))
        .with_help("give --by a column of two or more classes, such as cluster"))
}

/// Says how many rows have none of the `groups`, and what becomes of them.
pub(super) fn note_blanks(column: &TextColumn, groups: &Groups, fate: &str, console: &Console) {
    match groups.rows() - groups.members() {
        0 => {}
        1 => console.note(format!("1 row has no {:?}, and is {fate}", column.name)),
        blanks => console.note(format!("{blanks} rows have no {:?}, and are {fate}", column.name)),
    }
}

pub(super) fn samples<'a>(
    data: &'a Dataset,
    by: &TextColumn,
    arguments: &SummarizeArgs,
) -> Result<&'a TextColumn> {
    let column =
        find(data, arguments.sample_column.as_deref().unwrap_or(SAMPLE_COLUMN)).map_err(|failure| {
            let help = format!(
                "--shares needs the samples; with --sample-column, {}",
                failure.help.unwrap_or_default()
            );
            Failure { help: Some(help), ..failure }
        })?;
    let cause = if column.name == by.name {
        "is both the groups of --by and the samples of --shares"
    } else if column.cells.iter().all(|cell| cell.trim().is_empty()) {
        "is empty, so --shares has no samples"
    } else {
        return Ok(column);
    };
    Err(Failure::new(BAD_USAGE, format!("the column {:?} {cause}", column.name))
        .with_help("give another column to --sample-column"))
}

pub(super) fn text<'a>(
    data: &'a Dataset,
    by: &TextColumn,
    arguments: &SummarizeArgs,
) -> Result<&'a TextColumn> {
    match &arguments.text {
        Some(name) => find(data, name),
        None => prose(data, Some(by)).ok_or_else(|| {
            Failure::new(BAD_USAGE, "no column holds free text, for --words")
                .with_help("name one with --text")
        }),
    }
}

/// The longest column of free text, other than the groups'.
pub(super) fn prose<'a>(data: &'a Dataset, by: Option<&TextColumn>) -> Option<&'a TextColumn> {
    let others = data.text().into_iter().filter(|column| by.is_none_or(|by| by.name != column.name));
    others
        .filter(|column| is_prose(&column.cells))
        .max_by_key(|column| column.cells.iter().map(String::len).sum::<usize>())
}
