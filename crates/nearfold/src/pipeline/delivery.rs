//! A result goes where its data came from: to the host, or nowhere if the data was on a GPU.

use nearfold_core::backend::Backend;

use crate::{DeviceMatrix, Error, Input, Matrix, Result};

/// The result on the host; or no rows there, and the result on the device. Fails with `not_finite` unless it is.
pub(super) fn deliver<B: Backend>(
    backend: &B,
    result: B::Dense,
    data: Option<Input<'_>>,
    not_finite: Error,
) -> Result<(Matrix, Option<DeviceMatrix>)> {
    let explain = |error| if matches!(error, Error::NotFinite { .. }) { not_finite } else { error };
    let Some(Input::Device(_)) = data else {
        let result = backend.download(&result)?;
        return result.view().check_finite("the result").map_err(explain).map(|()| (result, None));
    };
    let table = backend.as_table(result);
    backend.column_stats(&table).map_err(explain)?;
    let (rows, columns) = backend.shape(&table);
    // A table becomes a matrix again only by a copy.
    let copy = backend.select_rows(&table, &(0..rows as u32).collect::<Vec<_>>())?;
    Ok((Matrix::new(Vec::new(), 0, columns)?, Some(backend.export(copy)?)))
}
