//! The model's file, as `docs/model.md` describes it.

mod read;
mod write;

use std::collections::BTreeMap;
use std::hash::Hasher;

use nearfold_core::options::SearchPlan;
use nearfold_core::place::PlacePlan;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

const VERSION: u64 = 2;
/// The one entry of the file's metadata. Several would be written in no fixed order.
const KEY: &str = "nearfold";
/// What precedes the checksum's digits, in the header's JSON.
const CHECKSUM_MARK: &[u8] = br#"\"checksum\":\""#;
const CHECKSUM_DIGITS: usize = 16;

/// Its serialised form, with that of the plans in it, is the format. A field added here needs a default.
#[derive(Serialize, Deserialize)]
struct Description {
    version: u64,
    checksum: String,
    written_by: String,
    columns: usize,
    column_names: Option<Vec<String>>,
    sparse: bool,
    steps: Vec<StepDescription>,
    /// Only if new rows come as distances.
    typical_distance: Option<f32>,
    search: SearchPlan,
    placing: PlacePlan,
    seed: u64,
    options: serde_json::Value,
    metadata: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
struct StepDescription {
    #[serde(flatten)]
    kind: StepKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    radius: Option<f32>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
enum StepKind {
    Arcsinh,
    Columns,
    Project,
    UnitRows { centre: bool },
    SelectColumns { manhattan: bool },
}

/// Where the checksum's digits stand, and what they should be: the hash of every other byte.
fn checksum(bytes: &[u8]) -> Option<(usize, String)> {
    let at =
        bytes.windows(CHECKSUM_MARK.len()).position(|window| window == CHECKSUM_MARK)? + CHECKSUM_MARK.len();
    let mut hasher = XxHash3_64::new();
    hasher.write(&bytes[..at]);
    hasher.write(bytes.get(at + CHECKSUM_DIGITS..)?);
    Some((at, format!("{:016x}", hasher.finish())))
}
