//! What the launches of a t-SNE iteration share.

use crate::runtime::Module;

pub(super) static GRADIENT: Module = module!("tsne_gradient");
/// The percentage of L1 kept as shared memory. Kernels that run side by side must agree on it. The attraction
/// caches positions in the rest, and is slower with less.
pub(super) const CARVEOUT: i32 = 28;
