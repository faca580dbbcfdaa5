//! The flags of `plot`.

use std::path::PathBuf;

use clap::{Args, value_parser};
use nearfold_plot::Picture;

use super::input::InputArgs;
use super::run::RunArgs;
use crate::failure::{BAD_USAGE, Failure, Result};

#[derive(Args)]
#[command(mut_arg("inputs", |inputs| inputs.value_name("LAYOUT").help("The map's coordinates. Several files are stacked, with a column `file`")))]
#[command(mut_arg("labels", |labels| labels.help("Colour by these labels: a column's name or number, or a file")))]
#[command(mut_arg("columns", |columns| {
    columns.help("The columns that hold the coordinates [default: tsne1, umap1, pc1 and so on, or else all that hold numbers]")
}))]
#[command(mut_arg("arcsinh", |arcsinh| {
    arcsinh.value_name("C").help("Colour by asinh(x / C) of the values, as for a channel of an FCS file")
}))]
pub struct PlotArgs {
    #[command(flatten)]
    pub input: InputArgs,
    /// Add the scores that `nearfold evaluate --per-row` wrote, as more columns
    #[arg(long, value_name = "FILE", help_heading = "Input")]
    pub scores: Option<PathBuf>,
    /// Write the picture: .png, .svg or an interactive .html
    #[arg(short, long, value_name = "FILE", help_heading = "Picture")]
    pub output: PathBuf,
    /// Colour by this column, channel or score [default: the labels]
    #[arg(long, visible_alias = "colour", value_name = "NAME", help_heading = "Picture")]
    pub color: Option<String>,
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
    /// Print only warnings and errors
    #[arg(short, long, help_heading = "Run")]
    pub quiet: bool,
}

impl PlotArgs {
    pub fn run(&self) -> RunArgs {
        RunArgs { quiet: self.quiet, ..RunArgs::default() }
    }

    pub fn style<'a>(&self, picture: Picture<'a>, dims: usize) -> Result<Picture<'a>> {
        let Self { axes, title, .. } = self;
        let picture = picture.title(title.as_deref().unwrap_or_default());
        let picture = picture.point_size(self.point_size).dpi(self.dpi).names(!self.no_names);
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

fn point_size(text: &str) -> std::result::Result<f32, String> {
    let (least, most) = Picture::POINT_SIZE.into_inner();
    let size = text.parse().ok().filter(|size| Picture::POINT_SIZE.contains(size));
    size.ok_or_else(|| format!("it must be a number from {least} to {most}"))
}
