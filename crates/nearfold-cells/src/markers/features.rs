//! Each feature in each group, against all other rows that have a group.
//!
//! One worker sums a feature, in the order of its values, so neither the threads nor the slabs change a bit.

use std::sync::atomic::{AtomicUsize, Ordering};

use nearfold_core::{Context, Error, Result};
use rayon::prelude::*;

use super::fold_change::{FoldChange, Scale};
use super::groups::Groups;
use super::radix::{Entry, sorted};
use super::ranks::tallies;
use super::slabs::Slabs;
use crate::blocks::RowBlocks;

/// 1.2 GB, with which a million cells take five passes.
pub const SLAB_ENTRIES: usize = 150_000_000;

/// Shares of the time, for progress: of the counting pass in all, and of the gathering in a slab.
const COUNTING: f64 = 0.1;
const GATHERING: f64 = 0.6;

#[derive(Debug, Clone, Copy)]
pub struct MarkerOptions<'a> {
    /// For raw counts: each row is first normalised to this total, and log1p is taken.
    pub target_sum: Option<f32>,
    /// Each feature's, after that.
    pub scales: &'a [Scale],
    /// How many entries are held at a time, such as [`SLAB_ENTRIES`].
    pub slab_entries: usize,
}

/// One feature in one group.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Marker {
    pub mean: f32,
    pub median: f32,
    /// Of the group's rows, those above zero.
    pub share: f32,
    /// In base 2, by the feature's [`Scale`].
    pub log_fold_change: f32,
    /// The chance that a row of the group is above a row of the rest. A tie counts half.
    pub auc: f64,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Markers {
    /// For each feature, one for each group.
    features: Vec<Vec<Marker>>,
}

impl Markers {
    pub fn find(
        matrix: &dyn RowBlocks,
        groups: &Groups,
        options: MarkerOptions<'_>,
        context: Context<'_>,
    ) -> Result<Self> {
        assert_eq!((groups.rows(), options.scales.len()), (matrix.rows(), matrix.columns()));
        if groups.count() < 2 {
            return Err(Error::Data("markers need at least two groups".into()));
        }
        let slabs = Slabs::new(matrix, groups, options.target_sum, context.part(0.0, COUNTING))?;
        let (parts, context) = (slabs.split(options.slab_entries), context.part(COUNTING, 1.0));
        let largest = parts.iter().map(|slab| slabs.entries(slab.clone())).max().unwrap_or_default();
        let mut memory = Vec::new();
        rayon::iter::repeat_n(Entry::default(), largest).collect_into_vec(&mut memory);

        let mut features = Vec::with_capacity(matrix.columns());
        for (number, slab) in parts.iter().enumerate() {
            let [from, to] = [number, number + 1].map(|done| done as f64 / parts.len() as f64);
            let (context, done) = (context.part(from, to), AtomicUsize::new(0));
            let gathered = slabs.gather(slab.clone(), &mut memory, context.part(0.0, GATHERING))?;
            let compare = |scratch: &mut Vec<Entry>, (entries, &scale): (&mut [Entry], _)| {
                context.part(GATHERING, 1.0).report(done.fetch_add(1, Ordering::Relaxed), slab.len())?;
                Ok(of_feature(sorted(entries, scratch), groups, scale))
            };
            let scaled = gathered.into_par_iter().zip(&options.scales[slab.clone()]);
            features.extend(scaled.map_init(Vec::new, compare).collect::<Result<Vec<_>>>()?);
        }
        Ok(Self { features })
    }

    pub fn get(&self, group: usize, feature: usize) -> Marker {
        self.features[feature][group]
    }

    /// The features by the group's falling AUC, which is the order of the Wilcoxon test's score. Among equals, such as
    /// perfect markers, the fold change decides.
    pub fn ranked(&self, group: usize) -> Vec<(usize, Marker)> {
        let mut ranked: Vec<_> = self.features.iter().map(|markers| markers[group]).enumerate().collect();
        ranked.sort_by(|(_, a), (_, b)| {
            b.auc.total_cmp(&a.auc).then(b.log_fold_change.total_cmp(&a.log_fold_change))
        });
        ranked
    }
}

fn of_feature(sorted: &[Entry], groups: &Groups, scale: Scale) -> Vec<Marker> {
    let (tallies, members) = (tallies(sorted, groups.sizes()), groups.members());
    // The total less a group's sum would lose a rest that is far smaller, so the sums come from both ends.
    let mut after = vec![0.0; tallies.len() + 1];
    (0..tallies.len()).rev().for_each(|group| after[group] = after[group + 1] + tallies[group].sum);
    let (fold_change, mut before) = (FoldChange::new(scale, sorted, after[0] / members as f64), 0.0);

    let mut markers = Vec::with_capacity(tallies.len());
    for ((tally, size), after) in tallies.iter().zip(groups.sizes()).zip(&after[1..]) {
        let rest = members - size;
        markers.push(Marker {
            mean: tally.mean() as f32,
            median: tally.median(),
            share: tally.share() as f32,
            log_fold_change: fold_change.between(tally.mean(), (before + after) / rest as f64) as f32,
            auc: tally.auc(rest),
        });
        before += tally.sum;
    }
    markers
}
