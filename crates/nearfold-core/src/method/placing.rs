//! How a model of any method places new rows.

use serde::{Deserialize, Deserializer, Serialize};

use super::dispatch::MapOptions;
use super::tsne::placing as tsne;
use super::umap::placing as umap;
use crate::backend::{Anchors, Bytes, Kernels, TsnePlacing, UmapPlacing, Weighing};
use crate::data::{Matrix, MatrixView};
use crate::error::Result;
use crate::metric::Metric;
use crate::options::{SearchOptions, SearchPlan, TsneRecord, UmapRecord};

/// It is stored with the model, so a later release's defaults cannot move rows. Changed forces need a new variant.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "method", rename_all = "lowercase")]
pub enum PlacePlan {
    Tsne(tsne::Plan),
    Umap(umap::Plan),
}

/// Evaluates an expression with the plan of whichever method.
macro_rules! with_plan {
    ($any:expr, |$plan:ident| $body:expr) => {
        match $any {
            PlacePlan::Tsne($plan) => $body,
            PlacePlan::Umap($plan) => $body,
        }
    };
}

impl PlacePlan {
    pub fn method(&self) -> &'static str {
        match self {
            Self::Tsne(_) => "tsne",
            Self::Umap(_) => "umap",
        }
    }

    pub fn neighbors(&self) -> usize {
        with_plan!(self, |plan| plan.neighbors)
    }

    /// Takes as many neighbours as the `other` plan does, if that is more.
    pub fn widen_to(&mut self, other: &Self) {
        with_plan!(self, |plan| plan.neighbors = plan.neighbors.max(other.neighbors()));
    }

    /// Whether a plan that was read from a file can run on a map of `dims` dimensions.
    pub fn is_valid(&self, dims: usize) -> bool {
        self.neighbors() >= 1 && with_plan!(self, |plan| plan.is_valid(dims))
    }

    /// The distance, as the model searches by it, from which a fitted row is no neighbour.
    pub fn disconnection_distance(&self) -> Option<f32> {
        if let Self::Umap(plan) = self { plan.disconnection_distance } else { None }
    }

    /// The options with which to go on from a fit of so many distinct `rows`, from the `record` of its plan. They take
    /// rows that are preprocessed already.
    pub fn fit_options<'de, D: Deserializer<'de>>(
        &self,
        record: D,
        search: &SearchPlan,
        rows: usize,
    ) -> std::result::Result<MapOptions, D::Error> {
        let search = SearchOptions::new().metric(search.metric).method(search.method).recall(search.recall);
        Ok(match self {
            Self::Tsne(_) => {
                MapOptions::Tsne(TsneRecord::deserialize(record)?.into_options(rows).search(search))
            }
            Self::Umap(plan) => {
                let options = UmapRecord::deserialize(record)?.into_options(rows);
                MapOptions::Umap(plan.with_own_repulsion(options).search(search))
            }
        })
    }

    /// How a new row's distances under this metric become weights.
    pub fn weighing(&self, metric: Metric) -> Weighing<'_> {
        with_plan!(self, |plan| plan.weighing(metric))
    }
}

/// What repels new rows from a map, computed once and kept in host memory.
pub enum RepulsionCache {
    Tsne((Matrix, TsnePlacing)),
    Umap((Matrix, UmapPlacing)),
}

impl RepulsionCache {
    pub fn new<B: Kernels>(backend: &B, map: MatrixView<'_>, plan: &PlacePlan, seed: u64) -> Result<Self> {
        match plan {
            PlacePlan::Tsne(plan) => plan.prepare(backend, map).map(Self::Tsne),
            PlacePlan::Umap(plan) => Ok(Self::Umap(plan.prepare(map, seed))),
        }
    }

    /// What [`new`](Self::new) takes, on the host or on a back end that computes there.
    pub fn bytes(map: MatrixView<'_>, plan: &PlacePlan) -> Bytes {
        with_plan!(plan, |plan| plan.bytes(map))
    }

    pub fn place<B: Kernels>(&self, backend: &B, map: MatrixView<'_>, anchors: &Anchors) -> Result<Matrix> {
        let map = backend.load(map)?;
        match self {
            Self::Tsne((field, descent)) => {
                backend.place_tsne(&map, &backend.load(field.view())?, anchors, descent)
            }
            Self::Umap((pool, descent)) => {
                backend.place_umap(&map, &backend.load(pool.view())?, anchors, descent)
            }
        }
    }
}
