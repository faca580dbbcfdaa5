//! Shrinks each batch's effect in each cluster by `max(0, 1 − (v / ‖d‖²)²)`, as James and Stein's estimate does.
//!
//! `d` is the batch's mean less the cluster's, and `v` is the `‖d‖²` that chance alone would give. The paper has no such
//! step. Without it a few far rows lend their batch an effect, which then moves all its ordinary rows off as an island.

use super::groups::Groups;
use super::passes::Totals;
use super::ridge::Table;

/// For each cluster, a factor for each term.
pub struct Shrinkage(Vec<Vec<f32>>);

impl Shrinkage {
    pub fn new(totals: &Totals, groups: &Groups) -> Self {
        let clusters = totals.counts.len() / groups.count();
        Self((0..clusters).map(|cluster| factors(totals, groups, cluster, clusters)).collect())
    }

    pub fn apply(&self, effects: &mut Table) {
        for (cluster, factors) in self.0.iter().enumerate() {
            for (term, factor) in factors.iter().enumerate() {
                effects.row_mut(cluster, term).iter_mut().for_each(|effect| *effect *= factor);
            }
        }
    }
}

fn factors(
    Totals { counts, sums, squares }: &Totals,
    groups: &Groups,
    cluster: usize,
    clusters: usize,
) -> Vec<f32> {
    let [sizes, memberships, lengths] = [counts, &squares[0], &squares[1]].map(|of_groups| {
        let mut of_terms = vec![0.0; groups.sizes.len()];
        for (group, &value) in of_groups[cluster..].iter().step_by(clusters).enumerate() {
            groups.terms(group).iter().for_each(|&term| of_terms[term as usize] += f64::from(value));
        }
        of_terms
    });
    let mean = |term: usize| {
        let size = sizes[term].max(f64::MIN_POSITIVE);
        sums.row(cluster, term).iter().map(move |&sum| f64::from(sum) / size)
    };
    let offset = |term: usize| mean(term).zip(mean(0)).map(|(own, all)| (own - all).powi(2)).sum::<f64>();
    // Squared distances from the cluster's mean, weighted by squared memberships.
    let scatter = |term: usize| {
        let about_own_mean = lengths[term] / sizes[term] - mean(term).map(|mean| mean * mean).sum::<f64>();
        memberships[term] * (about_own_mean.max(0.0) + offset(term))
    };
    let all = scatter(0);
    let factor = |term: usize| {
        let (own, offset) = (scatter(term), offset(term));
        let chance =
            own * (sizes[term].recip() - sizes[0].recip()).powi(2) + (all - own).max(0.0) / sizes[0].powi(2);
        if offset > chance { (1.0 - (chance / offset).powi(2)) as f32 } else { 0.0 }
    };
    (0..sizes.len()).map(factor).collect()
}
