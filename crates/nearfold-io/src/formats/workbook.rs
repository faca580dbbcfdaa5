//! An xlsx sheet. It is converted to text, so that titles, headers and ids are found as in any table.

use std::fmt::Write;
use std::io::Cursor;
use std::path::Path;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};

use super::table;
use crate::error::{Error, Parsed, Result, quoted};
use crate::options::ReadOptions;
use crate::request::{Parts, Request};
use crate::source::{Source, Stream};
use crate::text::Delimiter;
use crate::text::number::is_number;

/// Excel's own limits.
const MAX_ROWS: u32 = 1 << 20;
const MAX_COLUMNS: u32 = 1 << 14;

/// Empty cells that are accepted for each filled one, on top of `EMPTY_CELLS_ALLOWED`.
const EMPTY_PER_CELL: usize = 100;
const EMPTY_CELLS_ALLOWED: usize = 1 << 24;

type Workbook = Xlsx<Cursor<Source>>;

/// A cell's row, column and text.
type Cell = (u32, u32, String);

pub(crate) fn read(request: &Request, source: Source) -> Result<Parts> {
    let mut workbook = Workbook::new(Cursor::new(source)).map_err(|cause| damaged(&request.path, cause))?;
    let sheets = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let is_wanted = |sheet: &&calamine::Sheet| match &request.options.key {
        Some(key) => sheet.name.to_lowercase() == key.to_lowercase(),
        None => sheet.visible == SheetVisible::Visible,
    };
    let names: Vec<_> = sheets.clone().map(|sheet| sheet.name.clone()).collect();
    let wanted: Vec<_> = sheets.filter(is_wanted).map(|sheet| sheet.name.clone()).collect();
    let choose = |cause: String| request.error(cause).choose_with("--sheet", &names);
    let mut found = None;
    for name in wanted {
        let cells = cells(&mut workbook, &name).map_err(|cause| damaged(&request.path, cause))?;
        // A sheet without numbers is skipped, so that the user need not choose.
        let has_numbers = cells.iter().any(|cell| is_number(cell.2.trim_matches('"')));
        if has_numbers && found.replace((name, cells)).is_some() {
            return Err(choose("the workbook has several sheets of numbers".into()));
        }
    }
    let (name, cells) = found.ok_or_else(|| match &request.options.key {
        Some(key) => choose(format!("there is no sheet {} with numbers in it", quoted(key))),
        None => request.error("no sheet holds numbers"),
    })?;
    let text = to_text(cells).map_err(|cause| request.error(cause))?;
    let options =
        ReadOptions { delimiter: Some(Delimiter::Byte(b'\t')), encoding: None, ..request.options.clone() };
    let stream = Stream::of_bytes(&request.path, text.into_bytes())?;
    table::read_as(&Request { options, ..request.clone() }, stream, move |_, _| {
        format!("xlsx, sheet {}", quoted(&name))
    })
}

/// The first visible sheet that is not empty, as tab-separated text.
pub(crate) fn first_sheet(path: &Path, source: Source) -> Result<String> {
    let mut workbook = Workbook::new(Cursor::new(source)).map_err(|cause| damaged(path, cause))?;
    for sheet in workbook.sheets_metadata().to_vec() {
        if sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible {
            let cells = cells(&mut workbook, &sheet.name).map_err(|cause| damaged(path, cause))?;
            if !cells.is_empty() {
                return to_text(cells).map_err(|cause| Error::new(path, cause));
            }
        }
    }
    Err(Error::new(path, "every sheet is empty"))
}

fn damaged(path: &Path, cause: XlsxError) -> Error {
    Error::new(path, format!("the workbook cannot be read: {cause}"))
}

/// The cells that are not empty. A formula gives the value that was saved with it.
fn cells(workbook: &mut Workbook, sheet: &str) -> std::result::Result<Vec<Cell>, XlsxError> {
    let (mut reader, mut cells) = (workbook.worksheet_cells_reader(sheet)?, Vec::new());
    // A line of the text must stay a row of the sheet, for messages to name.
    let quote = |text: &str| format!("\"{}\"", text.replace('"', "\"\"").replace(['\n', '\r'], " "));
    while let Some(cell) = reader.next_cell()? {
        let text = match cell.get_value() {
            DataRef::Empty | DataRef::SharedString("") => continue,
            DataRef::Int(value) => value.to_string(),
            DataRef::Float(value) => value.to_string(),
            DataRef::Bool(value) => value.to_string(),
            DataRef::Error(error) => error.to_string(),
            DataRef::SharedString(text) => quote(text),
            DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => quote(text),
            DataRef::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
                let seconds = (time.as_f64() * 86_400.0).round() as i64;
                format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
            }
            DataRef::DateTime(time) => match time.to_ymd_hms_milli() {
                (year, month, day, 0, 0, 0, _) => format!("{year}-{month:02}-{day:02}"),
                (year, month, day, hour, minute, second, _) => {
                    format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
                }
            },
        };
        let (row, column) = cell.get_position();
        cells.push((row, column, text));
    }
    Ok(cells)
}

/// Tab-separated text with a line for each row, from the leftmost column that is used to the rightmost.
fn to_text(mut cells: Vec<Cell>) -> Parsed<String> {
    cells.sort_by_key(|&(row, column, _)| (row, column));
    let columns = cells.iter().map(|cell| cell.1);
    let (left, right) = (columns.clone().min().unwrap_or(0), columns.max().unwrap_or(0));
    let (rows, width) = (cells.chunk_by(|a, b| a.0 == b.0), (right - left) as usize + 1);
    let is_too_sparse = rows.clone().count() * width > EMPTY_CELLS_ALLOWED + EMPTY_PER_CELL * cells.len();
    if right >= MAX_COLUMNS || cells.iter().any(|cell| cell.0 >= MAX_ROWS) || is_too_sparse {
        return Err("the sheet's cells lie too far apart to be a table".into());
    }
    let (mut text, mut line) = (String::new(), 0);
    for row in rows {
        text.extend((line..row[0].0).map(|_| '\n'));
        line = row[0].0;
        let mut at = left;
        for (_, column, cell) in row {
            let _ = write!(text, "{:\t<1$}{cell}", "", (column - at) as usize);
            at = *column;
        }
        text.extend((at..right).map(|_| '\t'));
    }
    Ok(text)
}
