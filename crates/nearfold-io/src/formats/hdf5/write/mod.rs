//! Writes AnnData files.

mod copy;

pub(crate) use copy::{add_result, takes_columns};
