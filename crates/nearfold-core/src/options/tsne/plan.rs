//! What t-SNE's options resolve to for one input.

use super::{AffinityKind, RepulsionMethod, TsneOptions};
use crate::backend::{Perplexity, TsneProfile};
use crate::context::Context;
use crate::error::{Result, require};
use crate::metric::Measure;
use crate::options::search::SearchPlan;
use crate::options::shape::InputShape;
use crate::options::{DEFAULT_SEED, Init, positive, within};

#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize)]
pub struct TsnePhase {
    pub iterations: usize,
    pub exaggeration: f32,
    pub momentum: f32,
    pub learning_rate: f32,
}

#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub struct TsnePlan {
    pub dims: usize,
    /// The largest.
    pub perplexity: f32,
    pub perplexities: Vec<f32>,
    pub affinities: AffinityKind,
    pub neighbors: usize,
    /// `None` when the start is supplied.
    pub init: Option<Init>,
    pub early: TsnePhase,
    pub main: TsnePhase,
    pub late: TsnePhase,
    pub dof: f32,
    pub max_step: f32,
    pub repulsion: RepulsionMethod,
    pub grid_spacing: f32,
    pub theta: f32,
    #[serde(flatten)]
    pub search: SearchPlan,
    pub seed: u64,
}

impl TsnePlan {
    pub fn affinities(&self) -> Perplexity<'_> {
        Perplexity { perplexities: &self.perplexities, square: Measure::of(self.search.metric).is_length() }
    }

    pub fn phases(&self) -> [TsnePhase; 3] {
        [self.early, self.main, self.late]
    }

    pub fn iterations(&self) -> usize {
        self.phases().iter().map(|phase| phase.iterations).sum()
    }

    /// The method that will run, on a back end with this profile.
    pub fn repulsion_for(&self, rows: usize, profile: TsneProfile) -> RepulsionMethod {
        match self.repulsion {
            RepulsionMethod::Auto if rows <= profile.exact_rows => RepulsionMethod::Exact,
            RepulsionMethod::Auto if self.dims == 2 && rows > profile.tree_rows => RepulsionMethod::Fft,
            RepulsionMethod::Auto => RepulsionMethod::BarnesHut,
            method => method,
        }
    }
}

const MAX_ITERATIONS: usize = 1_000_000_000;

/// A small map is sparse, so a point's few nearest carry much of its repulsion, and those need a finer mesh.
fn usual_spacing(rows: usize, dof: f32) -> f32 {
    (0.4 * (rows as f32 / 40_000.0).powf(0.25)).clamp(0.25, 0.4) * dof.min(1.0).sqrt()
}

impl TsneOptions {
    #[doc(hidden)]
    pub fn resolve(&self, shape: InputShape, context: Context<'_>) -> Result<TsnePlan> {
        let search = self.search.clone().unwrap_or_default().resolve(shape)?;
        require(!shape.labels, "labels", "set", "only UMAP can be supervised")?;
        let dims = within("dims", self.dims.unwrap_or(2), 1, 3)?;
        let (perplexities, neighbors) = self.scales(shape, context)?;
        let dof = within("dof", self.dof.unwrap_or(1.0), 0.05, 100.0)?;
        if let Some(factor) = self.late_exaggeration {
            require(self.late_iterations != Some(0), "late_exaggeration", factor, "late_iterations is 0")?;
        }
        let max_step = self.max_step.unwrap_or(5.0);
        require(max_step > 0.0, "max_step", max_step, "it must be a positive number")?;
        let learning_rate = self.learning_rate.map(|rate| positive("learning_rate", rate)).transpose()?;
        let phase = |names: [&'static str; 3],
                     iterations: usize,
                     exaggeration: f32,
                     momentum: Option<f32>| {
            let momentum = momentum.unwrap_or(0.8);
            require((0.0..1.0).contains(&momentum), names[2], momentum, "it must be at least 0 and below 1")?;
            Ok(TsnePhase {
                iterations: within(names[0], iterations, 0, MAX_ITERATIONS)?,
                exaggeration: positive(names[1], exaggeration)?,
                momentum,
                learning_rate: learning_rate.unwrap_or(shape.rows as f32 / exaggeration),
            })
        };
        Ok(TsnePlan {
            dims,
            perplexity: perplexities.iter().copied().fold(0.0, f32::max),
            perplexities,
            affinities: self.affinities.unwrap_or_default(),
            neighbors,
            init: shape.init(self.init, Init::Pca, dims, context)?,
            early: phase(
                ["early_iterations", "early_exaggeration", "early_momentum"],
                self.early_iterations.unwrap_or(250),
                self.early_exaggeration.unwrap_or(12.0),
                self.early_momentum,
            )?,
            main: phase(
                ["iterations", "exaggeration", "momentum"],
                self.iterations.unwrap_or(500),
                self.exaggeration.unwrap_or(1.0),
                self.momentum,
            )?,
            late: phase(
                ["late_iterations", "late_exaggeration", "momentum"],
                self.late_iterations.unwrap_or(if self.late_exaggeration.is_some() { 100 } else { 0 }),
                self.late_exaggeration.unwrap_or(4.0),
                self.momentum,
            )?,
            dof,
            max_step,
            repulsion: self.repulsion_method(dims)?,
            grid_spacing: within(
                "grid_spacing",
                self.grid_spacing.unwrap_or(usual_spacing(shape.rows, dof)),
                0.05,
                2.0,
            )?,
            theta: within("theta", self.theta.unwrap_or(0.5), 0.0, 1.0)?,
            search,
            seed: self.seed.unwrap_or(DEFAULT_SEED),
        })
    }

    fn repulsion_method(&self, dims: usize) -> Result<RepulsionMethod> {
        let method = self.repulsion.unwrap_or_default();
        let planar = "it works in 2 dimensions only; use barnes-hut";
        require(method != RepulsionMethod::Fft || dims == 2, "repulsion", method, planar)?;
        if let Some(spacing) = self.grid_spacing {
            let has_mesh = dims == 2
                && self.theta.is_none()
                && matches!(method, RepulsionMethod::Auto | RepulsionMethod::Fft);
            require(has_mesh, "grid_spacing", spacing, "only fft repulsion has a mesh")?;
        }
        let Some(theta) = self.theta else { return Ok(method) };
        let has_tree = matches!(method, RepulsionMethod::Auto | RepulsionMethod::BarnesHut);
        require(has_tree, "theta", theta, format!("it belongs to barnes-hut, and repulsion is {method}"))?;
        Ok(RepulsionMethod::BarnesHut)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::options::SearchOptions;

    fn resolve(options: TsneOptions, rows: usize) -> Result<(TsnePlan, Vec<crate::Warning>)> {
        let log = crate::Log::default();
        options
            .resolve(InputShape::data(rows, 5), log.context(Default::default()))
            .map(|plan| (plan, log.warnings()))
    }

    #[test]
    fn neighbours_follow_perplexity_and_rates_follow_rows() {
        let (plan, warnings) = resolve(TsneOptions::new().perplexity(100.0), 1200).unwrap();
        assert_eq!((plan.neighbors, plan.early.learning_rate, plan.main.learning_rate), (300, 100.0, 1200.0));
        assert!(warnings.is_empty());
    }

    #[test]
    fn a_default_is_lowered_but_an_explicit_value_is_refused() {
        let (plan, warnings) = resolve(TsneOptions::new(), 31).unwrap();
        assert_eq!((plan.perplexity, plan.neighbors, warnings.len()), (10.0, 30, 1));
        let error = resolve(TsneOptions::new().perplexity(31.0), 31).unwrap_err();
        assert_eq!(error.to_string(), "perplexity is 31, but the data has 31 rows, which allows at most 30");
    }

    #[test]
    fn impossible_values_are_refused_by_name() {
        let new = TsneOptions::new;
        for (options, name) in [
            (new().perplexity(f32::NAN), "perplexity"),
            (new().perplexity(0.0), "perplexity"),
            (new().neighbors(0), "neighbors"),
            (new().dims(4), "dims"),
            (new().dims(3).repulsion(RepulsionMethod::Fft), "repulsion"),
            (new().theta(0.5).repulsion(RepulsionMethod::Exact), "theta"),
            (new().theta(2.0), "theta"),
            (new().theta(0.5).grid_spacing(0.3), "grid_spacing"),
            (new().late_exaggeration(4.0).late_iterations(0), "late_exaggeration"),
            (new().dof(0.0), "dof"),
            (new().perplexities(vec![]), "perplexities"),
            (new().perplexities(vec![5.0, f32::NAN]), "perplexities"),
            (new().perplexity(5.0).affinities(AffinityKind::Uniform), "perplexity"),
            (new().momentum(1.0), "momentum"),
            (new().early_exaggeration(-1.0), "early_exaggeration"),
            (new().learning_rate(f32::INFINITY), "learning_rate"),
            (new().search(SearchOptions::new().pca(6)), "pca"),
        ] {
            assert!(
                resolve(options, 500).unwrap_err().to_string().starts_with(&format!("{name} is ")),
                "{name}"
            );
        }
    }
}
