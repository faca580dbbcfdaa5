//! AnnData in a Zarr store, of version 2 or 3: a folder for each group and array, and a file for each chunk.
//!
//! The tree is then read as that of an HDF5 file is. Consolidated metadata only repeat what the folders hold.

mod blosc;
mod chunks;
mod codecs;
mod folder;
mod metadata;

use std::path::Path;

use super::hdf5;
use crate::data::Dataset;
use crate::error::Result;
use crate::paths::extension;
use crate::request::Request;
use folder::Folder;

pub(crate) use folder::walk;

fn is_zipped(path: &Path) -> bool {
    extension(path) == "zip" && extension(&path.with_extension("")) == "zarr" && path.is_file()
}

pub(crate) fn is_store(path: &Path) -> bool {
    Folder::open(path).is_some() || (extension(path) == "zarr" && path.is_dir()) || is_zipped(path)
}

pub(crate) fn read(request: &Request) -> Result<Dataset> {
    if request.options.compensate {
        return Err(request.error("--compensate is for FCS files, and this is a Zarr store").usage());
    }
    if is_zipped(&request.path) {
        return Err(request.error("the Zarr store is zipped").with_help("unzip it, and give the folder"));
    }
    let Some(folder) = Folder::open(&request.path) else {
        return Err(request
            .error("the folder has no zarr.json or .zgroup, so it is not a whole Zarr store")
            .with_help("copy the store with its hidden files"));
    };
    let mut dataset = hdf5::read_store(request, &folder)?;
    dataset.notes.push(format!("Zarr version {}", folder.version));
    Ok(dataset)
}
