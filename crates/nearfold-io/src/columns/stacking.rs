//! Lines a file's columns up with those of the first file, or of a model, before its rows are added.

use std::path::{Path, PathBuf};

use crate::data::{Assay, Dataset, Spillover, positions};
use crate::error::{Error, Result, quoted};
use crate::options::{Columns, ReadOptions};
use crate::provenance::{Provenance, channels};

/// The numeric columns of the first file, which the others must have too.
pub(crate) struct FirstFile {
    path: PathBuf,
    columns: usize,
    names: Option<Vec<String>>,
    /// Other inputs of genes may then differ from it.
    pub(crate) has_genes: bool,
}

impl FirstFile {
    pub(crate) fn of(first: &Dataset, path: &Path, options: &ReadOptions) -> Self {
        let has_genes = first.genes(options).is_some();
        Self { path: path.to_owned(), columns: first.columns, names: first.names.clone(), has_genes }
    }

    pub(crate) fn align(&self, part: &mut Dataset, path: &Path) -> Result<()> {
        let first = self.path.display();
        let mismatch = |cause: String| {
            Err(Error::new(path, cause)
                .with_help("files are stacked by rows; choose the columns that they share with --columns"))
        };
        if part.columns != self.columns {
            let (found, wanted) = (part.columns, self.columns);
            return mismatch(format!("has {found} numeric columns where {first} has {wanted}"));
        }
        if let (Some(wanted), Some(names)) = (&self.names, &part.names)
            && wanted != names
        {
            match positions(names, wanted) {
                Ok(order) => part.keep_columns(&order)?,
                Err(absent) => {
                    return mismatch(format!("lacks the column {} that {first} has", quoted(absent)));
                }
            }
        }
        Ok(())
    }
}

/// The first inputs, by which others are refused whose values are on another scale.
#[derive(Default)]
pub(crate) struct Kinds {
    is_counts: Option<(bool, PathBuf)>,
    cytometer: Option<(Assay, PathBuf)>,
    spillover: Option<(Spillover, PathBuf)>,
}

impl Kinds {
    pub(crate) fn check(&mut self, part: &Dataset, path: &Path, options: &ReadOptions) -> Result<()> {
        let (is_counts, first) = self.is_counts.get_or_insert_with(|| (part.is_counts, path.to_owned()));
        if *is_counts != part.is_counts {
            let (counts, other) = if *is_counts { (first.as_path(), path) } else { (path, first.as_path()) };
            let cause = format!(
                "it is not taken as raw counts, but {} is, so they cannot be pooled",
                counts.display()
            );
            return Err(Error::new(other, cause).with_help(format!(
                "read the raw counts with {}; or pass --counts if it is a table of \
                 counts, or --no-counts to embed all values as they are",
                options.other_counts()
            )));
        }
        let kind = |assay| if assay == Assay::MassCytometry { "mass" } else { "fluorescence" };
        if part.is_events() {
            let (assay, first) = self.cytometer.get_or_insert_with(|| (part.assay, path.to_owned()));
            if *assay != part.assay {
                let (ours, first, theirs) = (kind(part.assay), first.display(), kind(*assay));
                let cause = format!("it is from {ours} cytometry, but {first} is from {theirs} cytometry");
                return Err(
                    Error::new(path, cause).with_help("their scales differ, so make a map of each kind")
                );
            }
        }
        // Coordinates do not depend on it.
        if part.scale.spillover != Spillover::Unknown && !matches!(options.columns, Columns::Numbered(_)) {
            let (state, first) =
                self.spillover.get_or_insert_with(|| (part.scale.spillover, path.to_owned()));
            if *state != part.scale.spillover {
                let (done, raw) = if part.is_compensated() { (path, &**first) } else { (&**first, path) };
                let cause = format!("it is not compensated, but {} is, as its map was", done.display());
                return Err(Error::new(raw, cause).with_help("add --compensate"));
            }
        }
        Ok(())
    }
}

impl Provenance {
    /// Gives the columns of `part` the names that they have here, or refuses it if they measure something else.
    pub(crate) fn align(&mut self, part: &mut Dataset, path: &Path, columns: &Columns) -> Result<()> {
        let theirs = &part.provenance;
        if let Some(at) =
            self.loadings.iter().zip(&theirs.loadings).position(|(ours, theirs)| !ours.agrees(theirs))
        {
            let cause = format!(
                "its principal components are not those of {}: their loadings, varm[\"PCs\"], differ for column {}",
                self.source,
                at + 1
            );
            return Err(Error::new(path, cause).with_help(
                "project all cells onto the same loadings, as scanpy.tl.ingest does, and store those in varm or \
                 none; or embed the genes with --pca, which a model repeats",
            ));
        }
        if !theirs.channel_ids.is_empty() {
            self.align_channels(part, path, columns)?;
        }
        self.merge(&part.provenance);
        Ok(())
    }

    fn align_channels(&self, part: &mut Dataset, path: &Path, columns: &Columns) -> Result<()> {
        let found = &mut part.provenance.channel_ids;
        // The columns may have been reordered since they were read.
        let before: Vec<_> = found.iter().map(|id| id.column.clone()).collect();
        let order = positions(&before, part.names.as_deref().unwrap_or_default()).ok();
        let places = channels::rename(&self.channel_ids, found);
        let pairs =
            self.channel_ids.iter().zip(places).filter_map(|(ours, place)| Some((ours, &found[place?])));
        for (ours, theirs) in pairs.filter(|(ours, theirs)| ours.contradicts(theirs)) {
            let [detector, new, old] =
                [&theirs.detector, &theirs.marker, &ours.marker].map(|name| quoted(name));
            let cause = format!(
                "the detector {detector} measures {new} in {}, but {old} in {}",
                theirs.source, ours.source
            );
            if !columns.lists(&theirs.detector) {
                return Err(Error::new(path, cause).with_help(
                    "choose the shared markers with --columns; if the two are one marker, name its detector there",
                ));
            }
            if !part.warnings.contains(&cause) {
                part.warnings.push(cause);
            }
        }
        if let Some(order) = order {
            part.names = Some(order.into_iter().map(|at| found[at].column.clone()).collect());
        }
        Ok(())
    }
}
