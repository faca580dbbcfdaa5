//! What comes before a map of cells: components from raw counts or other rows, and the correction of their batches.
//!
//! It is a call of its own, whose scores any other call takes as data. So the map's stages know nothing of cells.

mod batches;
mod counts;
mod fit;
mod reducer;
mod reduction;

pub use fit::reduce;
pub use reducer::{Correction, Reducer};
pub use reduction::Reduction;
