//! Options of the neighbour search.

use super::DEFAULT_SEED;
use super::declare::builder;
use super::shape::InputShape;
use crate::choice::named_choice;
use crate::context::Context;
use crate::error::{Result, require};
use crate::metric::{Measure, Metric};

named_choice! {
    /// How neighbours are found.
    SearchMethod("search") {
        /// Exact where that is about as fast, otherwise approximate.
        #[default]
        Auto = "auto",
        /// Every row is compared with every other.
        Exact = "exact",
        /// Through an index, with effort raised until measured recall reaches its target.
        Approximate = "approximate",
    }
}

builder! {
    /// How rows are prepared and compared. The steps run in this order: arcsinh, standardise, reduce, measure.
    SearchOptions {
        /// Replace each value by `asinh(x / cofactor)`: one cofactor, or one for each column. A cofactor of 0 leaves its
        /// column as it is. Default: no.
        arcsinh: Vec<f32>,
        /// Centre each column and scale it to unit variance. Default: no.
        standardize: bool,
        /// Reduce the data to this many principal components. Default: keep it whole.
        pca: usize,
        /// Default: Euclidean.
        metric: Metric,
        /// Default: auto.
        method: SearchMethod,
        /// The share of true neighbours that an approximate search must find. Default: 0.99.
        recall: f64,
    }
}

#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct SearchPlan {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arcsinh: Option<Vec<f32>>,
    pub standardize: bool,
    pub pca: Option<usize>,
    pub metric: Metric,
    #[serde(rename = "search")]
    pub method: SearchMethod,
    pub recall: f64,
}

impl SearchPlan {
    /// See [`SearchOptions::ignores_shift`].
    pub fn ignores_shift(&self) -> bool {
        self.standardize || self.pca.is_some() || Measure::of(self.metric).is_length()
    }
}

impl Default for SearchPlan {
    fn default() -> Self {
        SearchOptions::new().plan()
    }
}

impl SearchOptions {
    /// Whether adding a constant to a column changes nothing. It does under cosine, correlation and the inner product,
    /// unless the data is standardised or reduced first.
    pub fn ignores_shift(&self) -> bool {
        self.plan().ignores_shift()
    }

    fn plan(&self) -> SearchPlan {
        SearchPlan {
            arcsinh: self.arcsinh.clone(),
            standardize: self.standardize.unwrap_or(false),
            pca: self.pca,
            metric: self.metric.unwrap_or_default(),
            method: self.method.unwrap_or_default(),
            recall: self.recall.unwrap_or(0.99),
        }
    }

    #[doc(hidden)]
    pub fn resolve(&self, shape: InputShape) -> Result<SearchPlan> {
        shape.check()?;
        let plan @ SearchPlan { recall, metric, .. } = self.plan();
        require(recall > 0.0 && recall <= 1.0, "recall", recall, "it must be above 0 and at most 1")?;
        if let (Some(dims), Some(columns)) = (self.pca, shape.columns.filter(|_| !shape.distinct)) {
            super::pca::check_components("pca", dims, shape.rows, columns)?;
        }
        for (name, set) in [
            ("arcsinh", self.arcsinh.is_some()),
            ("standardize", self.standardize == Some(true)),
            ("pca", self.pca.is_some()),
        ] {
            require(!set || shape.columns.is_some(), name, "set", "there is no data to prepare")?;
        }
        if let Some((cofactors, columns)) = self.arcsinh.as_ref().zip(shape.columns) {
            let (count, each) =
                (cofactors.len(), format!("it takes one cofactor, or one for each of the {columns} columns"));
            require(count == 1 || count == columns, "arcsinh", format!("{count} numbers"), each)?;
            cofactors.iter().try_for_each(|&cofactor| super::not_negative("arcsinh", cofactor).map(drop))?;
        }
        let stays_sparse = shape.entries.is_some() && self.pca.is_none();
        require(
            !(stays_sparse && self.method == Some(SearchMethod::Approximate)),
            "search",
            SearchMethod::Approximate,
            "sparse rows are searched exactly, unless they are reduced with pca",
        )?;
        require(
            !(stays_sparse && plan.standardize) || Measure::of(metric).is_length(),
            "standardize",
            "set",
            format!(
                "centring would make sparse data dense, and the metric {metric} depends on it; reduce the data with pca too"
            ),
        )?;
        Ok(plan)
    }
}

builder! {
    /// Options of a neighbour search on its own.
    KnnOptions {
        /// Neighbours for each row, not counting the row itself. Default: 15.
        k: usize,
        /// How rows are prepared and compared.
        search: SearchOptions,
        /// Default: 0.
        seed: u64,
    }
}

#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub struct KnnPlan {
    pub k: usize,
    #[serde(flatten)]
    pub search: SearchPlan,
    pub seed: u64,
}

impl KnnOptions {
    const K: usize = 15;

    #[doc(hidden)]
    pub fn resolve(&self, shape: InputShape, context: Context<'_>) -> Result<KnnPlan> {
        let search = self.search.clone().unwrap_or_default().resolve(shape)?;
        let k = shape.neighbor_count("k", self.k, Self::K, context)?;
        Ok(KnnPlan { k, search, seed: self.seed.unwrap_or(DEFAULT_SEED) })
    }
}
