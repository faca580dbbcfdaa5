//! The flags of `cluster`.

use std::path::PathBuf;

use clap::Args;
use nearfold::ClusterOptions;

use super::cells::CellArgs;
use super::declared::Declared;
use super::input::InputArgs;
use super::run::RunArgs;
use super::source::SourceArgs;

#[derive(Args)]
#[command(mut_arg("knn", |flag| flag.conflicts_with_all(["pca", "standardize"])))]
#[command(mut_arg("from_graph", |flag| flag.conflicts_with_all(["neighbors", "weights", "mutual"])))]
pub struct ClusterArgs {
    /// Write each row's cluster number. Cluster 0 is the largest
    #[arg(short, long, value_name = "LABELS")]
    pub output: PathBuf,
    #[command(flatten)]
    pub source: SourceArgs,
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten, next_help_heading = "Clusters")]
    pub options: Declared<ClusterOptions>,
    #[command(flatten)]
    pub cells: CellArgs,
    #[command(flatten)]
    pub run: RunArgs,
}
