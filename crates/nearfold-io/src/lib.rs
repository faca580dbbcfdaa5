//! File formats of nearfold. Internal: the interface may change in any release.
//!
//! Each module imports only from those above it:
//!
//! - `error`, `paths`, `budget`, `progress`: what can fail, how much memory a read may hold, and how far it has come.
//! - `source`, `text`: a file's bytes, and its text as records and numbers.
//! - `provenance`, `map_record`, `condition`, `options`: what a model or a map knows of its columns, and what the user
//!   asks for.
//! - `data`: the [`Dataset`] that every reader returns. `request`: what every reader is given.
//!   `result`, `analysis`: what the writers are given.
//! - `columns`: which columns are embedded. `ids`: which rows of two files belong together.
//! - `rows`: which rows are kept, and the columns that they gain. It shares its work on genes with `columns`.
//! - `formats`: one reader for each format.
//! - `input`: [`read`] and [`read_chunks`] pick the readers and stack their rows.
//! - `labels`, `neighbors`, `output`: the other files of a run. [`Outputs`] makes writes atomic.

mod analysis;
mod budget;
mod columns;
mod condition;
mod data;
mod error;
mod formats;
mod ids;
mod input;
mod labels;
mod map_record;
mod neighbors;
mod options;
mod output;
mod paths;
mod progress;
mod provenance;
mod request;
mod result;
mod rows;
mod source;
mod text;

pub use analysis::{Analysis, Components, NeighborGraph};
pub use budget::Budget;
pub use columns::lookup::matching;
pub use condition::Condition;
pub use data::{
    Assay, ColumnType, Dataset, EventScale, SampleScale, Sparse, SparseRows, Spillover, TRANSFORMED_RANGE,
    TextColumn, thread_pool,
};
pub use error::{Error, Result, counted, silence_caught_panics, similar};
pub use formats::array::write_sparse;
pub use ids::{RowIds, RowMatch};
pub use input::{Chunks, expand_lists, list_file, read, read_bytes, read_chunks};
pub use labels::attach_labels;
pub use map_record::{FeatureRecord, MapRecord, ScaleRecord};
pub use neighbors::{NeighborLists, read_neighbors, write_neighbors};
pub use options::{Columns, Counts, FILE_COLUMN, Missing, ReadOptions, SAMPLE_COLUMN};
pub use output::layout::LayoutFile;
pub use output::matrix::{MatrixFormat, write_dataset};
pub use output::named_matrix::NamedMatrix;
pub use output::staging::{Outputs, require_extension};
pub use progress::Progress;
pub use provenance::Provenance;
pub use provenance::channel_names::is_bookkeeping;
pub use rows::kept::{EXPORTED_ROWS, ROW_COLUMNS, row_headings};
pub use source::mapped_around;
pub use text::number::DecimalMark;
pub use text::{Delimiter, TextEncoding};
