//! Runs t-SNE's schedule on a back end, with the layout centred and the mesh fitted at fixed iterations.

use super::convergence::Convergence;
use super::readings::{Meshes, Readings};
use super::schedule::{RECENTRING_INTERVAL, Stretch, stretches};
use crate::backend::{Repulsion, Tree, TsneKernels, TsneProfile, TsneStep};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::method::traits::{Finished, Optimizer, TsneReport};
use crate::options::{RepulsionMethod, TsnePlan};
use crate::warning::Warning;

pub struct TsneOptimizer<'a, B: TsneKernels> {
    backend: &'a B,
    plan: &'a TsnePlan,
    stretches: Vec<Stretch>,
    state: B::Tsne,
    done: usize,
    total: usize,
    convergence: Option<Convergence>,
    repulsion: Repulsion,
    readings: Readings,
    coarsest_spacing: f32,
}

impl<'a, B: TsneKernels> TsneOptimizer<'a, B> {
    pub fn new(
        backend: &'a B,
        plan: &'a TsnePlan,
        affinities: B::Graph,
        start: B::Dense,
        rows: usize,
    ) -> Result<Self> {
        let profile = backend.tsne_profile();
        let method = plan.repulsion_for(rows, profile);
        let state = backend.tsne_begin(affinities, start, plan.dof)?;
        let tree = Repulsion::Tree(Tree { theta: plan.theta });
        let repulsion = if method == RepulsionMethod::BarnesHut { tree } else { Repulsion::Exact };
        let meshes = Meshes { spacing: plan.grid_spacing, sizes: profile.grid_nodes };
        // A run can be stopped only at a reading, and all pairs of many rows take long.
        let is_quick =
            rows <= profile.quick_rows && (method != RepulsionMethod::Exact || rows <= profile.exact_rows);
        Ok(Self {
            backend,
            plan,
            stretches: stretches(plan),
            state,
            done: 0,
            total: plan.iterations(),
            convergence: Convergence::of(plan),
            repulsion,
            readings: Readings::new((method == RepulsionMethod::Fft).then_some(meshes), is_quick),
            coarsest_spacing: 0.0,
        })
    }

    /// Centres the layout, and fits the mesh again if that is due. The forces stay the same until `steady_until`.
    fn recentre(&mut self, steady_until: usize) -> Result<()> {
        self.backend.tsne_centre(&mut self.state, self.done)?;
        if !self.readings.is_due(self.done) {
            return Ok(());
        }
        let bounds = self.backend.tsne_bounds(&self.state)?;
        if !bounds.min.iter().chain(&bounds.max).all(|edge| edge.is_finite()) {
            return Err(Error::Diverged);
        }
        if let Some(grid) = self.readings.take(bounds, self.done, steady_until) {
            self.coarsest_spacing = self.coarsest_spacing.max(grid.spacing);
            self.repulsion = Repulsion::Grid(grid);
        }
        Ok(())
    }

    /// Shows the layout to the rules of convergence, and ends the run if they say so.
    fn check_convergence(&mut self) -> Result<()> {
        let Some(convergence) = &mut self.convergence else { return Ok(()) };
        if convergence.look(self.backend.to_host(self.backend.tsne_layout(&self.state)?)?)
            && convergence
                .is_reached(self.backend.tsne_divergence(&mut self.state, &self.repulsion)?, self.done)
        {
            self.total = self.done;
        }
        Ok(())
    }
}

impl<B: TsneKernels> Optimizer<B> for TsneOptimizer<'_, B> {
    fn total(&self) -> usize {
        self.total
    }

    fn pin(&mut self, pinned: &[bool]) -> Result<()> {
        self.backend.tsne_pin(&mut self.state, pinned)
    }

    fn set_force(&mut self, force: B::Dense) -> Result<()> {
        self.readings.stop_skipping();
        self.backend.tsne_set_force(&mut self.state, force)
    }

    fn advance(&mut self, count: usize) -> Result<()> {
        let end = self.done.saturating_add(count);
        while self.done < end.min(self.total) {
            let current = self.stretches.partition_point(|stretch| stretch.end <= self.done);
            let Stretch { phase, end: phase_end, is_abrupt } = self.stretches[current];
            let phase_begins = self.done == phase_end - phase.iterations;
            if phase_begins && is_abrupt {
                self.readings.forget();
            }
            if phase_begins || self.done.is_multiple_of(RECENTRING_INTERVAL) {
                self.recentre(phase_end)?;
            }
            let look = self.convergence.as_ref().map_or(usize::MAX, |rules| rules.next_look(self.done));
            let stop =
                (self.done + 1).next_multiple_of(RECENTRING_INTERVAL).min(phase_end).min(end).min(look);
            let step = TsneStep {
                exaggeration: phase.exaggeration,
                learning_rate: phase.learning_rate,
                momentum: phase.momentum,
                max_step: self.plan.max_step,
                repulsion: self.repulsion,
            };
            self.backend.tsne_iterate(&mut self.state, &step, stop - self.done)?;
            self.done = stop;
            if stop == look {
                self.check_convergence()?;
            }
        }
        Ok(())
    }

    fn layout(&self) -> Result<B::Dense> {
        self.backend.tsne_layout(&self.state)
    }

    fn finish(mut self, context: Context<'_>) -> Result<Finished<B::Dense>> {
        let repulsion = self.repulsion;
        self.readings.stop_skipping();
        self.recentre(self.done)?;
        if self.coarsest_spacing > self.plan.grid_spacing {
            context
                .warn(Warning::MeshCoarsened { asked: self.plan.grid_spacing, used: self.coarsest_spacing });
        }
        let divergence = self.backend.tsne_divergence(&mut self.state, &self.repulsion)?;
        // Finite points may still be too far apart to square their distances.
        if !divergence.is_finite() {
            return Err(Error::Diverged);
        }
        let (repulsion, grid) = match if self.done == 0 { self.repulsion } else { repulsion } {
            Repulsion::Exact => (RepulsionMethod::Exact, None),
            Repulsion::Grid(grid) => (RepulsionMethod::Fft, Some(grid)),
            Repulsion::Tree(_) => (RepulsionMethod::BarnesHut, None),
        };
        let (grid_nodes, grid_spacing) = grid.map(|grid| (grid.nodes, grid.spacing)).unzip();
        let report = TsneReport {
            kl_divergence: divergence,
            iterations: self.done,
            repulsion,
            grid_nodes,
            grid_spacing,
        };
        Ok(Finished { layout: self.layout()?, tsne: Some(report), density_correlation: None })
    }
}

/// The side of the largest mesh that a run is likely to reach, or 0 if it uses none.
pub(super) fn likely_nodes(plan: &TsnePlan, rows: usize, profile: TsneProfile) -> usize {
    if plan.repulsion_for(rows, profile) != RepulsionMethod::Fft {
        return 0;
    }
    // A generous forecast of the map's width: with the defaults it is 276 for MNIST, whose map is about 220 wide.
    let width = 40.0
        * (rows as f64).powf(1.0 / 6.0)
        * (plan.iterations() as f64 / 750.0).sqrt()
        * (0.2 / f64::from(1.0 - plan.main.momentum)).sqrt().sqrt().max(1.0)
        * (30.0 / f64::from(plan.perplexity.max(1.0))).cbrt().max(1.0);
    // A supplied start may have any width.
    let covers = |&nodes: &usize| plan.init.is_some() && nodes as f64 * f64::from(plan.grid_spacing) >= width;
    profile.grid_nodes.iter().copied().find(covers).or(profile.grid_nodes.last().copied()).unwrap_or(0)
}
