//! An HDF5 file's groups, attributes and datasets, found by their paths.

use std::sync::OnceLock;

use hdf5_pure::{Dataset, Datatype, Error, File, FormatError, Group};

use super::array::Array;
use super::dataset::{self, failed};
use super::store::{Attributes, Store};
use crate::error::{Parsed, quoted};
use crate::source::Source;

/// In the classic layout a soft link has no address, and the library reads at the number that stands for none.
const SOFT_LINK: &str = "it is or holds a soft link, which is not read; store the data itself there";

impl hdf5_pure::Source for Source {
    fn len(&self) -> u64 {
        self[..].len() as u64
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<(), FormatError> {
        if offset == u64::MAX {
            return Err(FormatError::Source(SOFT_LINK.into()));
        }
        Self::read_at(self, offset, buffer).map_err(FormatError::Source)
    }
}

pub(super) struct Hdf5 {
    file: File,
    source: Source,
    damage: OnceLock<String>,
}

impl Hdf5 {
    pub(super) fn open(source: Source) -> Parsed<Self> {
        let file = File::from_source(source.clone())
            .map_err(|cause| format!("this HDF5 file is damaged or cut short: {cause}"))?;
        Ok(Self { file, source, damage: OnceLock::new() })
    }

    fn group(&self, path: &str) -> Option<Group> {
        if path.is_empty() {
            Some(self.file.root())
        } else {
            self.noting_damage(path, self.file.group(path)).ok()
        }
    }

    fn dataset(&self, path: &str) -> Result<Dataset, Error> {
        self.noting_damage(path, self.file.dataset(path))
    }

    fn noting_damage<T>(&self, path: &str, found: Result<T, Error>) -> Result<T, Error> {
        found.inspect_err(|cause| match cause {
            Error::Format(FormatError::PathNotFound(_)) | Error::NotAGroup(_) | Error::NotADataset(_) => {}
            Error::Format(FormatError::Source(cause)) if cause == SOFT_LINK => {}
            _ => _ = self.damage.set(format!("{} cannot be read: {cause}", quoted(path))),
        })
    }
}

impl Store for Hdf5 {
    fn format(&self) -> &'static str {
        "HDF5"
    }

    fn damage(&self) -> Option<&String> {
        self.damage.get()
    }

    fn is_group(&self, path: &str) -> bool {
        self.group(path).is_some()
    }

    fn is_array(&self, path: &str) -> bool {
        self.dataset(path).is_ok()
    }

    /// The names in a group, or the fields of an array of records, as the oldest AnnData files have.
    fn members(&self, path: &str) -> Parsed<Vec<String>> {
        if let Some(group) = self.group(path) {
            let mut names =
                [group.groups().map_err(failed(path))?, group.datasets().map_err(failed(path))?].concat();
            names.sort();
            return Ok(names);
        }
        Ok(match self.dataset(path).and_then(|dataset| dataset.datatype()) {
            Ok(Datatype::Compound { members, .. }) => members.into_iter().map(|member| member.name).collect(),
            _ => Vec::new(),
        })
    }

    fn attributes(&self, path: &str) -> Parsed<Attributes> {
        match self.group(path) {
            Some(group) => group.attrs(),
            None => self.dataset(path).and_then(|dataset| dataset.attrs()),
        }
        .map_err(failed(path))
    }

    /// The array at `path`, whose last part may name a field of records.
    fn array(&self, path: &str) -> Parsed<Array> {
        let (dataset, field) = match (self.dataset(path), path.rsplit_once('/')) {
            (Err(_), Some((records, field))) if self.is_array(records) => {
                (self.dataset(records), Some(field))
            }
            (dataset, _) => (dataset, None),
        };
        let dataset = dataset.map_err(failed(path))?;
        dataset::array(path, dataset, field, &self.source)
    }
}
