//! A condition of `--where`, such as `cluster=3,5` or `CD45>100`: how it is written, and which cells meet it.

use std::cmp::Ordering;
use std::fmt::{self, Display};
use std::str::FromStr;

use crate::text::number::{self, DecimalMark};

/// How the cells of a tested column are written.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Notation {
    /// A cell is a number if it can be read as one, by preference with this mark.
    Numbers(DecimalMark),
    /// The file says that they are text, so `1.10` is not `1.1`.
    Text,
}

impl Notation {
    pub(crate) fn number(self, cell: &str) -> Option<f64> {
        let with_comma = (self == Self::Numbers(DecimalMark::Comma))
            .then(|| number::parse(cell, Some(DecimalMark::Comma)));
        with_comma.flatten().or_else(|| cell.parse().ok()).or_else(|| number::parse_any(cell))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Comparison {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

/// The longer of two that start alike comes first.
const SIGNS: [(&str, Comparison); 7] = [
    ("==", Comparison::Equal),
    ("!=", Comparison::NotEqual),
    ("<=", Comparison::AtMost),
    (">=", Comparison::AtLeast),
    ("=", Comparison::Equal),
    ("<", Comparison::Less),
    (">", Comparison::Greater),
];

/// What a row must meet to be kept.
#[derive(Clone, Debug)]
pub struct Condition {
    text: String,
    pub(crate) column: String,
    comparison: Comparison,
    /// All that follows the sign, since a cell type's name may hold a comma.
    whole: Value,
    /// The same, if it is a date. Cells are compared as they are written, so it can have no other zone than `Z`.
    date: Option<String>,
    /// The whole, cut at its commas.
    pub(crate) values: Vec<Value>,
}

#[derive(Clone, Debug)]
pub(crate) struct Value {
    pub(crate) text: String,
    number: Option<f64>,
}

impl Value {
    fn of(text: &str) -> Self {
        let text = unquoted(text);
        Self { text: text.into(), number: text.parse().ok().filter(|value: &f64| value.is_finite()) }
    }

    /// Numbers are equal however they are written. Whole ones are compared in full, since ids may exceed an `f64`.
    fn is(&self, cell: &str, notation: Notation) -> bool {
        let is_boolean = || ["true", "false"].iter().any(|word| cell.eq_ignore_ascii_case(word));
        match (self.number, self.text.parse::<i128>(), cell.parse::<i128>()) {
            _ if cell == self.text => true,
            (Some(_), ..) if notation == Notation::Text => false,
            (_, Ok(ours), Ok(theirs)) => ours == theirs,
            (Some(ours), ..) => notation.number(cell) == Some(ours),
            _ => cell.eq_ignore_ascii_case(&self.text) && is_boolean(),
        }
    }
}

/// The start of a day in full. A `0` stands for any digit.
const MIDNIGHT: &str = "0000-00-00 00:00:00.000000000";
const DATE_LENGTH: usize = "0000-00-00".len();

/// The ISO date, with any time, that `text` starts with, spelt so that it sorts as text; and what follows it.
fn split_date(text: &str) -> Option<(String, &str)> {
    let fits = |&(own, usual): &(u8, u8)| match usual {
        b'0' => own.is_ascii_digit(),
        _ => own == usual || (own, usual) == (b'T', b' '),
    };
    let length = text.bytes().zip(MIDNIGHT.bytes()).take_while(fits).count();
    (length >= DATE_LENGTH).then(|| (text[..length].replace('T', " "), &text[length..]))
}

/// A name or a value without the spaces and the quotes around it.
pub(crate) fn unquoted(text: &str) -> &str {
    let text = text.trim();
    let inside = |mark: char| text.strip_prefix(mark)?.strip_suffix(mark).filter(|rest| !rest.contains(mark));
    ['"', '\'', '`'].into_iter().find_map(inside).unwrap_or(text)
}

impl FromStr for Condition {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        // A sign within quotes is part of the name, and FlowJo calls a compensated channel `<FITC-A>`.
        let ends = [('"', '"'), ('\'', '\''), ('`', '`'), ('<', '>')];
        let name_end = ends.iter().find_map(|&(open, close)| Some(text.strip_prefix(open)?.find(close)? + 2));
        let sign_at =
            |(at, _): (usize, char)| Some((at, SIGNS.iter().find(|sign| text[at..].starts_with(sign.0))?));
        let found = text.char_indices().skip_while(|&(at, _)| at < name_end.unwrap_or(0)).find_map(sign_at);
        let Some((at, &(sign, comparison))) = found.filter(|&(at, _)| at > 0) else {
            return Err(
                "write a column, one of = != < <= > >=, and a value, as in cluster=3; put quotes around \
                        a condition with < or >, as in 'CD45>100', or the shell takes them for itself"
                    .into(),
            );
        };
        let rest = &text[at + sign.len()..];
        let whole = Value::of(rest);
        let is_quoted = whole.text != rest.trim();
        let values = if is_quoted { vec![whole.clone()] } else { rest.split(',').map(Value::of).collect() };
        let date = split_date(&whole.text).filter(|(_, rest)| ["", "Z"].contains(rest)).map(|(date, _)| date);
        let condition =
            Self { text: text.into(), column: unquoted(&text[..at]).into(), comparison, whole, date, values };
        if condition.needs_numbers() && condition.whole.number.is_none() && !condition.compares_dates() {
            return Err(format!(
                "{sign} must be followed by one number, or a date such as 2024-06-01; for a range, give --where twice"
            ));
        }
        if condition.values.len() > 1 && condition.values.iter().any(|value| value.text.is_empty()) {
            return Err("a value beside a comma is missing".into());
        }
        Ok(condition)
    }
}

impl Display for Condition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl Condition {
    pub(crate) fn needs_numbers(&self) -> bool {
        !matches!(self.comparison, Comparison::Equal | Comparison::NotEqual)
    }

    pub(crate) fn compares_dates(&self) -> bool {
        self.date.is_some()
    }

    /// Whether the `cell` has this one of the values.
    pub(crate) fn has_value(&self, value: usize, cell: &str, notation: Notation) -> bool {
        self.values[value].is(cell.trim(), notation) || cell.trim() == self.whole.text
    }

    /// `None` if it takes a number or a date, and the `cell` is none. A missing value is neither less nor greater than any.
    pub(crate) fn holds(&self, cell: &str, notation: Notation) -> Option<bool> {
        let is_listed = || (0..self.values.len()).any(|value| self.has_value(value, cell, notation));
        let accepts = match self.comparison {
            Comparison::Equal => return Some(is_listed()),
            Comparison::NotEqual => return Some(!is_listed()),
            Comparison::Less => Ordering::is_lt,
            Comparison::AtMost => Ordering::is_le,
            Comparison::Greater => Ordering::is_gt,
            Comparison::AtLeast => Ordering::is_ge,
        };
        if let Some(bound) = &self.date {
            let Some((own, _)) = split_date(cell.trim()) else {
                return number::is_missing(cell.trim()).then_some(false);
            };
            // Only as finely as the bound is written, so that a day includes all its times.
            let own = own.bytes().chain(MIDNIGHT.bytes().skip(own.len())).take(bound.len());
            return Some(accepts(own.cmp(bound.bytes())));
        }
        match notation.number(cell.trim()) {
            Some(value) => Some(value.partial_cmp(&self.whole.number?).is_some_and(accepts)),
            None => number::is_missing(cell.trim()).then_some(false),
        }
    }
}
