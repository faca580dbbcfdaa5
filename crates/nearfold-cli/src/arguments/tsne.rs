//! The flags of `tsne`. Each is named as its builder method is.

use clap::Args;
use nearfold::{AffinityKind, RepulsionMethod, TsneOptions};

use super::cluster::MapClusterArgs;
use super::{InputArgs, MapArgs, RunArgs, SearchArgs, choice, defaults};

#[derive(Args)]
pub struct TsneArgs {
    #[command(flatten)]
    pub input: InputArgs,
    #[command(flatten)]
    pub map: MapArgs,
    #[command(flatten)]
    parameters: TsneParameters,
    #[command(flatten)]
    pub search: SearchArgs,
    #[command(flatten)]
    pub cluster: MapClusterArgs,
    #[command(flatten)]
    pub run: RunArgs,
}

#[derive(Args)]
#[command(next_help_heading = "t-SNE")]
struct TsneParameters {
    /// The effective number of neighbours; with several, their affinities are averaged
    #[arg(long, value_name = "P[,P...]", value_delimiter = ',', conflicts_with = "from_graph")]
    perplexity: Vec<f32>,
    /// Weigh neighbours by distance, or 15 of them all alike, which is much faster
    #[arg(long, value_name = "KIND", value_parser = choice!(AffinityKind), conflicts_with = "from_graph")]
    affinities: Option<AffinityKind>,
    /// Neighbours for each row, not counting itself; the default follows the perplexity
    #[arg(short = 'k', long, value_name = "K", conflicts_with = "from_graph")]
    neighbors: Option<usize>,
    /// Iterations of the early phase
    #[arg(long, value_name = "N")]
    early_iterations: Option<usize>,
    /// The factor on attraction in the early phase
    #[arg(long, value_name = "X")]
    early_exaggeration: Option<f32>,
    /// Momentum in the early phase
    #[arg(long, value_name = "X")]
    early_momentum: Option<f32>,
    /// Iterations of the main phase, after the early ones
    #[arg(long, value_name = "N")]
    iterations: Option<usize>,
    /// The factor on attraction in the main phase
    #[arg(long, value_name = "X")]
    exaggeration: Option<f32>,
    /// Momentum in the main phase
    #[arg(long, value_name = "X")]
    momentum: Option<f32>,
    /// Iterations of a late phase, after the main ones [default: none, or 100 with --late-exaggeration]
    #[arg(long, value_name = "N")]
    late_iterations: Option<usize>,
    /// The factor on attraction in the late phase, which draws clusters tighter
    #[arg(long, value_name = "X")]
    late_exaggeration: Option<f32>,
    /// The kernel's degrees of freedom; below 1 its tails are heavier, and finer clusters part
    #[arg(long, value_name = "X")]
    dof: Option<f32>,
    /// For a gradient without the factor 4 [default: rows over exaggeration, in each phase]
    #[arg(long, value_name = "X")]
    learning_rate: Option<f32>,
    /// The longest move of a point in one iteration; inf for no limit
    #[arg(long, value_name = "X")]
    max_step: Option<f32>,
    /// How repulsion is summed; auto is exact for small inputs, then the faster of the others
    #[arg(long, value_name = "METHOD", value_parser = choice!(RepulsionMethod))]
    repulsion: Option<RepulsionMethod>,
    /// The distance between the FFT mesh's nodes; smaller is slower and more exact
    #[arg(long, value_name = "X")]
    grid_spacing: Option<f32>,
    /// Use Barnes-Hut with this opening angle; smaller is slower and more exact
    #[arg(long, value_name = "X", conflicts_with = "grid_spacing")]
    theta: Option<f32>,
}

impl TsneArgs {
    /// The iterations of all phases; 0 if the engine will refuse them.
    pub fn most_steps(&self) -> usize {
        self.schedule().resolve(defaults::small_input(), &mut Vec::new()).map_or(0, |plan| plan.iterations())
    }

    fn schedule(&self) -> TsneOptions {
        let given = &self.parameters;
        TsneOptions::new()
            .early_iterations(given.early_iterations)
            .iterations(given.iterations)
            .late_iterations(given.late_iterations)
            .late_exaggeration(given.late_exaggeration)
    }

    pub fn options(&self) -> TsneOptions {
        let given = &self.parameters;
        self.schedule()
            .dims(self.map.dims)
            .init(self.map.computed_start())
            .landmarks(self.map.landmarks)
            .perplexity(given.perplexity.first().copied().filter(|_| given.perplexity.len() == 1))
            .perplexities((given.perplexity.len() > 1).then(|| given.perplexity.clone()))
            .affinities(given.affinities)
            .neighbors(given.neighbors)
            .early_exaggeration(given.early_exaggeration)
            .early_momentum(given.early_momentum)
            .exaggeration(given.exaggeration)
            .momentum(given.momentum)
            .learning_rate(given.learning_rate)
            .dof(given.dof)
            .theta(given.theta)
            .max_step(given.max_step)
            .repulsion(given.repulsion)
            .grid_spacing(given.grid_spacing)
            .search(self.search.options())
            .seed(self.run.seed)
    }
}
