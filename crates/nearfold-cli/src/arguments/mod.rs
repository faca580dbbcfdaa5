//! The command line. Every option of the engine is optional here: its default and its check are core's.

mod cluster;
mod defaults;
mod input;
mod inspect;
mod map;
mod placing;
mod plot;
mod quality;
mod search;
mod size;
mod stages;
mod tsne;
mod umap;

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use clap::parser::ValueSource;
use clap::{Args, CommandFactory, FromArgMatches, Parser};
use nearfold::Backend;

pub use cluster::ClusterArgs;
pub use input::InputArgs;
pub use inspect::InspectArgs;
pub use map::MapArgs;
pub use placing::{LandmarksArgs, TransformArgs};
pub use plot::PlotArgs;
pub use quality::{CompareArgs, EvaluateArgs, ScoreArgs};
pub use search::SearchArgs;
pub use stages::{KnnArgs, PcaArgs};
pub use tsne::TsneArgs;
pub use umap::UmapArgs;

/// t-SNE and UMAP maps on the CPU or a GPU
#[derive(Parser)]
#[command(name = "nearfold", version, max_term_width = 110)]
pub enum Command {
    /// Make a t-SNE map
    Tsne(TsneArgs),
    /// Make a UMAP map
    Umap(UmapArgs),
    /// Place new rows on a saved map
    Transform(TransformArgs),
    /// Choose the rows that --landmarks would fit
    Landmarks(LandmarksArgs),
    /// Find each row's nearest neighbours
    Knn(KnnArgs),
    /// Find principal components
    Pca(PcaArgs),
    /// Cluster the rows on their neighbour graph
    Cluster(ClusterArgs),
    /// Score how faithful a layout is to its data
    Evaluate(EvaluateArgs),
    /// Score how alike two layouts are
    Compare(CompareArgs),
    /// Draw a layout as PNG, SVG or an interactive page
    Plot(PlotArgs),
    /// Say how the input is understood, and what would be embedded
    Inspect(InspectArgs),
    /// List the back ends, and say why any cannot be used
    Devices,
    /// Print the script with which a shell completes commands and flags
    Completions {
        /// The shell that will load it
        shell: clap_complete::Shell,
    },
}

impl Command {
    /// The commands and their flags, with the defaults in the help of the one that is `wanted`.
    pub fn grammar(wanted: Option<&OsStr>) -> clap::Command {
        // So that a negative value reaches the check that can say what is wrong with it.
        let signed = |argument: clap::Arg| {
            let takes_value = argument.get_action().takes_values();
            argument.allow_negative_numbers(takes_value)
        };
        Self::command().mut_subcommands(|method| match wanted {
            Some(name) if name != "help" && name != method.get_name() => method,
            _ => defaults::show(method).mut_args(signed),
        })
    }

    /// The command, and the long names of the flags that it was given. Ends the process after `--help`,
    /// `--version` or bad usage.
    pub fn from_words(words: impl IntoIterator<Item = OsString>) -> (Self, Vec<String>) {
        let words = Vec::from_iter(words);
        let matches = Self::grammar(words.get(1).map(OsString::as_os_str)).get_matches_from(words);
        let flags = matches.subcommand().into_iter().flat_map(|(_, given)| {
            let is_typed = |id: &&str| given.value_source(id) == Some(ValueSource::CommandLine);
            given.ids().map(clap::Id::as_str).filter(is_typed).map(|id| id.replace('_', "-"))
        });
        (Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()), flags.collect())
    }

    pub fn is_quiet(&self) -> bool {
        match self {
            Self::Tsne(TsneArgs { run, .. })
            | Self::Umap(UmapArgs { run, .. })
            | Self::Transform(TransformArgs { run, .. })
            | Self::Landmarks(LandmarksArgs { run, .. })
            | Self::Cluster(ClusterArgs { run, .. })
            | Self::Knn(KnnArgs { run, .. })
            | Self::Pca(PcaArgs { run, .. }) => run.quiet,
            Self::Evaluate(EvaluateArgs { score, .. }) | Self::Compare(CompareArgs { score, .. }) => {
                score.quiet
            }
            Self::Plot(arguments) => arguments.quiet,
            Self::Inspect(_) => false,
            Self::Devices | Self::Completions { .. } => true,
        }
    }
}

#[derive(Args, Default)]
#[command(next_help_heading = "Run")]
pub struct RunArgs {
    /// Where to compute
    #[arg(long, env = "NEARFOLD_BACKEND", default_value_t, value_parser = choice!(Backend))]
    pub backend: Backend,
    /// Threads on the CPU [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<usize>,
    /// Refuse a job that would need more memory beyond its input, such as 500M or 8G [default: what is free]
    #[arg(long, value_name = "SIZE", value_parser = size::parse)]
    pub memory_limit: Option<u64>,
    /// Plan for no more of a GPU's memory than this; larger input passes through in blocks [default: what is free]
    #[arg(long, value_name = "SIZE", value_parser = size::parse)]
    pub device_memory_limit: Option<u64>,
    /// One seed gives one result, at any number of threads
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Write the resolved options, timings and warnings
    #[arg(long, value_name = "FILE.json")]
    pub report: Option<PathBuf>,
    /// Print only warnings and errors
    #[arg(short, long)]
    pub quiet: bool,
}

/// A parser for one of core's named choices, which lists the names in the help.
macro_rules! choice {
    ($type:ty) => {
        clap::builder::TypedValueParser::try_map(
            clap::builder::PossibleValuesParser::new(<$type>::NAMES),
            |name| name.parse::<$type>(),
        )
    };
}
use choice;
