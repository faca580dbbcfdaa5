//! The steps of the search in shards, for rows that do not fit in one place.
//!
//! Each row joins a few overlapping shards, chosen so that it shares one with nearly all of its neighbours. Each shard
//! is searched on its own, and a row's lists are merged. The callers decide where the rows wait meanwhile: in the
//! host's memory, in a file, or on a cluster.

mod cells;
mod linkage;
mod merge;
mod plan;
mod router;
mod searches;

pub use cells::Cells;
pub use merge::merge_lists;
pub use plan::{ATTEMPTS, ShardPlan, ShardSample, ShardSizes};
pub use router::Router;
pub use searches::{check_shard_rows, least_shard_rows, shard_memory, shard_search, stretches};
