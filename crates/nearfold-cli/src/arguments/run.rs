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
    /// Which GPU of the back end to use, counted from 0 as `nearfold devices` lists them [default: 0]
    #[arg(long, value_name = "N")]
    pub gpu: Option<usize>,
    /// The number of CPU threads [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<usize>,
    /// Use at most this much memory, such as 500M or 8G. Larger input goes through temporary files [default: what is free]
    #[arg(long, value_name = "SIZE", value_parser = size::parse)]
    pub memory_limit: Option<u64>,
    /// Use at most this much GPU memory. Larger input is searched in shards [default: what is free]
    #[arg(long, value_name = "SIZE", value_parser = size::parse)]
    pub device_memory_limit: Option<u64>,
    /// Search in shards of at most this many rows, to repeat a run that did [default: as many as fit]
    #[arg(long, value_name = "N")]
    pub shard_rows: Option<usize>,
    /// Keep the temporary files of a large input in this folder [default: TMPDIR, or the system's]
    #[arg(long, value_name = "FOLDER")]
    pub temp_dir: Option<PathBuf>,
    #[arg(long, value_name = "N", help = help::<KnnOptions>("seed"))]
    pub seed: Option<u64>,
    /// Write a report with the options that were used, timings and warnings
    #[arg(long, value_name = "FILE.json")]
    pub report: Option<PathBuf>,
    /// Print only warnings and errors
    #[arg(short, long)]
    pub quiet: bool,
}
