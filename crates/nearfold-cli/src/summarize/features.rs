//! The matrix's columns as features: whether they are worth listing, and on what scale they are.

use nearfold_cells::markers::{Groups, MarkerOptions, Markers, SLAB_ENTRIES, Scale};
use nearfold_core::Context;
use nearfold_io::{Assay, Columns, Dataset};

use crate::arguments::{InputArgs, SummarizeArgs};
use crate::data::{Blocks, cofactors};
use crate::failure::{BAD_USAGE, FAILED, Failure, Result};
use crate::job::Job;
use crate::layouts::{coordinate_stem, numbered};

/// Pairs of a group and a feature that take about 2.5 GB: to rank, and as rows of the table.
const MOST_PAIRS: usize = 100_000_000;
const MOST_WRITTEN: usize = 20_000_000;

pub(super) struct Features<'a> {
    data: &'a Dataset,
    pub(super) names: Vec<String>,
    scales: Vec<Scale>,
    /// If they are counts.
    target_sum: Option<f32>,
}

impl<'a> Features<'a> {
    /// Of data that has had its arcsinh. Says how genes are taken.
    pub(super) fn of(job: &'a Job<'_>, arguments: &SummarizeArgs) -> Result<Self> {
        let data = &job.data;
        let target_sum = data.is_counts.then(|| arguments.target_sum());
        if arguments.target_sum.is_some() && !data.is_counts {
            return Err(Failure::new(
                BAD_USAGE,
                "--target-sum is for raw counts, but the data is not taken as counts",
            )
            .with_help("add --counts, or leave out --target-sum"));
        }
        let for_all = |scale| vec![scale; data.columns()];
        let scales = match (target_sum, cofactors(data, &arguments.input.arcsinh)?, data.assay) {
            (Some(sum), ..) => {
                job.console.note(format!("counts: each cell is normalised to {sum}, and log1p is taken"));
                if arguments.input.options().columns != Columns::Numeric {
                    job.console.warn(&["each cell's total counts only the genes of --columns"]);
                }
                for_all(Scale::Log1p)
            }
            (_, Some(cofactors), _) => {
                let scale = |cofactor| if cofactor > 0.0 { Scale::Arcsinh } else { Scale::Linear };
                cofactors.into_iter().map(scale).collect()
            }
            // They have had the default, or are so small that they must have had it before.
            (.., Assay::MassCytometry | Assay::Fluorescence) => for_all(Scale::Arcsinh),
            (.., Assay::Genes) => {
                let scale = Scale::of_genes(data.values());
                let taken = if scale == Scale::Log1p { "log1p values" } else { "linear values" };
                job.console
                    .note(format!("the genes are used as they are, and fold changes take them for {taken}"));
                for_all(scale)
            }
            (.., Assay::Unknown) => for_all(Scale::Linear),
        };
        let names = data.names().map_or_else(|| numbered("column", data.columns()), <[String]>::to_vec);
        Ok(Self { data, names, scales, target_sum })
    }

    pub(super) fn compare(&self, groups: &Groups, context: Context<'_>) -> nearfold::Result<Markers> {
        let options =
            MarkerOptions { target_sum: self.target_sum, scales: &self.scales, slab_entries: SLAB_ENTRIES };
        Markers::find(&Blocks(self.data), groups, options, context)
    }
}

/// What the matrix is, if its columns mean nothing one by one, and the user has not asked for them.
pub(super) fn meaningless(data: &Dataset, input: &InputArgs) -> Option<&'static str> {
    let is_coordinate =
        |name: &String| coordinate_stem(&name.to_lowercase().replace(['_', '-', ' '], "")).is_some();
    let kind = match data.names() {
        Some(names) => names.iter().all(is_coordinate).then_some("coordinates"),
        None => data.notes.iter().any(|note| note.contains("with vectors from")).then_some("vectors"),
    };
    kind.filter(|_| input.options().columns == Columns::Numeric)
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
