//! Ends a t-SNE run early, by scikit-learn's two rules.

use super::schedule::stretches;
use crate::data::Matrix;
use crate::options::{TsnePhase, TsnePlan};

/// As in scikit-learn.
const CHECK_INTERVAL: usize = 50;
/// scikit-learn's gradient is this many times the optimiser's.
const GRADIENT_SCALE: f64 = 4.0;

pub(super) struct Convergence {
    min_grad_norm: Option<f32>,
    patience: Option<usize>,
    phase: TsnePhase,
    /// The first iteration that may be checked. The two before it belong to the last phase.
    first: usize,
    /// Since the last check. Three in a row give two steps, and with them the gradient.
    layouts: Vec<Matrix>,
    /// The least divergence, and its iteration.
    best: Option<(f64, usize)>,
}

impl Convergence {
    /// `None` unless the plan has a rule.
    pub fn of(plan: &TsnePlan) -> Option<Self> {
        let (min_grad_norm, patience) = (plan.min_grad_norm, plan.iterations_without_progress);
        let phase = stretches(plan).last()?.phase;
        let first = (plan.iterations() - phase.iterations + 3).next_multiple_of(CHECK_INTERVAL);
        (min_grad_norm.is_some() || patience.is_some()).then_some(Self {
            min_grad_norm,
            patience,
            phase,
            first,
            layouts: Vec::new(),
            best: None,
        })
    }

    /// The next iteration, after so many are `done`, whose layout it must see.
    pub fn next_look(&self, done: usize) -> usize {
        ((done + 1).next_multiple_of(CHECK_INTERVAL).max(self.first) - 2).max(done + 1)
    }

    /// Takes that layout. Returns whether a check is due.
    pub fn look(&mut self, layout: Matrix) -> bool {
        self.layouts.push(layout);
        self.layouts.len() == 3
    }

    /// Whether the run should end, with this `divergence` after so many iterations are `done`.
    pub fn is_reached(&mut self, divergence: f64, done: usize) -> bool {
        let (_, best_at) =
            *self.best.insert(self.best.filter(|best| best.0 <= divergence).unwrap_or((divergence, done)));
        let norm = self.gradient_norm();
        self.layouts.clear();
        self.patience.is_some_and(|patience| done - best_at > patience)
            || self.min_grad_norm.is_some_and(|least| norm <= f64::from(least))
    }

    /// Of the gradient times the gains, which is `(momentum · last step − step) / learning rate`.
    fn gradient_norm(&self) -> f64 {
        let [first, second, third] =
            [0, 1, 2].map(|at| self.layouts[at].values().iter().copied().map(f64::from));
        let change = |((first, second), third): ((f64, f64), f64)| {
            f64::from(self.phase.momentum) * (second - first) - (third - second)
        };
        let squares: f64 = first.zip(second).zip(third).map(|places| change(places).powi(2)).sum();
        GRADIENT_SCALE * squares.sqrt() / f64::from(self.phase.learning_rate)
    }
}
