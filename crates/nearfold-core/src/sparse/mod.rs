//! Sparse input, which is never made dense. Whatever takes one pass over the entries is done here, on the host.

mod matrix;
mod prepare;
mod products;
mod search;
mod steps;

pub use matrix::{SparseMatrix, SparseView};
pub use prepare::PreparedSparse;
pub use products::{Factors, project};
pub use search::Postings;
pub use steps::{map_columns, map_entries, select_columns, unit_rows, used_columns};
