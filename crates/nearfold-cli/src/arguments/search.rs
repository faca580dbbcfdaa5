//! The flags that say how rows are compared.

use clap::Args;
use nearfold::{Metric, SearchMethod, SearchOptions};

use super::choice;

#[derive(Args)]
#[command(next_help_heading = "Neighbours")]
pub struct SearchArgs {
    /// First centre each column and scale it to unit variance
    #[arg(long)]
    pub standardize: bool,
    /// Then reduce the data to this many principal components
    #[arg(long, value_name = "D")]
    pca: Option<usize>,
    /// The distance between rows
    #[arg(long, value_parser = choice!(Metric))]
    pub metric: Option<Metric>,
    /// How neighbours are found; auto is exact where that is about as fast
    #[arg(long, value_name = "METHOD", value_parser = choice!(SearchMethod))]
    search: Option<SearchMethod>,
    /// The share of true neighbours that an approximate search must find
    #[arg(long, value_name = "SHARE")]
    recall: Option<f64>,
}

impl SearchArgs {
    pub fn options(&self) -> SearchOptions {
        SearchOptions::new()
            .standardize(self.standardize.then_some(true))
            .pca(self.pca)
            .metric(self.metric)
            .method(self.search)
            .recall(self.recall)
    }
}
