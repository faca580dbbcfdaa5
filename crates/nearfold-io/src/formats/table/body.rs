//! Parses a table's rows, in parallel, straight into their places in the matrix.

use std::borrow::Cow;

use rayon::prelude::*;

use super::sample::split;
use crate::columns::lookup::Selection;
use crate::columns::missing;
use crate::columns::selection::Role;
use crate::error::{Error, Result, counted, quoted};
use crate::options::Missing;
use crate::text::Records;
use crate::text::number::{self, DecimalMark};

/// Fields in one task: enough to hide its cost, few enough to balance the threads.
const FIELDS_PER_TASK: usize = 1 << 13;

pub(super) struct Body<'a> {
    pub(super) records: Records<'a>,
    pub(super) selection: &'a Selection,
    pub(super) roles: &'a [Role],
    pub(super) mark: Option<DecimalMark>,
    pub(super) missing: Missing,
    pub(super) booleans: bool,
    /// Where the first row starts, if it was taken for data by a guess.
    pub(super) possible_header: Option<usize>,
}

/// Why a row was refused. Only the first in the file becomes a message, since that counts lines.
enum RowError {
    Ragged,
    Field(usize),
}

impl Body<'_> {
    /// The matrix, and the fields of each column that is not embedded.
    pub(super) fn parse(&self, starts: &[usize]) -> Result<(Vec<f32>, Vec<Vec<String>>)> {
        let columns = self.roles.iter().filter(|&&role| role == Role::Embedded).count();
        let bytes = self.records.text.len();
        // A field takes at least a byte, so a wide header over short rows is refused before it is allocated.
        if starts.len().saturating_mul(columns) > bytes
            && let Some(&start) = starts.iter().find(|&&start| self.records.fields(start).count() < columns)
        {
            return Err(self.explain(start, &RowError::Ragged));
        }
        let mut values = vec![0.0; starts.len() * columns];
        let no_text = vec![Vec::new(); self.roles.len() - columns];
        let task_rows = FIELDS_PER_TASK.div_ceil(self.roles.len());
        let tasks: Vec<_> = (starts.par_chunks(task_rows).zip(values.par_chunks_mut(task_rows * columns)))
            .map(|(starts, values)| {
                let mut text = no_text.clone();
                for (&start, row) in starts.iter().zip(values.chunks_exact_mut(columns)) {
                    self.parse_row(start, row, &mut text).map_err(|problem| (start, problem))?;
                }
                Ok(text)
            })
            .collect();
        let mut text = no_text;
        for task in tasks {
            let part: Vec<Vec<String>> = task.map_err(|(start, problem)| self.explain(start, &problem))?;
            text.iter_mut().zip(part).for_each(|(column, fields)| column.extend(fields));
        }
        Ok((values, text))
    }

    fn parse_row(
        &self,
        start: usize,
        row: &mut [f32],
        text: &mut [Vec<String>],
    ) -> std::result::Result<(), RowError> {
        let mut fields = self.records.fields(start);
        let mut numbers = 0;
        for (column, &role) in self.roles.iter().enumerate() {
            if role != Role::Embedded {
                text[column - numbers].push(fields.next().ok_or(RowError::Ragged)?.into_owned());
                continue;
            }
            row[numbers] = match fields.plain_number(self.mark) {
                Some(value) => value,
                None => self.number(fields.next().ok_or(RowError::Ragged)?).ok_or(RowError::Field(column))?,
            };
            numbers += 1;
        }
        if fields.any(|extra| !extra.is_empty()) { Err(RowError::Ragged) } else { Ok(()) }
    }

    fn number(&self, field: Cow<'_, str>) -> Option<f32> {
        let field = &if self.booleans { number::boolean_as_digit(field) } else { field };
        let value = number::parse::<f32>(field, self.mark).filter(|value| value.is_finite());
        value.or_else(|| (self.missing != Missing::Error && number::is_missing(field)).then_some(f32::NAN))
    }

    fn explain(&self, start: usize, problem: &RowError) -> Error {
        let (fields, width) = (split(&self.records, start, self.booleans), self.roles.len());
        let fits = fields.len() >= width && fields[width..].iter().all(|extra| extra.is_empty());
        let column = match *problem {
            RowError::Field(column) if fits => column,
            _ => {
                let expected =
                    if self.selection.names.is_some() { "the header has" } else { "other rows have" };
                let cause =
                    format!("the row has {}, but {expected} {width}", counted(fields.len(), "column"));
                return self.records.error(start, cause);
            }
        };
        let embedded = || fields.iter().zip(self.roles).filter(|(_, role)| **role == Role::Embedded);
        if self.possible_header != Some(start)
            && !embedded().any(|(field, _)| number::is_measurement(field))
            && embedded().count() > 1
            && let Some((word, _)) = embedded().find(|(field, _)| number::is_word(field))
        {
            let cause = format!("the row has {} and no numbers", quoted(word));
            return self
                .records
                .error(start, cause)
                .with_help("if it is units, a second header or a note, delete it");
        }
        let (field, name) = (&fields[column], self.selection.reference(column));
        let cause = match number::parse::<f32>(field, self.mark) {
            _ if field.is_empty() => "the value is missing".to_owned(),
            None => format!("{} is not a number", quoted(field)),
            Some(_) if field.contains(|character: char| character.is_ascii_digit()) => {
                format!("{} is beyond the range of 32-bit floats", quoted(field))
            }
            Some(_) => format!("{} is not a finite number", quoted(field)),
        };
        let help = if self.possible_header == Some(start) && number::is_word(field) {
            "if this line names the columns, pass --header yes".to_owned()
        } else if number::parse::<f32>(field, self.mark).is_none() && number::is_number(field) {
            "other rows suggest another decimal mark; choose with --decimal point or --decimal comma"
                .to_owned()
        } else if number::is_missing(field) {
            format!("{}; or leave the column out with --exclude {name}", missing::HELP)
        } else {
            format!("correct the value, or leave the column out with --exclude {name}")
        };
        Error::new(self.records.path, cause)
            .at(format!("line {}, column {name}", self.records.line(start)))
            .with_help(help)
    }
}
