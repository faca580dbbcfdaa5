//! What a matrix's columns measure, where their names do not say: a channel's marker and detector, or a
//! principal component's axis. Rows are stacked, or placed by a model, only if these agree.

use std::path::Path;

use serde_json::{Value, json};

use crate::dataset::Dataset;
use crate::error::{Error, Result, quoted};
use crate::fcs;
use crate::fcs::stains::{self, Stain};
use crate::hdf5::Axis;
use crate::options::Columns;
use crate::selection::positions;

const MODEL: &str = "the model";

#[derive(Clone, Debug, Default)]
pub struct Provenance {
    /// One for each column, or none.
    pub(crate) stains: Vec<Stain>,
    /// Those of the first columns, or none.
    pub(crate) axes: Vec<Axis>,
    /// What messages call the file or the model that has the axes.
    pub(crate) source: String,
    /// Whether the stains are no more than the names of a model's columns.
    is_guessed: bool,
}

impl Provenance {
    /// What a model keeps of it, if there is anything to keep.
    pub fn to_record(&self) -> Option<String> {
        let channels: Vec<_> = self.stains.iter().map(|stain| [&stain.detector, &stain.marker]).collect();
        let axes: Vec<_> = self.axes.iter().map(|axis| &axis.0).collect();
        (!channels.is_empty() || !axes.is_empty())
            .then(|| json!({"channels": channels, "axes": axes}).to_string())
    }

    /// That of a model with these column `names`. Without a `record`, each name may be a detector's or a marker's.
    /// `None` if the record is damaged.
    pub fn of_model(names: &[String], record: Option<&str>) -> Option<Self> {
        let stain = |(column, [detector, marker]): (&String, [String; 2])| Stain {
            column: column.clone(),
            detector,
            marker,
            source: MODEL.into(),
        };
        let Some(record) = record else {
            let stains = names.iter().map(|name| stain((name, [name.clone(), String::new()]))).collect();
            return Some(Self { stains, is_guessed: true, ..Self::default() });
        };
        let mut record: Value = serde_json::from_str(record).ok()?;
        let channels: Vec<[String; 2]> = serde_json::from_value(record.get_mut("channels")?.take()).ok()?;
        let axes: Vec<_> = serde_json::from_value(record.get_mut("axes")?.take()).ok()?;
        Some(Self {
            stains: names.iter().zip(channels).map(stain).collect(),
            axes: axes.into_iter().map(Axis).collect(),
            source: MODEL.into(),
            is_guessed: false,
        })
    }

    pub(crate) fn is_recorded(&self) -> bool {
        !self.is_guessed
    }

    pub(crate) fn has_detectors_among(&self, detectors: &[String]) -> bool {
        !self.stains.is_empty() && self.stains.iter().all(|stain| detectors.contains(&stain.detector))
    }

    /// Gives the columns of `part` the names that they have here, or refuses it if they measure something else.
    pub(crate) fn admit(&mut self, part: &mut Dataset, path: &Path, columns: &Columns) -> Result<()> {
        let theirs = &part.provenance;
        if let Some(at) = self.axes.iter().zip(&theirs.axes).position(|(ours, theirs)| !ours.agrees(theirs)) {
            let cause = format!(
                "its components are not those of {}: their loadings, varm[\"PCs\"], differ for column {}",
                self.source,
                at + 1
            );
            return Err(Error::new(path, cause).with_help(
                "project all cells onto the same loadings, as scanpy.tl.ingest does, and store those in varm or \
                 none; or embed the genes with --pca, which a model repeats",
            ));
        }
        if !theirs.stains.is_empty() {
            self.admit_channels(part, path, columns)?;
        }
        self.absorb(&part.provenance);
        Ok(())
    }

    fn admit_channels(&self, part: &mut Dataset, path: &Path, columns: &Columns) -> Result<()> {
        let found = &mut part.provenance.stains;
        // The columns may have been reordered since they were read.
        let before: Vec<_> = found.iter().map(|stain| stain.column.clone()).collect();
        let order = positions(&before, part.names.as_deref().unwrap_or_default()).ok();
        let places = stains::rename(&self.stains, found);
        let pairs = self.stains.iter().zip(places).filter_map(|(ours, place)| Some((ours, &found[place?])));
        for (ours, theirs) in pairs.filter(|(ours, theirs)| ours.contradicts(theirs)) {
            let [detector, new, old] =
                [&theirs.detector, &theirs.marker, &ours.marker].map(|name| quoted(name));
            let cause = format!(
                "the detector {detector} measures {new} in {}, but {old} in {}",
                theirs.source, ours.source
            );
            if !fcs::is_asked_by_detector(theirs, columns) {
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

    /// Takes what an admitted part knows beyond this.
    pub(crate) fn absorb(&mut self, other: &Self) {
        if self.axes.len() < other.axes.len() {
            (self.axes, self.source) = (other.axes.clone(), other.source.clone());
        }
        if self.stains.is_empty() {
            self.stains.clone_from(&other.stains);
        }
        if other.stains.iter().all(|stain| stain.marker.is_empty()) {
            return;
        }
        let places = stains::matches(&self.stains, &other.stains);
        for (ours, place) in self.stains.iter_mut().zip(places).filter(|(ours, _)| ours.marker.is_empty()) {
            if let Some(theirs) = place.map(|at| &other.stains[at]) {
                (ours.marker, ours.source) = (theirs.marker.clone(), theirs.source.clone());
            }
        }
    }
}
