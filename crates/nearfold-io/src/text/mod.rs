//! Delimited text, from bytes to records to numbers.

mod decode;
pub(crate) mod natural;
pub(crate) mod number;
mod records;
pub(crate) mod vector;

pub use decode::TextEncoding;
pub(crate) use decode::{TextStream, unicode_encoding};
pub use records::Delimiter;
pub(crate) use records::Records;
