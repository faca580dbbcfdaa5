//! From the graph to the map: the initialisation, and the method's optimiser.

mod embedding;
mod fit;
mod init;
mod stepping;

pub use embedding::{Embedding, FittedMap};
pub use fit::{fit, fit_on_device};
