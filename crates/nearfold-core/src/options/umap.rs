//! Options of UMAP. The defaults are umap-learn's.

use super::by_name::Options;
use super::checks::{at_least_two, not_negative, positive, satisfies, within};
use super::curve::fit_curve;
use super::declare::{DEFAULT_SEED, options};
use super::density::DensityPlan;
use super::init::Init;
use super::landmarks::Landmarks;
use super::search::{SearchOptions, SearchPlan};
use super::shape::InputShape;
use super::value::choice_options;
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

named_choice! {
    /// How far apart the numeric targets of two rows are.
    TargetMetric("target_metric") {
        /// `‖x − y‖`.
        #[default]
        Euclidean = "euclidean",
        /// `Σ |x − y|`.
        Manhattan = "manhattan",
        /// `max |x − y|`.
        Chebyshev = "chebyshev",
        /// `1 − cos(x, y)`.
        Cosine = "cosine",
        /// Cosine distance after subtracting each row's mean.
        Correlation = "correlation",
        /// For one column of ordered classes: an edge is weakened by the difference between its rows.
        Ordinal = "ordinal",
    }
}
choice_options!(GraphKind, TargetMetric);

/// As in umap-learn, densMAP runs this many more epochs.
const DENSITY_EPOCHS: usize = 200;
/// The kernels count an edge twice at each end, as umap-learn's older optimiser does. Its newer one counts it once, and
/// keeps more neighbours. Adam ignores the forces' scale, so twice the repulsion gives about that balance.
pub(crate) const REPULSION_GAIN: f32 = 2.0;
/// Adam's, in a fit of [`MOMENTUM_EPOCHS`] or more. It lets sheets and branches spread out without tearing.
const MOMENTUM: f32 = 0.8;
const MOMENTUM_EPOCHS: usize = 150;

options! {
    /// Options of UMAP.
    UmapOptions {
        /// The number of dimensions of the map, up to 100.
        dims: usize = 2, check: within(1, 100), value_name: "D";
        /// Neighbours for each row, counting the row itself. More favour the overall shape over local detail.
        neighbors: usize, default: 15, check: at_least_two, value_name: "K";
        /// How close points may sit on the map. A lower value packs clusters more tightly.
        min_dist: f32, default: 0.1, check: not_negative;
        /// The distance over which similarity falls off beyond `min_dist`.
        spread: f32, default: 1.0, check: within(1e-3, 1e3);
        /// The parameter a of the similarity curve 1 / (1 + a r^2b). Set it together with `b`.
        a: f32, default_text: "fitted to `min_dist` and `spread`", check: positive;
        /// The parameter b of that curve.
        b: f32, default_text: "fitted with `a`", check: within(0.01, 4.0);
        /// The number of passes over the graph.
        epochs: usize, default_text: "500 up to 10,000 rows, 200 above, and 200 more with `density`",
            check: within(0, 1_000_000_000);
        /// Multiplies the length of every step.
        learning_rate: f32 = 1.0, check: positive;
        /// How many random rows repel a row, for each unit of edge weight in each epoch.
        negative_samples: usize = 5, check: within(0, 1000);
        /// Multiplies the repulsion.
        repulsion_strength: f32 = 1.0, check: not_negative;
        /// Weight the edges by distance (fuzzy), or all alike (binary).
        graph: GraphKind = GraphKind::Fuzzy;
        /// How many of a row's nearest neighbours get the full weight.
        local_connectivity: f32 = 1.0, check: not_negative;
        /// From 0, where an edge needs both rows to list each other, to 1, where either is enough.
        mix_ratio: f32 = 1.0, check: within(0.0, 1.0);
        /// Count each set of equal rows as one row, even if they are too few to crowd out other neighbours.
        unique: bool = false, serde(skip_serializing_if = "std::ops::Not::not");
        /// Cut the edges between rows that are this far apart or more, or none with inf. A row that is left without an
        /// edge lies beyond the map's rim.
        disconnection_distance: f32, default_text: "1 under Jaccard, Dice and Hellinger distance, otherwise inf",
            check: satisfies(|distance| distance > 0.0, "it must be a positive number");
        /// How much the labels or targets count against the data in a supervised map, from 0 to 1.
        label_weight: f32, default: 0.5, check: within(0.0, 1.0);
        /// The distance between numeric targets. Ordinal is for one column of ordered classes.
        target_metric: TargetMetric, default: TargetMetric::Euclidean, value_name: "METRIC";
        /// Neighbours for each row among the numeric targets, counting the row itself.
        target_neighbors: usize, default_text: "as many as `neighbors`", check: at_least_two, value_name: "K";
        /// Give dense groups less room on the map than diffuse ones, as densMAP does.
        density: bool, default: false;
        /// How much density counts against the neighbours.
        density_weight: f32, default: 2.0, check: not_negative;
        /// The share of the run, at its end, in which density counts.
        density_share: f32, default: 0.3, check: within(0.0, 1.0), value_name: "SHARE";
        /// Added to the variance of the map's log radii, which keeps the density's force finite.
        density_shift: f32, default: 0.1, check: not_negative;
        /// The initial layout.
        init: Init, default: Init::Spectral;
        /// Fit only this many rows, or this fraction of them, and place the rest on their map.
        landmarks: Landmarks, default_text: "fit all", value_name: "N|FRACTION";
        /// The random seed. The same seed gives the same result, at any number of threads.
        seed: u64 = DEFAULT_SEED;
        ..search: SearchOptions => SearchPlan;
    }
    plan UmapPlan {
        /// Counts the row itself.
        neighbors: usize,
        /// `None`, like `spread`, when `a` and `b` are given.
        min_dist: Option<f32>,
        spread: Option<f32>,
        a: f32,
        b: f32,
        epochs: usize,
        /// `None` without labels.
        label_weight: Option<f32>,
        #[serde(flatten)]
        targets: Option<TargetPlan>,
        #[serde(skip_serializing_if = "Option::is_none")]
        disconnection_distance: Option<f32>,
        #[serde(skip_serializing_if = "Option::is_none")]
        density: Option<DensityPlan>,
        /// Whether the run goes on from a finished map, and so takes short steps at the full repulsion.
        #[serde(skip)]
        resumes: bool,
        /// `None` when the initial layout is supplied.
        init: Option<Init>,
    }
}

#[doc(hidden)]
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize)]
pub struct TargetPlan {
    pub target_metric: TargetMetric,
    /// Counts the row itself.
    pub target_neighbors: usize,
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
        UmapForces {
            a: self.a,
            b: self.b,
            repulsion: REPULSION_GAIN * self.repulsion_strength,
            negative_rate,
            momentum: if self.resumes || self.epochs < MOMENTUM_EPOCHS {
                UmapForces::LOW_MOMENTUM
            } else {
                MOMENTUM
            },
        }
    }
}

impl UmapOptions {
    #[doc(hidden)]
    pub fn resolve(&self, shape: InputShape, context: Context<'_>) -> Result<UmapPlan> {
        let search = self.search_options().resolve(shape)?;
        self.check()?;
        let plan = self.declared_plan();
        shape.refuse_with_graph(&[
            ("neighbors", self.neighbors.is_some()),
            ("graph", self.graph.is_some()),
            ("local_connectivity", self.local_connectivity.is_some()),
            ("mix_ratio", self.mix_ratio.is_some()),
            ("unique", plan.unique),
            ("disconnection_distance", self.disconnection_distance.is_some()),
        ])?;
        if let Some(count) = self.local_connectivity.filter(|&count| count != 1.0) {
            require(
                self.graph != Some(GraphKind::Binary),
                "local_connectivity",
                count,
                "a binary graph weighs all edges alike",
            )?;
        }
        let label_weight = self.label_weight.unwrap_or(default::label_weight);
        require(
            shape.labels || self.label_weight.is_none(),
            "label_weight",
            label_weight,
            "no labels supervise the layout",
        )?;
        let neighbors = match shape.edges {
            Some(edges) => edges.div_ceil(2 * shape.rows) + 1,
            None => shape.neighborhood_size(self.neighbors, default::neighbors, context)?,
        };
        let (curve, (a, b)) = self.curve()?;
        Ok(UmapPlan {
            neighbors,
            min_dist: curve.map(|curve| curve.0),
            spread: curve.map(|curve| curve.1),
            a,
            b,
            epochs: self.epochs_for(shape.rows),
            label_weight: shape.labels.then_some(label_weight),
            targets: self.target_plan(shape, neighbors, context)?,
            disconnection_distance: self.longest_edge(shape, search.metric),
            density: self.density_plan(shape, &search)?,
            init: shape.init(self.init, default::init, plan.dims, context)?,
            search,
            ..plan
        })
    }

    /// The epochs of a small input, which has the most.
    pub fn most_steps(&self) -> usize {
        self.epochs_for(0)
    }

    /// Whether numeric targets are expected.
    #[doc(hidden)]
    pub fn has_target_metric(&self) -> bool {
        self.target_metric.is_some()
    }

    pub(super) fn epochs_for(&self, rows: usize) -> usize {
        let more = if self.density == Some(true) { DENSITY_EPOCHS } else { 0 };
        self.epochs.unwrap_or(more + if rows <= 10_000 { 500 } else { 200 })
    }

    /// At the largest distance of a bounded metric, two rows have nothing in common.
    fn longest_edge(&self, shape: InputShape, metric: Metric) -> Option<f32> {
        let is_bounded = shape.edges.is_none() && (metric.compares_sets() || metric == Metric::Hellinger);
        self.disconnection_distance.or(is_bounded.then_some(1.0)).filter(|distance| distance.is_finite())
    }

    fn target_plan(
        &self,
        shape: InputShape,
        neighbors: usize,
        context: Context<'_>,
    ) -> Result<Option<TargetPlan>> {
        let Some(columns) = shape.targets else {
            let unused = "no numeric targets supervise the layout";
            require(self.target_metric.is_none(), "target_metric", "set", unused)?;
            return require(self.target_neighbors.is_none(), "target_neighbors", "set", unused)
                .map(|()| None);
        };
        let target_metric = self.target_metric.unwrap_or(default::target_metric);
        if target_metric == TargetMetric::Ordinal {
            require(
                columns == 1,
                "target_metric",
                target_metric,
                format!("the targets have {columns} columns"),
            )?;
            require(
                self.target_neighbors.is_none(),
                "target_neighbors",
                "set",
                "ordinal targets have no neighbours",
            )?;
        }
        let has_angles =
            columns > 1 || !matches!(target_metric, TargetMetric::Cosine | TargetMetric::Correlation);
        require(has_angles, "target_metric", target_metric, "the targets have only one column")?;
        let searched = InputShape { neighbors: None, ..shape };
        let target_neighbors =
            searched.neighborhood_size_as("target_neighbors", self.target_neighbors, neighbors, context)?;
        Ok(Some(TargetPlan { target_metric, target_neighbors }))
    }

    fn density_plan(&self, shape: InputShape, search: &SearchPlan) -> Result<Option<DensityPlan>> {
        let usual = DensityPlan {
            weight: default::density_weight,
            share: default::density_share,
            shift: default::density_shift,
        };
        DensityPlan::resolve(
            self.density.unwrap_or(default::density),
            [self.density_weight, self.density_share, self.density_shift],
            usual,
            (shape, search),
        )
    }

    /// `(min_dist, spread)` where they apply, and `(a, b)`.
    fn curve(&self) -> Result<(Option<Pair>, Pair)> {
        match (self.a, self.b) {
            (None, None) => {
                let spread = self.spread.unwrap_or(default::spread);
                let min_dist = self.min_dist.unwrap_or(default::min_dist);
                require(
                    min_dist <= spread,
                    "min_dist",
                    min_dist,
                    format!("it must not exceed spread, {spread}"),
                )?;
                Ok((Some((min_dist, spread)), fit_curve(min_dist, spread)))
            }
            (Some(a), Some(b)) => {
                let alone = self.min_dist.is_none() && self.spread.is_none();
                require(alone, "a", a, "min_dist or spread is set too, and they describe the same curve")?;
                Ok((None, (a, b)))
            }
            (Some(a), None) => Err(Error::option("a", a, "b must be set with it")),
            (None, Some(b)) => Err(Error::option("b", b, "a must be set with it")),
        }
    }
}

type Pair = (f32, f32);
