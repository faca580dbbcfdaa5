//! The flags of `inspect`.

use std::path::PathBuf;

use clap::Args;

use super::input::InputArgs;
use super::run::RunArgs;
use super::size;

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
    /// Pass a matrix that takes more than a third of this through a temporary file [default: what is free]
    #[arg(long, value_name = "SIZE", value_parser = size::parse)]
    memory_limit: Option<u64>,
    /// The folder for that file [default: TMPDIR, or the system's]
    #[arg(long, value_name = "FOLDER")]
    temp_dir: Option<PathBuf>,
    #[command(flatten)]
    pub input: InputArgs,
}

impl InspectArgs {
    pub fn run(&self) -> RunArgs {
        let (memory_limit, temp_dir) = (self.memory_limit, self.temp_dir.clone());
        RunArgs { threads: self.threads, memory_limit, temp_dir, ..RunArgs::default() }
    }
}
