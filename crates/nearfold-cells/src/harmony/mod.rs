//! Batch correction by Harmony (Korsunsky et al. 2019), and of new rows by Symphony (Kang et al. 2021).
//!
//! Both give each row soft memberships of some clusters, regress each cluster's rows on their batches, and subtract
//! from a row its batches' effects, weighted by its memberships.

mod cells;
mod clusters;
mod fit;
mod groups;
mod kernels;
mod passes;
mod ridge;
mod shrinkage;
mod symphony;

pub use fit::{Corrected, bytes, correct};
pub use groups::Covariate;
pub use symphony::Reference;
