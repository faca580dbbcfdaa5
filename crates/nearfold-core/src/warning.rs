//! What a call changed, assumed or left unfinished.

use crate::metric::Metric;

/// Something to know about a result. It prints, and is written to JSON, as a sentence.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Warning {
    // Options
    #[error("{reason}, so {option} is lowered from {} to {}", hundredths(*from), hundredths(*to))]
    OptionLowered { option: &'static str, from: f64, to: f64, reason: String },
    #[error("with {neighbors} neighbours at perplexity {perplexity}, affinities are uniform")]
    UniformAffinities { neighbors: usize, perplexity: f32 },
    #[error("{reason}, fewer than the {usual} usual at perplexity {perplexity}")]
    FewNeighbors { usual: usize, perplexity: f32, reason: String },

    // Preprocessing
    #[error(
        "the data does not fit in the free memory, so it is worked on in parts; to get the same result with more or \
         less memory, set shard_rows to {shard_rows}"
    )]
    Streamed { shard_rows: usize },
    #[error("every row is the same, so the result says nothing")]
    AllRowsEqual,
    #[error("{0} columns are constant, and are left at zero by standardising")]
    ConstantColumns(usize),
    #[error(
        "column {} has {:.1}% of the variance, so it all but decides the result; if it should not, leave it out or \
         standardize the columns",
        name.as_ref().map_or_else(|| format!("{column} (counted from 0)"), |name| format!("{name:?}")),
        (1000.0 * share).floor() / 10.0
    )]
    DominantColumn { column: usize, name: Option<String>, share: f64 },
    #[error(
        "{rows} rows are {} and have no direction: their {metric} distance is taken as 0 to each other and 1 to every \
         other row",
        if *metric == Metric::Correlation { "constant" } else { "all zero" }
    )]
    RowsWithoutDirection { rows: usize, metric: Metric },
    #[error(
        "a few rows lie very far from the rest, so the principal components are those of a sample without them"
    )]
    PcaWithoutOutliers,
    #[error("the last principal components have nearly equal variances, and had not fully settled")]
    PcaNotConverged,
    #[error(
        "every row has the same {0}, so it corrects nothing now, though a saved model can correct later batches"
    )]
    OneBatch(String),
    #[error("{0} new rows are each alone in their batch, and so are not corrected")]
    AloneInBatch(usize),
    #[error("{0} rows have no counts; they all lie in one place, which means nothing, so drop them")]
    RowsWithoutCounts(usize),
    #[error("{absent} of the model's {genes} genes are missing from the new rows, and count as zeros")]
    GenesMissing { absent: usize, genes: usize },

    // Neighbours
    #[error("no index reached a recall of {0} on this data, so the search is exact")]
    RecallNotReached(f64),
    #[error(
        "{}; each set of copies counts as one row, which leaves {distinct}",
        repeated.map_or("some rows are equal".into(), |rows| format!("{rows} rows are at distance 0 from another row"))
    )]
    DuplicatesMerged { repeated: Option<usize>, distinct: usize },
    #[error(
        "{0} rows are at distance 0 from another row, and take the place of other neighbours in the supplied lists; \
         give the data instead"
    )]
    DuplicatesInLists(usize),
    #[error("copies fill the supplied lists, so the data is searched instead")]
    ListsIgnored,

    #[error(
        "{0} rows have no neighbour nearer than the disconnection distance; they lie beyond the map's rim, in places \
         that mean nothing"
    )]
    Disconnected(usize),

    // Layout
    #[error("without data there are no principal components, so the start is spectral")]
    InitWithoutData,
    #[error("the starting layout is flat or not on a map's scale, so it is rescaled")]
    InitRescaled,
    #[error("the starting layout is one point, so the start is {instead}")]
    InitIgnored { instead: String },
    #[error(
        "the spectral initialisation did not converge, so the distances between clusters mean less than usual; give \
         dense data too, or a starting layout"
    )]
    SpectralNotConverged,
    #[error(
        "the layout outgrew the largest mesh, so its spacing rose from {asked} to {used:.2} and repulsion is less exact"
    )]
    MeshCoarsened { asked: f32, used: f32 },
    #[error("the run was stopped after {done} of its {total} steps")]
    Stopped { done: usize, total: usize },
    #[error("labels supervise only the landmarks; the other rows are placed by their data")]
    OnlyLandmarksSupervised,

    #[error("the map was fitted to {0}, which its model does not hold, so its old rows are all pinned")]
    OldRowsPinned(&'static str),
    #[error(
        "the model does not hold the lengths of its rows, so the rows that it gives back had length 1 in its search"
    )]
    LengthsUnknown,

    // Clusters and scores
    #[error("rows without an edge are each a cluster of their own: {0}")]
    IsolatedRows(usize),
    #[error("only a search would run on {backend}; clustering itself runs on the CPU")]
    BackendUnused { backend: String },
    #[error("every row has the same label, so there is no silhouette")]
    OneLabel,
    #[error("in {layout}, every row is the same, so the result says nothing")]
    LayoutIsOnePoint { layout: &'static str },
}

fn hundredths(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}

impl serde::Serialize for Warning {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
