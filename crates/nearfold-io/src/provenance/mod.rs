//! What a matrix's columns measure, where their names do not say: a channel's marker and detector, or a principal
//! component's loadings. Rows are stacked, or placed by a model, only if these agree.

pub(crate) mod channel_names;
pub(crate) mod channels;

use std::collections::BTreeSet;

use serde_json::{Value, json};

use channels::ChannelId;

const MODEL: &str = "the model";

/// With this many, two unrelated components look the same about once in a billion times.
pub(crate) const PROJECTIONS: usize = 4;
/// Loadings that are this close, as a share of their length, give the same scores for all that a map shows.
const TOLERANCE: f32 = 0.01;

/// A digest of a principal component's gene loadings, to tell whether two files share their PCA. It is a few random
/// projections and not a hash, so that rounding changes it only slightly.
///
/// It holds the norm; projections keyed by gene name, which survive reordering and dropping unused genes; and
/// projections keyed by position, which survive renaming.
#[derive(Clone, Debug)]
pub(crate) struct LoadingDigest(pub(crate) [f32; 1 + 2 * PROJECTIONS]);

impl LoadingDigest {
    pub(crate) fn agrees(&self, other: &Self) -> bool {
        let limit = TOLERANCE * self.0[0].max(other.0[0]);
        let mut kinds = self.0[1..].chunks(PROJECTIONS).zip(other.0[1..].chunks(PROJECTIONS));
        kinds.any(|(ours, theirs)| ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() <= limit))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Provenance {
    /// One for each column, or empty.
    pub(crate) channel_ids: Vec<ChannelId>,
    /// The loadings of the leading columns, or empty.
    pub(crate) loadings: Vec<LoadingDigest>,
    /// What messages call the file or the model that has the loadings.
    pub(crate) source: String,
    /// Whether the channels were only guessed from a model's column names.
    pub(crate) is_guessed: bool,
    /// The column of AnnData's `var` that has the aliases.
    pub(crate) alias_column: Option<&'static str>,
    /// The paths of AnnData's entries that a new file of these rows would lack.
    pub(crate) unread: BTreeSet<String>,
}

impl Provenance {
    /// The JSON that a model stores, if there is anything to store.
    pub fn to_record(&self) -> Option<String> {
        let channels: Vec<_> = self.channel_ids.iter().map(|id| [&id.detector, &id.marker]).collect();
        let loadings: Vec<_> = self.loadings.iter().map(|digest| &digest.0).collect();
        (!channels.is_empty() || !loadings.is_empty())
            .then(|| json!({"channels": channels, "axes": loadings}).to_string())
    }

    /// The provenance of a model with these column `names`. Without a `record`, each name may be a detector's or a
    /// marker's. `None` if the record is damaged.
    pub fn of_model(names: &[String], record: Option<&str>) -> Option<Self> {
        let id = |(column, [detector, marker]): (&String, [String; 2])| ChannelId {
            column: column.clone(),
            detector,
            marker,
            source: MODEL.into(),
        };
        let Some(record) = record else {
            let channel_ids = names.iter().map(|name| id((name, [name.clone(), String::new()]))).collect();
            return Some(Self { channel_ids, is_guessed: true, ..Self::default() });
        };
        let mut record: Value = serde_json::from_str(record).ok()?;
        let channels: Vec<[String; 2]> = serde_json::from_value(record.get_mut("channels")?.take()).ok()?;
        let loadings: Vec<_> = serde_json::from_value(record.get_mut("axes")?.take()).ok()?;
        Some(Self {
            channel_ids: names.iter().zip(channels).map(id).collect(),
            loadings: loadings.into_iter().map(LoadingDigest).collect(),
            source: MODEL.into(),
            ..Self::default()
        })
    }

    pub(crate) fn has_detectors_among(&self, detectors: &[String]) -> bool {
        !self.channel_ids.is_empty() && self.channel_ids.iter().all(|id| detectors.contains(&id.detector))
    }

    /// Adds the loadings and markers that only `other` has. It must have been aligned with this.
    pub(crate) fn merge(&mut self, other: &Self) {
        self.unread.extend(other.unread.iter().cloned());
        if self.loadings.len() < other.loadings.len() {
            (self.loadings, self.source) = (other.loadings.clone(), other.source.clone());
        }
        if self.channel_ids.is_empty() {
            self.channel_ids.clone_from(&other.channel_ids);
        }
        if other.channel_ids.iter().all(|id| id.marker.is_empty()) {
            return;
        }
        let places = channels::matches(&self.channel_ids, &other.channel_ids);
        for (ours, place) in
            self.channel_ids.iter_mut().zip(places).filter(|(ours, _)| ours.marker.is_empty())
        {
            if let Some(theirs) = place.map(|at| &other.channel_ids[at]) {
                (ours.marker, ours.source) = (theirs.marker.clone(), theirs.source.clone());
            }
        }
    }
}
