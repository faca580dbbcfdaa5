//! Hands a result to the caller, on the host or where it is. Both fail with `not_finite` if the result is so.

use nearfold_core::backend::Kernels;
use nearfold_core::{DeviceMatrix, Error, Matrix, Result, Stage};

use super::run::Run;

pub fn to_host<B: Kernels>(
    run: &Run<'_, B>,
    stage: Stage,
    result: B::Dense,
    not_finite: Error,
) -> Result<Matrix> {
    run.stage(stage, |_| {
        let result = run.backend.to_host(result)?;
        result.view().check_finite("the result").map_err(|_| not_finite).map(|()| result)
    })
}

pub fn to_device<B: Kernels>(
    run: &Run<'_, B>,
    stage: Stage,
    result: B::Dense,
    not_finite: Error,
) -> Result<DeviceMatrix> {
    run.stage(stage, |_| {
        let (backend, table) = (run.backend, run.backend.as_table(result));
        backend
            .column_stats(&table)
            .map_err(|error| if let Error::NotFinite { .. } = error { not_finite } else { error })?;
        // A table becomes a matrix again only by a copy.
        backend.export(backend.select_rows(&table, &Vec::from_iter(0..backend.shape(&table).0 as u32))?)
    })
}
