//! An HDF5 file's groups, attributes and datasets, found by their paths.

use std::collections::HashMap;
use std::io::{self, Seek, SeekFrom, Write};

use hdf5_pure::{AttrValue, Datatype, File, FormatError, Group};

use super::array::{Array, failed, has_no_user_block};
use super::share_flags;
use crate::error::Parsed;
use crate::source::Source;

impl hdf5_pure::Source for Source {
    fn len(&self) -> u64 {
        self[..].len() as u64
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<(), FormatError> {
        let bytes = self.get(offset as usize..).and_then(|rest| rest.get(..buffer.len()));
        buffer.copy_from_slice(bytes.ok_or_else(|| FormatError::Source("the file is cut short".into()))?);
        Ok(())
    }
}

pub(super) struct Hdf5 {
    file: File,
    source: Source,
}

pub(super) fn text_attribute(attributes: &HashMap<String, AttrValue>, name: &str) -> Option<String> {
    attributes.get(name)?.as_str().map(str::to_owned)
}

impl Hdf5 {
    pub(super) fn open(source: Source) -> Parsed<Self> {
        let file = File::from_source(source.clone())
            .map_err(|cause| format!("this HDF5 file is damaged or cut short: {cause}"))?;
        Ok(Self { file, source })
    }

    /// Writes the file's bytes in a form that the library can edit.
    pub(super) fn copy_to(&self, mut copy: std::fs::File) -> io::Result<()> {
        copy.write_all(&self.source)?;
        let superblock = self.file.superblock();
        if (superblock.offset_size, superblock.length_size) == (8, 8) && has_no_user_block(&self.source) {
            for (place, flags) in
                share_flags::cleared_flags(&self.source, superblock.root_group_address as usize)
            {
                copy.seek(SeekFrom::Start(place as u64))?;
                copy.write_all(&[flags])?;
            }
        }
        Ok(())
    }

    fn group(&self, path: &str) -> Option<Group> {
        if path.is_empty() { Some(self.file.root()) } else { self.file.group(path).ok() }
    }

    pub(super) fn is_group(&self, path: &str) -> bool {
        self.group(path).is_some()
    }

    pub(super) fn is_array(&self, path: &str) -> bool {
        self.file.dataset(path).is_ok()
    }

    pub(super) fn is_matrix(&self, path: &str) -> bool {
        self.array(path).is_ok_and(|array| array.shape.len() == 2 && array.is_numeric())
    }

    /// Whether the paths that start with `root` are those of an AnnData object.
    pub(super) fn has_cells(&self, root: &str) -> bool {
        let path = format!("{root}obs");
        self.is_group(&path) || self.members(&path).is_ok_and(|fields| !fields.is_empty())
    }

    /// The names in a group, or the fields of an array of records, as the oldest AnnData files have.
    pub(super) fn members(&self, path: &str) -> Parsed<Vec<String>> {
        if let Some(group) = self.group(path) {
            let mut names =
                [group.groups().map_err(failed(path))?, group.datasets().map_err(failed(path))?].concat();
            names.sort();
            return Ok(names);
        }
        Ok(match self.file.dataset(path).and_then(|dataset| dataset.datatype()) {
            Ok(Datatype::Compound { members, .. }) => members.into_iter().map(|member| member.name).collect(),
            _ => Vec::new(),
        })
    }

    pub(super) fn attributes(&self, path: &str) -> Parsed<HashMap<String, AttrValue>> {
        match self.group(path) {
            Some(group) => group.attrs(),
            None => self.file.dataset(path).and_then(|dataset| dataset.attrs()),
        }
        .map_err(failed(path))
    }

    /// The array at `path`, whose last part may name a field of records.
    pub(super) fn array(&self, path: &str) -> Parsed<Array<'_>> {
        let (dataset, field) = match (self.file.dataset(path), path.rsplit_once('/')) {
            (Err(_), Some((records, field))) if self.is_array(records) => {
                (self.file.dataset(records), Some(field))
            }
            (dataset, _) => (dataset, None),
        };
        let dataset = dataset.map_err(failed(path))?;
        Array::new(path, dataset, field, &self.source)
    }
}
