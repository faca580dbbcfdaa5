//! What t-SNE's options resolve to for one input.

use super::declaration::{RepulsionMethod, TsneOptions, TsnePhase, TsnePlan, default};
use crate::backend::{Perplexity, TsneProfile};
use crate::context::Context;
use crate::error::{Result, require};
use crate::metric::Metric;
use crate::options::by_name::Options;
use crate::options::density::DensityPlan;
use crate::options::search::SearchPlan;
use crate::options::shape::InputShape;

impl TsnePlan {
    /// As in scikit-learn, every distance is squared. The inner product has a sign, and is none.
    pub fn affinities(&self) -> Perplexity<'_> {
        Perplexity { perplexities: &self.perplexities, square: self.search.metric != Metric::InnerProduct }
    }

    pub fn phases(&self) -> [TsnePhase; 3] {
        [self.early, self.main, self.late]
    }

    /// The one that gives a finished map its look.
    pub fn last_phase(&self) -> TsnePhase {
        if self.late.iterations > 0 { self.late } else { self.main }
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

/// On a small map much of a point's repulsion comes from its few nearest points, which needs a finer mesh.
fn usual_spacing(rows: usize, dof: f32) -> f32 {
    (0.4 * (rows as f32 / 40_000.0).powf(0.25)).clamp(0.25, 0.4) * dof.min(1.0).sqrt()
}

/// The more rows a map has, the farther it must spread, and momentum takes it there in as many iterations.
///
/// More would keep more neighbours, but at 0.97 separate clusters overshoot: they gather in the map's four quadrants, and
/// shed points into each other.
fn usual_momentum(rows: usize) -> f32 {
    let friction = (0.15 * (100_000.0 / rows as f32).powf(0.7)).clamp(0.07, 0.15);
    (100.0 - (100.0 * friction).round()) / 100.0
}

impl TsneOptions {
    #[doc(hidden)]
    pub fn resolve(&self, shape: InputShape, context: Context<'_>) -> Result<TsnePlan> {
        let search = self.search_options().resolve(shape)?;
        require(!shape.labels, "labels", "set", "only UMAP can be supervised")?;
        self.check()?;
        let plan = self.declared_plan();
        let (perplexities, neighbors) = self.perplexities_and_neighbors(shape, context)?;
        if let Some(factor) = self.late_exaggeration {
            require(self.late_iterations != Some(0), "late_exaggeration", factor, "late_iterations is 0")?;
        }
        let density = self.density_plan(shape, &search)?;
        for (name, set) in [
            ("min_grad_norm", self.min_grad_norm.is_some()),
            ("iterations_without_progress", self.iterations_without_progress.is_some()),
        ] {
            require(
                !set || density.is_none(),
                name,
                "set",
                "density counts only in the iterations that it would skip",
            )?;
        }
        let phase = |iterations, exaggeration, momentum| {
            let learning_rate = self.learning_rate.unwrap_or(shape.rows as f32 / exaggeration);
            TsnePhase { iterations, exaggeration, momentum, learning_rate }
        };
        let [early, main, late] = self.phase_iterations();
        let momentum = self.momentum.unwrap_or(usual_momentum(shape.rows));
        Ok(TsnePlan {
            perplexity: perplexities.iter().copied().fold(0.0, f32::max),
            perplexities,
            neighbors,
            init: shape.init(self.init, default::init, plan.dims, context)?,
            early: phase(
                early,
                self.early_exaggeration.unwrap_or(default::early_exaggeration),
                self.early_momentum.unwrap_or(default::early_momentum),
            ),
            main: phase(main, self.exaggeration.unwrap_or(default::exaggeration), momentum),
            late: phase(late, self.late_exaggeration.unwrap_or(default::late_exaggeration), momentum),
            repulsion: self.repulsion_method(&plan)?,
            grid_spacing: self.grid_spacing.unwrap_or(usual_spacing(shape.rows, plan.dof)),
            density,
            search,
            ..plan
        })
    }

    /// The iterations of all phases together.
    pub fn most_steps(&self) -> usize {
        self.phase_iterations().into_iter().fold(0, usize::saturating_add)
    }

    fn phase_iterations(&self) -> [usize; 3] {
        [
            self.early_iterations.unwrap_or(default::early_iterations),
            self.iterations.unwrap_or(default::iterations),
            self.late_iterations.unwrap_or(if self.late_exaggeration.is_some() { 100 } else { 0 }),
        ]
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

    fn repulsion_method(&self, plan: &TsnePlan) -> Result<RepulsionMethod> {
        let (method, dims) = (plan.repulsion, plan.dims);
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
    use crate::options::search::SearchOptions;
    use crate::options::tsne::declaration::AffinityKind;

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
    fn momentum_rises_with_the_rows_but_stays_stable() {
        let momentum = |rows| resolve(TsneOptions::new(), rows).unwrap().0.main.momentum;
        assert_eq!([1000, 100_000, 300_000, 100_000_000].map(momentum), [0.85, 0.85, 0.93, 0.93]);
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
