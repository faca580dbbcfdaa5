//! Delimited text. A sample from the first block decides the dialect, the header and each column's role. Every row
//! must then fit them, so that what the sample missed is an error and not a misreading.

mod blocks;
mod body;
mod checks;
mod dialect;
mod header;
mod numeric_header;
mod sample;
mod text;

use std::cell::LazyCell;
use std::sync::Arc;

use crate::columns::annotations;
use crate::columns::lookup::Selection;
use crate::columns::selection::{Role, text_vectors, with_role};
use crate::data::{Dataset, DefaultColumns, F32_INTEGER_LIMIT, Residuals, TextColumn, Values};
use crate::error::Result;
use crate::options::{Missing, ReadOptions};
use crate::request::{Parts, Request};
use crate::source::Stream;
use crate::text::number::{self, DecimalMark};
use crate::text::vector::holds_vectors;
use crate::text::{Delimiter, Records, TextStream};
use blocks::{Block, Blocks};
use checks::Checks;
use sample::{fields_of, sample};

pub(crate) use text::read_text;

pub(crate) fn read(request: &Request, stream: Stream) -> Result<Parts> {
    let compression = stream.compression.map(|name| format!("{name}-compressed, ")).unwrap_or_default();
    read_as(request, stream, move |encoding, delimiter| {
        let delimiter = match delimiter {
            Delimiter::Byte(b'\t') => "tabs".into(),
            Delimiter::Byte(byte) => format!("{:?}", char::from(byte)),
            Delimiter::Blanks => "spaces".into(),
        };
        format!("a table: {compression}{encoding}, separated by {delimiter}")
    })
}

/// `describe` says what the file is, given its encoding and delimiter.
pub(crate) fn read_as(
    request: &Request,
    stream: Stream,
    describe: impl Fn(&str, Delimiter) -> String + Send + 'static,
) -> Result<Parts> {
    let (mut blocks, mut first) =
        Blocks::open(TextStream::new(stream, request.options.encoding), &request.options)?;
    let mut table = Table::new(request, blocks.delimiter, &mut first)?;
    let (mut next, mut spent) = (Some(Ok(first)), Block::default());
    Ok(Box::new(std::iter::from_fn(move || {
        let part = next.take()?.and_then(|mut block| {
            let (is_last, reused) = (block.is_last, std::mem::take(&mut spent));
            // The next block is read, inflated and cut while this one is parsed.
            let (following, part) =
                rayon::join(|| (!is_last).then(|| blocks.next(reused)), || table.parse(&mut block));
            let mut part = part?;
            (next, spent) = (following, block);
            part.warnings.extend(blocks.stream.warning.take());
            if is_last {
                part.warnings.extend(table.checks.finish(&table.selection)?);
                part.notes = vec![describe(blocks.stream.encoding(), table.delimiter), table.describe()];
            }
            Ok(part)
        });
        Some(part)
    })))
}

/// How a table is read.
struct Table {
    request: Request,
    delimiter: Delimiter,
    selection: Selection,
    default_columns: Option<Arc<DefaultColumns>>,
    roles: Vec<Role>,
    embedded: Vec<usize>,
    /// Columns that are carried or give the labels.
    others: Vec<usize>,
    /// Those among them that have had neither a name nor a field so far, as after a trailing delimiter.
    blank: Vec<bool>,
    /// Decided by the first block that has a point or a comma in a number.
    mark: Option<DecimalMark>,
    first_line: usize,
    /// Where the first row starts, if it was taken for data by a guess and has not been parsed yet.
    possible_header: Option<usize>,
    warnings: Vec<String>,
    checks: Checks,
}

impl Table {
    /// Takes the title and the header off the `first` block.
    fn new(request: &Request, delimiter: Delimiter, first: &mut Block) -> Result<Self> {
        let (options, mut starts, mut warnings) =
            (&request.options, std::mem::take(&mut first.starts), Vec::new());
        let records = first.records(&request.path, delimiter);
        if starts.is_empty() {
            return Err(request.error("the file is empty"));
        }
        let mut sample = sample(&records, &starts, options.booleans);
        let has_vectors = |sample: &[sample::Row<'_>], column| holds_vectors(fields_of(sample, column));
        let header = header::find(&records, &sample, options, &mut warnings).map_err(|error| {
            // The vectors may be the table's only numbers.
            let found = (0..sample[0].fields.len()).find(|&column| has_vectors(&sample[1..], column));
            found.map_or(error, |column| text_vectors(&request.path, &(column + 1).to_string()))
        })?;
        starts.drain(..header.skipped);
        sample.drain(..header.skipped);
        sample.retain(|row| !is_comment(&records, row.start, header.width));
        let Some(first_row) = sample.first().map(|row| row.start) else {
            return Err(request.error("there is a header but no rows"));
        };

        let possible_header = (header.names.is_none() && options.header.is_none()).then_some(first_row);
        let selection = Selection::new(request, header.names, header.width);
        selection.refuse_text_vectors(options, |column| has_vectors(&sample, column))?;
        let is_not_fraction = |field: &str| field.parse::<i128>().is_ok() || !number::is_number(field);
        let is_id =
            |column| selection.is_named_as_id(column) && fields_of(&sample, column).all(is_not_fraction);
        let is_blank =
            |column| options.missing == Missing::Keep && fields_of(&sample, column).all(number::is_missing);
        let is_code = |column| header::holds_codes(&sample, column, &selection.name(column));
        let mut roles = selection.roles(options, |column| {
            (header::is_numeric(&sample, column) || is_blank(column)) && !is_id(column) && !is_code(column)
        })?;
        // Ids may have grouped digits, which only the other columns tell from decimals.
        let numeric = with_role(&roles, Role::Embedded);
        let mark = LazyCell::new(|| {
            let starts = Vec::from_iter(sample.iter().map(|row| row.start));
            options.decimal.or_else(|| dialect::decimal_mark(&records, &starts, &numeric).ok()?)
        });
        let value =
            |field| number::parse(field, *mark).or_else(|| number::parse_any(field)).unwrap_or(f64::NAN);
        let values = |column| fields_of(&sample, column).map(value).collect();
        let default_columns = annotations::carry_by_name(request, &selection, &mut roles, values)?;
        let embedded = with_role(&roles, Role::Embedded);
        let others: Vec<_> = (0..header.width).filter(|&column| roles[column] != Role::Embedded).collect();
        // Columns that would not be embedded even if they were all numbers need no check.
        let if_numeric = selection.roles(options, |column| !selection.is_named_as_id(column));
        let may_be_numeric = |column: usize| {
            if_numeric.as_ref().is_ok_and(|roles| roles[column] == Role::Embedded)
                && !header::is_numeric(&sample, column)
                && !is_code(column)
                && !nearfold_annotations::is_suggested(&selection.name(column))
        };
        warnings.extend(selection.warnings(options, &[]));
        let blank = others.iter().map(|&column| selection.is_unnamed(column)).collect();
        let checks = Checks::new(embedded.len(), &others, may_be_numeric);
        let (request, mark, first_line) = (request.clone(), options.decimal, records.line(first_row));
        first.starts = starts;
        Ok(Self {
            request,
            delimiter,
            selection,
            default_columns,
            roles,
            embedded,
            blank,
            others,
            mark,
            first_line,
            possible_header,
            warnings,
            checks,
        })
    }

    fn parse(&mut self, block: &mut Block) -> Result<Dataset> {
        let mut starts = std::mem::take(&mut block.starts);
        let (records, selection) = (block.records(&self.request.path, self.delimiter), &self.selection);
        starts.retain(|&start| !is_comment(&records, start, selection.width));
        let ReadOptions { missing, booleans, .. } = self.request.options;
        let possible_header = self.possible_header.take();
        let parse = |mark| {
            body::Body { records, selection, roles: &self.roles, mark, missing, booleans, possible_header }
                .parse(&starts)
        };
        let mut parsed = parse(self.mark);
        if parsed.is_err() && self.mark.is_none() {
            self.mark = dialect::decimal_mark(&records, &starts, &self.embedded)?;
            parsed = parse(self.mark);
        }
        let (values, texts) = parsed?;
        self.checks.update(&records, &starts, &values, &texts);

        let residuals = self.residuals(&records, &starts, &values);
        let mut dataset = Dataset::new(Values::Owned(values), starts.len(), self.embedded.len());
        (dataset.residuals, dataset.default_columns) = (residuals, self.default_columns.clone());
        dataset.warnings = std::mem::take(&mut self.warnings);
        dataset.decimal = self.mark;
        dataset.names = selection.names_of(&self.embedded);
        dataset.excluded = selection.excluded(&self.request.options);
        dataset.has_row_names = selection.is_unnamed(0) && self.roles[0] == Role::Carried;
        for ((&column, fields), is_blank) in self.others.iter().zip(texts).zip(&mut self.blank) {
            *is_blank = *is_blank && fields.iter().all(String::is_empty);
            let is_labels = self.roles[column] == Role::Labels;
            if is_labels || !*is_blank {
                dataset.add_text(TextColumn { name: selection.name(column), cells: fields }, is_labels);
            }
        }
        Ok(dataset)
    }

    fn residuals(&self, records: &Records<'_>, starts: &[usize], values: &[f32]) -> Residuals {
        // A fold has no early exit, so it is vectorised.
        let has_large =
            || values.iter().fold(false, |large, value| large | (value.abs() >= F32_INTEGER_LIMIT as f32));
        if self.mark.is_none() && !self.request.options.exact && !has_large() {
            return Residuals::default();
        }
        Residuals::of(values, self.embedded.len(), &self.request.options, |row, columns| {
            let (mut fields, mut passed) = (records.fields(starts[row]), 0);
            let read = |&place: &usize| {
                let field = fields.nth(self.embedded[place] - passed);
                passed = self.embedded[place] + 1;
                field
                    .and_then(|field| number::parse(&number::boolean_as_digit(field), self.mark))
                    .unwrap_or(f64::NAN)
            };
            columns.iter().map(read).collect()
        })
    }

    fn describe(&self) -> String {
        let header = if self.selection.names.is_some() { "a header" } else { "no header" };
        let numbers = match self.mark {
            Some(DecimalMark::Point) => "decimal points",
            Some(DecimalMark::Comma) => "decimal commas",
            None => "whole numbers",
        };
        format!("{header}, rows from line {}, {numbers}", self.first_line)
    }
}

/// Whether a record among the rows is a comment, and not a row whose id or first value starts with `#`.
fn is_comment(records: &Records<'_>, start: usize, width: usize) -> bool {
    let text = &records.text[start..];
    text.starts_with('#') && {
        let fields = records.split(start);
        let has_values =
            fields.iter().any(|field| number::is_number(field)) || number::is_missing(&fields[0]);
        !has_values || (text.starts_with("# ") && (fields.len() != width || fields[0] == "#"))
    }
}
