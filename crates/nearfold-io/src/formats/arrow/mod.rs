//! Parquet and Arrow tables: their columns of numbers, or one column of vectors, make the matrix.

mod batches;
mod columns;
mod footer;
mod mapped;
mod spooled;
mod stream;
mod text;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::Schema;
use nearfold_annotations::SAMPLED_ROWS;

use super::detect::Format;
use crate::columns::lookup::Selection;
use crate::columns::selection::{Role, with_role};
use crate::columns::{annotations, missing};
use crate::data::{ColumnType, Dataset, DefaultColumns, Residuals, TextColumn, Values, try_allocate};
use crate::error::{Parsed, Result, catch_panics, choices, quoted, unreadable};
use crate::options::{Columns, ReadOptions};
use crate::request::{Parts, Request};
use crate::source::Stream;
use crate::text::vector::holds_vectors;
use batches::{Batch, Opened, Share};
use columns::Content;

pub(crate) use batches::is_file;
pub(crate) use footer::EXCLUDED;
pub(crate) use text::read_text;

pub(crate) fn read(request: &Request, stream: Stream, format: Format) -> Result<Parts> {
    let Opened { schema, batches, share } =
        catch_panics(&request.path, || batches::open(request, stream, format))?;
    let (path, options) = (request.path.clone(), request.options.clone());
    let has_rows = |(batch, _): &(Parsed<Batch>, usize)| !batch.as_ref().is_ok_and(|batch| batch.rows == 0);
    let mut batches = batches.zip(0..).filter(has_rows).peekable();
    let mut table = catch_panics(&path, || {
        Table::new(request, &schema, format, batches.peek().and_then(|(batch, _)| batch.as_ref().ok()))
    })?;
    let chunk_bytes = options.chunk_bytes();
    let mut slices = batches.flat_map(move |(batch, number)| {
        let (slices, cause) =
            batch.map_or_else(|cause| (None, Some(cause)), |batch| (Some(batch.slices(chunk_bytes)), None));
        slices.into_iter().flatten().map(move |slice| Ok((slice, number))).chain(cause.map(Err))
    });
    let mut next = move || {
        let slice = slices.next().transpose().map_err(|cause| unreadable(&table.request.path, cause))?;
        let Some((slice, number)) = slice else {
            return share.check_rows(&table.request, table.format, table.rows_before).map(|()| None);
        };
        match share {
            Share::OfRows(rows) => options.progress.report(table.rows_before, rows)?,
            Share::OfRowsAfterSpooling(rows) => {
                options.progress.step(1, 2).report(table.rows_before, rows)?
            }
            Share::OfBatches(batches) => options.progress.report(number, batches)?,
            Share::Unknown => {}
        }
        let part = table.convert(&slice)?;
        slice.mapped.iter().for_each(|bytes| bytes.release_part(bytes));
        Ok(Some(part))
    };
    Ok(Box::new(std::iter::from_fn(move || catch_panics(&path, &mut next).transpose())))
}

/// A column's place in the file, and its values in a batch.
type Column<'a> = (usize, &'a ArrayRef);

struct Table {
    request: Request,
    format: Format,
    selection: Selection,
    contents: Vec<Content>,
    roles: Vec<Role>,
    embedded: Vec<usize>,
    excluded: BTreeSet<String>,
    default_columns: Option<Arc<DefaultColumns>>,
    /// Where each embedded column starts in a row of the matrix, and where the last ends; known from the
    /// first batch on.
    starts: Vec<usize>,
    rows_before: usize,
}

impl Table {
    fn new(request: &Request, schema: &Schema, format: Format, first: Option<&Batch>) -> Result<Self> {
        let names: Vec<_> = schema.fields().iter().map(|field| field.name().clone()).collect();
        let contents: Vec<_> = schema.fields().iter().map(|field| Content::of(field.data_type())).collect();
        let selection = Selection::new(request, Some(names.clone()), names.len());
        let (has_vectors, index) = (contents.contains(&Content::Vector), pandas_index(schema));
        let mut excluded = footer::recorded_exclusions(schema);
        let is_data = |column: usize| match contents[column] {
            _ if excluded.contains(&names[column]) => false,
            Content::Vector => true,
            Content::Number(_) if has_vectors || index.contains(&names[column]) => false,
            Content::Number(kind) => kind == ColumnType::Float || !selection.is_named_as_id(column),
            Content::Boolean => request.options.booleans && !has_vectors && !index.contains(&names[column]),
            _ => false,
        };
        if !has_vectors {
            selection.refuse_text_vectors(&request.options, |column| {
                contents[column] == Content::Text
                    && !excluded.contains(&names[column])
                    && holds_vectors(first_texts(first, column))
            })?;
        }
        let is_chosen = matches!(request.options.columns, Columns::Only(_));
        let fitted = if has_vectors && !is_chosen { &request.options.expected_vectors[..] } else { &[] };
        // Vectors of one length may be from different encoders, so only their name shows what they are.
        if !fitted.is_empty() && !names.iter().filter(|name| fitted.contains(name)).eq(fitted) {
            let own = names.iter().zip(&contents).filter(|(_, content)| **content == Content::Vector);
            let own = choices(&Vec::from_iter(own.map(|(name, _)| name.clone())));
            let cause =
                format!("the model was fitted on {}, but the vectors here are in {own}", choices(fitted));
            return Err(request
                .error(cause)
                .with_help("if they are from the same encoder, name them with --columns"));
        }
        let mut roles = match &request.options.columns {
            _ if !fitted.is_empty() => {
                selection.roles(&request.options, |column| fitted.contains(&names[column]))
            }
            // A vector's entries have no names to match.
            Columns::Named(wanted) if has_vectors && !wanted.iter().all(|name| names.contains(name)) => {
                selection
                    .roles(&ReadOptions { columns: Columns::Numeric, ..request.options.clone() }, is_data)
            }
            _ => selection.roles(&request.options, is_data),
        }?;
        let values = |column| sample(first, column);
        let default_columns = if has_vectors {
            None
        } else {
            annotations::carry_by_name(request, &selection, &mut roles, values)?
        };
        let embedded = with_role(&roles, Role::Embedded);
        if !is_chosen
            && fitted.is_empty()
            && embedded.iter().filter(|&&column| contents[column] == Content::Vector).count() > 1
        {
            let names = selection.names_of(&embedded).unwrap_or_default();
            return Err(request.error("several columns hold vectors").choose_with("--columns", &names));
        }
        for (column, field) in schema.fields().iter().enumerate() {
            let purpose = match (roles[column], contents[column]) {
                (Role::Embedded, Content::Text | Content::Unread) => "embedded",
                (Role::Labels, Content::Vector | Content::Unread) => "labels",
                _ => continue,
            };
            let (name, datatype) = (quoted(field.name()), field.data_type());
            let cause = format!("the column {name} holds {datatype}, so it cannot be {purpose}");
            return Err(request.error(cause).usage());
        }
        excluded.retain(|name| (0..names.len()).any(|at| names[at] == *name && roles[at] != Role::Embedded));
        excluded.extend(selection.excluded(&request.options));
        Ok(Self {
            excluded,
            request: request.clone(),
            format,
            selection,
            contents,
            roles,
            embedded,
            default_columns,
            starts: Vec::new(),
            rows_before: 0,
        })
    }

    fn convert(&mut self, batch: &Batch) -> Result<Dataset> {
        let mut dataset = Dataset::new(Values::default(), batch.rows, 0);
        dataset.excluded.clone_from(&self.excluded);
        for first in (0..self.roles.len()).step_by(batch.stripe) {
            let range = first..self.roles.len().min(first + batch.stripe);
            let arrays =
                (batch.columns)(range.clone()).map_err(|cause| unreadable(&self.request.path, cause))?;
            let (embedded, others): (Vec<_>, Vec<_>) =
                range.zip(&arrays).partition(|&(column, _)| self.roles[column] == Role::Embedded);
            if first == 0 {
                self.allocate(&embedded, &mut dataset)?;
            }
            self.embed(&embedded, &mut dataset)?;
            others.iter().for_each(|&(column, array)| self.carry(column, array, &mut dataset));
        }
        if let Some((row, position, value)) = missing::first_refused(&dataset, &self.request.options)? {
            let owner = self.embedded[self.starts.partition_point(|&start| start <= position) - 1];
            let name = self.selection.reference(owner);
            return Err(missing::refusal(&self.request.path, self.rows_before + row, &name, value.into()));
        }
        let names = self.selection.names_of(&self.embedded).unwrap_or_default();
        if self.embedded.iter().any(|&column| self.contents[column] == Content::Vector) {
            dataset.notes.push(format!("{:?}, with vectors from {}", self.format, choices(&names)));
            dataset.vector_columns = names;
        } else {
            dataset.notes.push(format!("{:?}", self.format));
            dataset.names = Some(names);
        }
        if self.rows_before == 0 {
            dataset.warnings = self.selection.warnings(&self.request.options, &[]);
        }
        dataset.default_columns.clone_from(&self.default_columns);
        self.rows_before += batch.rows;
        Ok(dataset)
    }

    /// Allocates the matrix. `stripe` must include every column of vectors, since their lengths set the width.
    fn allocate(&mut self, stripe: &[Column<'_>], dataset: &mut Dataset) -> Result<()> {
        if self.starts.is_empty() {
            self.starts.push(0);
            for (place, &column) in self.embedded.iter().enumerate() {
                let width = match self.contents[column] {
                    Content::Vector => self.vector_length(column, stripe[place].1)?,
                    _ => 1,
                };
                self.starts.push(self.starts[place] + width);
            }
        }
        let (rows, width) = (dataset.rows, self.starts[self.embedded.len()]);
        let mut values = try_allocate(rows, width).map_err(|cause| self.request.error(cause))?;
        values.resize(rows * width, f32::NAN);
        (dataset.values, dataset.columns) = (Values::Owned(values), width);
        Ok(())
    }

    fn vector_length(&self, column: usize, array: &ArrayRef) -> Result<usize> {
        let rows = (0..array.len()).filter(|&row| array.is_valid(row));
        let length = rows.map(|row| columns::vector(array, row).1.len()).find(|&length| length > 0);
        let name = self.selection.reference(column);
        length.ok_or_else(|| self.request.error(format!("the column {name} has no vector in its first rows")))
    }

    /// Writes the embedded columns of a stripe into the matrix.
    fn embed(&self, stripe: &[Column<'_>], dataset: &mut Dataset) -> Result<()> {
        let Some(&(first, _)) = stripe.first() else { return Ok(()) };
        let starts =
            &self.starts[self.embedded.partition_point(|&column| column < first)..=self.embedded.len()];
        let (width, span) = (dataset.columns, starts[0]..starts[stripe.len()]);
        for (&(column, array), ends) in stripe.iter().zip(starts.windows(2)) {
            let rows = dataset.values_mut().chunks_exact_mut(width);
            self.fill(column, array, rows.map(|row| &mut row[ends[0]..ends[1]]))?;
        }
        if stripe.iter().all(|(_, array)| columns::fits_f32(array.data_type())) {
            return Ok(());
        }
        let mut values = Cow::Borrowed(dataset.values());
        if span.len() < width {
            values = values.chunks_exact(width).flat_map(|row| &row[span.clone()]).copied().collect();
        }
        let read = |row: usize, position: usize| {
            let place = starts.partition_point(|&start| start <= span.start + position) - 1;
            let (column, array) = stripe[place];
            if values[row * span.len() + position].is_nan() {
                f64::NAN
            } else if self.contents[column] == Content::Vector {
                let (numbers, range) = columns::vector(array, row);
                columns::number(numbers, range.start + span.start + position - starts[place])
            } else {
                columns::number(array, row)
            }
        };
        let residuals = Residuals::of(&values, span.len(), &self.request.options, |row, positions| {
            positions.iter().map(|&position| read(row, position)).collect()
        });
        dataset.residuals.put_beside(span.start, residuals);
        Ok(())
    }

    /// Writes a column's numbers into its slice of each row. A null vector leaves NaN there.
    fn fill<'a>(
        &self,
        column: usize,
        array: &ArrayRef,
        places: impl Iterator<Item = &'a mut [f32]>,
    ) -> Result<()> {
        if self.contents[column] != Content::Vector {
            places.zip(columns::floats(array)).for_each(|(place, value)| place[0] = value);
            return Ok(());
        }
        let (all, used) = columns::vector_values(array, 0..array.len());
        let numbers = columns::floats(&all.slice(used.start, used.len()));
        for (row, place) in places.enumerate().filter(|(row, _)| array.is_valid(*row)) {
            let own = columns::vector(array, row).1;
            let vector = &numbers[own.start - used.start..own.end - used.start];
            if vector.len() != place.len() {
                let cause =
                    format!("the vector has {} numbers, but the first has {}", vector.len(), place.len());
                let (row, name) = (self.rows_before + row + 1, self.selection.reference(column));
                return Err(self.request.error(cause).at(format!("row {row}, column {name}")));
            }
            place.copy_from_slice(vector);
        }
        Ok(())
    }

    fn carry(&self, column: usize, array: &ArrayRef, dataset: &mut Dataset) {
        let name = self.selection.name(column);
        let kind = match self.contents[column] {
            Content::Number(kind) => kind,
            Content::Boolean | Content::Text => ColumnType::Text,
            Content::Vector | Content::Unread => return dataset.left_out.push(name),
        };
        dataset.types.insert(name.clone(), kind);
        dataset
            .add_text(TextColumn { name, cells: columns::texts(array) }, self.roles[column] == Role::Labels);
    }
}

/// Some values of a column, if it holds numbers. What cannot be read is reported when the rows are.
fn sample(batch: Option<&Batch>, column: usize) -> Vec<f64> {
    let arrays = batch.and_then(|batch| (batch.columns)(column..column + 1).ok()).unwrap_or_default();
    let numbers = arrays.first().filter(|array| matches!(Content::of(array.data_type()), Content::Number(_)));
    let Some(array) = numbers else { return Vec::new() };
    let rows = (0..array.len()).step_by(array.len().div_ceil(SAMPLED_ROWS));
    rows.filter(|&row| array.is_valid(row)).map(|row| columns::number(array, row)).collect()
}

/// The first few values of a column, as text.
fn first_texts(batch: Option<&Batch>, column: usize) -> Vec<String> {
    const ROWS: usize = 100;
    let arrays = batch.and_then(|batch| (batch.columns)(column..column + 1).ok()).unwrap_or_default();
    arrays.first().map(|array| columns::texts(&array.slice(0, array.len().min(ROWS)))).unwrap_or_default()
}

/// The columns that were the index of the data frame that pandas saved.
fn pandas_index(schema: &Schema) -> Vec<String> {
    /// The rest of the metadata describes every column, and would take more memory than a short table.
    #[derive(serde::Deserialize)]
    struct Notes {
        index_columns: Vec<serde_json::Value>,
    }
    let notes =
        schema.metadata().get(footer::PANDAS).and_then(|text| serde_json::from_str::<Notes>(text).ok());
    let columns = notes.into_iter().flat_map(|notes| notes.index_columns);
    columns.filter_map(|column| Some(column.as_str()?.to_owned())).collect()
}
