//! The flags of `plot`.

use std::path::PathBuf;

use clap::builder::Resettable;
use clap::{Args, value_parser};
use nearfold_plot::{Format, Palette, Picture, SummaryPlot, USUAL_FEATURE_BYTES};

use super::cells::CountsArgs;
use super::input::InputArgs;
use super::run::RunArgs;
use super::size;
use super::summary_plot::SummaryPlotArgs;
use crate::failure::{BAD_USAGE, Failure, Result};

#[derive(Args)]
#[command(mut_arg("inputs", |inputs| inputs.value_name("LAYOUT").help("The map's coordinates, or a table that `summarize` wrote. Several maps are stacked, with a column `file`")))]
#[command(mut_arg("labels", |labels| labels.help("Colour by these labels: a column's name or number, or a file")))]
#[command(mut_arg("columns", |columns| {
    columns.help("The columns that hold the coordinates [default: tsne1, umap1, pc1 and so on, or else all that hold numbers]")
}))]
#[command(mut_arg("arcsinh", |arcsinh| {
    arcsinh.help("Colour by asinh(x / C) of the values, or with 0 by the values themselves [default: as for the map]")
}))]
#[command(mut_arg("layer", |layer| {
    layer.help("Take the genes from this layer of an .h5ad [default: the map's own]").conflicts_with(Resettable::Reset)
}))]
#[command(mut_arg("obsm", |obsm| obsm.help("Draw this entry of an .h5ad's obsm [default: the map that was written last]")))]
#[command(mut_arg("counts", |counts| {
    counts.help("The data is raw counts of genes: normalise each cell, and take log1p [default: as for the map]")
        .help_heading("Input")
}))]
#[command(mut_arg("no_counts", |flag| flag.help_heading("Input")))]
pub struct PlotArgs {
    #[command(flatten)]
    pub input: InputArgs,
    /// The data that the map was made from, if it is not in the map's file: for its genes or markers
    #[arg(long, value_name = "INPUT", num_args = 1.., help_heading = "Input")]
    pub data: Vec<PathBuf>,
    #[command(flatten)]
    pub counts: CountsArgs,
    /// Add the scores that `nearfold evaluate --per-row` wrote, as more columns
    #[arg(long, value_name = "FILE", help_heading = "Input")]
    pub scores: Option<PathBuf>,
    /// Write the picture: .png, .svg, .pdf or an interactive .html
    #[arg(short, long, value_name = "FILE", help_heading = "Picture")]
    pub output: PathBuf,
    /// Colour by these genes, markers, columns or scores, each in a panel of its own. Patterns such as 'CD*' work too
    /// [default: the labels, or else the clusters]
    #[arg(long, visible_alias = "colour", value_name = "A,B,...", help_heading = "Picture")]
    pub color: Vec<String>,
    /// Give each class of this column, such as sample, a panel, with the other rows in grey
    #[arg(long, value_name = "COLUMN", help_heading = "Picture")]
    pub split: Option<String>,
    #[arg(long, value_name = "NAME[,NAME]", help = palette_help(), help_heading = "Picture")]
    palette: Option<Palette>,
    /// The most that a page spends on genes or other features. With 0 it holds only those of --color
    #[arg(long, value_name = "SIZE", value_parser = feature_size, help_heading = "Picture")]
    #[arg(default_value = format!("{}M", USUAL_FEATURE_BYTES >> 20).leak() as &str)]
    pub feature_size: u64,
    /// Which dimensions to show: up to three, numbered from 1 [default: all of up to three, or else 1,2]
    #[arg(long, value_name = "A,B,C", value_delimiter = ',', help_heading = "Picture")]
    axes: Vec<usize>,
    /// A title above the map
    #[arg(long, value_name = "TEXT", help_heading = "Picture")]
    title: Option<String>,
    /// Multiply the points' diameter by this
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0, value_parser = point_size, help_heading = "Picture")]
    point_size: f32,
    /// The resolution of a PNG, and of the points of a large SVG
    #[arg(long, value_name = "N", default_value_t = Picture::USUAL_DPI, help_heading = "Picture")]
    #[arg(value_parser = value_parser!(u32).range(i64::from(*Picture::DPI.start())..=i64::from(*Picture::DPI.end())))]
    dpi: u32,
    /// Do not write the labels on the map
    #[arg(long, help_heading = "Picture")]
    no_names: bool,
    #[command(flatten)]
    pub summary: SummaryPlotArgs,
    /// Print only warnings and errors
    #[arg(short, long, help_heading = "Run")]
    pub quiet: bool,
}

impl PlotArgs {
    pub fn run(&self) -> RunArgs {
        RunArgs { quiet: self.quiet, ..RunArgs::default() }
    }

    pub fn is_page(&self) -> bool {
        Format::of(&self.output).is_ok_and(|format| format == Format::Html)
    }

    /// The only colour, if it may be a column's number.
    pub fn color_number(&self) -> Option<&str> {
        let [only] = &self.color[..] else { return None };
        only.parse::<usize>().is_ok().then_some(only)
    }

    /// A flag that only a map can use, if any is given.
    pub fn map_flag(&self) -> Option<&'static str> {
        let flags = [
            ("--color", !self.color.is_empty()),
            ("--labels", self.input.labels.is_some()),
            ("--split", self.split.is_some()),
            ("--axes", !self.axes.is_empty()),
            ("--data", !self.data.is_empty()),
            ("--scores", self.scores.is_some()),
            ("--arcsinh", !self.input.arcsinh.is_empty()),
        ];
        flags.into_iter().find_map(|(flag, is_given)| is_given.then_some(flag))
    }

    pub fn style_summary<'a>(&self, plot: SummaryPlot<'a>) -> SummaryPlot<'a> {
        let plot = plot.title(self.title.as_deref().unwrap_or_default()).dpi(self.dpi);
        self.summary.style(plot.palette(self.palette.clone().unwrap_or_default()))
    }

    pub fn style<'a>(&self, picture: Picture<'a>, dims: usize) -> Result<Picture<'a>> {
        let Self { axes, title, .. } = self;
        let picture = picture.title(title.as_deref().unwrap_or_default());
        let picture = picture.point_size(self.point_size).dpi(self.dpi).names(!self.no_names);
        let picture = picture.palette(self.palette.clone().unwrap_or_default());
        if axes.is_empty() {
            return Ok(picture);
        }
        let is_good = |at: usize| (1..=dims).contains(&axes[at]) && !axes[..at].contains(&axes[at]);
        if axes.len() > 3 || !(0..axes.len()).all(is_good) {
            let cause =
                format!("--axes is {axes:?}, but it must be up to three different numbers from 1 to {dims}");
            return Err(Failure::new(BAD_USAGE, cause));
        }
        Ok(picture.axes(&Vec::from_iter(axes.iter().map(|number| number - 1))))
    }
}

fn palette_help() -> String {
    format!(
        "The colours of classes ({}), of values ({}), or both; or a list such as '#1b9e77,#d95f02'",
        Palette::names_for_classes().join(", "),
        Palette::names_for_values().join(", ")
    )
}

fn feature_size(text: &str) -> std::result::Result<u64, &'static str> {
    if text.trim() == "0" { Ok(0) } else { size::parse(text) }
}

fn point_size(text: &str) -> std::result::Result<f32, String> {
    let (least, most) = Picture::POINT_SIZE.into_inner();
    let size = text.parse().ok().filter(|size| Picture::POINT_SIZE.contains(size));
    size.ok_or_else(|| format!("it must be a number from {least} to {most}"))
}
