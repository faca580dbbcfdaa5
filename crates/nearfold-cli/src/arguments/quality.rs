//! The flags of `evaluate` and `compare`.

use std::path::PathBuf;

use clap::Args;
use nearfold::{CompareOptions, EvaluateOptions};

use super::cells::CellArgs;
use super::declared::{Declared, help};
use super::input::InputArgs;
use super::run::RunArgs;

#[derive(Args)]
#[command(mut_arg("labels", |labels| {
    labels.help("Known groups, such as cell types, for the accuracy and silhouette scores: a column's name or number, or a file")
}))]
pub struct EvaluateArgs {
    #[command(flatten)]
    pub input: InputArgs,
    /// The map's coordinates, with a row for each row of the input
    #[arg(value_name = "LAYOUT", help_heading = "Input")]
    pub layout: PathBuf,
    #[command(flatten, next_help_heading = "Scores")]
    pub options: Declared<EvaluateOptions<'static>>,
    /// Write the scores of each sampled row: .csv or .tsv
    #[arg(long, value_name = "FILE", help_heading = "Scores")]
    pub per_row: Option<PathBuf>,
    /// Score against this many principal components of the data [default: 30 for counts, and otherwise all columns]
    #[arg(long, value_name = "D", help_heading = "Scores")]
    pub pca: Option<usize>,
    #[command(flatten)]
    pub cells: CellArgs,
    #[command(flatten)]
    pub score: ScoreArgs,
}

#[derive(Args)]
pub struct CompareArgs {
    /// A map's coordinates
    pub first: PathBuf,
    /// Another map of the same rows
    pub second: PathBuf,
    /// Match the rows by position, even if both maps have ids
    #[arg(long)]
    pub ignore_ids: bool,
    #[command(flatten, next_help_heading = "Scores")]
    pub options: Declared<CompareOptions>,
    #[command(flatten)]
    pub score: ScoreArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Run")]
pub struct ScoreArgs {
    #[arg(long, value_name = "N|all", value_parser = count_or_all, help = help::<CompareOptions>("sample"))]
    pub sample: Option<usize>,
    #[arg(long, value_name = "N", help = help::<CompareOptions>("seed"))]
    seed: Option<u64>,
    /// The number of CPU threads [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Print the scores as JSON
    #[arg(long)]
    pub json: bool,
    /// Print only the scores, warnings and errors
    #[arg(short, long)]
    pub quiet: bool,
}

impl ScoreArgs {
    /// Scores are computed on the CPU, whatever `NEARFOLD_BACKEND` says.
    pub fn run(&self) -> RunArgs {
        RunArgs { threads: self.threads, seed: self.seed, quiet: self.quiet, ..RunArgs::default() }
    }
}

fn count_or_all(text: &str) -> Result<usize, &'static str> {
    if text == "all" {
        Ok(usize::MAX)
    } else {
        text.parse().map_err(|_| "it must be a number of rows, or all")
    }
}
