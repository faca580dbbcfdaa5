//! The flags of the commands that choose landmarks and place new rows.

use std::path::PathBuf;

use clap::Args;
use nearfold::Landmarks;

use super::{InputArgs, RunArgs, SearchArgs};

#[derive(Args)]
pub struct TransformArgs {
    /// A file from --save-model
    #[arg(value_name = "MODEL")]
    pub model: PathBuf,
    /// Write the new rows' coordinates
    #[arg(short, long, value_name = "LAYOUT")]
    pub output: PathBuf,
    /// Add a column that is about 1 for a row like the fitted ones, and larger for one unlike them
    #[arg(long)]
    pub novelty: bool,
    /// Draw the new rows: .png, .svg or an interactive .html
    #[arg(long, value_name = "FILE")]
    pub plot: Option<PathBuf>,
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub run: RunArgs,
}

#[derive(Args)]
pub struct LandmarksArgs {
    /// Write a column that is 1 for each landmark, and 0 for every other row
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
    /// How many rows to choose, or what share
    #[arg(short = 'n', long, value_name = "N|FRACTION")]
    pub landmarks: Landmarks,
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub search: SearchArgs,
    #[command(flatten)]
    pub run: RunArgs,
}
