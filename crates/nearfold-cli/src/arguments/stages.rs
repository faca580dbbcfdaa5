//! The flags of `knn` and `pca`.

use std::path::PathBuf;

use clap::Args;
use nearfold::{KnnOptions, PcaOptions};

use super::cells::CellArgs;
use super::declared::Declared;
use super::input::InputArgs;
use super::run::RunArgs;

#[derive(Args)]
pub struct KnnArgs {
    /// Write the arrays `indices` (row numbers from 0, without the row itself) and `distances`
    #[arg(short, long, value_name = "FILE.npz")]
    pub output: PathBuf,
    #[command(flatten)]
    pub options: Declared<KnnOptions>,
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub cells: CellArgs,
    #[command(flatten)]
    pub run: RunArgs,
}

#[derive(Args)]
#[command(mut_arg("dims", |dims| dims.help("The number of components [default: 2, or 30 for counts and with --batch]")))]
pub struct PcaArgs {
    /// Write each row's component scores: .csv, .tsv, .npy, .parquet, .h5ad with the data, or a copy of an .fcs input
    #[arg(short, long, value_name = "SCORES")]
    pub output: PathBuf,
    /// Write the loadings: a row for each input column, and a column of length 1 for each component
    #[arg(long, value_name = "FILE")]
    pub loadings: Option<PathBuf>,
    /// Write each component's variance and its share of the total
    #[arg(long, value_name = "FILE")]
    pub variance: Option<PathBuf>,
    /// Draw the leading components: .png, .svg or an interactive .html
    #[arg(long, value_name = "FILE")]
    pub plot: Option<PathBuf>,
    #[command(flatten)]
    pub options: Declared<PcaOptions>,
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub cells: CellArgs,
    #[command(flatten)]
    pub run: RunArgs,
}
