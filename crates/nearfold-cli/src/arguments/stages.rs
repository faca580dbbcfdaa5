//! The flags of `knn` and `pca`.

use std::path::PathBuf;

use clap::Args;
use nearfold::{KnnOptions, PcaOptions, PcaSolver};

use super::{InputArgs, RunArgs, SearchArgs, choice};

#[derive(Args)]
pub struct KnnArgs {
    /// Write the arrays `indices` (from 0, without the row itself) and `distances`
    #[arg(short, long, value_name = "FILE.npz")]
    pub output: PathBuf,
    /// Neighbours for each row, not counting itself
    #[arg(short, long = "neighbors")]
    k: Option<usize>,
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub search: SearchArgs,
    #[command(flatten)]
    pub run: RunArgs,
}

impl KnnArgs {
    pub fn options(&self) -> KnnOptions {
        KnnOptions::new().k(self.k).search(self.search.options()).seed(self.run.seed)
    }
}

#[derive(Args)]
pub struct PcaArgs {
    /// Write the scores: .csv, .tsv, .npy or .parquet, or a copy of an .h5ad or .fcs input
    #[arg(short, long, value_name = "SCORES")]
    pub output: PathBuf,
    /// Write the loadings: a row for each input column, a unit column for each component
    #[arg(long, value_name = "FILE")]
    pub loadings: Option<PathBuf>,
    /// Write each component's variance and its share of the total
    #[arg(long, value_name = "FILE")]
    pub variance: Option<PathBuf>,
    /// Draw the leading components: .png, .svg or an interactive .html
    #[arg(long, value_name = "FILE")]
    pub plot: Option<PathBuf>,
    /// The number of components
    #[arg(long, value_name = "D")]
    pub dims: Option<usize>,
    /// Scale each column to unit variance; columns are always centred
    #[arg(long)]
    standardize: bool,
    /// How components are found; auto is covariance when columns are few
    #[arg(long, value_parser = choice!(PcaSolver))]
    solver: Option<PcaSolver>,
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub run: RunArgs,
}

impl PcaArgs {
    pub fn options(&self) -> PcaOptions {
        PcaOptions::new()
            .dims(self.dims)
            .standardize(self.standardize.then_some(true))
            .solver(self.solver)
            .seed(self.run.seed)
    }
}
