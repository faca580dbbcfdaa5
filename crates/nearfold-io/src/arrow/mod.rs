//! Parquet and Arrow tables: their columns of numbers, or one column of vectors, make the matrix.

mod batches;
mod columns;

use arrow_array::RecordBatch;
use arrow_schema::Schema;

use columns::Content;

use crate::dataset::{Values, reserved};
use crate::error::{choices, guarded, quoted};
use crate::format::Format;
use crate::options::{Parts, Request};
use crate::remainders::Remainders;
use crate::selection::{Role, Selection, with_role};
use crate::source::{Stream, unreadable};
use crate::{ColumnType, Columns, Dataset, ReadOptions, Result, TextColumn, missing};

pub(crate) fn read(request: &Request, stream: Stream, format: Format) -> Result<Parts> {
    let mut batches = guarded(&request.path, || batches::open(request, stream, format))?;
    let mut table = Table::new(request, &batches.schema(), format)?;
    let path = request.path.clone();
    let mut next = move || {
        while let Some(batch) =
            batches.next().transpose().map_err(|cause| unreadable(&table.request.path, cause))?
        {
            if batch.num_rows() > 0 {
                return table.convert(&batch).map(Some);
            }
        }
        Ok(None)
    };
    Ok(Box::new(std::iter::from_fn(move || guarded(&path, &mut next).transpose())))
}

struct Table {
    request: Request,
    format: Format,
    selection: Selection,
    contents: Vec<Content>,
    roles: Vec<Role>,
    embedded: Vec<usize>,
    /// How many numbers each embedded column has in a row; known from the first batch on.
    widths: Vec<usize>,
    rows_before: usize,
}

impl Table {
    fn new(request: &Request, schema: &Schema, format: Format) -> Result<Self> {
        let names: Vec<_> = schema.fields().iter().map(|field| field.name().clone()).collect();
        let contents: Vec<_> = schema.fields().iter().map(|field| Content::of(field.data_type())).collect();
        let selection = Selection::new(request, Some(names.clone()), names.len());
        let (has_vectors, index) = (contents.contains(&Content::Vector), pandas_index(schema));
        let is_data = |column: usize| match contents[column] {
            Content::Vector => true,
            Content::Number(_) if has_vectors || index.contains(&names[column]) => false,
            Content::Number(kind) => kind == ColumnType::Float || !selection.is_named_as_id(column),
            _ => false,
        };
        let roles = match &request.options.columns {
            // A vector's entries have no names to match.
            Columns::Named(wanted) if has_vectors && !wanted.iter().all(|name| names.contains(name)) => {
                selection
                    .roles(&ReadOptions { columns: Columns::Numeric, ..request.options.clone() }, is_data)
            }
            _ => selection.roles(&request.options, is_data),
        }?;
        let embedded = with_role(&roles, Role::Embedded);
        let is_chosen = matches!(request.options.columns, Columns::Only(_));
        if !is_chosen && embedded.iter().filter(|&&column| contents[column] == Content::Vector).count() > 1 {
            let help = format!(
                "choose with --columns: {}",
                choices(&selection.names_of(&embedded).unwrap_or_default())
            );
            return Err(request.error("several columns hold vectors").with_help(help).usage());
        }
        for (column, field) in schema.fields().iter().enumerate() {
            let purpose = match (roles[column], contents[column]) {
                (Role::Embedded, Content::Text | Content::Unread) => "embedded",
                (Role::Labels, Content::Vector | Content::Unread) => "labels",
                _ => continue,
            };
            let cause = format!(
                "the column {} holds {}, so it cannot be {purpose}",
                quoted(field.name()),
                field.data_type()
            );
            return Err(request.error(cause).usage());
        }
        Ok(Self {
            request: request.clone(),
            format,
            selection,
            contents,
            roles,
            embedded,
            widths: Vec::new(),
            rows_before: 0,
        })
    }

    fn convert(&mut self, batch: &RecordBatch) -> Result<Dataset> {
        let rows = batch.num_rows();
        if self.widths.is_empty() {
            self.widths =
                self.embedded.iter().map(|&column| self.width(batch, column)).collect::<Result<_>>()?;
        }
        let width = self.widths.iter().sum();
        let mut values = reserved(rows, width).map_err(|cause| self.request.error(cause))?;
        values.resize(rows * width, f32::NAN);
        let mut first = 0;
        for (&column, &count) in self.embedded.iter().zip(&self.widths) {
            self.fill(
                batch,
                column,
                values.chunks_exact_mut(width).map(|row| &mut row[first..first + count]),
            )?;
            first += count;
        }
        let mut dataset = Dataset::new(Values::Owned(values), rows, width);
        if let Some((row, position, value)) = missing::first_refused(&dataset, &self.request.options) {
            let name = self.selection.reference(self.sources()[position].0);
            return Err(missing::refusal(&self.request.path, self.rows_before + row, &name, value.into()));
        }
        dataset.remainders = self.remainders(batch, dataset.values());
        self.annotate(batch, &mut dataset);
        self.rows_before += rows;
        Ok(dataset)
    }

    /// For each column of the matrix, the file's column and the place in its vectors.
    fn sources(&self) -> Vec<(usize, usize)> {
        let columns = self.embedded.iter().zip(&self.widths);
        columns.flat_map(|(&column, &count)| (0..count).map(move |place| (column, place))).collect()
    }

    fn remainders(&self, batch: &RecordBatch, values: &[f32]) -> Remainders {
        if self.embedded.iter().all(|&column| columns::fits_f32(batch.column(column).data_type())) {
            return Remainders::default();
        }
        let sources = self.sources();
        let read = |row: usize, position: usize| {
            let (column, place) = sources[position];
            let array = batch.column(column);
            if values[row * sources.len() + position].is_nan() {
                f64::NAN
            } else if self.contents[column] == Content::Vector {
                let (numbers, range) = columns::vector(array, row);
                columns::number(numbers, range.start + place)
            } else {
                columns::number(array, row)
            }
        };
        Remainders::of(values, sources.len(), &self.request.options, |row, positions| {
            positions.iter().map(|&position| read(row, position)).collect()
        })
    }

    fn width(&self, batch: &RecordBatch, column: usize) -> Result<usize> {
        if self.contents[column] != Content::Vector {
            return Ok(1);
        }
        let array = batch.column(column);
        let rows = (0..array.len()).filter(|&row| array.is_valid(row));
        let width = rows.map(|row| columns::vector(array, row).1.len()).find(|&width| width > 0);
        width.ok_or_else(|| {
            self.request
                .error(format!("the column {} starts with no vectors", self.selection.reference(column)))
        })
    }

    /// Writes a column's numbers into its `places` in each row. A null vector leaves its place as it is.
    fn fill<'a>(
        &self,
        batch: &RecordBatch,
        column: usize,
        places: impl Iterator<Item = &'a mut [f32]>,
    ) -> Result<()> {
        let array = batch.column(column);
        if self.contents[column] != Content::Vector {
            places.zip(columns::floats(array)).for_each(|(place, value)| place[0] = value);
            return Ok(());
        }
        let numbers = columns::floats(columns::vector(array, 0).0);
        for (row, place) in places.enumerate().filter(|(row, _)| array.is_valid(*row)) {
            let vector = &numbers[columns::vector(array, row).1];
            if vector.len() != place.len() {
                let cause =
                    format!("the vector has {} numbers, but the first has {}", vector.len(), place.len());
                let place = format!(
                    "row {}, column {}",
                    self.rows_before + row + 1,
                    self.selection.reference(column)
                );
                return Err(self.request.error(cause).at(place));
            }
            place.copy_from_slice(vector);
        }
        Ok(())
    }

    fn annotate(&self, batch: &RecordBatch, dataset: &mut Dataset) {
        let names = self.selection.names_of(&self.embedded).unwrap_or_default();
        if self.embedded.iter().any(|&column| self.contents[column] == Content::Vector) {
            dataset.notes.push(format!("{:?}, with vectors from {}", self.format, choices(&names)));
        } else {
            dataset.notes.push(format!("{:?}", self.format));
            dataset.names = Some(names);
        }
        for column in (0..self.roles.len()).filter(|&column| self.roles[column] != Role::Embedded) {
            let name = self.selection.name(column);
            let kind = match self.contents[column] {
                Content::Number(kind) => kind,
                Content::Boolean | Content::Text => ColumnType::Text,
                Content::Vector | Content::Unread => {
                    dataset.left_out.push(name);
                    continue;
                }
            };
            dataset.types.insert(name.clone(), kind);
            let text = TextColumn { name, cells: columns::texts(batch.column(column)) };
            if self.roles[column] == Role::Labels {
                dataset.labels = Some(text)
            } else {
                dataset.carried.push(text)
            }
        }
    }
}

/// The columns that were the index of the data frame that pandas saved.
fn pandas_index(schema: &Schema) -> Vec<String> {
    let notes =
        schema.metadata().get("pandas").and_then(|text| serde_json::from_str::<serde_json::Value>(text).ok());
    let columns = notes.as_ref().and_then(|notes| notes["index_columns"].as_array());
    columns.into_iter().flatten().filter_map(|column| Some(column.as_str()?.to_owned())).collect()
}
