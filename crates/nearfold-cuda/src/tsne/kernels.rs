//! What the launches of a t-SNE iteration share.

use crate::runtime::Module;

pub(super) static GRADIENT: Module = module!("tsne_gradient");

/// The percentage of L1 to keep as shared memory. Kernels run side by side only if they agree on it, and the attraction
/// caches positions in the rest.
const SHARED_PERCENT: usize = 25;
/// The driver adds this to each block's shared memory.
const RESERVED_BYTES: usize = 1024;
/// What a `BlockTeam` takes to sum `f32` values.
pub(super) const BLOCK_SUM_BYTES: usize = 128;

/// The carveout that gives [`SHARED_PERCENT`] to a kernel whose blocks have so many `bytes` of shared memory. The driver
/// fills the carveout with blocks and only then adds their reserves, which for small blocks would take all of L1.
pub(super) fn carveout(bytes: usize) -> i32 {
    (SHARED_PERCENT * bytes / (bytes + RESERVED_BYTES)) as i32
}
