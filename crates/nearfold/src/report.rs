//! The account of a call: what ran, where, for how long, and with what warnings.

use serde::Serialize;

use crate::{Backend, ClusterReport, PcaSolver, RepulsionMethod, SearchReport, Stage};

/// The account of a call. Its JSON form also holds every option, as resolved for the input.
#[derive(Debug, Clone, PartialEq, Serialize)]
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
    /// The number of distinct rows, if copies would have crowded out other neighbours. The graph then joins only
    /// those rows, and each copy gets the place or cluster of its first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub distinct_rows: Option<usize>,
    /// The column, counted from 0, that has over 90% of the variance, and so all but decides the result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dominant_column: Option<usize>,
    /// The principal components, as a result or as a reduction before the search.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pca: Option<PcaReport>,
    /// The graph's connected components, where a spectral start counted them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub components: Option<usize>,
    /// How t-SNE ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tsne: Option<TsneReport>,
    /// How clustering ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<ClusterReport>,
    /// The three parts of a run with landmarks. The other fields then describe their fit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub landmarks: Option<LandmarkReport>,
    /// The estimate that was made before any work.
    pub memory: MemoryReport,
    /// The time of each stage, in the order that they first ran.
    pub stages: Vec<StageTime>,
    /// The time of the whole call, with opening the device.
    pub seconds: f64,
    /// Whatever was changed, assumed or left unfinished.
    pub warnings: Vec<String>,
}

impl Report {
    /// The whole report as indented JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report has only text keys")
    }

    /// Makes the warnings call the data's columns by these names.
    pub fn name_columns(&mut self, names: &[String]) {
        let Some((column, name)) = self.dominant_column.and_then(|at| Some((at, names.get(at)?))) else {
            return;
        };
        for warning in &mut self.warnings {
            *warning = warning.replace(&numbered_column(column), &format!("column {name:?}"));
        }
    }

    pub(crate) fn note_dominant_column(&mut self, column: usize, share: f64) {
        self.dominant_column = Some(column);
        self.warnings.push(format!(
            "{} has {:.1}% of the variance, so it all but decides the result; if it should not, leave it out or \
             standardize the columns",
            numbered_column(column),
            (1000.0 * share).floor() / 10.0
        ));
    }

    /// A few copies are common and harmless. Many that were not merged came in lists with little else.
    pub(crate) fn note_copies(&mut self, distinct: Option<usize>, k: usize) {
        self.distinct_rows = distinct;
        let found = match self.repeated_rows {
            Some(count) => format!("{count} rows are at distance 0 from another row"),
            None => "some rows are equal".into(),
        };
        if let Some(distinct) = distinct {
            self.warnings
                .push(format!("{found}; each set of copies counts as one row, which leaves {distinct}"));
        } else if self.search.is_none()
            && self.repeated_rows.is_some_and(|count| count > k.max(self.rows / 2))
        {
            self.warnings.push(format!(
                "{found}, and take the place of other neighbours in the supplied lists; give the data instead"
            ));
        }
    }
}

fn numbered_column(column: usize) -> String {
    format!("column {column} (counted from 0)")
}

/// The most memory that a call was expected to take at once, beyond the inputs that it borrows.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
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
}

/// The wall time of one stage.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct StageTime {
    /// The stage.
    pub stage: Stage,
    /// Its time, until the device was done.
    pub seconds: f64,
    /// The time that its kernels took by the GPU's own clock, on Metal and Vulkan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device_seconds: Option<f64>,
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

/// How t-SNE ended.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TsneReport {
    /// `KL(P‖Q)` of the final layout, without exaggeration.
    pub kl_divergence: f64,
    /// The repulsion that ran; never auto.
    pub repulsion: RepulsionMethod,
    /// The nodes along each side of the last FFT mesh.
    pub grid_nodes: Option<usize>,
    /// The distance between them.
    pub grid_spacing: Option<f32>,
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
