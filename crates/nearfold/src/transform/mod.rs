//! Places new rows on a model's map: preprocess, find their neighbours among the fitted rows, and descend.

mod absent;
mod cache;
mod chunks;
mod memory;
mod placer;
mod search;
mod vote;

pub use chunks::prepare;
pub use memory::copied_rows;
pub use placer::{Placement, Placer};
pub use vote::Prediction;
