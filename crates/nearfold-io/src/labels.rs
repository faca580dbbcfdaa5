//! A file of labels, one for each row: an NPY or IDX vector, lines of text, or a table of one column,
//! perhaps with ids beside it.

use std::collections::HashSet;
use std::path::Path;

use nearfold_annotations::is_id;

use crate::data::{Dataset, TextColumn, remove_rows};
use crate::error::{Error, Result, counted};
use crate::formats::array::Array;
use crate::formats::detect::Format;
use crate::ids::{RowIds, RowMatch};
use crate::options::ReadOptions;
use crate::paths::{extension, uncompressed};
use crate::source::Stream;
use crate::text::{Delimiter, Records, TextStream};

const DEFAULT_NAME: &str = "label";
const SHAPE: &str = "labels must be one column, or two of which one has ids";

/// Gives `dataset` the labels of a file that has one for each row of the input, dropped or not. If both have ids,
/// rows are matched by them. Returns a note if that changed the order.
pub fn attach_labels(path: &Path, dataset: &mut Dataset, options: &ReadOptions) -> Result<Option<String>> {
    let rows = dataset.rows + dataset.dropped.len();
    let mut table = read_columns(path, rows, options, &mut dataset.warnings)?;
    let (columns, has_row_names) = (table.columns.iter().collect(), table.has_row_names || !table.has_header);
    let found = if table.columns.len() == 1 || options.ignore_ids {
        None
    } else {
        let theirs = RowIds { path, columns, has_row_names, dropped: 0 };
        RowIds::of("the input".as_ref(), dataset).find_in(&theirs, dataset.dropped.len())?
    };
    let is_first =
        |ours: &TextColumn| ours.name == table.columns[0].name || ours.cells == table.columns[0].cells;
    let has_ids = table.columns.len() == 2 && dataset.carried.iter().any(is_first);
    let note = found.as_ref().and_then(|found| found.note.clone());
    dataset.notes.extend(note.clone());
    dataset.labels = Some(match found {
        Some(RowMatch { rows, column, .. }) => {
            let TextColumn { name, cells } = table
                .columns
                .swap_remove(usize::from(table.has_row_names || table.columns[1].name != column));
            TextColumn { name, cells: rows.iter().map(|&row| cells[row].clone()).collect() }
        }
        None => {
            table.has_row_names |= has_ids || options.ignore_ids;
            let mut labels = table.by_position(path, rows)?;
            remove_rows(&mut labels.cells, 1, &dataset.dropped);
            labels
        }
    });
    dataset.infer_types();
    Ok(note)
}

/// The labels, and perhaps their ids.
#[derive(Default)]
struct Table {
    columns: Vec<TextColumn>,
    has_header: bool,
    has_row_names: bool,
}

impl Table {
    fn by_position(mut self, path: &Path, rows: usize) -> Result<TextColumn> {
        if self.columns.len() > 1 && !self.has_row_names {
            return Err(Error::new(path, format!("{SHAPE}, but neither of these has the input's ids")));
        }
        let labels = self.columns.swap_remove(self.columns.len() - 1);
        match labels.cells.len() {
            count if count == rows => Ok(labels),
            count => Err(Error::new(path, format!("has {count} labels, but the data has {rows} rows"))),
        }
    }
}

fn read_columns(
    path: &Path,
    rows: usize,
    options: &ReadOptions,
    warnings: &mut Vec<String>,
) -> Result<Table> {
    let stream = Stream::open(path)?;
    let format = Format::of(&stream)?;
    if matches!(format, Format::Npy | Format::Idx) {
        let parse = if format == Format::Npy { Array::of_npy } else { Array::of_idx };
        let array = parse(&stream.into_source()?).map_err(|cause| Error::new(path, cause))?;
        if array.columns != 1 {
            let cause = format!("labels must be one column, but the array has {}", array.columns);
            return Err(Error::new(path, cause));
        }
        let columns = vec![TextColumn { name: DEFAULT_NAME.into(), cells: array.texts() }];
        return Ok(Table { columns, ..Table::default() });
    } else if format != Format::Table {
        return Err(Error::new(path, "a file of labels must be text, NPY or IDX"));
    }
    let mut stream = TextStream::beside_data(stream, options.encoding)?;
    let text = stream.read_all()?;
    warnings.extend(stream.warning);
    let mut columns = match delimiter(path, &text) {
        Some(delimiter) => from_table(path, &text, delimiter)?,
        None => vec![lines(&text)],
    };
    if let [labels] = &mut columns[..]
        && let Some(all) = with_empty_labels(path, &text, labels, rows)
    {
        *labels = all;
    }
    let (first, is_pair) = (&columns[0], columns.len() == 2);
    let has_row_names = is_pair && first[0].is_empty();
    let has_header = has_row_names
        || ((first.len() == rows + 1 || is_pair && first.len() != rows) && starts_with_name(first));
    let names = ["id", DEFAULT_NAME].into_iter().skip(usize::from(!is_pair));
    let named = |(mut cells, usual): (Vec<String>, &str)| {
        let name = has_header.then(|| cells.remove(0)).filter(|name| !name.is_empty());
        TextColumn { name: name.unwrap_or_else(|| usual.into()), cells }
    };
    let mut columns: Vec<_> = columns.into_iter().zip(names).map(named).collect();
    if is_pair && is_id(&columns[1].name) && !is_id(&columns[0].name) && is_distinct(&columns[1].cells) {
        columns.swap(0, 1);
    }
    Ok(Table { columns, has_header, has_row_names })
}

/// A first line that is a number, or is also a label below, is one label too many, not a name.
fn starts_with_name(cells: &[String]) -> bool {
    cells.split_first().is_some_and(|(first, rest)| first.parse::<f64>().is_err() && !rest.contains(first))
}

/// A table's empty lines are skipped, but in a single column they are missing labels, if that gives each row one.
fn with_empty_labels(path: &Path, text: &str, labels: &[String], rows: usize) -> Option<Vec<String>> {
    let is_empty = |text: &String| {
        let records = Records { path, text, delimiter: Delimiter::Byte(b','), lines_before: 0 };
        records.fields(0).all(|field| field.is_empty())
    };
    let (mut filled, mut all) = (labels.iter(), Vec::new());
    for line in lines(text.trim_start_matches(['\n', '\r'])) {
        all.push(if is_empty(&line) { String::new() } else { filled.next()?.clone() });
    }
    let fits = all.len() == rows || (all.len() == rows + 1 && starts_with_name(&all));
    (fits && filled.next().is_none()).then_some(all)
}

/// The extension's, unless another cuts ids from every line: spreadsheets also save CSV with semicolons, and text with
/// tabs. A label may itself hold such a mark, but its parts then repeat.
fn delimiter(path: &Path, text: &str) -> Option<u8> {
    let usual = match extension(&uncompressed(path)).as_str() {
        "csv" => Some(b','),
        "tsv" => Some(b'\t'),
        _ => None,
    };
    let cuts_ids = |&byte: &u8| {
        let records = Records { path, text, delimiter: Delimiter::Byte(byte), lines_before: 0 };
        let Ok((starts, _)) = records.starts(true) else { return false };
        let has_ids = |at: usize| {
            let mut seen = HashSet::new();
            starts.iter().all(|&start| records.fields(start).nth(at).is_some_and(|id| seen.insert(id)))
        };
        starts.iter().all(|&start| records.fields(start).nth(1).is_some()) && (has_ids(0) || has_ids(1))
    };
    usual.into_iter().chain(*b"\t;,").find(cuts_ids).or(usual)
}

fn is_distinct(cells: &[String]) -> bool {
    cells.iter().collect::<HashSet<_>>().len() == cells.len()
}

fn lines(text: &str) -> Vec<String> {
    text.trim_end().replace("\r\n", "\n").split(['\n', '\r']).map(|line| line.trim().to_owned()).collect()
}

/// The values of its one or two columns.
fn from_table(path: &Path, text: &str, delimiter: u8) -> Result<Vec<Vec<String>>> {
    let records = Records { path, text, delimiter: Delimiter::Byte(delimiter), lines_before: 0 };
    let starts = records.starts(true)?.0;
    let first = starts.first().map_or(1, |&start| records.fields(start).count());
    // A delimiter at the end of each line starts no column.
    let is_used = |at: usize| {
        starts.iter().any(|&start| records.fields(start).nth(at).is_some_and(|cell| !cell.is_empty()))
    };
    let mut columns = vec![Vec::new(); if first > 1 && is_used(1) { 2 } else { 1 }];
    for start in starts {
        let cells = records.split(start);
        if cells.len() < columns.len() || cells[columns.len()..].iter().any(|extra| !extra.is_empty()) {
            let cause = format!("{SHAPE}, but this line has {}", counted(cells.len(), "field"));
            let help =
                "to use a column of a wider table, give the table to --metadata and the column to --labels";
            return Err(records.error(start, cause).with_help(help));
        }
        columns.iter_mut().zip(cells).for_each(|(column, cell)| column.push(cell.into_owned()));
    }
    Ok(columns)
}
