//! What a matrix's columns measure, where their names do not say: a channel's marker and detector, or a
//! principal component's axis. Rows are stacked, or placed by a model, only if these agree.

pub(crate) mod channel_names;
pub(crate) mod channels;
pub(crate) mod loadings;

use serde_json::{Value, json};

use channels::Stain;
use loadings::Axis;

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
        let places = channels::matches(&self.stains, &other.stains);
        for (ours, place) in self.stains.iter_mut().zip(places).filter(|(ours, _)| ours.marker.is_empty()) {
            if let Some(theirs) = place.map(|at| &other.stains[at]) {
                (ours.marker, ours.source) = (theirs.marker.clone(), theirs.source.clone());
            }
        }
    }
}
