//! The flags of `umap`. Each is named as its builder method is.

use clap::Args;
use nearfold::{GraphKind, UmapOptions};

use super::cluster::MapClusterArgs;
use super::{InputArgs, MapArgs, RunArgs, SearchArgs, choice, defaults};

#[derive(Args)]
pub struct UmapArgs {
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub map: MapArgs,
    #[command(flatten)]
    parameters: UmapParameters,
    #[command(flatten)]
    pub search: SearchArgs,
    #[command(flatten)]
    pub cluster: MapClusterArgs,
    #[command(flatten)]
    pub run: RunArgs,
}

#[derive(Args)]
#[command(next_help_heading = "UMAP")]
struct UmapParameters {
    /// Neighbours for each row, counting itself
    #[arg(short = 'k', long, value_name = "K", conflicts_with = "from_graph")]
    neighbors: Option<usize>,
    /// How close points may sit
    #[arg(long, value_name = "X")]
    min_dist: Option<f32>,
    /// The scale on which similarity falls off beyond that
    #[arg(long, value_name = "X")]
    spread: Option<f32>,
    /// a in the similarity 1 / (1 + a r^2b); set it with --b [default: fitted to --min-dist and --spread]
    #[arg(long, value_name = "X", requires = "b", conflicts_with_all = ["min_dist", "spread"])]
    a: Option<f32>,
    /// b in that similarity [default: fitted with a]
    #[arg(long, value_name = "X", requires = "a", conflicts_with_all = ["min_dist", "spread"])]
    b: Option<f32>,
    /// Passes over the graph
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// A factor on the length of every step
    #[arg(long, value_name = "X")]
    learning_rate: Option<f32>,
    /// Repelling rows for each unit of edge weight, in each epoch
    #[arg(long, value_name = "N")]
    negative_samples: Option<usize>,
    /// A factor on each repelling row's force
    #[arg(long, value_name = "X")]
    repulsion_strength: Option<f32>,
    /// Weigh edges by distance, or all alike
    #[arg(long, value_name = "KIND", value_parser = choice!(GraphKind), conflicts_with = "from_graph")]
    graph: Option<GraphKind>,
    /// How many neighbours are held with full weight
    #[arg(long, value_name = "X", conflicts_with = "from_graph")]
    local_connectivity: Option<f32>,
    /// From 0, for the intersection of an edge's two directions, to 1, for their union
    #[arg(long, value_name = "X", conflicts_with = "from_graph")]
    mix_ratio: Option<f32>,
    /// Draw rows with the same label together; an empty label, NA or -1 is unknown
    #[arg(long, requires = "labels")]
    supervise: bool,
    /// How far the labels outweigh the data, from 0 to 1 [default: 0.5]
    #[arg(long, value_name = "X", requires = "supervise")]
    label_weight: Option<f32>,
}

impl UmapArgs {
    /// The epochs of a small input, which has the most; 0 if the engine will refuse them.
    pub fn most_steps(&self) -> usize {
        let options = UmapOptions::new().epochs(self.parameters.epochs);
        options.resolve(defaults::small_input(), &mut Vec::new()).map_or(0, |plan| plan.epochs)
    }

    pub fn is_supervised(&self) -> bool {
        self.parameters.supervise
    }

    pub fn options(&self) -> UmapOptions {
        let given = &self.parameters;
        UmapOptions::new()
            .dims(self.map.dims)
            .init(self.map.computed_start())
            .neighbors(given.neighbors)
            .min_dist(given.min_dist)
            .spread(given.spread)
            .a(given.a)
            .b(given.b)
            .epochs(given.epochs)
            .learning_rate(given.learning_rate)
            .negative_samples(given.negative_samples)
            .repulsion_strength(given.repulsion_strength)
            .graph(given.graph)
            .local_connectivity(given.local_connectivity)
            .mix_ratio(given.mix_ratio)
            .label_weight(given.label_weight)
            .landmarks(self.map.landmarks)
            .search(self.search.options())
            .seed(self.run.seed)
    }
}
