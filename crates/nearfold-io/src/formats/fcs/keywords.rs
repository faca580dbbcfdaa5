//! The header and the TEXT segment of an FCS file: keywords and their values between delimiters.

use std::collections::HashMap;
use std::ops::Range;
use std::str::FromStr;

use crate::error::{Parsed, quoted};

/// The version, four spaces, and the first and last byte of TEXT, DATA and ANALYSIS in eight digits each.
pub(super) const HEADER_BYTES: usize = 58;

/// Holds a [`MapRecord`](crate::MapRecord).
pub(super) const MAP_RECORD: &str = "NEARFOLD_MAP";

/// Present if the stored values are compensated, since no one matrix holds for all of them.
pub(super) const COMPENSATED: &str = "NEARFOLD_COMPENSATED";

/// The name of the one sample that an output has, which the output's own name no longer says.
pub(super) const SAMPLE: &str = "NEARFOLD_SAMPLE";

/// Whether a data set starts here.
pub(crate) fn is_header(bytes: &[u8]) -> bool {
    matches!(bytes, [b'F', b'C', b'S', b'1'..=b'9', b'.', _, b' ', b' ', b' ', b' ', b' ' | b'0'..=b'9', ..])
}

pub(super) struct Keywords {
    pub(super) version: String,
    /// In the file's order, with the names in upper case.
    pub(super) pairs: Vec<(String, String)>,
    /// The first value under each name.
    values: HashMap<String, String>,
    /// The first and last byte of DATA, as the header has them.
    header_data: [usize; 2],
    /// The last byte of TEXT.
    pub(super) end: usize,
}

impl Keywords {
    pub(super) fn parse(bytes: &[u8]) -> Parsed<Self> {
        let header = bytes.get(..HEADER_BYTES).filter(|header| header.starts_with(b"FCS"));
        let header = header.ok_or("this is not an FCS file: the FCS header is missing")?;
        let version = String::from_utf8_lossy(&header[3..6]).into_owned();
        if !["2.0", "3.0", "3.1", "3.2"].contains(&version.as_str()) {
            return Err(format!("FCS version {} is not read; export the file as FCS 3.1", quoted(&version)));
        }
        let offset = |field: usize| match String::from_utf8_lossy(&header[10 + 8 * field..][..8]).trim() {
            "" => Ok(0),
            digits => {
                digits.parse().map_err(|_| format!("the FCS header has {} for an offset", quoted(digits)))
            }
        };
        let text = bytes.get(offset(0)?..=offset(1)?).filter(|text| text.len() > 1);
        let text = text.ok_or("the FCS header puts the keywords outside the file")?;
        let (header_data, end) = ([offset(2)?, offset(3)?], offset(1)?);
        let mut keywords = Self { version, pairs: Vec::new(), values: HashMap::new(), header_data, end };
        keywords.add(text);
        // Some instruments keep other things in the supplement, which then starts with no delimiter.
        if let (Ok(first @ 1..), Ok(last)) = (keywords.number("$BEGINSTEXT"), keywords.number("$ENDSTEXT"))
            && let Some(more) = bytes.get(first..=last).filter(|more| more.first() == text.first())
        {
            keywords.add(more);
        }
        Ok(keywords)
    }

    /// The first byte is the delimiter. Doubled, it stands for itself or, from some writers, for no value.
    fn add(&mut self, segment: &[u8]) {
        let (delimiter, rest) = (segment[0], &segment[1..]);
        let (mut words, mut word, mut bytes) = (Vec::new(), Vec::new(), rest.iter().peekable());
        while let Some(&byte) = bytes.next() {
            // No keyword holds the delimiter, so there a doubled one is followed by an empty value.
            let is_value = words.len() % 2 == 1 && !word.is_empty();
            if byte != delimiter || (is_value && bytes.next_if_eq(&&delimiter).is_some()) {
                word.push(byte);
            } else {
                words.push(decode(std::mem::take(&mut word)));
            }
        }
        words.push(decode(word));
        for [name, value] in words.as_chunks().0 {
            self.pairs.push((name.to_uppercase(), value.clone()));
            self.values.entry(name.to_uppercase()).or_insert_with(|| value.clone());
        }
    }

    /// The first value under `name`, unless it is blank.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub(super) fn required(&self, name: &str) -> Parsed<&str> {
        self.get(name).ok_or_else(|| format!("the keyword {name} is missing"))
    }

    pub(super) fn number<T: FromStr>(&self, name: &str) -> Parsed<T> {
        let value = self.required(name)?;
        value.parse().map_err(|_| {
            format!("the keyword {name} is {}, which is not a valid number for it", quoted(value))
        })
    }

    /// Where the events lie. The header and the keywords both say, and instruments get either wrong, so the one that
    /// has room for exactly `$TOT` events is used.
    pub(super) fn data(
        &self,
        file_bytes: usize,
        event_bytes: usize,
        warnings: &mut Vec<String>,
    ) -> Parsed<Range<usize>> {
        let in_text = self.number("$BEGINDATA").and_then(|first| Ok([first, self.number("$ENDDATA")?]));
        let mut claims: Vec<[usize; 2]> = in_text.into_iter().chain([self.header_data]).collect();
        claims.retain(|&[first, _]| first >= HEADER_BYTES);
        claims.dedup();
        let events: Option<usize> = self.get("$TOT").map(|_| self.number("$TOT")).transpose()?;
        let fit = |&[first, last]: &[usize; 2]| {
            let room = last.checked_sub(first)?.checked_add(1)?;
            let size = events.unwrap_or(room / event_bytes).checked_mul(event_bytes)?;
            // The last offset is often one too high.
            (size > 0 && room.checked_sub(size)? <= 1 && first.checked_add(size)? <= file_bytes)
                .then(|| first..first + size)
        };
        let mut fits: Vec<_> = claims.iter().filter_map(fit).collect();
        fits.dedup();
        let places: Vec<_> =
            claims.iter().map(|[first, last]| format!("at bytes {first} to {last}")).collect();
        let places = if places.is_empty() { "nowhere".into() } else { places.join(" and also ") };
        match &fits[..] {
            [only] => {
                if claims.iter().any(|claim| fit(claim).is_none()) {
                    warnings.push(format!(
                        "the events are said to lie {places}; only those from {} fit",
                        only.start
                    ));
                }
                Ok(only.clone())
            }
            _ => Err(format!(
                "the file contradicts itself or is cut short: it has {file_bytes} bytes, and says that {}events of \
                 {event_bytes} bytes lie {places}",
                events.map(|events| format!("{events} ")).unwrap_or_default()
            )),
        }
    }
}

/// FCS 3.1 has UTF-8. Earlier writers used their system's code page, most often Latin-1.
fn decode(word: Vec<u8>) -> String {
    let text = String::from_utf8(word)
        .unwrap_or_else(|bytes| encoding_rs::mem::decode_latin1(bytes.as_bytes()).into());
    text.trim().to_owned()
}
