//! Each row's nearest neighbours: searched or supplied, among the rows themselves or in a reference.

mod duplicate_index;
mod duplicates;
mod knn;
mod lists;
mod novelty_scale;
mod reference;
mod search;
mod shards;

pub use duplicate_index::DuplicateIndex;
pub use duplicates::Duplicates;
pub use knn::{Knn, estimate_lists, knn, knn_query};
pub use lists::{NeighborLists, keep_distinct};
pub use novelty_scale::{mean_distance, typical_distance};
pub use reference::Reference;
pub use search::estimate;
pub use shards::distributed;
