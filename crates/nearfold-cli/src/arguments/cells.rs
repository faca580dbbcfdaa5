//! The flags for raw counts and for batches.

use clap::Args;
use nearfold::ReduceOptions;
use nearfold_io::Counts;

use super::declared::{Declared, help};

#[derive(Args)]
#[command(next_help_heading = "Counts and batches")]
pub struct CountsArgs {
    #[arg(long, help = help::<ReduceOptions>("counts") + " [default: for 10x, and for AnnData or Loom of whole numbers]")]
    counts: bool,
    /// Use the values as they are, even if they look like raw counts
    #[arg(long, conflicts_with = "counts")]
    no_counts: bool,
}

impl CountsArgs {
    pub fn reading(&self) -> Counts {
        match (self.counts, self.no_counts) {
            (true, _) => Counts::Always,
            (_, true) => Counts::Never,
            _ => Counts::Detect,
        }
    }
}

#[derive(Args)]
pub struct CellArgs {
    #[command(flatten)]
    pub counts: CountsArgs,
    /// Correct the differences between the batches in these columns, such as sample or donor, with Harmony. Sparse data,
    /// or over 128 columns, is first reduced to --pca components, by default 30
    #[arg(
        long,
        value_name = "COLUMN[,COLUMN...]",
        value_delimiter = ',',
        help_heading = "Counts and batches"
    )]
    pub batch: Vec<String>,
    #[command(flatten, next_help_heading = "Counts and batches")]
    pub options: Declared<ReduceOptions>,
}

impl CellArgs {
    /// Whether there are counts to reduce or batches to correct. It refuses a flag that has neither to act on.
    pub fn applies(&self, is_counts: bool) -> nearfold::Result<bool> {
        self.options.0.clone().counts(is_counts).applies(!self.batch.is_empty())
    }
}
