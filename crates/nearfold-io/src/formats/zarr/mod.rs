//! AnnData in a Zarr store, of version 2 or 3.

use std::path::Path;

use crate::data::Dataset;
use crate::error::Result;
use crate::request::Request;

pub(crate) fn is_store(folder: &Path) -> bool {
    [".zgroup", "zarr.json"].iter().any(|name| folder.join(name).is_file())
}

pub(crate) fn read(request: &Request) -> Result<Dataset> {
    Err(request.error("Zarr is not read yet"))
}
