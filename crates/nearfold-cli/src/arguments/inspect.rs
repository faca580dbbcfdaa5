//! The flags of `inspect`.

use std::path::PathBuf;

use clap::Args;

use super::input::InputArgs;
use super::run::RunArgs;

#[derive(Args)]
pub struct InspectArgs {
    /// Write the matrix that a map would be made from: .npy, .csv, .tsv, .parquet or, if it is sparse, .npz
    #[arg(short, long, value_name = "MATRIX")]
    pub output: Option<PathBuf>,
    /// Print JSON, with the name of every column
    #[arg(long)]
    pub json: bool,
    /// The number of threads for reading [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    #[command(flatten)]
    pub input: InputArgs,
}

impl InspectArgs {
    pub fn run(&self) -> RunArgs {
        RunArgs { threads: self.threads, ..RunArgs::default() }
    }
}
