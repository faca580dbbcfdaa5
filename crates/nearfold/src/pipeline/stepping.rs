//! Takes an optimiser through its steps, and shows its progress and its layout on the way.

use std::ops::ControlFlow;
use std::sync::Arc;

use nearfold_core::Context;
use nearfold_core::backend::Backend;

use crate::copies::Copies;
use crate::{Error, MatrixView, Report, Result};

/// Iterations or epochs between progress reports.
const STRIDE: usize = 10;
/// Beyond this many rows, a stride on a few cores may take a second, so each step reports and can be the last.
const SLOW_CPU_ROWS: usize = 10_000;

pub(super) fn stride(report: &Report) -> usize {
    if report.backend == crate::Backend::Cpu && report.rows > SLOW_CPU_ROWS { 1 } else { STRIDE }
}

/// A layout part of the way through a run.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Snapshot<'a> {
    /// The iterations or epochs so far, over all phases.
    pub iteration: usize,
    /// The coordinates of each row, in the input's order.
    pub layout: MatrixView<'a>,
}

type Viewer = dyn Fn(Snapshot<'_>) -> ControlFlow<()> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Snapshots {
    pub interval: usize,
    pub viewer: Arc<Viewer>,
}

/// Who follows a run on a back end.
pub(super) struct Stepping<'a, B> {
    pub backend: &'a B,
    pub snapshots: Option<&'a Snapshots>,
    pub copies: Option<&'a Copies>,
    pub context: Context<'a>,
    pub stride: usize,
}

impl<B: Backend> Stepping<'_, B> {
    /// The optimiser's layout, with each copy in the place of its first.
    pub fn of_all_rows(&self, layout: B::Dense) -> Result<B::Dense> {
        let Some(copies) = self.copies else { return Ok(layout) };
        self.backend.select_rows(&self.backend.as_table(layout), &copies.groups)
    }

    /// Runs `total` steps, unless the viewer stops them.
    pub fn run<O>(
        &self,
        total: usize,
        optimizer: &mut O,
        advance: fn(&mut O, usize) -> Result<()>,
        layout: fn(&O) -> Result<B::Dense>,
        warnings: &mut Vec<String>,
    ) -> Result<()> {
        let (interval, mut done) = (self.snapshots.map_or(usize::MAX, |snapshots| snapshots.interval), 0);
        if interval == 0 {
            return Err(Error::option("snapshots", "every 0", "the interval must be at least 1"));
        }
        while done < total {
            let count = (self.stride - done % self.stride).min(interval - done % interval).min(total - done);
            advance(optimizer, count)?;
            done += count;
            if let Some(snapshots) = self.snapshots.filter(|_| done % interval == 0) {
                let shown = self.backend.download(&self.of_all_rows(layout(optimizer)?)?)?;
                if (snapshots.viewer)(Snapshot { iteration: done, layout: shown.view() }).is_break()
                    && done < total
                {
                    warnings.push(format!("the run was stopped after {done} of its {total} steps"));
                    break;
                }
            }
            self.context.report(done, total)?;
        }
        Ok(())
    }
}
