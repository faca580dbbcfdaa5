//! Matrix Market text: a banner, comments, the size, then one entry to a line, counted from 1.

use rayon::prelude::*;

use crate::data::{
    Dataset, MIN_RESIDUAL_ENTRY, Sparse, Values, check_shape, needs_residual, residual, with_residual,
};
use crate::error::{Error, Parsed, Result, quoted};
use crate::options::ReadOptions;
use crate::source::Stream;
use crate::text::TextStream;

/// The row and column, from 0, and the value.
type Entry = (u32, u32, f32);

struct Header {
    /// Whether every value is listed, column after column, without its place.
    is_dense: bool,
    /// Whether the entries have no value, and so are 1.
    is_pattern: bool,
    /// What an entry is multiplied by on the other side of the diagonal, if only one side is listed.
    mirror_sign: Option<f32>,
    shape: [usize; 2],
    entries: usize,
}

/// The matrix, transposed on request.
pub(crate) fn parse_market(stream: Stream, options: &ReadOptions, transpose: bool) -> Result<Dataset> {
    let mut stream = TextStream::new(stream, options.encoding);
    let (mut text, mut lines_before) = (String::new(), 0);
    let (mut banner, mut header, mut entries) = (None, None, Vec::new());
    let mut residuals = Vec::new();
    while !(stream.ended && text.is_empty()) {
        let length = text.len() + text.len().max(options.chunk_bytes());
        stream.fill(&mut text, length)?;
        let end = if stream.ended { text.len() } else { text.rfind('\n').map_or(0, |at| at + 1) };
        let error_at = |line: usize, cause| Error::new(&stream.path, cause).at(format!("line {line}"));
        let mut body = &text[..end];
        while header.is_none() && !body.is_empty() {
            let line;
            (line, body) = body.split_once('\n').unwrap_or((body, ""));
            lines_before += 1;
            match &banner {
                None => banner = Some(parse_banner(line).map_err(|cause| error_at(1, cause))?),
                Some(_) if is_blank(line) => {}
                Some(banner) => {
                    header = Some(banner.with_size(line).map_err(|cause| error_at(lines_before, cause))?)
                }
            }
        }
        if let Some(header) = &header {
            let parsed = body.par_lines().filter(|line| !is_blank(line)).map(|line| header.entry(line));
            let Some(parsed) = parsed.collect::<Option<Vec<_>>>() else {
                let is_bad = |(_, line): &(usize, &str)| !is_blank(line) && header.entry(line).is_none();
                let (number, line) = (lines_before + 1..).zip(body.lines()).find(is_bad).unwrap_or_default();
                let [rows, columns] = header.shape;
                let cause = format!("{} is not an entry of a matrix of {rows} x {columns}", quoted(line));
                return Err(error_at(number, cause));
            };
            for (entry, residual) in parsed {
                residuals.extend((residual != 0).then_some((entries.len(), residual)));
                entries.push(entry);
            }
            lines_before += memchr::memchr_iter(b'\n', body.as_bytes()).count();
        }
        text.drain(..end);
    }
    let matrix = header.ok_or_else(|| "the matrix's size is missing".to_owned());
    matrix
        .and_then(|header| header.build(entries, &residuals, transpose))
        .map_err(|cause| Error::new(&stream.path, cause))
}

fn is_blank(line: &str) -> bool {
    matches!(line.trim_ascii_start().as_bytes(), [] | [b'%', ..])
}

fn parse_banner(line: &str) -> Parsed<Header> {
    let line = line.to_lowercase();
    let ["%%matrixmarket", "matrix", layout, field, symmetry] =
        line.split_whitespace().collect::<Vec<_>>()[..]
    else {
        return Err("this is not a Matrix Market matrix: the %%MatrixMarket line is missing".into());
    };
    let unread = |word: &str| Err(format!("a Matrix Market matrix that is {} is not read", quoted(word)));
    let (is_dense, is_pattern) = (layout == "array", field == "pattern");
    if !is_dense && layout != "coordinate" {
        return unread(layout);
    }
    if !(["real", "double", "integer", "unsigned-integer"].contains(&field) || (is_pattern && !is_dense)) {
        return unread(field);
    }
    let mirror_sign = match symmetry {
        "general" => None,
        "symmetric" | "hermitian" => Some(1.0),
        "skew-symmetric" => Some(-1.0),
        _ => return unread(symmetry),
    };
    Ok(Header { is_dense, is_pattern, mirror_sign, shape: [0, 0], entries: 0 })
}

impl Header {
    fn with_size(&self, line: &str) -> Parsed<Self> {
        let numbers: Option<Vec<usize>> = line.split_whitespace().map(|word| word.parse().ok()).collect();
        let (shape, entries) = match (numbers.as_deref(), self.is_dense, self.mirror_sign) {
            (Some(&[rows, columns, entries]), false, _) => ([rows, columns], entries),
            (Some(&[rows, columns]), true, None) => ([rows, columns], rows.saturating_mul(columns)),
            (Some(&[rows, columns]), true, Some(sign)) => {
                let side = if sign > 0.0 { rows.saturating_add(1) } else { rows.saturating_sub(1) };
                ([rows, columns], rows.saturating_mul(side) / 2)
            }
            _ => return Err(format!("{} is not the size of a matrix", quoted(line))),
        };
        if self.mirror_sign.is_some() && shape[0] != shape[1] {
            return Err(format!("a symmetric matrix cannot be {} x {}", shape[0], shape[1]));
        }
        // Either side may become the rows, which is checked once that is known.
        check_shape([shape[0].min(shape[1]), shape[0].max(shape[1])], entries)?;
        Ok(Self { shape, entries, ..*self })
    }

    /// The entry, and its residual or 0.
    fn entry(&self, line: &str) -> Option<(Entry, i32)> {
        let mut words = line.split_ascii_whitespace();
        let mut index = |length: usize| {
            let index = if self.is_dense { 0 } else { words.next()?.parse::<u32>().ok()?.checked_sub(1)? };
            ((index as usize) < length).then_some(index)
        };
        let (row, column) = (index(self.shape[0])?, index(self.shape[1])?);
        let digits = if self.is_pattern { "1" } else { words.next()? };
        let value: f32 = digits.parse().ok()?;
        let exact = if value.abs() < MIN_RESIDUAL_ENTRY { 0.0 } else { digits.parse().ok()? };
        let residual = if needs_residual(exact) { residual(value, exact) } else { 0 };
        words.next().is_none().then_some(((row, column, value), residual))
    }

    fn build(&self, mut entries: Vec<Entry>, residuals: &[(usize, i32)], transpose: bool) -> Parsed<Dataset> {
        if entries.len() != self.entries {
            let (promised, found) = (self.entries, entries.len());
            return Err(format!("the header promises {promised} entries, but {found} follow it"));
        }
        let [rows, columns] = self.shape.map(|length| length as u32);
        if self.is_dense {
            let first_row = |column: u32| self.mirror_sign.map_or(0, |sign| column + u32::from(sign < 0.0));
            let places =
                (0..columns).flat_map(|column| (first_row(column)..rows).map(move |row| (row, column)));
            entries.iter_mut().zip(places).for_each(|(entry, place)| (entry.0, entry.1) = place);
        }
        let mirrored = entries.iter().filter_map(|&(row, column, value)| {
            self.mirror_sign.filter(|_| row != column).map(|sign| (column, row, sign * value))
        });
        let oriented =
            |(row, column, value): Entry| if transpose { (column, row, value) } else { (row, column, value) };
        let (all, [rows, columns]) = (entries.iter().copied().chain(mirrored).map(oriented), self.shape);
        let [rows, columns] = if transpose { [columns, rows] } else { [rows, columns] };
        let mut dataset = if self.is_dense {
            let mut values = vec![0.0; rows * columns];
            all.for_each(|(row, column, value)| values[row as usize * columns + column as usize] = value);
            Dataset::new(Values::Owned(values), rows, columns)
        } else {
            Dataset::of_sparse(Sparse::of_entries([rows, columns], all)?)
        };
        let exact = |&(at, residual): &(usize, i32)| {
            let (row, column, value) = oriented(entries[at]);
            (row as usize, column as usize, with_residual(value, residual))
        };
        dataset.set_exact(residuals.iter().map(exact).collect());
        Ok(dataset)
    }
}
