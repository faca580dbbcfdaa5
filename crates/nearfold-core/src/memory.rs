//! The running total of a call's memory, made before any work.
//!
//! Each stage has an `estimate` function beside the code that allocates. Sizes are `f64`, so that none overflows.

use std::ops::Add;

use crate::options::SearchPlan;
use crate::progress::Stage;

/// Bytes, by where they lie.
#[derive(Debug, Clone, Copy, Default)]
pub struct Memory {
    /// On the host, whatever the back end.
    pub host: f64,
    /// On the back end: the table, its copies and the search's working space.
    pub input: f64,
    /// On the back end: lists, scores, the graph and the optimiser.
    pub layout: f64,
}

impl Memory {
    pub fn host(host: f64) -> Self {
        Self { host, ..Self::default() }
    }

    pub fn input(input: f64) -> Self {
        Self { input, ..Self::default() }
    }

    pub fn layout(layout: f64) -> Self {
        Self { layout, ..Self::default() }
    }
}

impl Add for Memory {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            host: self.host + other.host,
            input: self.input + other.input,
            layout: self.layout + other.layout,
        }
    }
}

/// The most bytes at any time, and when.
#[derive(Debug, Clone, Copy, Default)]
pub struct Peak {
    pub bytes: u64,
    pub stage: Stage,
}

#[derive(Debug, Default)]
pub struct Estimate {
    pub rows: usize,
    /// Of the table, as the stages so far leave it; 0 without data.
    pub columns: usize,
    /// The table's stored entries, while it is sparse.
    pub entries: Option<usize>,
    /// The length of the longest neighbour lists.
    pub k: usize,
    /// How the table's rows are searched among themselves, if they are.
    pub search: Option<SearchPlan>,
    /// Whether the back end has memory of its own.
    pub on_gpu: bool,
    /// The stage whose needs are being added.
    pub stage: Stage,
    /// What earlier stages have left allocated.
    pub held: Memory,
    moments: Vec<(Stage, Memory)>,
}

impl Estimate {
    /// For whatever does not grow with the input.
    const FIXED_BYTES: f64 = 1.5e6;
    /// A column's statistics and scaling, and their partial sums.
    const COLUMN_BYTES: f64 = 256.0;

    pub fn new(rows: usize, columns: usize, entries: Option<usize>, on_gpu: bool) -> Self {
        let held = Memory::host(Self::FIXED_BYTES + Self::COLUMN_BYTES * columns as f64);
        Self { rows, columns, entries, on_gpu, held, ..Self::default() }
    }

    /// Notes a moment at which `more` is allocated beside what is held.
    pub fn record_peak(&mut self, more: Memory) {
        self.moments.push((self.stage, self.held + more));
    }

    /// The highest `share` of any moment.
    pub fn peak(&self, share: impl Fn(Memory) -> f64) -> Peak {
        let peak = |&(stage, memory)| Peak { bytes: share(memory).ceil() as u64, stage };
        self.moments.iter().map(peak).max_by_key(|peak| peak.bytes).unwrap_or_default()
    }

    /// A matrix with this many values for each row.
    pub fn dense_bytes(&self, columns: usize) -> f64 {
        (size_of::<f32>() * columns) as f64 * self.rows as f64
    }

    /// Each row's `k` indices and distances.
    pub fn list_bytes(&self, k: usize) -> f64 {
        2.0 * self.dense_bytes(k)
    }

    /// One copy of the sparse table, or of its transpose.
    pub fn sparse_bytes(&self) -> f64 {
        self.entries.map_or(0.0, |entries| 8.0 * (entries as f64 + 2.0 * (self.rows + self.columns) as f64))
    }

    /// The sparse table's transpose on the host, and on a GPU both forms.
    pub fn sparse_copies(&self) -> Memory {
        Memory::host(self.sparse_bytes()) + Memory::input(2.0 * self.sparse_bytes() * f64::from(self.on_gpu))
    }

    /// The host's copy of what comes from a GPU or goes to it. The CPU back end needs none.
    pub fn transfer(&self, bytes: f64) -> Memory {
        Memory::host(bytes * f64::from(self.on_gpu))
    }
}
