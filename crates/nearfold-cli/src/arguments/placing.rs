//! The flags of the commands that choose landmarks and place new rows.

use std::path::PathBuf;

use clap::Args;
use nearfold::{Landmarks, SearchOptions};

use super::cells::CellArgs;
use super::declared::Declared;
use super::input::InputArgs;
use super::run::RunArgs;

#[derive(Args)]
#[command(mut_arg("seed", |seed| seed.help("Does not apply here: a model places rows with its own seed")))]
pub struct TransformArgs {
    /// A model that --save-model wrote
    #[arg(value_name = "MODEL")]
    pub model: PathBuf,
    /// Write the new rows' coordinates
    #[arg(short, long, value_name = "LAYOUT")]
    pub output: PathBuf,
    /// Add a novelty score: about 1 for a row like those that made the map, and higher for an unusual one
    #[arg(long)]
    pub novelty: bool,
    /// The columns with the new rows' batches, for a model that corrects them [default: the model's columns, or else
    /// sample, or else all rows are one batch]
    #[arg(long, value_name = "COLUMN[,COLUMN...]", value_delimiter = ',')]
    pub batch: Vec<String>,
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
    /// How many rows to choose, or what fraction of them
    #[arg(short = 'n', long, value_name = "N|FRACTION")]
    pub landmarks: Landmarks,
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub search: Declared<SearchOptions>,
    #[command(flatten)]
    pub cells: CellArgs,
    #[command(flatten)]
    pub run: RunArgs,
}
