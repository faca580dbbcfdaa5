//! Places new rows on a fixed UMAP map.

use nearfold_core::backend::{Anchors, UmapPlacing};
use nearfold_core::{Matrix, Result};

use super::forces::Forces;
use crate::anchors;
use crate::device::Dense;
use crate::runtime::{ByValue, Cuda, Module};

static PLACING: Module = module!("umap_placing");
/// As in `place_umap_narrow`.
const NARROW_DIMS: usize = 5;

pub(crate) fn place(
    cuda: &Cuda,
    map: &Dense,
    pool: &Dense,
    anchors: &Anchors,
    spec: &UmapPlacing,
) -> Result<Matrix> {
    let kernel = if map.columns <= NARROW_DIMS { "place_umap_narrow" } else { "place_umap_wide" };
    let (steps, epochs) = (cuda.buffer_of(&spec.steps)?, spec.steps.len() as u32);
    let forces = ByValue(Forces::new(spec.forces, UmapPlacing::WINDOWS));
    anchors::place(cuda, (&PLACING, kernel), map, anchors, &[&pool.values, &steps, &epochs, &forces])
}
