//! Works out a table's delimiter and decimal mark from a sample of it.

use std::borrow::Cow;
use std::path::Path;

use super::header::commonest;
use crate::error::{Result, quoted};
use crate::text::number::{self, DecimalMark};
use crate::text::records::{Delimiter, Records};

/// On a tie the earlier wins: tabs and semicolons are rarer in text than commas.
const DELIMITERS: [u8; 4] = [b'\t', b';', b',', b'|'];

/// Enough to get past a title and comments.
const PROBED_RECORDS: usize = 100;

/// So many cells that can be read in only one way outvote any bad ones.
const PROOFS: usize = 1000;

/// How well a delimiter fits the top of a text. The fields count in this order.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    /// Whether it cuts the line above the numbers into as many names.
    has_header: bool,
    /// The digits that fall in cells that are numbers, in rows of the commonest width.
    digits: usize,
}

/// The delimiter under which most of the text is numbers.
pub(super) fn delimiter(path: &Path, text: &str) -> Delimiter {
    let rows = |delimiter| {
        let records = Records { path, text, delimiter, lines_before: 0 };
        let mut rows: Vec<_> =
            records.first_starts(PROBED_RECORDS).map(|start| records.split(start)).collect();
        rows.retain(|cells| !cells[0].starts_with('#') || has_number(cells));
        rows
    };
    let candidates = DELIMITERS.iter().rev().map(|&byte| (fit(&rows(Delimiter::Byte(byte))), byte));
    let (best, byte) = candidates.max_by_key(|(fit, _)| *fit).unwrap_or_default();
    // Sentences hold blanks and numbers too, so blanks must do better than the rest, and do so cleanly.
    let words = rows(Delimiter::Blanks);
    let is_clean = |cells: &Cells<'_>| {
        let is_whole = |cell: &Cow<'_, str>| match cell.contains(char::from(byte)) {
            true if number::is_number(cell) => cell.trim_matches(',') == cell,
            // It must have been quoted.
            true => cell.contains(char::is_whitespace),
            false => true,
        };
        cells.iter().all(is_whole) && cells.iter().filter(|cell| number::is_number(cell)).count() > 1
    };
    let blanks = fit(&words);
    if blanks.digits > best.digits
        && (best.digits == 0 || (blanks > best && words.last().is_some_and(is_clean)))
    {
        Delimiter::Blanks
    } else if best.digits == 0 {
        Delimiter::Byte(b',')
    } else if byte == b',' && has_lone_commas(&rows(Delimiter::Byte(b';'))) {
        Delimiter::Byte(b';')
    } else {
        Delimiter::Byte(byte)
    }
}

type Cells<'a> = Vec<Cow<'a, str>>;

fn has_number(cells: &Cells<'_>) -> bool {
    cells.iter().any(|cell| number::is_number(cell))
}

fn fit(rows: &[Cells<'_>]) -> Fit {
    let data = rows.iter().filter(|cells| cells.len() > 1 && has_number(cells));
    let Some(width) = commonest(data.clone().map(Vec::len)) else { return Fit::default() };
    let numbers = data.filter(|cells| cells.len() == width).flatten().filter(|cell| number::is_number(cell));
    let above = rows.iter().take_while(|cells| cells.len() != width || !has_number(cells)).last();
    // Under the wrong delimiter, a row of data has no cell that is a number either.
    let hides_number = |cell: &Cow<'_, str>| {
        let fractions = cell.split(' ').filter(|word| word.contains('.'));
        cell.split(DELIMITERS.map(char::from)).chain(fractions).any(|part| number::is_number(part.trim()))
    };
    let is_header = |cells: &Cells<'_>| {
        cells.len() > 1 && width.abs_diff(cells.len()) <= 1 && !cells.iter().any(hides_number)
    };
    Fit {
        has_header: above.is_some_and(is_header),
        digits: numbers.flat_map(|cell| cell.bytes()).filter(u8::is_ascii_digit).count(),
    }
}

/// Whether one name heads whole lines such as `1,5`, which are then numbers unless they count R's rows.
fn has_lone_commas(lines: &[Cells<'_>]) -> bool {
    let [name, values @ ..] = lines else { return false };
    let is_value = |line: &Cells<'_>| line.len() == 1 && !number::is_word(&line[0]);
    let counts = |(line, row): (&Cells<'_>, usize)| line[0].starts_with(&format!("{row},"));
    number::is_word(&name[0])
        && !name[0].contains(',')
        && values.iter().all(is_value)
        && !values.iter().zip(1..).all(counts)
}

/// The mark that the embedded columns prove, or `None` if they hold only whole numbers.
pub(super) fn decimal_mark(
    records: &Records<'_>,
    starts: &[usize],
    embedded: &[usize],
) -> Result<Option<DecimalMark>> {
    let (mut points, mut commas, mut ambiguous, mut has_marks) = (0, 0, None, false);
    for &start in starts {
        if points + commas >= PROOFS {
            break;
        }
        let cells = records.split(start);
        let numbers = embedded.iter().filter_map(|&column| cells.get(column));
        for cell in numbers.filter(|cell| cell.contains(['.', ','])) {
            match number::readings(cell) {
                [Some(_), None] => points += 1,
                [None, Some(_)] => commas += 1,
                // `1.234` is in doubt only between semicolons, the delimiter of decimal-comma countries.
                [Some(point), Some(comma)]
                    if point.is_finite()
                        && point != comma
                        && (cell.contains(',') || records.delimiter == Delimiter::Byte(b';')) =>
                {
                    ambiguous.get_or_insert_with(|| (start, quoted(cell), point, comma));
                }
                [Some(_), Some(_)] => has_marks = true,
                [None, None] => {}
            }
        }
    }
    match ambiguous {
        _ if commas > points => Ok(Some(DecimalMark::Comma)),
        _ if points > 0 => Ok(Some(DecimalMark::Point)),
        Some((start, cell, point, comma)) => Err(records
            .error(start, format!("{cell} could be {point} or {comma}"))
            .with_help(format!("pass --decimal point for {point}, or --decimal comma for {comma}"))),
        None => Ok(has_marks.then_some(DecimalMark::Point)),
    }
}
