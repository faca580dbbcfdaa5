//! The constants of UMAP's forces, as `umap_forces.cuh` reads them.

use bytemuck::{Pod, Zeroable};
use nearfold_core::backend::UmapForces;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Forces {
    a: f32,
    b: f32,
    repulsion: f32,
    negative_rate: f32,
    tiny: f32,
    softening: f32,
    clip: f32,
    beta_1: f32,
    beta_2: f32,
    epsilon: f32,
    group: u32,
    max_groups: u32,
    windows: u32,
}

impl Forces {
    pub fn new(UmapForces { a, b, repulsion, negative_rate, momentum }: UmapForces, windows: usize) -> Self {
        Self {
            a,
            b,
            repulsion,
            negative_rate,
            tiny: UmapForces::TINY,
            softening: UmapForces::SOFTENING,
            clip: UmapForces::CLIP,
            beta_1: momentum,
            beta_2: UmapForces::BETA_2,
            epsilon: UmapForces::EPSILON,
            group: UmapForces::GROUP as u32,
            max_groups: (UmapForces::MAX_NEGATIVES / UmapForces::GROUP) as u32,
            windows: windows as u32,
        }
    }
}
