//! The kernel modules that several files of the search launch.

use crate::runtime::Module;

pub(super) static IVF: Module = module!("ivf");
pub(super) static SHORTLIST: Module = module!("shortlist");
/// The size of a block in every kernel of the search.
pub(super) const THREADS: usize = 256;
