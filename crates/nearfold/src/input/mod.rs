//! What a caller gives: data, or a later stage that it has computed itself.

mod distances;
mod inputs;

pub use distances::Distances;
pub use inputs::{Inputs, Source};
