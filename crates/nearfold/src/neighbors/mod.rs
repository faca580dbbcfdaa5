//! Each row's nearest neighbours: searched or supplied, among the rows themselves or in a reference.

mod blockwise;
mod duplicate_index;
mod duplicates;
mod knn;
mod neighborhood;
mod reference;
mod search;
mod typical;

pub use duplicate_index::DuplicateIndex;
pub use duplicates::Duplicates;
pub use knn::{Knn, estimate_lists, knn, knn_query};
pub use neighborhood::{Neighborhood, keep_distinct};
pub use reference::Reference;
pub use search::estimate;
pub use typical::{mean_distance, typical_distance};
