//! Writes AnnData files in two steps. The first makes a file of the data: a `copy` of the input, a `subset` of its
//! rows, or a `fresh` one. The second edits the result into scanpy's `slots`.

mod array_writer;
mod carried;
mod copy;
mod earlier;
mod element;
mod fresh;
mod matrix;
mod plan;
mod slabs;
mod slots;
mod subset;
mod superblock;
mod writer;

pub(crate) use copy::{FrameEncoding, Original};
pub(crate) use writer::AnnDataWriter;
