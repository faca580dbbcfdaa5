//! Where streamed rows lie, and what is known of them.

use std::sync::{Arc, Mutex};

use nearfold_core::backend::ColumnStats;
use nearfold_core::{Context, Matrix, MatrixView};

use crate::call::Blocks;
use crate::preprocess::preprocessor::Preprocessor;
use crate::preprocess::steps::UnitRows;

#[derive(Clone)]
pub struct Streamed<'a> {
    pub(super) input: MatrixView<'a>,
    /// The input's rows that count, unless all do.
    pub(super) chosen: Option<Vec<u32>>,
    pub blocks: Blocks,
    pub(super) preprocessor: Preprocessor,
    /// A last step, if every row has a direction, and so none needs its mark.
    pub(super) unmarked: Option<UnitRows>,
    pub stats: ColumnStats,
    /// Those after normalising, if that was known to come next.
    pub(super) normalized_stats: Option<Box<ColumnStats>>,
    /// Those of the rows as they are now, if a start will need them.
    pub(super) scores: Option<Arc<Scores>>,
    /// A length in the preprocessed rows, times this, is a length in the input.
    pub unit: f64,
}

/// The rows' leading components, once a pass has found them.
pub(super) struct Scores {
    pub width: usize,
    pub seed: u64,
    pub found: Mutex<Option<Matrix>>,
}

impl Streamed<'_> {
    pub fn row_count(&self) -> usize {
        self.chosen.as_ref().map_or(self.input.rows(), Vec::len)
    }

    /// After preprocessing.
    pub fn columns(&self) -> usize {
        self.stats.mean.len()
    }

    pub(super) fn input_rows(&self, rows: &[u32]) -> Vec<u32> {
        rows.iter().map(|&row| self.chosen.as_ref().map_or(row, |chosen| chosen[row as usize])).collect()
    }

    /// For a pass that can be stopped, but is too small a part of its stage to move the progress.
    pub(super) fn context(&self) -> Context<'_> {
        self.blocks.log.context(self.blocks.log.running().unwrap_or_default()).part(0.0, 0.0)
    }
}
