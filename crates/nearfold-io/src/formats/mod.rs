//! One module for each format. A reader turns one file into one dataset, or a series of chunks.

pub(crate) mod array;
pub(crate) mod arrow;
pub(crate) mod detect;
pub(crate) mod fcs;
pub(crate) mod hdf5;
pub(crate) mod market;
pub(crate) mod table;
pub(crate) mod tenx;
pub(crate) mod workbook;
pub(crate) mod zarr;
