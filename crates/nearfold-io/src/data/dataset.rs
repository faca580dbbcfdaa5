//! What every reader gives: an `f32` matrix, with the text that goes along with its rows.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use nearfold_annotations::SAMPLED_ROWS;
use rayon::prelude::*;

use super::event_scale::EventScale;
use super::residuals::Residuals;
use super::sparse::Sparse;
use super::values::Values;
use crate::budget::Budget;
use crate::error::{Error, Parsed, Result, choices, counted, listed, quoted};
use crate::map_record::MapRecord;
use crate::provenance::Provenance;
use crate::text::number::{DecimalMark, is_number};

/// A column that is carried to the output and not embedded.
#[derive(Clone, Debug, PartialEq)]
pub struct TextColumn {
    pub name: String,
    pub cells: Vec<String>,
}

/// The type of a carried column. Among numbers, an empty string is a null.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ColumnType {
    Text,
    Integer,
    /// Up to 2^64, as hashes are.
    Unsigned,
    Float,
}

/// What the columns measure, as far as the format says.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Assay {
    #[default]
    Unknown,
    /// A matrix of 10x, or the main matrix or a layer of AnnData or Loom.
    Genes,
    MassCytometry,
    Fluorescence,
}

/// A table's header, and the columns that are embedded because the user has chosen none.
pub(crate) struct DefaultColumns {
    pub(crate) names: Vec<String>,
    pub(crate) embedded: Vec<usize>,
}

#[derive(Default)]
pub struct Dataset {
    pub(crate) values: Values,
    /// Of the read that made it.
    pub(crate) budget: Budget,
    pub(crate) residuals: Residuals,
    pub(crate) origin: Option<Vec<f64>>,
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) names: Option<Vec<String>>,
    /// Other names for the columns, such as markers for channels; one for each, or none.
    pub(crate) aliases: Vec<String>,
    /// Set until the table has been checked for columns that only number its rows.
    pub(crate) default_columns: Option<Arc<DefaultColumns>>,
    /// Text, id and excluded columns, in the file's order.
    pub carried: Vec<TextColumn>,
    pub labels: Option<TextColumn>,
    /// By the column's name. One that is not listed is text.
    pub types: BTreeMap<String, ColumnType>,
    /// The names of the columns that the user excluded.
    pub excluded: BTreeSet<String>,
    /// Whether the first carried column has no name in the file.
    pub(crate) has_row_names: bool,
    /// Columns that are neither embedded nor carried.
    pub left_out: Vec<String>,
    /// The input's rows that were left out, counted from 0 through all files, in rising order.
    pub dropped: Vec<usize>,
    /// Where each input ends among those rows.
    pub ends: Vec<usize>,
    /// If the matrix may be a map whose file holds its data too.
    pub map: Option<MapRecord>,
    pub assay: Assay,
    pub scale: EventScale,
    /// Of the numbers among the carried columns, if the file is a table that shows it.
    pub(crate) decimal: Option<DecimalMark>,
    /// Whether the matrix is taken as raw counts, as [`Counts`](crate::Counts) decides.
    pub is_counts: bool,
    /// The file's embedded columns, if any holds vectors. The matrix's columns then mean nothing one by one.
    pub vector_columns: Vec<String>,
    /// If the run that wrote the file corrected these values: its columns of batches, as far as it names them.
    pub earlier_batches: Option<Vec<String>>,
    /// For each column, whether the file marks it as a highly variable gene; or empty.
    pub variable: Vec<bool>,
    /// The columns that a model has and a file lacks, in rising order. That file's rows hold zeros there.
    pub absent: Vec<usize>,
    /// The names of the carried columns that are not from the rows' own file, such as `sample` and joined metadata.
    pub added: BTreeSet<String>,
    /// What the reading did to the rows and columns, which the run says.
    pub changes: Vec<String>,
    pub provenance: Provenance,
    /// How the files were understood.
    pub notes: Vec<String>,
    /// Guesses that the reader made and that the user should check.
    pub warnings: Vec<String>,
}

impl Dataset {
    pub(crate) fn new(values: Values, rows: usize, columns: usize) -> Self {
        Self { values, rows, columns, ..Self::default() }
    }

    pub(crate) fn of_sparse(matrix: Sparse) -> Self {
        let (rows, columns) = (matrix.rows(), matrix.columns);
        Self::new(Values::Sparse(matrix), rows, columns)
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The names of the matrix's columns, if the file gives them.
    pub fn names(&self) -> Option<&[String]> {
        self.names.as_deref()
    }

    pub fn is_sparse(&self) -> bool {
        matches!(self.values, Values::Sparse(_) | Values::Streamed(_))
    }

    /// Whether the matrix is still in its files, as [`ReadOptions::streamed`](crate::ReadOptions) allows.
    pub fn is_streamed(&self) -> bool {
        matches!(self.values, Values::Streamed(_))
    }

    /// Whether the matrix lies in a mapped file: the input itself, or a temporary one.
    pub fn is_mapped(&self) -> bool {
        matches!(&self.values, Values::InFile(source, _) if source.is_mapped())
    }

    /// About how much memory it holds, beside any mapped file.
    pub fn held_bytes(&self) -> u64 {
        /// The allocator's smallest block, and its step from there.
        const SMALLEST: usize = 32;
        const STEP: usize = 16;
        let matrix = match &self.values {
            Values::Owned(values) => size_of_val(&values[..]),
            Values::InFile(source, _) if !source.is_mapped() => source.len(),
            Values::Sparse(matrix) => size_of_val(&matrix.offsets[..]) + 2 * size_of_val(&matrix.values[..]),
            Values::InFile(..) | Values::Streamed(_) => 0,
        };
        let cell = |cell: &String| match cell.capacity() {
            0 => size_of::<String>(),
            bytes => size_of::<String>() + (bytes + size_of::<usize>()).next_multiple_of(STEP).max(SMALLEST),
        };
        let text: usize = self.text().into_iter().flat_map(|column| &column.cells).map(cell).sum();
        (matrix + text + self.residuals.bytes() + size_of_val(&self.dropped[..])) as u64
    }

    /// A column as a message names it, and as an option takes it.
    pub fn reference(&self, column: usize) -> String {
        self.names().map_or_else(|| (column + 1).to_string(), |names| quoted(&names[column]))
    }

    pub(crate) fn add_text(&mut self, column: TextColumn, is_labels: bool) {
        if is_labels { self.labels = Some(column) } else { self.carried.push(column) }
    }

    /// Adds a carried column whose type is known.
    pub(crate) fn carry(&mut self, name: &str, cells: Vec<String>, kind: ColumnType) {
        self.carried.push(TextColumn { name: name.into(), cells });
        self.types.insert(name.into(), kind);
    }

    /// The carried columns, then the labels.
    pub fn text(&self) -> Vec<&TextColumn> {
        self.carried.iter().chain(&self.labels).collect()
    }

    /// Gives a carried column a numeric type if its text survives the round trip unchanged.
    pub fn infer_types(&mut self) {
        for column in self.carried.iter().chain(&self.labels) {
            let filled = || column.cells.par_iter().filter(|cell| !cell.is_empty());
            let is_float = |cell: &String| {
                cell.parse()
                    .is_ok_and(|value: f64| value.to_string() == *cell || format!("{value:?}") == *cell)
            };
            self.types.entry(column.name.clone()).or_insert_with(|| {
                if filled().all(|cell| cell.parse().is_ok_and(|value: i64| value.to_string() == *cell)) {
                    ColumnType::Integer
                } else if filled().all(is_float) && filled().any(|cell| cell.contains('.')) {
                    ColumnType::Float
                } else {
                    ColumnType::Text
                }
            });
        }
    }

    /// One line that says which columns were used, and for what.
    pub fn describe(&self) -> String {
        format!("{} x {}", counted(self.rows, "row"), self.describe_columns())
    }

    pub fn describe_columns(&self) -> String {
        let mut line = counted(self.columns, "column");
        if let Some(names) = &self.names {
            line += &format!(" ({})", listed(names));
        }
        if self.is_sparse() {
            line += ", sparse";
        }
        if let Some(labels) = &self.labels {
            line += &format!("; labels: {}", quoted(&labels.name));
        }
        if !self.carried.is_empty() {
            line += &format!("; carried, not embedded: {}", self.describe_carried());
        }
        if !self.left_out.is_empty() {
            line += &format!("; left out: {}", choices(&self.left_out));
        }
        line
    }

    /// In a long list, numeric columns come first, since the user may have meant to embed them.
    fn describe_carried(&self) -> String {
        const SHORT_LIST: usize = 7;
        let (mut first, mut rest) = (Vec::new(), Vec::new());
        for TextColumn { name, cells } in &self.carried {
            let is_first = self.carried.len() <= SHORT_LIST
                || cells.iter().take(SAMPLED_ROWS).any(|cell| is_number(cell));
            if is_first { first.push(name.clone()) } else { rest.push(name.clone()) }
        }
        Vec::from_iter([choices(&first), listed(&rest)].into_iter().filter(|list| !list.is_empty()))
            .join(", ")
    }
}

/// Reserves a matrix whose size comes from the file, and so may be too large for memory.
pub(crate) fn try_allocate<T>(rows: usize, columns: usize) -> Parsed<Vec<T>> {
    let mut values = Vec::new();
    match rows.checked_mul(columns).map(|count| values.try_reserve_exact(count)) {
        Some(Ok(())) => Ok(values),
        _ => Err(format!("{rows} x {columns} values do not fit in memory")),
    }
}

/// No more `threads` than cores, for work on the file at `path`.
pub fn thread_pool(path: &Path, threads: Option<usize>) -> Result<rayon::ThreadPool> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads.unwrap_or(cores).clamp(1, cores))
        .build()
        .map_err(|cause| Error::new(path, format!("cannot start the threads: {cause}")))
}
