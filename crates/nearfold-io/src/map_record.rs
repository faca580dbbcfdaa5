//! What an `.h5ad` or `.fcs` output records of its maps, so that each can be drawn as it was made.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// The stem of principal components, which a map may have been made from.
const COMPONENTS: &str = "pc";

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
            let theirs = other.features_of(Some(stem)).cloned().unwrap_or_default();
            ours.key.take_if(|key| theirs.key.as_ref() != Some(key));
            ours.scale.take_if(|scale| {
                !theirs
                    .scale
                    .as_ref()
                    .is_some_and(|theirs| *theirs == ScaleRecord { genes: theirs.genes, ..scale.clone() })
            });
            ours.is_compensated &= theirs.is_compensated;
            ours.columns = [ours.columns.take(), theirs.columns].into_iter().flatten().reduce(|a, b| &a & &b);
        }
        self.excluded.extend(other.excluded.iter().cloned());
        Self { files: Vec::new(), dropped: self.dropped.or(other.dropped), ..self }
    }
}
