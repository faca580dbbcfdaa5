//! Cuts delimited text into records and fields.
//!
//! The `csv` crate is not used here: it cannot start in the middle of a file, as threads must, and it
//! takes an unclosed quote for one long field, which would drop rows in silence.

use std::borrow::Cow;
use std::fmt::Display;
use std::path::Path;

use memchr::{memchr, memchr_iter, memchr3};

use super::number::DecimalMark;
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Delimiter {
    /// An ASCII character that cannot be part of a number.
    Byte(u8),
    /// Any run of spaces and tabs.
    Blanks,
}

#[derive(Clone, Copy)]
pub(crate) struct Records<'a> {
    pub(crate) path: &'a Path,
    pub(crate) text: &'a str,
    pub(crate) delimiter: Delimiter,
    /// The file's lines above `text`.
    pub(crate) lines_before: usize,
}

impl<'a> Records<'a> {
    /// The offsets of the records, leaving out those with nothing in them, and where the last
    /// ends. Unless the text `is_complete`, a record that may go on beyond it is left out too.
    pub(crate) fn starts(&self, is_complete: bool) -> Result<(Vec<usize>, usize)> {
        let bytes = self.text.as_bytes();
        let mut starts = Vec::new();
        let mut start = 0;
        while start < bytes.len() {
            let end = match self.end(start) {
                Some(end) if is_complete || end + 1 < bytes.len() => end,
                None if is_complete => {
                    return Err(self.error(start, "a quote is opened here and never closed"));
                }
                _ => break,
            };
            if bytes[start].is_ascii_alphanumeric() || self.fields(start).any(|field| !field.is_empty()) {
                starts.push(start);
            }
            start = bytes.len().min(end + if bytes[end..].starts_with(b"\r\n") { 2 } else { 1 });
        }
        Ok((starts, start))
    }

    /// The offsets of up to `limit` records that stand above any unclosed quote.
    pub(crate) fn first_starts(&self, limit: usize) -> impl Iterator<Item = usize> {
        let next = |&start: &usize| self.end(start).map(|end| end + 1).filter(|&next| next < self.text.len());
        let is_filled =
            |&start: &usize| self.end(start).is_some() && self.fields(start).any(|field| !field.is_empty());
        std::iter::successors(Some(0), next).filter(is_filled).take(limit)
    }

    /// Where the record at `start` ends, or `None` if a quote in it is not closed. Only quotes are looked
    /// at, since this runs on one thread.
    fn end(&self, start: usize) -> Option<usize> {
        let (bytes, mut fields, mut from) = (self.text.as_bytes(), self.fields(start), start);
        loop {
            let found = memchr3(b'\n', b'\r', b'"', &bytes[from..]).map_or(bytes.len(), |at| from + at);
            if bytes.get(found) != Some(&b'"') {
                return Some(found);
            }
            let mut before = bytes[start..found].iter().rev();
            let opens_field = match self.delimiter {
                Delimiter::Byte(mark) => {
                    before.find(|&&byte| !fields.is_padding(byte)).is_none_or(|&byte| byte == mark)
                }
                Delimiter::Blanks => before.next().is_none_or(|&byte| fields.is_padding(byte)),
            };
            from = opens_field.then(|| fields.quoted(found)).flatten().map_or(found + 1, |(_, end)| end);
            if fields.unclosed_quote {
                return None;
            }
        }
    }

    /// The fields of the record at `start`, unquoted and trimmed.
    pub(crate) fn fields(&self, start: usize) -> Fields<'a> {
        let (text, delimiter) = (self.text, self.delimiter);
        Fields { text, delimiter, position: start, finished: false, unclosed_quote: false }
    }

    pub(crate) fn split(&self, start: usize) -> Vec<Cow<'a, str>> {
        self.fields(start).collect()
    }

    /// The number of the line that holds `offset`, from 1, under any style of line end.
    pub(crate) fn line(&self, offset: usize) -> usize {
        let bytes = self.text.as_bytes();
        let is_alone = |&at: &usize| bytes.get(at + 1) != Some(&b'\n');
        let returns = memchr_iter(b'\r', &bytes[..offset]).filter(is_alone).count();
        self.lines_before + 1 + returns + memchr_iter(b'\n', &bytes[..offset]).count()
    }

    pub(crate) fn error(&self, start: usize, cause: impl Display) -> Error {
        Error::new(self.path, cause).at(format!("line {}", self.line(start)))
    }
}

pub(crate) struct Fields<'a> {
    text: &'a str,
    delimiter: Delimiter,
    position: usize,
    finished: bool,
    unclosed_quote: bool,
}

impl<'a> Fields<'a> {
    /// The next field, if it is a finite number with nothing around it, as nearly all fields are. Its digits are then
    /// scanned only once.
    #[inline]
    pub(crate) fn plain_number(&mut self, mark: Option<DecimalMark>) -> Option<f32> {
        let rest = &self.text.as_bytes()[self.position..];
        let (value, length) = super::number::parse_start(rest, mark)?;
        let is_delimited = rest.get(length).is_some_and(|&byte| self.delimiter == Delimiter::Byte(byte));
        if is_delimited {
            self.position += length + 1;
        } else if self.field_end(self.position + length) == self.position + length {
            self.pass(self.position + length);
        } else {
            return None;
        }
        Some(value)
    }

    /// Moves beyond the field that ends at `end`.
    #[inline]
    fn pass(&mut self, mut end: usize) {
        let is_run = self.delimiter == Delimiter::Blanks;
        if is_run {
            end = self.skip_blanks(end);
        }
        self.finished = matches!(self.text.as_bytes().get(end), None | Some(b'\n' | b'\r'));
        self.position = if self.finished || is_run { end } else { end + 1 };
    }

    fn is_padding(&self, byte: u8) -> bool {
        matches!(byte, b' ' | b'\t') && self.delimiter != Delimiter::Byte(byte)
    }

    fn skip_blanks(&self, mut at: usize) -> usize {
        while self.text.as_bytes().get(at).is_some_and(|&byte| self.is_padding(byte)) {
            at += 1;
        }
        at
    }

    /// The first delimiter or line end from `from` on.
    #[inline]
    fn field_end(&self, from: usize) -> usize {
        let rest = &self.text.as_bytes()[from..];
        let length = match self.delimiter {
            Delimiter::Byte(mark) => {
                rest.iter().position(|&byte| byte == mark || matches!(byte, b'\n' | b'\r'))
            }
            Delimiter::Blanks => rest.iter().position(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r')),
        };
        from + length.unwrap_or(rest.len())
    }

    /// The field whose opening quote is at `open`, and its end. `None` if the quotes do not enclose a field.
    fn quoted(&mut self, open: usize) -> Option<(Cow<'a, str>, usize)> {
        let bytes = self.text.as_bytes();
        let mut from = open + 1;
        let close = loop {
            let Some(length) = memchr(b'"', &bytes[from..]) else {
                self.unclosed_quote = true;
                return None;
            };
            if bytes.get(from + length + 1) != Some(&b'"') {
                break from + length;
            }
            from += length + 2;
        };
        let (inside, end) = (&self.text[open + 1..close], self.field_end(close));
        if !self.text[close + 1..end].trim().is_empty() {
            // Within one line this is text such as `"big" fields`; across lines, the quote of a later field.
            self.unclosed_quote |= inside.contains(['\n', '\r']);
            return None;
        }
        let has_escapes = from > open + 1;
        Some((
            if has_escapes { inside.trim().replace("\"\"", "\"").into() } else { inside.trim().into() },
            end,
        ))
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = Cow<'a, str>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        if self.finished {
            return None;
        }
        let bytes = self.text.as_bytes();
        let start = self.skip_blanks(self.position);
        let quoted = if bytes.get(start) == Some(&b'"') { self.quoted(start) } else { None };
        let (field, end) = quoted.unwrap_or_else(|| {
            let end = self.field_end(start);
            (self.text[start..end].trim_end().into(), end)
        });
        self.pass(end);
        Some(field)
    }
}
