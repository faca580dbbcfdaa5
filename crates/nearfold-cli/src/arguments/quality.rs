//! The flags of `evaluate` and `compare`.

use std::path::PathBuf;

use clap::Args;
use nearfold::{CompareOptions, EvaluateOptions, Metric, SearchOptions};

use super::{InputArgs, RunArgs, choice};

#[derive(Args)]
#[command(mut_arg("labels", |labels| {
    labels.help("Classes, for the accuracy and the silhouette: a column's name or number, or a file")
}))]
pub struct EvaluateArgs {
    #[command(flatten)]
    pub input: InputArgs,
    /// The layout, with a row for each row of the input
    #[arg(value_name = "LAYOUT", help_heading = "Input")]
    pub layout: PathBuf,
    /// The distance between the input's rows [default: euclidean]
    #[arg(long, value_parser = choice!(Metric), help_heading = "Scores")]
    metric: Option<Metric>,
    /// First centre each of the input's columns and scale it to unit variance
    #[arg(long, help_heading = "Scores")]
    standardize: bool,
    /// The sizes of neighbourhood to score, not counting the row itself [default: 5,15,50]
    #[arg(short = 'k', long, value_name = "K,...", value_delimiter = ',', help_heading = "Scores")]
    neighbors: Option<Vec<usize>>,
    /// How many of a row's nearest in the layout vote on its label [default: 10]
    #[arg(long, value_name = "K", help_heading = "Scores")]
    voters: Option<usize>,
    /// Write the scores of each sampled row: .csv or .tsv
    #[arg(long, value_name = "FILE", help_heading = "Scores")]
    pub per_row: Option<PathBuf>,
    #[command(flatten)]
    pub score: ScoreArgs,
}

impl EvaluateArgs {
    pub fn ignores_shift(&self) -> bool {
        SearchOptions::new().metric(self.metric).standardize(self.standardize).ignores_shift()
    }

    pub fn options<'a>(&self, labels: Option<&'a [u32]>) -> EvaluateOptions<'a> {
        EvaluateOptions::new()
            .metric(self.metric)
            .standardize(self.standardize)
            .neighbors(self.neighbors.clone())
            .labels(labels)
            .voters(self.voters)
            .sample(self.score.sample)
            .seed(self.score.seed)
    }
}

#[derive(Args)]
pub struct CompareArgs {
    /// A layout
    pub first: PathBuf,
    /// Another layout of the same rows
    pub second: PathBuf,
    /// Match the rows by position, even if both layouts have ids
    #[arg(long)]
    pub ignore_ids: bool,
    /// The size of the neighbourhoods whose overlap is measured [default: 15]
    #[arg(short = 'k', long, value_name = "K", help_heading = "Scores")]
    neighbors: Option<usize>,
    #[command(flatten)]
    pub score: ScoreArgs,
}

impl CompareArgs {
    pub fn options(&self) -> CompareOptions {
        CompareOptions::new().neighbors(self.neighbors).sample(self.score.sample).seed(self.score.seed)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Run")]
pub struct ScoreArgs {
    /// The most rows to score; each is measured against all rows [default: 5000]
    #[arg(long, value_name = "N|all", value_parser = count_or_all)]
    sample: Option<usize>,
    /// Picks the sample [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Threads, which do not change the result [default: one for each core]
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
