//! Delimited text, from bytes to records to numbers.

pub(crate) mod decode;
pub(crate) mod number;
pub(crate) mod records;
