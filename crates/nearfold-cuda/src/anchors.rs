//! What the transforms of all methods share; see `kernels/anchors.cuh`.

use nearfold_core::backend::{Anchors, Device};
use nearfold_core::{Matrix, Result};

use crate::device::Dense;
use crate::runtime::{Argument, Cuda, LaunchConfig, Module};

const THREADS: usize = 64;

/// Runs a kernel that takes the anchors and then `rest`, and returns the new rows' positions.
pub(crate) fn place(
    cuda: &Cuda,
    (module, kernel): (&Module, &'static str),
    map: &Dense,
    anchors: &Anchors,
    rest: &[&dyn Argument],
) -> Result<Matrix> {
    let (rows, weights) = (cuda.buffer_of(&anchors.rows)?, cuda.buffer_of(&anchors.weights)?);
    let (keys, positions) = (cuda.buffer_of(&anchors.keys)?, cuda.upload(anchors.start.view())?);
    let [count, k, dims] = [positions.rows, anchors.k, positions.columns].map(|count| count as u64);
    let first = struct_arg![map.values, rows, weights, keys, positions.values, count, k, dims];
    let arguments = [&[&first as &dyn Argument], rest].concat();
    cuda.launch(module, kernel, LaunchConfig::threads(positions.rows, THREADS), &arguments)?;
    cuda.download(&positions)
}
