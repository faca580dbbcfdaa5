//! Options of the reduction that comes before a map of cells: from raw counts to components, and batch correction.

use super::by_name::Options;
use super::checks::{at_least_one, check_components, not_negative, positive};
use super::declare::{DEFAULT_SEED, options};
use super::pca::{PcaOptions, PcaSolver};
use super::search::{SearchOptions, SearchPlan};
use super::shape::InputShape;
use crate::error::{Result, require};

/// Components of counts, or of wide data whose batches are corrected.
const USUAL_COMPONENTS: usize = 30;
/// Dense rows up to this wide, such as components or markers, are corrected as they are.
const MOST_UNREDUCED_COLUMNS: usize = 128;

options! {
    /// Options of a reduction. Its `arcsinh`, `standardize` and `pca` are those of the search that follows.
    ReduceOptions {
        /// The data is raw counts of genes: normalise each cell, take log1p, keep the variable genes, scale them,
        /// and reduce them to `pca` components, by default 30.
        counts: bool = false;
        /// Normalise each cell's counts to this total.
        target_sum: f32 = ReducePlan::USUAL_TARGET_SUM, check: positive;
        /// Keep this many of the most variable genes.
        genes: usize => Option<usize>, default_text: "those marked highly_variable, or else 2000",
            check: at_least_one;
        /// Clip each gene at this many standard deviations from its mean.
        clip: f32 = 10.0, check: positive;
        /// How strongly Harmony mixes the batches: its theta.
        diversity: f32 = 2.0, check: not_negative;
        /// The random seed. The same seed gives the same result, at any number of threads.
        seed: u64 = DEFAULT_SEED;
    }
    plan ReducePlan {
        /// The steps that come before any correction.
        #[serde(skip)]
        steps: SearchPlan,
        /// Whether the number of components is the usual one, which may be lowered.
        #[serde(skip)]
        has_usual_components: bool,
    }
}

impl ReducePlan {
    pub const USUAL_TARGET_SUM: f32 = 10_000.0;
    /// The number of variable genes, unless it is set or the data marks them.
    pub const USUAL_GENES: usize = 2000;
}

impl ReduceOptions {
    /// Refuses an option that has nothing to act on, and says whether there is anything to do.
    #[doc(hidden)]
    pub fn applies(&self, has_batches: bool) -> Result<bool> {
        let counts = self.counts == Some(true);
        for (name, set) in [
            ("target_sum", self.target_sum.is_some()),
            ("genes", self.genes.is_some()),
            ("clip", self.clip.is_some()),
        ] {
            require(counts || !set, name, "set", "the data is not taken as counts")?;
        }
        require(
            has_batches || self.diversity.is_none(),
            "diversity",
            "set",
            "there are no batches to correct",
        )?;
        Ok(counts || has_batches)
    }

    #[doc(hidden)]
    pub fn resolve(
        &self,
        search: &SearchOptions,
        shape: InputShape,
        has_batches: bool,
    ) -> Result<ReducePlan> {
        self.check()?;
        self.applies(has_batches)?;
        search.check_steps()?;
        let (plan, metric, columns) =
            (self.declared_plan(), search.chosen_metric(), shape.columns.unwrap_or(0));
        let needs = format!("the metric {metric} needs the values as they are");
        require(metric.takes_coordinates(), if plan.counts { "counts" } else { "batch" }, "set", needs)?;
        require(
            !plan.counts || search.arcsinh.is_none(),
            "arcsinh",
            "set",
            "with counts the values get log1p instead",
        )?;
        let reduces = plan.counts || shape.entries.is_some() || columns > MOST_UNREDUCED_COLUMNS;
        let usual = reduces.then(|| usual_components(shape.rows, columns));
        let steps = SearchOptions::new()
            .arcsinh(search.arcsinh.clone())
            .standardize(search.standardize)
            .pca(search.pca.or(usual));
        Ok(ReducePlan { steps: steps.resolve(shape)?, has_usual_components: search.pca.is_none(), ..plan })
    }
}

impl SearchOptions {
    /// These options for the scores of a reduction, which has taken their `arcsinh`, `standardize` and `pca`.
    #[must_use]
    pub fn after_reduction(self) -> Self {
        self.arcsinh(None).standardize(None).pca(None)
    }
}

impl PcaOptions {
    /// The search options of a reduction to these components, of data with so many `rows` and `columns`.
    #[doc(hidden)]
    pub fn for_reduction(&self, rows: usize, columns: usize, is_counts: bool) -> Result<SearchOptions> {
        let solver = self.solver.unwrap_or_default();
        require(solver == PcaSolver::Auto, "solver", solver, "counts and batches choose their own")?;
        self.dims.map_or(Ok(()), |dims| check_components("dims", dims, rows, columns))?;
        let usual = (!is_counts).then(|| usual_components(rows, columns));
        Ok(SearchOptions::new().standardize(self.standardize).pca(self.dims.or(usual)))
    }
}

fn usual_components(rows: usize, columns: usize) -> usize {
    USUAL_COMPONENTS.min(rows).min(columns).max(1)
}
