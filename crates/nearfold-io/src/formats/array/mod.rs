//! Binary arrays: NPY, NPZ and IDX.

pub(crate) mod element;
pub(crate) mod npy;
pub(crate) mod npz;
pub(crate) mod npz_writer;
pub(crate) mod reader;
pub(crate) mod view;
