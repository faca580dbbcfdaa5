//! The initialisation: the layout from which an optimiser starts.

mod compute;
pub mod spectral;
mod supplied;

pub use compute::{InitPlan, Scale, compute, estimate, rescale};
pub(crate) use supplied::MOST_SPREAD;
pub use supplied::{Supplied, check_supplied};
