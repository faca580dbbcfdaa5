//! What an `.h5ad` or `.fcs` output records of its maps, so that each can be drawn as it was made.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// The stem of principal components, which a map may have been made from.
const COMPONENTS: &str = "pc";

/// What stands for a stem if there are clusters but no coordinates.
const CLUSTERS: &str = "cluster";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MapRecord {
    /// The stem of the latest map's coordinates, such as `umap`. Principal components are no map.
    pub map: Option<String>,
    /// By such a stem.
    pub features: BTreeMap<String, FeatureRecord>,
    /// The numbers of rows of the files that were pooled in this one, if it has them all.
    pub files: Vec<usize>,
    /// A [checksum](Self::checksum) of the input's rows that it lacks, if there are any.
    pub dropped: Option<u32>,
    /// The carried columns that were excluded, which stay off a page.
    pub excluded: BTreeSet<String>,
    /// The columns of batches that the latest run corrected.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub batches: Vec<String>,
    /// The modality of a MuData file whose map was read.
    #[serde(skip)]
    pub modality: Option<String>,
}

/// Which features a map was made from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FeatureRecord {
    /// Where they are in the file, unless in its main matrix.
    pub key: Option<String>,
    /// Their names, if the file has others too.
    pub columns: Option<BTreeSet<String>>,
    pub is_compensated: bool,
    pub scale: Option<ScaleRecord>,
}

/// What was done to their values.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ScaleRecord {
    /// If they were normalised as counts, and over how many genes.
    pub target_sum: Option<f32>,
    pub genes: usize,
    /// The commonest cofactor of an arcsinh, or 0 for none; and those that differ from it.
    pub cofactor: f32,
    pub cofactors: BTreeMap<String, f32>,
    /// Whether the values that had an arcsinh went beyond what transformed ones do. If they no longer do, another
    /// program has transformed them since.
    pub is_wide: bool,
}

impl FeatureRecord {
    /// Keeps what holds for the rows of both files.
    pub(crate) fn keep_shared(&mut self, other: Self) {
        self.key.take_if(|key| other.key.as_ref() != Some(key));
        self.scale = self.scale.take().zip(other.scale).and_then(|(ours, theirs)| {
            let is_wide = ours.is_wide || theirs.is_wide;
            let [ours, theirs] = [ours, theirs].map(|scale| ScaleRecord { is_wide, ..scale });
            (ours == ScaleRecord { genes: ours.genes, ..theirs }).then_some(ours)
        });
        self.is_compensated &= other.is_compensated;
        self.columns = [self.columns.take(), other.columns].into_iter().flatten().reduce(|a, b| &a & &b);
    }
}

impl MapRecord {
    /// `None` for no rows.
    pub fn checksum(rows: &[usize]) -> Option<u32> {
        let mut sum = flate2::Crc::new();
        rows.iter().for_each(|&row| sum.update(&(row as u64).to_le_bytes()));
        (!rows.is_empty()).then(|| sum.sum())
    }

    /// A map without a record of its own was most likely made from the components, or as the latest was.
    pub fn features_of(&self, stem: Option<&str>) -> Option<&FeatureRecord> {
        [stem, Some(COMPONENTS), self.map.as_deref()].into_iter().find_map(|stem| self.features.get(stem?))
    }

    /// Those of the latest map, or else of the components or the clusters.
    pub(crate) fn latest_features(&self) -> Option<&FeatureRecord> {
        self.features_of(self.map.as_deref()).or(self.features.get(CLUSTERS))
    }

    /// A record that is damaged says nothing.
    pub(crate) fn parse(text: Option<&str>) -> Self {
        text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    /// As JSON, with what the input's `earlier` record says of other maps.
    pub(crate) fn after(mut self, mut earlier: Self) -> String {
        if let Some((map, inherited)) = self.map.clone().zip(earlier.features_of(None)) {
            self.features.entry(map).or_insert_with(|| inherited.clone());
        }
        earlier.features.append(&mut self.features);
        self.excluded.append(&mut earlier.excluded);
        serde_json::json!(Self { map: self.map.or(earlier.map), features: earlier.features, ..self })
            .to_string()
    }

    /// What holds for the rows of both files.
    pub(crate) fn shared_with(mut self, other: &Self) -> Self {
        for (stem, ours) in &mut self.features {
            ours.keep_shared(other.features_of(Some(stem)).cloned().unwrap_or_default());
        }
        self.excluded.extend(other.excluded.iter().cloned());
        Self { files: Vec::new(), dropped: self.dropped.or(other.dropped), ..self }
    }
}
