//! The leading components of streamed rows, which stand in for them when a map starts.
//!
//! A sample gives the axes. The scores take a pass, so they join one that the search makes anyway.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use nearfold_core::backend::Kernels;
use nearfold_core::init::InitPlan;
use nearfold_core::random::{Key, Purpose};
use nearfold_core::table::pca::{self, Components};
use nearfold_core::table::{DenseTable, outliers};
use nearfold_core::{Context, Matrix, Result, Rows};

use super::state::{Scores, Streamed};
use crate::call::MOST_EARLY_SCORES;

/// Beyond the map's dimensions. They guide a spectral start, and sharpen the leading ones.
const SPARE_SCORES: usize = 5;

impl Scores {
    fn wanted(plan: &InitPlan) -> Arc<Self> {
        Arc::new(Self { width: plan.dims + SPARE_SCORES, seed: plan.seed, found: Mutex::default() })
    }

    fn found(&self) -> MutexGuard<'_, Option<Matrix>> {
        self.found.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Streamed<'_> {
    /// Says that [`into_scores`](Self::into_scores) will follow.
    pub fn expect_scores(&mut self, plan: &InitPlan) {
        self.scores = Some(Scores::wanted(plan)).filter(|scores| scores.width <= MOST_EARLY_SCORES);
    }

    pub fn into_scores<B: Kernels>(mut self, backend: &B, plan: &InitPlan) -> Result<Matrix> {
        let scores = self.scores.get_or_insert_with(|| Scores::wanted(plan)).clone();
        if scores.found().is_none() {
            self.visit_tables(backend, self.context(), |_, _, _, _| Ok(()))?;
        }
        Ok(scores.found().take().expect("a pass has found them"))
    }

    /// As [`map_blocks`](Self::map_blocks), with each block on the back end. This pass finds any scores that are wanted.
    pub fn visit_tables<B: Kernels>(
        &self,
        backend: &B,
        context: Context<'_>,
        visit: impl Fn(&B, usize, &B::Table<'_>, Context<'_>) -> Result<()> + Sync,
    ) -> Result<()> {
        let Some(scores) = self.scores.as_deref().filter(|scores| scores.found().is_none()) else {
            let visited = self.map_blocks(backend, context, |backend, first, block, context| {
                block.with_table(backend, |table| visit(backend, first, table, context))
            });
            return visited.map(drop);
        };
        let axes = self.axes(backend, scores)?;
        let basis = axes.basis(1.0, axes.axes.columns());
        let all =
            self.stack_blocks(backend, basis.columns(), context, |backend, first, table, context| {
                visit(backend, first, table, context)?;
                // The same bits from blocks of any size.
                backend.project_rows(table, &axes.map, basis.view())
            })?;
        *scores.found() = Some(all);
        Ok(())
    }

    fn axes<B: Kernels>(&self, backend: &B, &Scores { width, seed, .. }: &Scores) -> Result<Components> {
        let (rows, fetch) = (self.row_count(), |rows: &[u32]| self.fetch(backend, rows));
        let sample = outliers::inliers(rows, &self.stats, seed, |rows| fetch(rows).map(Rows::Dense))?
            .unwrap_or_else(|| Key::new(seed, Purpose::PcaRows).sample(rows, pca::SKETCH_ROWS));
        let sample = DenseTable::new(backend, backend.to_device(fetch(&sample)?)?, 1.0)?;
        pca::sketch(backend, &sample, (width, pca::Sketch::USUAL), seed)
    }
}
