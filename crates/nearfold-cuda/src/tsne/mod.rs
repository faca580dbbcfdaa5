//! t-SNE on the GPU.

mod kernels;
mod mesh;
mod optimizer;
mod placing;
mod points;
mod repulsion;
mod settings;
mod tree;

pub(crate) use optimizer::optimizer_bytes;
pub(crate) use placing::{place, repulsion_at};
