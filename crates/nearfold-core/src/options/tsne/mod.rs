//! Options of t-SNE. The defaults are openTSNE's.

mod declaration;
mod perplexity;
mod resolve;

pub use declaration::{AffinityKind, RepulsionMethod, TsneOptions, TsnePhase, TsnePlan};
