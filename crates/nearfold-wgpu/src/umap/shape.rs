//! How a layout's rows are padded to whole vectors, and the kernels for that width.

use nearfold_core::{Error, Result};

use crate::device::padded_width;
use crate::kernels::{UMAP_2, UMAP_4, UMAP_16, UMAP_100};
use crate::runtime::Module;

#[derive(Clone, Copy)]
pub(super) struct PaddedShape {
    pub module: &'static Module,
    /// The columns, with padding.
    pub width: usize,
    /// The vectors that hold them.
    pub parts: usize,
}

impl PaddedShape {
    pub fn new(dims: usize) -> Result<Self> {
        let module = match dims {
            ..=2 => &UMAP_2,
            3..=4 => &UMAP_4,
            5..=16 => &UMAP_16,
            17..=100 => &UMAP_100,
            _ => {
                return Err(Error::Backend(format!(
                    "this back end lays out up to 100 dimensions, not {dims}"
                )));
            }
        };
        Ok(Self { module, width: padded_width(dims), parts: dims.div_ceil(4) })
    }

    /// The operations in one force between two rows.
    pub fn pair_work(&self) -> usize {
        40 + 20 * self.parts
    }
}
