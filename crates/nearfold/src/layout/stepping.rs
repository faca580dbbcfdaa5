//! Takes an optimiser through its steps, and shows its progress and its layout on the way.

use nearfold_core::backend::Kernels;
use nearfold_core::method::Optimizer;
use nearfold_core::{Context, Error, Result, Warning};

use crate::call::{Run, Snapshot};
use crate::neighbors::Duplicates;

/// Iterations or epochs between progress reports.
const STRIDE: usize = 10;
/// Beyond this many rows, a stride on a few cores may take a second, so each step reports and can be the last.
const SLOW_CPU_ROWS: usize = 10_000;
/// On a GPU, a stride moves at most this many rows in all, unless it is a single step.
const GPU_STRIDE_ROWS: usize = 40_000_000;
/// Beyond this many rows, each report waits for the GPU. Otherwise all steps would be queued at once, and the run could
/// no longer be stopped.
const SLOW_GPU_ROWS: usize = 2_000_000;

/// Runs all steps, unless the optimiser or the viewer of the snapshots ends them early.
pub fn step<B: Kernels>(
    run: &Run<'_, B>,
    optimizer: &mut impl Optimizer<B>,
    (rows, duplicates): (usize, Option<&Duplicates>),
    context: Context<'_>,
) -> Result<()> {
    let (snapshots, mut total, mut done) = (run.call.settings.snapshots.as_ref(), optimizer.total(), 0);
    let stride = match run.on_gpu() {
        true => (GPU_STRIDE_ROWS / rows.max(1)).clamp(1, STRIDE),
        false if rows > SLOW_CPU_ROWS => 1,
        false => STRIDE,
    };
    let interval = snapshots.map_or(usize::MAX, |snapshots| snapshots.interval);
    if interval == 0 {
        return Err(Error::option("snapshots", "every 0", "the interval must be at least 1"));
    }
    while done < total {
        let count = (stride - done % stride).min(interval - done % interval).min(total - done);
        optimizer.advance(count)?;
        total = optimizer.total();
        done = total.min(done + count);
        if let Some(snapshots) = snapshots.filter(|_| done % interval == 0) {
            let shown =
                run.backend.to_host(expand_duplicates(run.backend, optimizer.layout()?, duplicates)?)?;
            if (snapshots.viewer)(Snapshot { iteration: done, layout: shown.view() }).is_break()
                && done < total
            {
                context.warn(Warning::Stopped { done, total });
                break;
            }
        }
        if rows > SLOW_GPU_ROWS {
            run.backend.synchronize()?;
        }
        context.report(done, total)?;
    }
    Ok(())
}

/// The optimiser's layout, with each duplicate in the place of its first.
pub(super) fn expand_duplicates<B: Kernels>(
    backend: &B,
    layout: B::Dense,
    duplicates: Option<&Duplicates>,
) -> Result<B::Dense> {
    let Some(duplicates) = duplicates else { return Ok(layout) };
    backend.select_rows(&backend.as_table(layout), &duplicates.groups)
}
