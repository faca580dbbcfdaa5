//! Options of comparing two layouts.

use super::by_name::Options;
use super::checks::at_least_one;
use super::declare::{DEFAULT_SEED, options};
use super::evaluate::{SAMPLE_ROWS, neighbor_count};
use crate::context::Context;
use crate::error::Result;

options! {
    /// Options of comparing two layouts of the same rows.
    CompareOptions {
        /// How many of each row's neighbours are compared between the layouts.
        neighbors: usize, default: 15, value_name: "K";
        /// The most rows to score. Each is measured against all rows.
        sample: usize = SAMPLE_ROWS, check: at_least_one;
        /// The random seed that picks the sample.
        seed: u64 = DEFAULT_SEED;
    }
    plan ComparePlan {
        neighbors: usize,
    }
}

impl CompareOptions {
    /// For at least 3 rows.
    #[doc(hidden)]
    pub fn resolve(&self, rows: usize, context: Context<'_>) -> Result<ComparePlan> {
        self.check()?;
        let neighbors =
            neighbor_count("neighbors", self.neighbors, default::neighbors, (rows, rows - 1), context)?;
        Ok(ComparePlan { neighbors, ..self.declared_plan() })
    }
}
