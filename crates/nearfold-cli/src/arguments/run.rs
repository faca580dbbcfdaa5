//! The flags that say where and how a command computes.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use nearfold::{Backend, KnnOptions};

use super::declared::help;
use super::size;

#[derive(Args, Default)]
#[command(next_help_heading = "Run")]
pub struct RunArgs {
    /// Compute on the CPU or on a GPU
    #[arg(long, env = "NEARFOLD_BACKEND", default_value_t)]
    #[arg(value_parser = PossibleValuesParser::new(Backend::NAMES).try_map(|name| name.parse::<Backend>()))]
    pub backend: Backend,
    /// The number of CPU threads [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<usize>,
    /// Refuse to start if more memory than this is needed on top of the input, such as 500M or 8G [default: what is free]
    #[arg(long, value_name = "SIZE", value_parser = size::parse)]
    pub memory_limit: Option<u64>,
    /// Use at most this much GPU memory. Larger input is processed in blocks [default: what is free]
    #[arg(long, value_name = "SIZE", value_parser = size::parse)]
    pub device_memory_limit: Option<u64>,
    #[arg(long, value_name = "N", help = help::<KnnOptions>("seed"))]
    pub seed: Option<u64>,
    /// Write a report with the options that were used, timings and warnings
    #[arg(long, value_name = "FILE.json")]
    pub report: Option<PathBuf>,
    /// Print only warnings and errors
    #[arg(short, long)]
    pub quiet: bool,
}
