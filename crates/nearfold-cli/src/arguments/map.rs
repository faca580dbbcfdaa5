//! The flags of `tsne` and `umap`.

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{OsStringValueParser, TypedValueParser};
use nearfold::{ClusterOptions, Init};

use super::cells::CellArgs;
use super::declared::help;
use super::input::InputArgs;
use super::methods::Method;
use super::run::RunArgs;
use super::source::SourceArgs;

#[derive(Args)]
#[command(mut_arg("dims", |dims| dims.help_heading("Map")))]
#[command(mut_arg("landmarks", |flag| flag.help_heading("Map").conflicts_with_all(["knn", "distances", "from_graph"])))]
#[command(mut_arg("distances", |flag| flag.conflicts_with("arcsinh")))]
#[command(mut_arg("from_graph", |flag| flag.conflicts_with_all(["arcsinh", "save_model"])))]
pub struct MapArgs<M: Method> {
    #[command(flatten)]
    pub input: InputArgs,
    /// Write the map's coordinates: .csv, .tsv, .npy, .parquet, .h5ad with the data, or a copy of an .fcs input
    #[arg(short, long, value_name = "LAYOUT", help_heading = "Map")]
    pub output: PathBuf,
    /// Draw the map: .png, .svg or an interactive .html
    #[arg(long, value_name = "FILE", help_heading = "Map")]
    pub plot: Option<PathBuf>,
    #[arg(long, value_name = "pca|spectral|random|FILE", help = help::<M::Options>("init"), help_heading = "Map")]
    #[arg(value_parser = OsStringValueParser::new().try_map(InitArg::parse))]
    init: Option<InitArg>,
    #[command(flatten, next_help_heading = "Map")]
    pub source: SourceArgs,
    /// Save a model, with which `nearfold transform` places new rows on this map
    #[arg(long, value_name = "MODEL", help_heading = "Map")]
    pub save_model: Option<PathBuf>,
    /// Also write the map after every N iterations or epochs, as map-0050.csv beside map.csv
    #[arg(long, value_name = "N", help_heading = "Map")]
    pub snapshots: Option<usize>,
    #[command(flatten)]
    pub method: M,
    /// Also cluster the rows, as `nearfold cluster` does. The clusters become a column, and colour the picture
    #[arg(long, help_heading = "Clusters")]
    cluster: bool,
    #[arg(long, value_name = "X", requires = "cluster", help_heading = "Clusters")]
    #[arg(help = help::<ClusterOptions>("resolution"))]
    resolution: Option<f64>,
    #[command(flatten)]
    pub cells: CellArgs,
    #[command(flatten)]
    pub run: RunArgs,
}

impl<M: Method> MapArgs<M> {
    pub fn computed_init(&self) -> Option<Init> {
        if let Some(InitArg::Computed(init)) = self.init { Some(init) } else { None }
    }

    pub fn init_file(&self) -> Option<&Path> {
        if let Some(InitArg::File(path)) = &self.init { Some(path) } else { None }
    }

    pub fn cluster_options(&self) -> Option<ClusterOptions> {
        self.cluster.then(|| ClusterOptions::new().resolution(self.resolution).seed(self.run.seed))
    }
}

#[derive(Clone)]
enum InitArg {
    Computed(Init),
    File(PathBuf),
}

impl InitArg {
    fn parse(value: std::ffi::OsString) -> Result<Self, String> {
        let path = PathBuf::from(value);
        match path.to_string_lossy().parse() {
            Ok(init) => Ok(Self::Computed(init)),
            Err(_) if path.extension().is_some() || path.exists() => Ok(Self::File(path)),
            Err(_) => Err(format!("it must be {} or a file", Init::NAMES.join(", "))),
        }
    }
}
