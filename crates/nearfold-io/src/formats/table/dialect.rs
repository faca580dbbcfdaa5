//! Works out a table's delimiter and decimal mark from a sample of it.

use std::borrow::Cow;
use std::path::Path;

use super::header::commonest;
use super::sample::split;
use crate::error::{Result, quoted};
use crate::text::number::{self, DecimalMark};
use crate::text::vector::vector_length;
use crate::text::{Delimiter, Records};

/// On a tie the earlier wins: tabs and semicolons are rarer in text than commas.
const DELIMITERS: [u8; 4] = [b'\t', b';', b',', b'|'];

/// Enough to get past a title and comments.
const PROBED_RECORDS: usize = 100;

/// This many unambiguous numbers outvote any malformed ones.
const DECISIVE_VALUES: usize = 1000;

/// How well a delimiter fits the top of a text. The fields are compared in this order.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    /// Whether it cuts the line above the numbers into as many names.
    has_header: bool,
    /// The digits that fall in fields that are numbers, in rows of the commonest width.
    digits: usize,
}

/// The delimiter under which most of the text is numbers.
pub(super) fn delimiter(path: &Path, text: &str, booleans: bool) -> Delimiter {
    let rows = |delimiter| {
        let records = Records { path, text, delimiter, lines_before: 0 };
        let mut rows: Vec<_> =
            records.first_starts(PROBED_RECORDS).map(|start| split(&records, start, booleans)).collect();
        rows.retain(|fields| !fields[0].starts_with('#') || has_number(fields));
        rows
    };
    let candidates = DELIMITERS.iter().rev().map(|&byte| {
        let rows = rows(Delimiter::Byte(byte));
        (width_with_vectors(&rows), fit(&rows), byte)
    });
    let (with_vectors, best, byte) =
        candidates.max_by_key(|&(width, fit, _)| (width, fit)).unwrap_or_default();
    // Another delimiter would find more numbers, by cutting up the vectors and losing their ends.
    if with_vectors.is_some() {
        return Delimiter::Byte(byte);
    }
    // Sentences hold blanks and numbers too, so blanks must do better than the rest, and do so cleanly.
    let words = rows(Delimiter::Blanks);
    let is_clean = |fields: &Fields<'_>| {
        let is_whole = |field: &Cow<'_, str>| match field.contains(char::from(byte)) {
            true if number::is_number(field) => field.trim_matches(',') == field,
            // It must have been quoted.
            true => field.contains(char::is_whitespace),
            false => true,
        };
        fields.iter().all(is_whole) && fields.iter().filter(|field| number::is_number(field)).count() > 1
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

type Fields<'a> = Vec<Cow<'a, str>>;

fn has_number(fields: &Fields<'_>) -> bool {
    fields.iter().any(|field| number::is_number(field))
}

/// The rows' width, if at least half of them have a field that is a whole vector.
fn width_with_vectors(rows: &[Fields<'_>]) -> Option<usize> {
    let found = rows.iter().filter(|fields| fields.iter().any(|field| vector_length(field).is_some()));
    let widths = Vec::from_iter(found.map(Vec::len));
    commonest(widths.iter().copied()).filter(|_| 2 * widths.len() >= rows.len())
}

fn fit(rows: &[Fields<'_>]) -> Fit {
    let data = rows.iter().filter(|fields| fields.len() > 1 && has_number(fields));
    let Some(width) = commonest(data.clone().map(Vec::len)) else { return Fit::default() };
    let numbers =
        data.filter(|fields| fields.len() == width).flatten().filter(|field| number::is_number(field));
    let above = rows.iter().take_while(|fields| fields.len() != width || !has_number(fields)).last();
    // Under the wrong delimiter, a row of data has no field that is a number either.
    let hides_number = |field: &Cow<'_, str>| {
        let fractions = field.split(' ').filter(|word| word.contains('.'));
        field.split(DELIMITERS.map(char::from)).chain(fractions).any(|part| number::is_number(part.trim()))
    };
    let is_header = |fields: &Fields<'_>| {
        fields.len() > 1 && width.abs_diff(fields.len()) <= 1 && !fields.iter().any(hides_number)
    };
    Fit {
        has_header: above.is_some_and(is_header),
        digits: numbers.flat_map(|field| field.bytes()).filter(u8::is_ascii_digit).count(),
    }
}

/// Whether this is one column with decimal commas: a single name above lines such as `1,5`. It is not if the lines
/// start with R's row numbers.
fn has_lone_commas(lines: &[Fields<'_>]) -> bool {
    let [name, values @ ..] = lines else { return false };
    let is_value = |line: &Fields<'_>| line.len() == 1 && !number::is_word(&line[0]);
    let counts = |(line, row): (&Fields<'_>, usize)| line[0].starts_with(&format!("{row},"));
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
        if points + commas >= DECISIVE_VALUES {
            break;
        }
        let fields = records.split(start);
        let numbers = embedded.iter().filter_map(|&column| fields.get(column));
        for field in numbers.filter(|field| field.contains(['.', ','])) {
            match number::readings(field) {
                [Some(_), None] => points += 1,
                [None, Some(_)] => commas += 1,
                // `1.234` is in doubt only between semicolons, the delimiter of decimal-comma countries.
                [Some(point), Some(comma)]
                    if point.is_finite()
                        && point != comma
                        && (field.contains(',') || records.delimiter == Delimiter::Byte(b';')) =>
                {
                    ambiguous.get_or_insert_with(|| (start, quoted(field), point, comma));
                }
                [Some(_), Some(_)] => has_marks = true,
                [None, None] => {}
            }
        }
    }
    match ambiguous {
        _ if commas > points => Ok(Some(DecimalMark::Comma)),
        _ if points > 0 => Ok(Some(DecimalMark::Point)),
        Some((start, field, point, comma)) => Err(records
            .error(start, format!("{field} could be {point} or {comma}"))
            .with_help(format!("pass --decimal point for {point}, or --decimal comma for {comma}"))),
        None => Ok(has_marks.then_some(DecimalMark::Point)),
    }
}
