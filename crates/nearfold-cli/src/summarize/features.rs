//! The matrix's columns as features: whether they are worth listing, and on what scale they are.

use std::collections::HashSet;

use nearfold_cells::markers::{Groups, Marker, MarkerOptions, Markers, SLAB_ENTRIES, Scale};
use nearfold_core::Context;
use nearfold_io::{Assay, Columns, Dataset, TextColumn};
use nearfold_plot::{SummaryLine, SummaryPlot};

use crate::arguments::{InputArgs, SummarizeArgs};
use crate::data::Blocks;
use crate::failure::{BAD_USAGE, FAILED, Failure, Result};
use crate::job::Job;
use crate::layouts::numbered;

/// Pairs of a group and a feature that take about 2.5 GB: to rank, and as rows of the table.
const MOST_PAIRS: usize = 100_000_000;
const MOST_WRITTEN: usize = 20_000_000;

pub(super) struct Features<'a> {
    data: &'a Dataset,
    names: Vec<String>,
    /// A channel that holds the groups stays in the matrix, but is no marker of them.
    by: &'a str,
    scales: Vec<Scale>,
    /// If they are counts.
    target_sum: Option<f32>,
}

impl<'a> Features<'a> {
    /// Of data that has had its arcsinh. Says how genes are taken.
    pub(super) fn of(job: &'a Job<'_>, by: &'a TextColumn, arguments: &SummarizeArgs) -> Result<Self> {
        let data = &job.data;
        let target_sum = data.is_counts.then(|| arguments.target_sum());
        if arguments.target_sum.is_some() && !data.is_counts {
            return Err(Failure::new(
                BAD_USAGE,
                "--target-sum is for raw counts, but the data is not taken as counts",
            )
            .with_help("add --counts, or leave out --target-sum"));
        }
        let cofactors = job.cofactors().map_or_else(|| vec![0.0; data.columns()], <[f32]>::to_vec);
        let others = match target_sum {
            Some(sum) => {
                job.console.note(format!("counts: each cell is normalised to {sum}, and log1p is taken"));
                if arguments.input.options().columns != Columns::Numeric {
                    job.console.warn(&["each cell's total counts only the genes of --columns"]);
                }
                Scale::Log1p
            }
            None if data.assay == Assay::Genes && cofactors.iter().all(|&cofactor| cofactor == 0.0) => {
                let scale = Scale::of_genes(data.values());
                let kind = if scale == Scale::Log1p { "log1p" } else { "linear" };
                job.console.note(format!("the genes are used as they are, and taken for {kind} values"));
                if scale != Scale::Log1p
                    && !data.all_values(0..data.rows(), |value| value >= 0.0 || value.is_nan())
                {
                    job.console.warn(&[
                        "the genes have negative values, as scaled ones do, so shares and fold changes \
                        mean little; if the file has unscaled values too, read them with --layer",
                    ]);
                }
                scale
            }
            // They are so small that they must have had an arcsinh before.
            None if data.is_events() && job.cofactors().is_none() => Scale::Arcsinh,
            None => Scale::Linear,
        };
        let scales =
            cofactors.iter().map(|&cofactor| if cofactor > 0.0 { Scale::Arcsinh } else { others }).collect();
        let names = data.names().map_or_else(|| numbered("column", data.columns()), <[String]>::to_vec);
        Ok(Self { data, names, by: &by.name, scales, target_sum })
    }

    pub(super) fn compare(&self, groups: &Groups, context: Context<'_>) -> nearfold::Result<Markers> {
        let options =
            MarkerOptions { target_sum: self.target_sum, scales: &self.scales, slab_entries: SLAB_ENTRIES };
        Markers::find(&Blocks(self.data), groups, options, context)
    }

    /// Every group's figures of the features that may be drawn. Of two with one name, only the better is.
    pub(super) fn lines<'l>(&'l self, markers: &Markers, groups: &'l Groups) -> Vec<SummaryLine<'l>> {
        let best =
            (0..groups.count()).map(|group| markers.ranked(group).into_iter().take(SummaryPlot::MAX_SIDE));
        let mut best = Vec::from_iter(best.flatten());
        best.sort_by(|a, b| b.1.auc.total_cmp(&a.1.auc));
        let mut seen = HashSet::from([self.by]);
        best.retain(|&(feature, _)| seen.insert(&self.names[feature]));
        let line = |at: usize, group: &'l String, feature: usize| {
            let Marker { mean, share, auc, .. } = markers.get(at, feature);
            SummaryLine { group, feature: &self.names[feature], value: mean, share, score: auc as f32 }
        };
        let of_group = |(at, group)| best.iter().map(move |best| line(at, group, best.0));
        groups.names().iter().enumerate().flat_map(of_group).collect()
    }

    /// The group's first so many, by name.
    pub(super) fn best(&self, markers: &Markers, group: usize, most: usize) -> Vec<(&str, Marker)> {
        let named =
            markers.ranked(group).into_iter().map(|(feature, marker)| (&*self.names[feature], marker));
        named.filter(|(name, _)| *name != self.by).take(most).collect()
    }
}

/// What the matrix is, if its columns mean nothing one by one, and the user has not asked for them.
pub(super) fn meaningless(data: &Dataset, input: &InputArgs) -> Option<&'static str> {
    crate::features::meaningless(data).filter(|_| input.options().columns == Columns::Numeric)
}

pub(super) fn none_to_list(kind: &str, has_words: bool) -> Failure {
    let help = match has_words {
        true => "leave out --output, since --words has the words",
        false => {
            "summarize the data itself, with this file as --metadata; or name a column of text with --text, or the \
             columns to list with --columns"
        }
    };
    Failure::new(BAD_USAGE, format!("the input's numbers are {kind}, which are no markers")).with_help(help)
}

/// Refuses, before the work, so many `features` in each group, of which so many are `written`.
pub(super) fn check_size(features: usize, written: usize, groups: &Groups) -> Result<()> {
    let help = match groups.count() {
        count if count * features > MOST_PAIRS => "choose fewer features with --columns, or larger groups",
        count if count * written > MOST_WRITTEN => "keep each group's best with --top",
        _ => return Ok(()),
    };
    let cause = format!("{features} features in each of {} groups make too large a table", groups.count());
    Err(Failure::new(FAILED, cause).with_help(help))
}
