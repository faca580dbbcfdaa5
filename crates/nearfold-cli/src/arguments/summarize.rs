//! The flags of `summarize`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{ArgGroup, Args};
use nearfold::ReduceOptions;
use nearfold_core::options::ReducePlan;
use nearfold_io::Counts;

use super::cells::CountsArgs;
use super::declared::help;
use super::input::InputArgs;
use super::run::RunArgs;

#[derive(Args)]
#[command(group = ArgGroup::new("tables").required(true).multiple(true))]
#[command(mut_arg("labels", |labels| {
    labels.help("The groups, in place of --by: a column's name or number, or a file with a label for each row")
}))]
#[command(mut_arg("counts", |counts| {
    let help = "The data is raw counts of genes: normalise each cell, and take log1p [default: for 10x, and for AnnData \
                or Loom of whole numbers]";
    counts.help(help).help_heading("Counts").conflicts_with("arcsinh")
}))]
#[command(mut_arg("no_counts", |flag| flag.help_heading("Counts")))]
pub struct SummarizeArgs {
    /// The column that says which group each row is in, such as cluster. It may come from --metadata
    #[arg(long, value_name = "COLUMN", required_unless_present = "labels")]
    pub by: Option<String>,
    /// Write each group's markers, best first: .csv, .tsv or .parquet. A table of only text and coordinates gives its
    /// words
    #[arg(short, long, value_name = "MARKERS", group = "tables")]
    pub output: Option<PathBuf>,
    /// Keep each group's best N markers or words [default: all markers, and 30 words]
    #[arg(long, value_name = "N")]
    pub top: Option<NonZeroUsize>,
    /// Draw each group's best markers, as a dot plot or heatmap: .png, .svg or .pdf
    #[arg(long, value_name = "FILE", group = "tables")]
    pub plot: Option<PathBuf>,
    /// Write how many rows of each sample are in each group, and their share of the sample
    #[arg(long, value_name = "FILE", group = "tables", help_heading = "Samples")]
    pub shares: Option<PathBuf>,
    /// The column that says which sample each row is from [default: sample]
    #[arg(long, value_name = "COLUMN", requires = "shares", help_heading = "Samples")]
    pub sample_column: Option<String>,
    /// Write the words that mark each group
    #[arg(long, value_name = "FILE", group = "tables", help_heading = "Words")]
    pub words: Option<PathBuf>,
    /// The column to take the words from. Without --words, they go to --output [default: the longest free text]
    #[arg(long, value_name = "COLUMN", help_heading = "Words")]
    pub text: Option<String>,
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    counts: CountsArgs,
    #[arg(long, value_name = "X", help = help::<ReduceOptions>("target_sum"), help_heading = "Counts")]
    #[arg(value_parser = positive, conflicts_with_all = ["no_counts", "arcsinh"])]
    pub target_sum: Option<f32>,
    /// The random seed, for --subsample
    #[arg(long, value_name = "N", help_heading = "Run")]
    seed: Option<u64>,
    /// The number of CPU threads [default: one for each core]
    #[arg(long, value_name = "N", help_heading = "Run")]
    threads: Option<NonZeroUsize>,
    /// Print only warnings and errors
    #[arg(short, long, help_heading = "Run")]
    pub quiet: bool,
}

impl SummarizeArgs {
    /// As for a map, an arcsinh says that the values are no counts.
    pub fn counts(&self) -> Counts {
        if self.input.arcsinh.iter().any(|cofactor| cofactor.value > 0.0) {
            Counts::Never
        } else {
            self.counts.reading()
        }
    }

    pub fn target_sum(&self) -> f32 {
        self.target_sum.unwrap_or(ReducePlan::USUAL_TARGET_SUM)
    }

    /// Summaries are computed on the CPU, whatever `NEARFOLD_BACKEND` says.
    pub fn run(&self) -> RunArgs {
        let threads = self.threads.map(usize::from);
        RunArgs { threads, seed: self.seed, quiet: self.quiet, ..RunArgs::default() }
    }
}

fn positive(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|sum: &f32| sum.is_finite() && *sum > 0.0).ok_or("it must be a number above 0")
}
