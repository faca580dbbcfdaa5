//! Copies an AnnData file, in a form that the library can edit without holding it in memory.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::superblock::superblock;
use crate::error::Parsed;
use crate::formats::hdf5::convention::Convention;
use crate::formats::hdf5::file::Hdf5;
use crate::formats::hdf5::share_flags;
use crate::formats::hdf5::store::{Store, text_attribute};
use crate::source::Source;

/// The sizes of B-tree nodes that go without saying: of a group's leaves and inner nodes, and of an index of chunks.
const USUAL_NODES: [u16; 3] = [4, 16, 32];

/// How a file keeps its data frames.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum FrameEncoding {
    /// Each as one array of records, which has no room for another column.
    StructuredArray,
    /// As groups whose columns refer to their categories by address, until anndata 0.7.
    ObjectReferences,
    Current,
}

/// An input that is AnnData in HDF5.
#[derive(Clone)]
pub(crate) struct Original {
    pub(crate) path: PathBuf,
    pub(crate) encoding: FrameEncoding,
    pub(super) source: Source,
}

impl Original {
    /// `None` if the HDF5 file is not AnnData.
    pub(crate) fn of(path: &Path, source: Source) -> Parsed<Option<Self>> {
        let file = Hdf5::open(source.clone())?;
        if Convention::of(&file)? != Convention::AnnData {
            return Ok(None);
        }
        let encoding = match text_attribute(&file.attributes("obs")?, "encoding-version").as_deref() {
            _ if !file.is_group("obs") => FrameEncoding::StructuredArray,
            None | Some("0.1.0") => FrameEncoding::ObjectReferences,
            Some(_) => FrameEncoding::Current,
        };
        Ok(Some(Self { path: path.to_owned(), encoding, source }))
    }

    /// Fills the empty `copy`, and waits until it is on the disk.
    pub(super) fn copy_to(&self, mut copy: File) -> io::Result<()> {
        if !self.source.is_mapped() {
            copy.write_all(&self.source)?;
        } else if io::copy(&mut File::open(&self.path)?, &mut copy)? != self.source.len() as u64 {
            // It goes from file to file, since mapped pages would count as the run's memory.
            return Err(io::Error::other("the input changed during the run"));
        }
        for (place, bytes) in self.patches().map_err(io::Error::other)? {
            copy.seek(SeekFrom::Start(place as u64))?;
            copy.write_all(&bytes)?;
        }
        copy.sync_all()
    }

    /// The bytes in which the copy differs, and their places.
    fn patches(&self) -> Result<Vec<(usize, Vec<u8>)>, hdf5_pure::Error> {
        let file = hdf5_pure::File::from_source(self.source.clone())?;
        let old = file.superblock();
        if (old.offset_size, old.length_size) != (8, 8) || !self.source.starts_with(b"\x89HDF") {
            return Ok(Vec::new());
        }
        let flags = share_flags::cleared_flags(&self.source, old.root_group_address as usize);
        let mut patches = Vec::from_iter(flags.into_iter().map(|(place, flags)| (place, vec![flags])));
        // The library reads a file whole if it has the old superblock, as h5py's do. The new one is shorter, and
        // serves the same objects.
        let nodes = [old.group_leaf_node_k, old.group_internal_node_k, old.indexed_storage_internal_node_k];
        let has_usual_nodes =
            nodes.into_iter().zip(USUAL_NODES).all(|(own, usual)| own.is_none_or(|k| k == usual));
        if old.version < 2 && has_usual_nodes {
            patches.push((0, superblock(old.root_group_address, old.eof_address)));
        }
        Ok(patches)
    }
}
