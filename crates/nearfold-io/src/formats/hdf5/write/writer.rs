//! Writes an AnnData file chunk by chunk: first the data, as a copy, a subset or a fresh file, and then the result.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;

use hdf5_pure::{RepackOptions, repack};

use super::carried::{Carried, UNNAMED_INDEX};
use super::copy::{FrameEncoding, Original};
use super::earlier;
use super::fresh::Fresh;
use super::plan::Plan;
use super::slots::{Embedded, Slots};
use super::subset;
use crate::analysis::Analysis;
use crate::data::Dataset;
use crate::error::{choices, quoted};
use crate::formats::hdf5::file::Hdf5;
use crate::formats::hdf5::store::Store;
use crate::formats::hdf5::written::SlotGroup;
use crate::result::{ResultTable, with_gaps};
use crate::source::Source;

enum Base {
    /// The first chunk will start a fresh file.
    Empty(File),
    Fresh(Box<Fresh>),
    Copying(Original, JoinHandle<io::Result<()>>),
    /// It is written once the rows are known.
    Subset(Original, File),
}

pub(crate) struct AnnDataWriter {
    /// The file's temporary name.
    path: PathBuf,
    base: Base,
    embedded: Embedded,
    carried: Carried,
}

impl AnnDataWriter {
    /// Starts the empty `file` at `path`. It holds the `original`, or if the user `chooses_rows` a part of it, or else
    /// the data. `key` is that of the embedded matrix.
    pub(crate) fn new(
        (file, path): (File, PathBuf),
        original: Option<Original>,
        chooses_rows: bool,
        key: Option<&str>,
    ) -> io::Result<Self> {
        let key = key.map(|key| key.trim_matches('/').to_owned());
        let embedded = if original.is_some() { Embedded::Part(key, 0, None) } else { Embedded::Whole(key) };
        let base = match original {
            None => Base::Empty(file),
            Some(original) if chooses_rows => Base::Subset(original, file),
            // The disk works while the result is computed.
            Some(original) => Base::Copying(
                original.clone(),
                std::thread::Builder::new().spawn(move || original.copy_to(file))?,
            ),
        };
        Ok(Self { path, base, embedded, carried: Carried::default() })
    }

    pub(crate) fn write(&mut self, data: &Dataset) -> io::Result<()> {
        if let Base::Empty(file) = &self.base {
            self.base = Base::Fresh(Box::new(Fresh::new(file.try_clone()?, &self.path, data)?));
        }
        if let Embedded::Part(_, columns, names) = &mut self.embedded {
            (*columns, *names) = (data.columns(), data.names.clone());
        }
        let Base::Fresh(fresh) = &mut self.base else {
            self.carried.append(data, |name| data.added.contains(name));
            return Ok(());
        };
        self.carried.append(data, |_| true);
        fresh.write(data)
    }

    /// The `result` is without the input's rows that were `dropped`. Gives warnings.
    pub(crate) fn finish(
        self,
        result: ResultTable,
        dropped: &[usize],
        analysis: Analysis,
    ) -> io::Result<Vec<String>> {
        let Self { path, base, embedded, mut carried } = self;
        let (mut warnings, mut gaps, mut copied) = (Vec::new(), &[][..], None);
        let ours = match &base {
            Base::Copying(original, _) | Base::Subset(original, _) => {
                SlotGroup::ours(&Hdf5::open(original.source.clone()).map_err(io::Error::other)?)
            }
            _ => Vec::new(),
        };
        // What the file may go without, and the words in front of that list.
        let mut lost = (Vec::new(), "");
        match base {
            Base::Empty(_) => return Err(io::Error::other("there are no rows")),
            Base::Fresh(fresh) => {
                lost =
                    (Vec::from_iter(fresh.left_out.iter().cloned()), "it is a new file, without the input's");
                fresh
                    .finish(std::mem::take(&mut carried), dropped, &result)?
                    .apply(&path)
                    .map_err(io::Error::other)?;
            }
            Base::Copying(original, copying) => {
                copying.join().map_err(|_| io::Error::other("the input is damaged"))??;
                (gaps, copied) = (dropped, Some(original));
            }
            Base::Subset(original, file) if dropped.is_empty() => copied.insert(original).copy_to(file)?,
            Base::Subset(original, file) => {
                let places = with_gaps((0..carried.rows as u32).map(Some).collect(), 1, dropped, None);
                let (edits, left_out) =
                    subset::write(&original.source, &places, file).map_err(io::Error::other)?;
                edits.apply(&path).map_err(io::Error::other)?;
                lost = (left_out, "it has only the chosen rows, without the input's");
            }
        }
        if copied.as_ref().is_some_and(|original| original.encoding == FrameEncoding::StructuredArray) {
            let too_old = |name| format!("the input's format is too old to take the column {}", quoted(name));
            warnings.extend(carried.columns.iter().map(|column| too_old(&column.name)));
            carried.columns.clear();
        }
        let mut map = result.record.clone();
        // A new file has the embedded matrix as its main one, and as it was read.
        let is_new = matches!(embedded, Embedded::Whole(_));
        for features in map.iter_mut().flat_map(|map| map.features.values_mut()).filter(|_| is_new) {
            (features.key, features.columns) = (None, None);
        }
        let (edits, stale, ours) = {
            let (file, carried) = (open(&path)?, carried.elements(&result, UNNAMED_INDEX, gaps));
            let mut slots = Slots { plan: Plan::new(&file), embedded, dropped: gaps, ours };
            map.take_if(|_| !slots.plan.has_room(&["uns"]));
            slots.fill(result, analysis, carried).map_err(io::Error::other)?;
            warnings.extend(slots.plan.warnings);
            (slots.plan.edits, slots.plan.stale, slots.ours)
        };
        let edit = || {
            edits.apply(&path)?;
            let record = earlier::record(&open(&path)?, &ours, map.as_ref()).map_err(io::Error::other)?;
            if record.added.is_empty() && record.removed.is_empty() { Ok(()) } else { record.apply(&path) }
        };
        let edited = match (edit(), copied) {
            // Large groups in HDF5's latest format cannot be edited. Repacking keeps every value, or fails.
            (Err(hdf5_pure::Error::EditUnsupported(_)), Some(original)) => {
                repack(&original.path, &path, &RepackOptions::new()).and_then(|()| edit())
            }
            (edited, _) => edited,
        };
        edited.map_err(io::Error::other)?;
        let file = open(&path)?;
        for (mut names, words) in [lost, (stale, "as they do not fit this result, it drops an earlier run's")]
        {
            names.retain(|name| !(name.contains('/') && file.has(name)));
            warnings.extend((!names.is_empty()).then(|| format!("{words} {}", choices(&names))));
        }
        Ok(warnings)
    }
}

fn open(path: &Path) -> io::Result<Hdf5> {
    Hdf5::open(Source::open(path).map_err(io::Error::other)?).map_err(io::Error::other)
}
