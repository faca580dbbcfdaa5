//! UMAP on the GPU.

mod forces;
mod optimizer;
mod placing;

pub(crate) use optimizer::optimizer_bytes;
pub(crate) use placing::place;
