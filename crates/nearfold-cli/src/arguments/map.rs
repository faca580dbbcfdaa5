//! The flags that `tsne` and `umap` share.

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{OsStringValueParser, TypedValueParser};
use nearfold::{Init, Landmarks};

#[derive(Args)]
#[command(next_help_heading = "Map")]
pub struct MapArgs {
    /// Write the layout: .csv, .tsv, .npy or .parquet, or a copy of an .h5ad or .fcs input
    #[arg(short, long, value_name = "LAYOUT")]
    pub output: PathBuf,
    /// Draw the layout: .png, .svg or an interactive .html
    #[arg(long, value_name = "FILE")]
    pub plot: Option<PathBuf>,
    /// The layout's dimensions
    #[arg(long, value_name = "D")]
    pub dims: Option<usize>,
    /// The starting layout
    #[arg(long, value_name = "pca|spectral|random|FILE")]
    #[arg(value_parser = OsStringValueParser::new().try_map(Start::of))]
    pub init: Option<Start>,
    /// Take the neighbours from this file instead of searching
    #[arg(long, value_name = "FILE.npz", conflicts_with_all = ["search", "recall"])]
    pub knn: Option<PathBuf>,
    /// The input is a square matrix of distances
    #[arg(long, conflicts_with_all = ["knn", "search", "recall", "metric", "pca", "standardize", "arcsinh"])]
    pub distances: bool,
    /// The input is a square matrix of edge weights, which is laid out as it is
    #[arg(long, conflicts_with_all = ["distances", "knn", "search", "recall", "metric", "pca", "standardize", "arcsinh", "save_model"])]
    pub from_graph: bool,
    /// Fit only this many rows, or this share, and place the rest on their map [default: fit all]
    #[arg(long, value_name = "N|FRACTION", conflicts_with_all = ["knn", "distances", "from_graph"])]
    pub landmarks: Option<Landmarks>,
    /// Write a model, with which `nearfold transform` places new rows on this map
    #[arg(long, value_name = "MODEL")]
    pub save_model: Option<PathBuf>,
    /// Also write the layout after every N iterations or epochs, as map-0050.csv beside map.csv
    #[arg(long, value_name = "N")]
    pub snapshots: Option<usize>,
}

impl MapArgs {
    pub fn computed_start(&self) -> Option<Init> {
        match self.init {
            Some(Start::Computed(init)) => Some(init),
            _ => None,
        }
    }

    pub fn start_file(&self) -> Option<&Path> {
        match &self.init {
            Some(Start::File(path)) => Some(path),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub enum Start {
    Computed(Init),
    File(PathBuf),
}

impl Start {
    fn of(value: std::ffi::OsString) -> Result<Self, String> {
        let path = PathBuf::from(value);
        match path.to_string_lossy().parse() {
            Ok(init) => Ok(Self::Computed(init)),
            Err(_) if path.extension().is_some() || path.exists() => Ok(Self::File(path)),
            Err(_) => Err(format!("it must be {} or a file", Init::NAMES.join(", "))),
        }
    }
}
