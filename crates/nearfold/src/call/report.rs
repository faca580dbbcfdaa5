//! The account of a call: what ran, where, for how long, and with what warnings.

use nearfold_core::index::SearchReport;
use nearfold_core::method::TsneReport;
use nearfold_core::options::PcaSolver;
use nearfold_core::{StageTime, Warning};
use serde::Serialize;

use super::devices::Backend;

/// The account of a call. Its JSON form also holds every option, as resolved for the input.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of nearfold.
    pub version: &'static str,
    /// The call, as [`Engine`](crate::Engine) names it; `landmarks` for their selection.
    pub method: &'static str,
    /// The back end that ran every stage, or for clustering the search; never auto.
    pub backend: Backend,
    /// Its hardware.
    pub device: String,
    /// The number of rows.
    pub rows: usize,
    /// The data's width, if there was data.
    pub columns: Option<usize>,
    pub(crate) options: serde_json::Value,
    /// How the neighbours were found, unless they were supplied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub search: Option<SearchReport>,
    /// The rows at distance 0 from another, where a graph was made from neighbours; not under the inner product.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeated_rows: Option<usize>,
    /// The number of distinct rows, if duplicates would have crowded out other neighbours. The graph then joins only
    /// those rows, and each duplicate gets the place or cluster of its first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub distinct_rows: Option<usize>,
    /// The column, counted from 0, whose variance swamps that of the others, and so all but decides the result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dominant_column: Option<usize>,
    /// Which genes of raw counts were used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counts: Option<CountsReport>,
    /// Which batches were corrected.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batches: Option<BatchReport>,
    /// The principal components, as a result or as a reduction before the search.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pca: Option<PcaReport>,
    /// The graph's connected components, where a spectral initialisation counted them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub components: Option<usize>,
    /// How t-SNE ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tsne: Option<TsneReport>,
    /// With `density`, the correlation between the rows' log radii in the data and on the map.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub density_correlation: Option<f64>,
    /// How the map grew.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub update: Option<UpdateReport>,
    /// How clustering ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<ClusterReport>,
    /// The three parts of a run with landmarks. The search, the components and t-SNE's result are then the landmarks'.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub landmarks: Option<LandmarkReport>,
    /// The estimate that was made before any work.
    pub memory: MemoryReport,
    /// The time of each stage, in the order that they first ran.
    pub stages: Vec<StageTime>,
    /// The time of the whole call, with opening the device.
    pub seconds: f64,
    /// Whatever was changed, assumed or left unfinished.
    pub warnings: Vec<Warning>,
}

impl Report {
    pub(super) fn new(method: &'static str) -> Self {
        Self { version: env!("CARGO_PKG_VERSION"), method, ..Self::default() }
    }

    /// The whole report as indented JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report has only text keys")
    }

    /// Makes the warnings call the data's columns by these names.
    pub fn name_columns(&mut self, names: &[String]) {
        for warning in &mut self.warnings {
            if let Warning::DominantColumn { column, name, .. } = warning {
                *name = names.get(*column).cloned();
            }
        }
    }
}

/// The most memory that a call was expected to take at once, beyond the inputs that it borrows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MemoryReport {
    /// In the host's memory.
    pub host_bytes: u64,
    /// On a GPU, for the input, its copies and the search. A call is never refused for these.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device_input_bytes: Option<u64>,
    /// On a GPU, for the neighbour lists or scores, the graph and the optimiser.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device_layout_bytes: Option<u64>,
    /// The rows that were read at a time, if the input did not fit. Where the search has no `shard_rows`, the number of
    /// all rows repeats the result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block_rows: Option<usize>,
}

/// Which genes of raw counts were used.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CountsReport {
    /// The genes without any count, which were dropped.
    pub unseen_genes: usize,
    /// The genes of which the components were taken.
    pub variable_genes: usize,
    /// Whether those came marked with the data.
    pub were_marked: bool,
}

/// Which batches Harmony corrected.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct BatchReport {
    /// The names of their columns.
    pub columns: Vec<String>,
    /// The number of batches in each column.
    pub batches: Vec<usize>,
    /// The rounds of clustering and correction that ran.
    pub iterations: usize,
}

/// What principal component analysis found.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PcaReport {
    /// The solver that ran; never auto.
    pub solver: PcaSolver,
    /// The variance along each component, over `rows − 1`.
    pub explained_variance: Vec<f64>,
    /// The same, as shares of the total variance.
    pub explained_variance_ratio: Vec<f64>,
}

/// The three parts of a run with landmarks.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LandmarkReport {
    /// The number of rows that were fitted.
    pub count: usize,
    /// The time to choose them.
    pub select_seconds: f64,
    /// The time to fit them.
    pub fit_seconds: f64,
    /// The time to place the other rows.
    pub project_seconds: f64,
}

/// How a map grew.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct UpdateReport {
    /// The number of rows that were added, which are the last.
    pub new_rows: usize,
    /// How many of them equal an old row.
    pub known_rows: usize,
    /// The size of each group of them that is unlike the old rows, and so was given a place of its own.
    pub novel_groups: Vec<usize>,
    /// The old rows' median move, as a share of the map's width.
    pub median_move: f64,
    /// Whether all rows were searched, as they are if the model holds no graph or a large share is new, or if they are few.
    pub searched_all: bool,
}

/// How clustering ended.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ClusterReport {
    /// The number of clusters.
    pub clusters: usize,
    /// Their modularity, at the resolution that was asked for.
    pub modularity: f64,
    /// The iterations that ran.
    pub iterations: usize,
    /// The pairs of rows that the graph joins.
    pub edges: usize,
}
