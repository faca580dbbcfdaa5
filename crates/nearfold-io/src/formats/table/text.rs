//! A table that is read as text throughout, such as one of metadata. It must have a header.

use std::path::Path;

use crate::data::{Dataset, TextColumn};
use crate::error::{Error, Result, counted, quoted};
use crate::text::{Delimiter, Records, number};

/// On a tie the later wins: tabs and semicolons are rarer in text than commas.
const DELIMITERS: [u8; 4] = [b'|', b',', b';', b'\t'];
const PROBED_RECORDS: usize = 100;

/// A dataset that has only carried columns.
pub(crate) fn read_text(path: &Path, text: &str) -> Result<Dataset> {
    let with = |byte| Records { path, text, delimiter: Delimiter::Byte(byte), lines_before: 0 };
    let byte = DELIMITERS.into_iter().max_by_key(|&byte| fit(&with(byte))).unwrap_or(b',');
    let records = with(byte);
    let filled = |start: usize| records.fields(start).filter(|field| !field.is_empty()).count();
    let mut starts = records.starts(true)?.0;
    starts.retain(|&start| filled(start) > 0);
    // A title or a comment may stand above the header, whose first name may be empty.
    let is_title = |&&start: &&usize| {
        text[start..].starts_with("# ")
            || (filled(start) == 1 && records.fields(start).next().is_some_and(|first| !first.is_empty()))
    };
    let [header, rows @ ..] = &starts[starts.iter().take_while(is_title).count()..] else {
        return Err(Error::new(path, "it must have a column of ids or samples, and at least one more"));
    };
    let mut names = Vec::from_iter(records.fields(*header).map(String::from));
    if rows.is_empty() {
        return Err(Error::new(path, "there is a header but no rows"));
    }
    // R writes no name for its row names.
    let extra = |&start: &usize| records.fields(start).nth(names.len());
    if rows.iter().all(|start| extra(start).is_some())
        && rows.iter().filter_map(extra).any(|field| !field.is_empty())
    {
        names.insert(0, String::new());
    }
    let mut columns = vec![Vec::new(); names.len()];
    for &start in rows {
        let fields = records.split(start);
        if fields.iter().skip(names.len()).any(|extra| !extra.is_empty()) {
            let cause = format!(
                "the row has {}, but the header has {}",
                counted(fields.len(), "column"),
                names.len()
            );
            return Err(records.error(start, cause));
        }
        let cells = fields.into_iter().map(String::from).chain(std::iter::repeat(String::new()));
        columns.iter_mut().zip(cells).for_each(|(column, cell)| column.push(cell));
    }
    let mut table = Dataset { has_row_names: names[0].is_empty(), ..Dataset::default() };
    for (at, (name, mut cells)) in names.iter().zip(columns).enumerate() {
        let name = match name.as_str() {
            "" if cells.iter().all(String::is_empty) => continue,
            "" if at == 0 && !names.iter().any(|name| name == "id") => "id".into(),
            "" => format!("column{}", at + 1),
            name if table.has_column(name) => {
                return Err(Error::new(path, format!("several columns are named {}", quoted(name)))
                    .with_help("rename one"));
            }
            name => name.into(),
        };
        respell_numbers(&mut cells, byte != b',');
        table.carried.push(TextColumn { name, cells });
    }
    table.has_row_names &= table.carried.first().is_some_and(|first| !names.contains(&first.name));
    if table.carried.len() < 2 {
        return Err(Error::new(path, "it must have a column of ids or samples, and at least one more"));
    }
    Ok(table)
}

/// How many of the first records a delimiter cuts into several fields, and into how many at the least.
fn fit(records: &Records<'_>) -> (usize, usize) {
    let widths = records.first_starts(PROBED_RECORDS).map(|start| records.fields(start).count());
    let widths = Vec::from_iter(widths.filter(|&width| width > 1));
    (widths.len(), widths.into_iter().min().unwrap_or(0))
}

/// In a column of numbers, makes `NA` empty, and a decimal comma a point.
fn respell_numbers(cells: &mut [String], may_have_commas: bool) {
    let is_numeric = cells.iter().all(|cell| number::is_number(cell) || number::is_missing(cell));
    if !is_numeric || !cells.iter().any(|cell| number::is_number(cell)) {
        return;
    }
    let is_decimal = |cell: &String| cell.contains(',') && number::readings(cell)[0].is_none();
    let has_commas = may_have_commas && cells.iter().any(is_decimal);
    for cell in cells {
        if number::is_missing(cell) {
            cell.clear();
        } else if has_commas {
            *cell = cell.replace('.', "").replace(',', ".");
        }
    }
}
