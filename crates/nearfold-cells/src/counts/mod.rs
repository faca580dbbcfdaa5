//! The usual way from raw counts to principal components, in three passes over the matrix, which stays sparse.
//!
//! 1. [`GeneMoments`] of the normalised counts, from which the [`variable_genes`] and their scales follow.
//! 2. The [`Covariance`] of those [`ScaledGenes`].
//! 3. Their projection.

mod covariance;
mod moments;
mod normalize;
mod scaled;
mod variable;

pub use covariance::Covariance;
pub use moments::GeneMoments;
pub use normalize::{log_normalized, total};
pub use scaled::ScaledGenes;
pub use variable::variable_genes;
