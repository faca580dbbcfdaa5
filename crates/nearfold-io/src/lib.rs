//! File formats of nearfold. Internal: the interface may change in any release.
//!
//! Each input format is a module that turns one file into one [`Dataset`] or a series of them. [`read`]
//! picks the modules and stacks what they give, and [`read_chunks`] hands it on piece by piece. Each
//! output format is a function over a writer, and [`Outputs`] makes the writes atomic.

mod annotations;
mod array;
mod arrow;
mod barcodes;
mod dataset;
mod error;
mod export;
mod fcs;
mod folders;
mod format;
mod hdf5;
mod ids;
mod input;
mod labels;
mod lakehouse;
mod missing;
mod neighbors;
mod options;
mod origin;
mod outputs;
mod provenance;
mod remainders;
mod reshape;
mod selection;
mod source;
mod sparse;
mod table;
mod tenx;
mod text;
mod workbook;

pub use array::{write_sparse, write_sparse_dataset};
pub use dataset::{ColumnType, ColumnTypes, Dataset, TextColumn};
pub use error::{Error, Result};
pub use export::{LayoutFile, MatrixFormat, MatrixWriter, NamedMatrix, Numbers, write_dataset};
pub use ids::{RowIds, RowMatch};
pub use input::{Chunks, FILE_COLUMN, read, read_bytes, read_chunks};
pub use labels::{attach_labels, read_labels};
pub use neighbors::{NeighborLists, read_neighbors, write_neighbors};
pub use options::{Columns, Missing, ReadOptions};
pub use outputs::{Outputs, require_extension};
pub use provenance::Provenance;
pub use sparse::Sparse;
pub use table::{DecimalMark, Delimiter};
pub use text::TextEncoding;
