//! Takes an optimiser through its steps, and shows its progress and its layout on the way.

use std::ops::ControlFlow;
use std::sync::Arc;

use nearfold_core::Watch;
use nearfold_core::backend::Backend;

use crate::{Error, MatrixView, Result};

/// Iterations or epochs between progress reports.
const STRIDE: usize = 10;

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
    pub watch: Watch<'a>,
}

impl<B: Backend> Stepping<'_, B> {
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
            let count = (STRIDE - done % STRIDE).min(interval - done % interval).min(total - done);
            advance(optimizer, count)?;
            done += count;
            if let Some(snapshots) = self.snapshots.filter(|_| done % interval == 0) {
                let shown = self.backend.download(&layout(optimizer)?)?;
                if (snapshots.viewer)(Snapshot { iteration: done, layout: shown.view() }).is_break()
                    && done < total
                {
                    warnings.push(format!("the run was stopped after {done} of its {total} steps"));
                    break;
                }
            }
            self.watch.report(done, total)?;
        }
        Ok(())
    }
}
