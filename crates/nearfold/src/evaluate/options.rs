//! Options of an evaluation, and their defaults.

use nearfold_core::setters;

use super::survey::neighbor_count;
use crate::{Error, Metric, Result};

/// scikit-learn's default, UMAP's neighbourhood, and one wider than t-SNE's.
const NEIGHBORS: [usize; 3] = [5, 15, 50];
const VOTERS: usize = 10;

/// Options of [`Engine::evaluate`](crate::Engine::evaluate).
#[derive(Debug, Clone, Default, PartialEq)]
pub struct EvaluateOptions<'a> {
    pub(super) metric: Option<Metric>,
    pub(super) standardize: Option<bool>,
    neighbors: Option<Vec<usize>>,
    pub(super) labels: Option<&'a [u32]>,
    voters: Option<usize>,
    pub(super) sample: Option<usize>,
    pub(super) seed: Option<u64>,
}

impl<'a> EvaluateOptions<'a> {
    /// Every option at its default.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// The distance between the data's rows; in the layout it is always Euclidean. Default: Euclidean.
        metric: Metric,
        /// First centre each of the data's columns and scale it to unit variance. Default: no.
        standardize: bool,
        /// The sizes of neighbourhood to score, each below half the rows. Default: 5, 15 and 50.
        neighbors: Vec<usize>,
        /// Each row's class, for the accuracy and the silhouette. Default: none.
        labels: &'a [u32],
        /// How many of a row's nearest in the layout vote on its class. Default: 10.
        voters: usize,
        /// The most rows to score. Each is measured against all rows. Default: 5,000.
        sample: usize,
        /// Picks the sample. Default: 0.
        seed: u64,
    }

    /// Distinct and rising.
    pub(super) fn resolve_neighbors(&self, rows: usize, warnings: &mut Vec<String>) -> Result<Vec<usize>> {
        // From half the rows up, the worst possible ranks no longer give a trustworthiness of 0.
        let limit = (rows, (rows - 1) / 2);
        let mut sizes = match &self.neighbors {
            None => {
                NEIGHBORS.iter().map(|&k| neighbor_count("neighbors", None, k, limit, warnings)).collect()
            }
            Some(asked) if asked.is_empty() => {
                Err(Error::option("neighbors", "empty", "it must hold at least one size"))
            }
            Some(asked) => asked
                .iter()
                .map(|&k| neighbor_count("neighbors", Some(k), k, limit, warnings))
                .collect::<Result<Vec<_>>>(),
        }?;
        sizes.sort_unstable();
        sizes.dedup();
        Ok(sizes)
    }

    /// `None` without labels.
    pub(super) fn resolve_voters(&self, rows: usize, warnings: &mut Vec<String>) -> Result<Option<usize>> {
        match (self.labels, self.voters) {
            (None, None) => Ok(None),
            (None, Some(voters)) => Err(Error::option("voters", voters, "there are no labels to vote on")),
            (Some(_), voters) => {
                neighbor_count("voters", voters, VOTERS, (rows, rows - 1), warnings).map(Some)
            }
        }
    }
}
