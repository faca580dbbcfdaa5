//! Reads the small files that flags name: the table of `--metadata`, and the lists of `--columns @FILE`.

use std::collections::HashSet;
use std::path::Path;

use crate::condition::unquoted;
use crate::data::Dataset;
use crate::error::{Error, Result, catch_panics};
use crate::formats::detect::Format;
use crate::formats::{table, workbook};
use crate::options::{Columns, ReadOptions};
use crate::source::Stream;
use crate::text::{Delimiter, Records, TextEncoding, TextStream};

pub(super) fn read_metadata(path: &Path, encoding: Option<TextEncoding>) -> Result<Dataset> {
    let (text, warning) = read_as_text(path, encoding)?;
    let mut table = table::read_text(path, &text)?;
    table.warnings.extend(warning);
    Ok(table)
}

/// Also gives a warning if the encoding is a guess.
fn read_as_text(path: &Path, encoding: Option<TextEncoding>) -> Result<(String, Option<String>)> {
    let stream = Stream::open(path)?;
    match Format::of(&stream)? {
        Format::Table => {
            let mut stream = TextStream::beside_data(stream, encoding)?;
            Ok((stream.read_all()?, stream.warning))
        }
        Format::Zip => Ok((catch_panics(path, || workbook::first_sheet(path, stream.into_source()?))?, None)),
        _ => Err(Error::new(path, "it must be text, such as CSV or TSV, or an xlsx workbook")),
    }
}

/// The file that a value of `--columns` or `--exclude` stands for. A column may be called `@timestamp` too.
pub fn list_file(value: &str) -> Option<&Path> {
    value.trim().strip_prefix('@').map(Path::new).filter(|path| path.exists())
}

/// Puts the names of each `@FILE` in its place, and returns those names.
pub fn expand_lists(options: &mut ReadOptions) -> Result<HashSet<String>> {
    let mut listed = HashSet::new();
    let chosen = if let Columns::Only(wanted) = &mut options.columns { Some(wanted) } else { None };
    for (wanted, may_be_empty) in
        chosen.map(|wanted| (wanted, false)).into_iter().chain([(&mut options.exclude, true)])
    {
        for value in std::mem::take(wanted) {
            let Some(path) = list_file(&value) else {
                wanted.push(value);
                continue;
            };
            let names = names_in(path, &read_as_text(path, options.encoding)?.0)?;
            if names.is_empty() && !may_be_empty {
                return Err(
                    Error::new(path, "the list has no names").with_help("write one name on each line")
                );
            }
            listed.extend(names.iter().cloned());
            wanted.extend(names);
        }
    }
    Ok(listed)
}

/// One name from each line. A table, as R and pandas save a list, gives its first column that is not of row numbers.
fn names_in(path: &Path, text: &str) -> Result<Vec<String>> {
    let mut lines = Vec::from_iter(text.split(['\n', '\r']).map(str::trim_end));
    lines.retain(|line| !line.is_empty() && !line.starts_with("# "));
    let below = &lines[usize::from(lines.len() > 1)..];
    let is_in_all = |mark: &str| below.iter().all(|line| line.contains(mark));
    let delimiter = match ["\t", ";", ","].into_iter().find(|mark| is_in_all(mark)) {
        Some(mark) => Delimiter::Byte(mark.as_bytes()[0]),
        None if is_in_all("\" \"") => Delimiter::Blanks,
        None => Delimiter::Byte(b'\t'),
    };
    let records = Records { path, text: &lines.join("\n"), delimiter, lines_before: 0 };
    let rows = Vec::from_iter(records.starts(true)?.0.into_iter().map(|start| records.split(start)));
    let is_numbered =
        rows.len() > 1 && rows[1..].iter().all(|row| row.len() > 1 && row[0].parse::<usize>().is_ok());
    let names = match &rows[..] {
        [only] => Vec::from_iter(only),
        // The header above row numbers names no column.
        [header, rest @ ..] if is_numbered && header[0].parse::<usize>().is_err() => {
            rest.iter().map(|row| &row[1]).collect()
        }
        _ => rows.iter().filter_map(|row| row.get(usize::from(is_numbered))).collect(),
    };
    Ok(names.into_iter().map(|name| unquoted(name).to_owned()).filter(|name| !name.is_empty()).collect())
}
