//! Tells AnnData, MuData, Loom and 10x files apart, and finds and reads the matrices of each.

use super::keys::Matrix;
use super::store::Store;
use super::{anndata, loom, mudata};
use crate::data::Dataset;
use crate::error::{Loaded, Parsed, Result};
use crate::request::Request;

/// How a file is laid out. This is told from its structure, since users may give their own entries any name.
#[derive(PartialEq)]
pub(super) enum Convention {
    AnnData,
    /// With its modalities.
    MuData(Vec<String>),
    Loom,
    /// With its groups of counts.
    TenX(Vec<String>),
    Plain,
}

impl Convention {
    pub(super) fn of(file: &dyn Store) -> Parsed<Self> {
        let modalities = mudata::modalities(file)?;
        let is_run =
            |run: &String| ["barcodes", "indptr"].iter().all(|part| file.is_array(&format!("{run}/{part}")));
        Ok(if !modalities.is_empty() {
            Self::MuData(modalities)
        } else if file.has_cells("") {
            Self::AnnData
        } else if loom::is_loom(file) {
            Self::Loom
        } else {
            let runs: Vec<_> = file.members("")?.into_iter().filter(is_run).collect();
            if runs.is_empty() { Self::Plain } else { Self::TenX(runs) }
        })
    }

    pub(super) fn name(&self, file: &dyn Store) -> &'static str {
        match self {
            Self::AnnData => "AnnData",
            Self::MuData(_) => "MuData",
            Self::Loom => "Loom",
            Self::TenX(_) | Self::Plain => file.format(),
        }
    }

    pub(super) fn matrices(&self, file: &dyn Store, key: Option<&str>) -> Parsed<Vec<Matrix>> {
        match self {
            Self::AnnData => anndata::matrices(file, ""),
            Self::MuData(modalities) => mudata::matrices(file, modalities),
            Self::Loom => loom::matrices(file),
            Self::TenX(_) | Self::Plain => {
                let mut paths = file.members("")?;
                // A Zarr store may be one array.
                paths.extend(file.is_array("").then(String::new));
                paths.retain(|path| file.is_matrix(path) && Some(path.as_str()) != key);
                paths.extend(key.filter(|key| file.is_array(key) || file.is_group(key)).map(str::to_owned));
                Ok(paths.into_iter().map(Matrix::at).collect())
            }
        }
    }

    /// The key of the matrix to read, given the user's.
    pub(super) fn key(&self, request: &Request, given: Option<&str>) -> Result<Option<String>> {
        Ok(match (self, given) {
            (Self::AnnData, None) => Some("X".into()),
            (Self::Loom, _) => Some(loom::full_key(given.unwrap_or(loom::MAIN))),
            (Self::MuData(modalities), _) => match (given, &modalities[..]) {
                (Some(key), _) => Some(mudata::full_key(key, modalities)),
                (None, [only]) => Some(mudata::full_key(only, modalities)),
                (None, _) => {
                    return Err(request
                        .error("the file has several modalities")
                        .choose_with("--key", modalities));
                }
            },
            _ => given.map(str::to_owned),
        })
    }

    /// The matrix with its annotations, its columns' aliases, and their loadings.
    pub(super) fn read(&self, request: &Request, file: &dyn Store, matrix: &Matrix) -> Loaded<Dataset> {
        let mut dataset = match self {
            Self::Loom => loom::read(request, file, &matrix.path),
            Self::TenX(_) | Self::Plain => anndata::matrix(request, file, &matrix.path),
            Self::AnnData | Self::MuData(_) => anndata::read(request, file, matrix),
        }?;
        if !matrix.root.is_empty() {
            mudata::annotate(file, &matrix.root, &request.options, &mut dataset)?;
        }
        Ok(dataset)
    }
}
