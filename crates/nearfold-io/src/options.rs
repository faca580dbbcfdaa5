//! What the user can say about how files are read.

use std::path::PathBuf;

use crate::budget::Budget;
use crate::condition::Condition;
use crate::progress::Progress;
use crate::provenance::Provenance;
use crate::text::number::DecimalMark;
use crate::text::{Delimiter, TextEncoding};

/// Large enough to keep many threads busy, and small beside a matrix that is worth streaming.
const CHUNK_BYTES: usize = 2 << 20;

/// The column that [`ReadOptions::name_files`] adds.
pub const FILE_COLUMN: &str = "file";

/// The column that says from which input a pooled row comes.
pub const SAMPLE_COLUMN: &str = "sample";

/// Whether a matrix is taken as raw counts, whose empty cells and droplets are then dropped.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Counts {
    #[default]
    Never,
    /// If it is of [genes](crate::Assay::Genes), and holds only whole numbers from 0 up.
    Detect,
    /// Any other value is an error.
    Always,
}

/// Which columns make the matrix.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Columns {
    /// Every column of numbers, but for ids, labels, dates and an earlier map.
    #[default]
    Numeric,
    /// Each is a name, a number from 1, a range such as `3-10`, `all`, a pattern such as `CD*`, or `@FILE`.
    Only(Vec<String>),
    /// Columns such as `umap1` and `umap2`, for whichever of these stems comes last in the file. Failing that, a map
    /// under other names, such as `UMAP_1`, and then `Numeric`.
    Numbered(&'static [&'static str]),
    /// Exactly these, put in this order; `Numeric` if the file does not name its columns.
    Named(Vec<String>),
}

impl Columns {
    /// Whether the user has asked for this column by name.
    pub(crate) fn lists(&self, name: &str) -> bool {
        matches!(self, Self::Only(wanted) if wanted.iter().any(|each| each.trim().eq_ignore_ascii_case(name)))
    }
}

/// What to do with an empty field, a null or NaN.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Missing {
    #[default]
    Error,
    /// Its row is left out.
    Drop,
    /// It takes its column's mean.
    Mean,
    /// It stays, as NaN: a matrix of distances may leave one triangle blank.
    Keep,
}

#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    pub columns: Columns,
    /// How many columns a model needs. If a table has exactly this many numeric columns, all are embedded.
    pub expected_columns: Option<usize>,
    /// The columns, such as `column3`, that were carried when a model was fitted on a table without a header.
    pub expected_carried: Vec<String>,
    /// The columns that a model was fitted on, if they include one of vectors.
    pub expected_vectors: Vec<String>,
    /// Whether a table's columns of true and false are data, as 1 and 0.
    pub booleans: bool,
    /// Columns not to embed.
    pub exclude: Vec<String>,
    /// Columns that must be carried, such as one of batches, even if they hold numbers or are among the annotations.
    pub carry: Vec<String>,
    /// Whether annotations of numbers, as in AnnData's `obs`, are carried too.
    pub all_annotations: bool,
    /// If a table has at least so many columns of measurements beside a [`Columns::Numbered`] map, they join the map in
    /// the matrix, and are not carried as text.
    pub features_beside_map: Option<usize>,
    /// Whether a table with a map and one other column of numbers gives the map, and is not refused.
    pub prefers_map: bool,
    /// Whether AnnData gives `raw/X`, if it has that and no matrix is named.
    pub prefers_raw: bool,
    /// Whether the variable genes that an earlier run chose count as marked.
    pub earlier_genes: bool,
    pub counts: Counts,
    /// Whether a large matrix of counts may stay in its file, for [`Dataset::with_sparse_rows`](crate::Dataset).
    pub streamed: bool,
    /// Tables whose columns are joined to the rows in turn, by id or by sample.
    pub metadata: Vec<PathBuf>,
    /// What a row must meet, all of them, to be kept.
    pub conditions: Vec<Condition>,
    /// The most rows to keep of each input.
    pub subsample: Option<usize>,
    /// For choosing a subsample.
    pub seed: u64,
    /// The column that holds the labels.
    pub labels: Option<String>,
    /// Whether a file of labels is matched by position even if it has ids, and metadata if its ids match none.
    pub ignore_ids: bool,
    /// The sheet, array, HDF5 element or kind of 10x feature to read.
    pub key: Option<String>,
    /// Whether the file's columns are the points.
    pub transpose: bool,
    pub missing: Missing,
    /// Whether to undo the spillover that an FCS file records.
    pub compensate: bool,
    /// Whether an FCS file is compensated if the map that it holds was made so.
    pub compensate_as_recorded: bool,
    /// Whether a model needs compensated rows: FCS files are then compensated, and others get a warning.
    pub must_be_compensated: bool,
    /// The channels or principal components that a model was fitted on.
    pub fitted: Provenance,
    /// Whether rows from several files get a column that says from which. It is their labels, if they have none.
    pub name_files: bool,
    /// Whether the first row names the columns; detected if `None`.
    pub header: Option<bool>,
    /// Detected if `None`.
    pub decimal: Option<DecimalMark>,
    /// Detected if `None`.
    pub delimiter: Option<Delimiter>,
    /// Detected if `None`.
    pub encoding: Option<TextEncoding>,
    /// Whether the caller takes a sparse matrix. If not, its zeros are filled in.
    pub sparse: bool,
    /// Whether [`Dataset::exact`] must have the file's value in every column, as for a model with an origin.
    pub exact: bool,
    /// About how much of a file is parsed at a time.
    pub chunk_bytes: Option<usize>,
    /// The most threads to use; every core if `None`.
    pub threads: Option<usize>,
    /// Dense values beyond it go to a temporary file.
    pub budget: Budget,
    pub progress: Progress,
}

impl ReadOptions {
    /// Whether the user has asked for only some of the rows.
    pub fn chooses_rows(&self) -> bool {
        !self.conditions.is_empty() || self.subsample.is_some()
    }

    pub(crate) fn needs_whole_inputs(&self) -> bool {
        self.chooses_rows() || !self.metadata.is_empty()
    }

    /// The columns that must be carried or tested.
    pub(crate) fn named_columns(&self) -> impl Iterator<Item = &String> {
        self.carry.iter().chain(self.conditions.iter().map(|condition| &condition.column))
    }

    /// Where else a file may have its raw counts, as advice.
    pub(crate) fn other_counts(&self) -> &'static str {
        match self.key.as_deref().map(|key| key.trim_matches('/')) {
            Some("layers/counts") => "--key raw/X",
            Some("raw/X") => "--layer counts",
            _ => "--layer counts or --key raw/X",
        }
    }

    pub(crate) fn chunk_bytes(&self) -> usize {
        self.chunk_bytes.unwrap_or(CHUNK_BYTES).max(1)
    }

    /// Whether a matrix's value stops the reading.
    #[inline]
    pub(crate) fn refuses(&self, value: f32) -> bool {
        value.is_infinite() | (value.is_nan() & (self.missing == Missing::Error))
    }
}
