//! Tells a file's format. The contents decide, so that a pipe works and a wrong extension does no harm.

use super::array::NPY_MAGIC;
use super::fcs;
use crate::error::{Error, Result};
use crate::paths::{extension, uncompressed};
use crate::source::Stream;
use crate::text::unicode_encoding;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Format {
    Table,
    Npy,
    /// NPZ or xlsx.
    Zip,
    Idx,
    MatrixMarket,
    Hdf5,
    Parquet,
    Arrow,
    Fcs,
}

const SIGNATURES: [(&[u8], Format); 8] = [
    (NPY_MAGIC, Format::Npy),
    (b"PK\x03\x04", Format::Zip),
    (b"%%MatrixMarket", Format::MatrixMarket),
    (b"\x89HDF", Format::Hdf5),
    (b"PAR1\x15", Format::Parquet),
    (b"PAR1\x00", Format::Parquet),
    (b"ARROW1\0", Format::Arrow),
    (b"\xff\xff\xff\xff", Format::Arrow),
];

/// An HDF5 file may start after a block for other uses, as in MuData. A longer one needs an extension below.
const USER_BLOCK_BYTES: usize = 512;

/// A damaged file with one of these extensions must not be taken for text.
const EXTENSIONS: [(&str, Format); 13] = [
    ("npy", Format::Npy),
    ("npz", Format::Zip),
    ("mtx", Format::MatrixMarket),
    ("h5", Format::Hdf5),
    ("hdf5", Format::Hdf5),
    ("h5ad", Format::Hdf5),
    ("h5mu", Format::Hdf5),
    ("loom", Format::Hdf5),
    ("parquet", Format::Parquet),
    ("arrow", Format::Arrow),
    ("feather", Format::Arrow),
    ("fcs", Format::Fcs),
    ("lmd", Format::Fcs),
];

/// Formats that people pass but that have no reader, with the way out.
const UNREAD: [(&[u8], &str, &str); 8] = [
    (b"\xd0\xcf\x11\xe0", "an old or encrypted Excel workbook", "save it as .xlsx or CSV"),
    (b"BZh9", "bzip2-compressed", "pipe it in: bzcat FILE | nearfold ... -"),
    (b"\xfd7zXZ", "xz-compressed", "pipe it in: xzcat FILE | nearfold ... -"),
    (b"X\n\0\0", "R data", "save the matrix with write.csv, or Matrix::writeMM"),
    (b"RDX3\n", "R data", "save the matrix with write.csv, or Matrix::writeMM"),
    (b"FEA1", "Feather version 1", "save it as Feather version 2 or Parquet"),
    (b"MATLAB ", "a MATLAB file", "save the matrix with writematrix"),
    (b"\x89PNG", "a picture", "give a matrix with a row for each point"),
];

impl Format {
    pub(crate) fn of(stream: &Stream) -> Result<Self> {
        let (head, path) = (&stream.head[..], &stream.path);
        let unread = |what: &str, help| {
            Err(Error::new(path, format!("the file is {what}, which nearfold does not read")).with_help(help))
        };
        if let Some((_, format)) = SIGNATURES.iter().find(|(signature, _)| head.starts_with(signature)) {
            return Ok(*format);
        }
        if let Some((_, what, help)) = UNREAD.iter().find(|(signature, ..)| head.starts_with(signature)) {
            return unread(what, *help);
        }
        let extension = extension(&uncompressed(path));
        match (head, EXTENSIONS.iter().find(|(known, _)| *known == extension)) {
            _ if fcs::is_header(head) => Ok(Self::Fcs),
            _ if head.get(USER_BLOCK_BYTES..).is_some_and(|rest| rest.starts_with(b"\x89HDF")) => {
                Ok(Self::Hdf5)
            }
            (_, Some((_, format))) => Ok(*format),
            ([0, 0, 0x08..=0x0e, 1..=8, ..], _) => Ok(Self::Idx),
            _ if head.contains(&0) && unicode_encoding(head).is_none() => {
                unread("in a binary format", "save the data as CSV, NPY or Parquet")
            }
            _ if is_json(head) => unread(
                "JSON",
                "write Parquet, as with pandas.read_json(FILE, lines=True).to_parquet(\"rows.parquet\")",
            ),
            _ => Ok(Self::Table),
        }
    }
}

/// Its commas would pass for a table's, whose first and last numbers would be lost as text.
fn is_json(head: &[u8]) -> bool {
    let mut marks =
        head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head).iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!((marks.next(), marks.next()), (Some(b'{'), Some(b'"' | b'\'')) | (Some(b'['), Some(b'{' | b'[')))
}
