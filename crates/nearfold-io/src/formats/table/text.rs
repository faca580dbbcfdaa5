//! A table that is read as text throughout, such as one of metadata. It must have a header.

use std::path::Path;

use crate::data::{Dataset, TextColumn};
use crate::error::{Error, Result, counted, quoted};
use crate::text::number::{self, DecimalMark};
use crate::text::{Delimiter, Records};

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
    let titles = starts.iter().take_while(is_title).count();
    let is_last_a_header = titles > 0 && starts_with_lone_name(&records, &starts[titles - 1..]);
    let starts = &starts[titles - usize::from(is_last_a_header)..];
    let [header, rows @ ..] = &starts[usize::from(starts_with_groups(&records, starts))..] else {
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
    let marks = Vec::from_iter(columns.iter().map(|cells| proven_mark(cells, byte)));
    let proves = |mark| marks.contains(&Some(mark));
    let shared = match (proves(DecimalMark::Point), proves(DecimalMark::Comma)) {
        (true, false) => Some(DecimalMark::Point),
        (false, true) => Some(DecimalMark::Comma),
        _ => None,
    };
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
        if is_numeric(&cells) {
            // The first column is the key, where `1.100` may be a name.
            let mark = marks[at].or(shared.filter(|_| at > 0));
            let is_in_doubt = |cell: &&String| cell.contains(',') && number::readings(cell)[0].is_some();
            if let (None, Some(cell)) = (mark, cells.iter().find(is_in_doubt).filter(|_| byte != b',')) {
                table.warnings.push(format!(
                    "{}: took the comma of {} in {} for a thousands separator; if it is not, write a decimal point",
                    path.display(),
                    quoted(cell),
                    quoted(&name)
                ));
            }
            cells.iter_mut().for_each(|cell| respell(cell, mark));
        }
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

/// Whether the first record names the one column beside R's row names. It looks like a title, but no header follows.
fn starts_with_lone_name(records: &Records<'_>, starts: &[usize]) -> bool {
    let [name, first, rest @ ..] = starts else { return false };
    let ([lone], [id, value]) = (&records.split(*name)[..], &records.split(*first)[..]) else { return false };
    let is_repeated = || rest.iter().any(|&start| records.fields(start).nth(1).as_ref() == Some(value));
    // R's names have no spaces, and are quoted by default.
    let is_like_r =
        !lone.contains(' ') && (records.text[*name..].starts_with('"') || id.contains(char::is_numeric));
    !lone.starts_with('#')
        && !lone.starts_with("sep=")
        && !id.is_empty()
        && (is_like_r || !number::is_word(value) || is_repeated())
}

/// Whether the first record has headings that span several columns, as merged cells are saved, above the real header.
fn starts_with_groups(records: &Records<'_>, starts: &[usize]) -> bool {
    let [groups, header, rows @ ..] = starts else { return false };
    let (groups, names) = (records.split(*groups), records.split(*header));
    let is_unnamed = |at: usize| groups.get(at).is_some_and(|group| group.is_empty());
    let heads_numbers = |at: usize| {
        let cells = rows.iter().take(PROBED_RECORDS).filter_map(|&start| records.fields(start).nth(at));
        is_numeric(&Vec::from_iter(cells.map(String::from)))
    };
    names.iter().all(|name| number::is_word(name))
        && (1..names.len()).any(is_unnamed)
        && (0..names.len()).any(heads_numbers)
}

fn is_numeric(cells: &[String]) -> bool {
    cells.iter().all(|cell| number::is_number(cell) || number::is_missing(cell))
        && cells.iter().any(|cell| number::is_number(cell))
}

/// The decimal mark that a column of numbers needs. Between commas, `1,5` is more likely a list.
fn proven_mark(cells: &[String], delimiter: u8) -> Option<DecimalMark> {
    let rules_out = |mark| {
        let is_marked = |cell: &&String| cell.contains(['.', ',']) && !number::is_missing(cell);
        cells.iter().filter(is_marked).any(|cell| number::parse::<f64>(cell, Some(mark)).is_none())
    };
    match is_numeric(cells) {
        true if rules_out(DecimalMark::Point) => (delimiter != b',').then_some(DecimalMark::Comma),
        true if rules_out(DecimalMark::Comma) => Some(DecimalMark::Point),
        _ => None,
    }
}

/// Makes `NA` empty, and writes a number with a decimal point and no groups. Its digits stay as they are.
fn respell(cell: &mut String, mark: Option<DecimalMark>) {
    if number::is_missing(cell) {
        return cell.clear();
    }
    let Some(mark) = mark.filter(|&mark| number::parse::<f64>(cell, Some(mark)).is_some()) else { return };
    let (decimal, grouping) = if mark == DecimalMark::Comma { (',', '.') } else { ('.', ',') };
    cell.retain(|letter| letter != grouping && !number::SPACES_IN_NUMBERS.contains(&letter));
    *cell = cell.replace(decimal, ".");
}
