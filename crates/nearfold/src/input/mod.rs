//! What a caller gives: data, or a later stage that it has computed itself.

mod distances;
mod inputs;
mod labels;
mod raw;

pub use distances::Distances;
pub use inputs::{Inputs, Source};
pub use labels::Labels;
pub use raw::{RawData, RawRows};
