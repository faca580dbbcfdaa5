//! Options of UMAP. The defaults are umap-learn's.

use super::declare::builder;
use super::landmarks::Landmarks;
use super::search::{SearchOptions, SearchPlan};
use super::shape::InputShape;
use super::{DEFAULT_SEED, Init, not_negative, positive, within};
use crate::backend::{Fuzzy, UmapForces};
use crate::choice::named_choice;
use crate::context::Context;
use crate::error::{Error, Result, require};
use crate::metric::Metric;

named_choice! {
    /// How UMAP weighs the edges to a row's neighbours.
    GraphKind("graph") {
        /// By distance, on each row's own scale.
        #[default]
        Fuzzy = "fuzzy",
        /// All alike.
        Binary = "binary",
    }
}

builder! {
    /// Options of UMAP.
    UmapOptions {
        /// The layout's dimensions, up to 100. Default: 2.
        dims: usize,
        /// Neighbours for each row, counting the row itself. Default: 15.
        neighbors: usize,
        /// How close points may sit. Default: 0.1.
        min_dist: f32,
        /// The scale on which similarity falls off beyond `min_dist`. Default: 1.
        spread: f32,
        /// `a` in the similarity `1 / (1 + a r²ᵇ)`; set it with `b`. Default: fitted to `min_dist` and `spread`.
        a: f32,
        /// `b` in that similarity.
        b: f32,
        /// Default: 500 up to 10,000 rows, and 200 above.
        epochs: usize,
        /// A factor on the length of every step. Default: 1.
        learning_rate: f32,
        /// Repelling rows for each unit of edge weight, in each epoch. Default: 5.
        negative_samples: usize,
        /// A factor on each repelling row's force. Default: 1.
        repulsion_strength: f32,
        /// Default: fuzzy.
        graph: GraphKind,
        /// How many neighbours are held with full weight. Default: 1.
        local_connectivity: f32,
        /// From 0, for the intersection of the two directions of an edge, to 1, for their union. Default: 1.
        mix_ratio: f32,
        /// How far labels outweigh the data, from 0 to 1, where they supervise the layout. Default: 0.5.
        label_weight: f32,
        /// Default: spectral.
        init: Init,
        /// Fit only a subset of the rows, and place the rest on its map. Default: fit all.
        landmarks: Landmarks,
        /// How rows are prepared and compared.
        search: SearchOptions,
        /// Default: 0.
        seed: u64,
    }
}

#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub struct UmapPlan {
    pub dims: usize,
    /// Counts the row itself.
    pub neighbors: usize,
    /// `None`, like `spread`, when `a` and `b` are given.
    pub min_dist: Option<f32>,
    pub spread: Option<f32>,
    pub a: f32,
    pub b: f32,
    pub epochs: usize,
    pub learning_rate: f32,
    pub negative_samples: usize,
    pub repulsion_strength: f32,
    pub graph: GraphKind,
    pub local_connectivity: f32,
    pub mix_ratio: f32,
    /// `None` without labels.
    pub label_weight: Option<f32>,
    /// `None` when the start is supplied.
    pub init: Option<Init>,
    #[serde(flatten)]
    pub search: SearchPlan,
    pub seed: u64,
}

impl UmapPlan {
    pub fn fuzzy(&self) -> Fuzzy {
        Fuzzy {
            local_connectivity: self.local_connectivity,
            mix: self.mix_ratio,
            binary: self.graph == GraphKind::Binary,
            signed: self.search.metric == Metric::InnerProduct,
        }
    }

    pub fn forces(&self) -> UmapForces {
        let negative_rate = self.negative_samples as f32;
        UmapForces { a: self.a, b: self.b, repulsion: self.repulsion_strength, negative_rate }
    }
}

const NEIGHBORS: usize = 15;
const MAX_DIMS: usize = 100;
const MAX_EPOCHS: usize = 1_000_000_000;

impl UmapOptions {
    #[doc(hidden)]
    pub fn resolve(&self, shape: InputShape, context: Context<'_>) -> Result<UmapPlan> {
        let search = self.search.clone().unwrap_or_default().resolve(shape)?;
        let dims = within("dims", self.dims.unwrap_or(2), 1, MAX_DIMS)?;
        shape.refuse_with_graph(&[
            ("neighbors", self.neighbors.is_some()),
            ("graph", self.graph.is_some()),
            ("local_connectivity", self.local_connectivity.is_some()),
            ("mix_ratio", self.mix_ratio.is_some()),
        ])?;
        if let Some(count) = self.local_connectivity.filter(|&count| count != 1.0) {
            require(
                self.graph != Some(GraphKind::Binary),
                "local_connectivity",
                count,
                "a binary graph weighs all edges alike",
            )?;
        }
        let label_weight = within("label_weight", self.label_weight.unwrap_or(0.5), 0.0, 1.0)?;
        require(
            shape.labels || self.label_weight.is_none(),
            "label_weight",
            label_weight,
            "no labels supervise the layout",
        )?;
        let neighbors = match shape.edges {
            Some(edges) => edges.div_ceil(2 * shape.rows) + 1,
            None => shape.neighborhood_size(self.neighbors, NEIGHBORS, context)?,
        };
        let (curve, (a, b)) = self.curve()?;
        let usual_epochs = if shape.rows <= 10_000 { 500 } else { 200 };
        Ok(UmapPlan {
            dims,
            neighbors,
            min_dist: curve.map(|curve| curve.0),
            spread: curve.map(|curve| curve.1),
            a,
            b,
            epochs: within("epochs", self.epochs.unwrap_or(usual_epochs), 0, MAX_EPOCHS)?,
            learning_rate: positive("learning_rate", self.learning_rate.unwrap_or(1.0))?,
            negative_samples: within("negative_samples", self.negative_samples.unwrap_or(5), 0, 1000)?,
            repulsion_strength: not_negative("repulsion_strength", self.repulsion_strength.unwrap_or(1.0))?,
            graph: self.graph.unwrap_or_default(),
            local_connectivity: not_negative("local_connectivity", self.local_connectivity.unwrap_or(1.0))?,
            mix_ratio: within("mix_ratio", self.mix_ratio.unwrap_or(1.0), 0.0, 1.0)?,
            label_weight: shape.labels.then_some(label_weight),
            init: shape.init(self.init, Init::Spectral, dims, context)?,
            search,
            seed: self.seed.unwrap_or(DEFAULT_SEED),
        })
    }

    /// `(min_dist, spread)` where they apply, and `(a, b)`.
    fn curve(&self) -> Result<(Option<Pair>, Pair)> {
        match (self.a, self.b) {
            (None, None) => {
                let spread = within("spread", self.spread.unwrap_or(1.0), 1e-3, 1e3)?;
                let min_dist = not_negative("min_dist", self.min_dist.unwrap_or(0.1))?;
                require(
                    min_dist <= spread,
                    "min_dist",
                    min_dist,
                    format!("it must not exceed spread, {spread}"),
                )?;
                Ok((Some((min_dist, spread)), super::curve::fit_curve(min_dist, spread)))
            }
            (Some(a), Some(b)) => {
                let alone = self.min_dist.is_none() && self.spread.is_none();
                require(alone, "a", a, "min_dist or spread is set too, and they describe the same curve")?;
                Ok((None, (positive("a", a)?, within("b", b, 0.01, 4.0)?)))
            }
            (Some(a), None) => Err(Error::option("a", a, "b must be set with it")),
            (None, Some(b)) => Err(Error::option("b", b, "a must be set with it")),
        }
    }
}

type Pair = (f32, f32);
