//! The flags of `plot` for a dot plot or heatmap.

use std::num::NonZeroUsize;

use clap::{Args, ValueEnum};
use nearfold_plot::{SummaryKind, SummaryPlot};

#[derive(Args)]
#[group(id = "summary", conflicts_with_all = ["color", "labels", "split", "axes", "data", "scores", "arcsinh", "counts", "transpose"])]
#[command(next_help_heading = "Tables of summarize")]
pub struct SummaryPlotArgs {
    /// How to draw the table [default: dots for genes and words, and otherwise a heatmap]
    #[arg(long)]
    kind: Option<Kind>,
    /// Show each group's best N features [default: about 50 in all]
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,
    /// Show these features, in this order
    #[arg(long, value_name = "A,B,...", value_delimiter = ',', conflicts_with = "top")]
    features: Vec<String>,
    /// Colour by the means themselves, and not by each feature's range across the groups
    #[arg(long)]
    unscaled: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Dots,
    Heatmap,
}

impl SummaryPlotArgs {
    /// One of these flags, if any is given.
    pub fn given(&self) -> Option<&'static str> {
        let flags = [
            ("--kind", self.kind.is_some()),
            ("--top", self.top.is_some()),
            ("--features", !self.features.is_empty()),
            ("--unscaled", self.unscaled),
        ];
        flags.into_iter().find_map(|(flag, is_given)| is_given.then_some(flag))
    }

    pub fn style<'a>(&self, mut plot: SummaryPlot<'a>) -> SummaryPlot<'a> {
        plot = match self.kind {
            Some(Kind::Dots) => plot.kind(SummaryKind::Dots),
            Some(Kind::Heatmap) => plot.kind(SummaryKind::Heatmap),
            None => plot,
        };
        plot = self.top.map(usize::from).into_iter().fold(plot, SummaryPlot::top);
        let names = Vec::from_iter(self.features.iter().map(|name| name.trim()));
        if self.unscaled { plot.scaled(false) } else { plot }.features(&names)
    }
}
