//! What an `.h5ad` or `.fcs` output records of its latest map, so that it can be drawn as it was made.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MapRecord {
    /// The stem of its coordinates, such as `umap`. Principal components are no map.
    pub map: Option<String>,
    /// `None` if it was made from something else, such as components.
    pub features: Option<FeatureRecord>,
    /// The numbers of rows of the files that were pooled in this one, if it has them all.
    pub files: Vec<usize>,
    /// A [checksum](Self::checksum) of the input's rows that it lacks, if there are any.
    pub dropped: Option<u32>,
}

/// Which features a map was made from, and on what scale.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FeatureRecord {
    /// Where they are in the file, unless in its main matrix.
    pub key: Option<String>,
    /// What their values looked like, such as `raw counts`. If that has changed, the rest is out of date.
    pub scale: Option<String>,
    /// The names of those that were embedded, if the user chose them.
    pub columns: Option<Vec<String>>,
    /// If they were normalised as counts.
    pub target_sum: Option<f32>,
    /// Of those that had an arcsinh.
    pub cofactors: BTreeMap<String, f32>,
    pub is_compensated: bool,
}

impl MapRecord {
    /// `None` for no rows.
    pub fn checksum(rows: &[usize]) -> Option<u32> {
        let mut sum = flate2::Crc::new();
        rows.iter().for_each(|&row| sum.update(&(row as u64).to_le_bytes()));
        (!rows.is_empty()).then(|| sum.sum())
    }

    /// A record that is damaged says nothing.
    pub(crate) fn parse(text: Option<&str>) -> Self {
        text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    /// As JSON, with what it does not say taken from the input's `earlier` record.
    pub(crate) fn after(self, earlier: Self) -> String {
        let (map, features) = (self.map.or(earlier.map), self.features.or(earlier.features));
        serde_json::json!(Self { map, features, ..self }).to_string()
    }
}
