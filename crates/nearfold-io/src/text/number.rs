//! Numbers as tables write them: either decimal mark, grouped digits, and marks for a missing value.

use std::borrow::Cow;
use std::str::FromStr;

use fast_float2::FastFloat;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DecimalMark {
    Point,
    Comma,
}

/// What programs write for a missing value, in lower case.
const MISSING: [&str; 16] = [
    "", "na", "n/a", "nan", "-nan", "<na>", "\\n", "null", "none", "missing", "-", ".", "?", "#n/a",
    "#div/0!", "#value!",
];

pub(crate) const SPACES_IN_NUMBERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '\u{2019}'];

pub(crate) fn is_missing(field: &str) -> bool {
    MISSING.iter().any(|mark| field.eq_ignore_ascii_case(mark))
}

/// Whole numbers of up to this many digits are exact in `f32`.
const EXACT_DIGITS: usize = 7;

/// The plainly written, finite number that `bytes` starts with, and its length.
#[inline]
pub(crate) fn parse_start(bytes: &[u8], mark: Option<DecimalMark>) -> Option<(f32, usize)> {
    if mark == Some(DecimalMark::Point) {
        return fast_float2::parse_partial(bytes).ok().filter(|(value, _): &(f32, _)| value.is_finite());
    }
    let digits = bytes.iter().take(EXACT_DIGITS).take_while(|byte| byte.is_ascii_digit());
    let (value, length) =
        digits.fold((0, 0), |(value, length), digit| (10 * value + i32::from(digit - b'0'), length + 1));
    (length > 0).then_some((value as f32, length))
}

/// Reads a number, which may be NaN or infinite. Until the mark is known, none has a point or a comma.
#[inline]
pub(crate) fn parse<T: FastFloat + FromStr>(field: &str, mark: Option<DecimalMark>) -> Option<T> {
    // The parser rounds once, straight to f32, so our own output reads back to the same bits.
    let plain = match mark {
        Some(DecimalMark::Point) => fast_float2::parse(field).ok(),
        None if field.contains(['.', ',']) => return None,
        _ if field.contains('.') => None,
        _ => parse_with_comma(field),
    };
    plain.or_else(|| parse_grouped(field, mark.unwrap_or(DecimalMark::Point)))
}

fn parse_with_comma<T: FastFloat>(field: &str) -> Option<T> {
    let mut buffer = [0; 32];
    let copy = buffer.get_mut(..field.len())?;
    copy.iter_mut()
        .zip(field.bytes())
        .for_each(|(copy, byte)| *copy = if byte == b',' { b'.' } else { byte });
    fast_float2::parse(copy).ok()
}

fn parse_grouped<T: FromStr>(field: &str, mark: DecimalMark) -> Option<T> {
    let field = field.trim();
    let (sign, digits) = field.strip_prefix(['-', '\u{2212}']).map_or(("", field), |rest| ("-", rest));
    if !digits.starts_with(|first: char| first.is_ascii_digit() || ".,".contains(first)) {
        return None;
    }
    let (decimal, grouping) = if mark == DecimalMark::Comma { (',', '.') } else { ('.', ',') };
    let (whole, fraction) = digits.split_once(decimal).unwrap_or((digits, ""));
    let is_grouping = |character| character == grouping || SPACES_IN_NUMBERS.contains(&character);
    if whole.contains(is_grouping) && !is_grouped(whole, is_grouping) {
        return None;
    }
    let point = if digits.contains(decimal) { "." } else { "" };
    format!("{sign}{}{point}{fraction}", whole.replace(is_grouping, "")).parse().ok()
}

/// Whether `whole` is digits in groups of three or, as in India, of two before a last three.
fn is_grouped(whole: &str, is_grouping: impl Fn(char) -> bool) -> bool {
    let groups: Vec<_> = whole.split(is_grouping).collect();
    let [first, middle @ .., last] = &groups[..] else { return false };
    let fits =
        |size: usize| (1..=size).contains(&first.len()) && middle.iter().all(|group| group.len() == size);
    (fits(3) || fits(2))
        && last.len() == 3
        && !first.starts_with('0')
        && groups.iter().all(|group| group.bytes().all(|byte| byte.is_ascii_digit()))
}

/// `1` or `0` for true or false in any case, and any other field as it is.
pub(crate) fn boolean_as_digit(field: Cow<'_, str>) -> Cow<'_, str> {
    let digit =
        [("true", "1"), ("false", "0")].into_iter().find(|(word, _)| field.eq_ignore_ascii_case(word));
    digit.map_or(field, |(_, digit)| digit.into())
}

/// A finite number under either mark, for judging a column before the mark is known.
pub(crate) fn parse_any(field: &str) -> Option<f64> {
    let value = parse(field, Some(DecimalMark::Point)).or_else(|| parse(field, Some(DecimalMark::Comma)));
    value.filter(|value: &f64| value.is_finite())
}

/// The field's value with a decimal point and with a decimal comma.
pub(crate) fn readings(field: &str) -> [Option<f32>; 2] {
    [DecimalMark::Point, DecimalMark::Comma].map(|mark| parse(field, Some(mark)))
}

/// Whether the field is a number under either mark.
pub(crate) fn is_number(field: &str) -> bool {
    !is_missing(field) && readings(field).iter().any(Option::is_some)
}

/// Whether the field could name a column.
pub(crate) fn is_word(field: &str) -> bool {
    !is_missing(field) && !is_number(field)
}

/// Whether the field is a number, or a measurement such as `$5`, `(3.2)`, `<0.01`, `45%` or `7 kg`.
///
/// Measurements are not read, but a column of them must be refused and not carried as text.
pub(crate) fn is_measurement(field: &str) -> bool {
    const LONGEST_UNIT: usize = 5;
    let is_symbol = |character| "$€£¥%°<>≤≥~()+-'* \u{a0}".contains(character);
    let bare = field.trim_matches(is_symbol);
    let amount = bare.trim_end_matches(|character: char| character.is_alphabetic() || character == '/');
    // `24h` and `3B` are names more often than amounts.
    let has_unit = (amount.ends_with(is_symbol) || amount.contains(['.', ',']))
        && bare[amount.len()..].chars().count() <= LONGEST_UNIT;
    let has_other_digits = !bare.is_ascii() && bare.chars().all(|c| c.is_numeric() || ".,．，－".contains(c));
    is_number(bare) || (has_unit && is_number(amount.trim_end_matches(is_symbol))) || has_other_digits
}
