//! Progress reports, and cancelling through them.

use std::ops::ControlFlow;

use crate::choice::named_choice;

named_choice! {
    /// A step of the pipeline.
    Stage("stage") {
        /// Checking, uploading and preprocessing the input.
        #[default]
        Prepare = "prepare",
        /// Choosing landmarks.
        Select = "select",
        /// Normalising counts, and choosing the variable genes.
        Genes = "genes",
        /// Principal components, as a result or a reduction.
        Pca = "pca",
        /// Correcting batches.
        Harmony = "harmony",
        /// The neighbour search.
        Neighbors = "neighbors",
        /// Affinities or the fuzzy graph.
        Graph = "graph",
        /// The initialisation.
        Start = "start",
        /// The optimiser.
        Layout = "layout",
        /// Placing rows on a fixed map.
        Place = "place",
        /// Finding the graph's communities.
        Cluster = "cluster",
    }
}

/// How far a call has come.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The stage at work.
    pub stage: Stage,
    /// The share of that stage that is done, from 0 to 1. Worker threads may report out of order.
    pub fraction: f64,
}

/// Sees a call's progress, from any of its threads, and may stop it.
pub trait Observer: Send + Sync {
    /// Returning `Break` ends the call with [`Error::Cancelled`](crate::Error::Cancelled).
    fn update(&self, progress: Progress) -> ControlFlow<()>;
}

impl<F: Fn(Progress) -> ControlFlow<()> + Send + Sync> Observer for F {
    fn update(&self, progress: Progress) -> ControlFlow<()> {
        self(progress)
    }
}
