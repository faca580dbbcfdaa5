//! What to draw, and the checks that every format relies on.

use std::io;
use std::ops::RangeInclusive;

use crate::column::Column;
use crate::error::invalid;
use crate::page_options::PageOptions;
use crate::palette::Palette;

/// A layout, with what is known about its rows. Whatever cannot be drawn is an error of the kind
/// [`io::ErrorKind::InvalidInput`], given before anything is written.
#[must_use]
pub struct Picture<'a> {
    layout: &'a [f32],
    pub(crate) dims: usize,
    pub(crate) columns: Vec<Column<'a>>,
    /// The positions of the columns that colour the points, one for each panel.
    pub(crate) colors: Vec<usize>,
    /// The position of the column whose classes each get a panel.
    pub(crate) split: Option<usize>,
    pub(crate) palette: Palette,
    pub(crate) page: PageOptions,
    pub(crate) axes: Vec<usize>,
    pub(crate) axis_names: Vec<String>,
    pub(crate) title: String,
    pub(crate) point_size: f32,
    pub(crate) dpi: u32,
    pub(crate) names_classes: bool,
}

impl<'a> Picture<'a> {
    pub const USUAL_DPI: u32 = 300;
    pub const DPI: RangeInclusive<u32> = 50..=1200;
    pub const POINT_SIZE: RangeInclusive<f32> = 0.1..=10.0;
    /// Of a still picture: its colourings, times the classes that split it.
    pub const MAX_PANELS: usize = 100;

    /// `layout` holds one row after another, each of `dims` coordinates.
    pub fn new(layout: &'a [f32], dims: usize) -> Self {
        Self {
            layout,
            dims,
            columns: Vec::new(),
            colors: Vec::new(),
            split: None,
            palette: Palette::default(),
            page: PageOptions::default(),
            axes: (0..if dims <= 3 { dims } else { 2 }).collect(),
            axis_names: (1..=dims.min(layout.len())).map(|number| format!("axis {number}")).collect(),
            title: String::new(),
            point_size: 1.0,
            dpi: Self::USUAL_DPI,
            names_classes: true,
        }
    }

    /// Adds a column that the page shows, searches, exports and offers as a colouring.
    pub fn column(mut self, column: Column<'a>) -> Self {
        self.columns.push(column);
        self
    }

    /// Adds a column, and a panel that it colours. The page opens with the first.
    pub fn color(self, column: Column<'a>) -> Self {
        let at = self.columns.len();
        self.column(column).color_by(at)
    }

    /// Adds a panel that is coloured by the column that was added in this place.
    pub fn color_by(mut self, at: usize) -> Self {
        self.colors.push(at);
        self
    }

    /// Gives each class of the column that was added in this place a panel, with the other rows in grey. The page
    /// takes its classes for the samples.
    pub fn split_by(self, at: usize) -> Self {
        Self { split: Some(at), ..self }
    }

    pub fn palette(self, palette: Palette) -> Self {
        Self { palette, ..self }
    }

    /// The columns' names, in the order in which they were added.
    pub fn column_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.columns.iter().map(|column| column.name.as_str())
    }

    /// One to three dimensions to show, from 0. Default: all of up to three, and otherwise the first two.
    pub fn axes(self, axes: &[usize]) -> Self {
        Self { axes: axes.to_vec(), ..self }
    }

    /// A name for each dimension.
    pub fn axis_names(self, axis_names: Vec<String>) -> Self {
        Self { axis_names, ..self }
    }

    pub fn title(self, title: &str) -> Self {
        Self { title: title.to_owned(), ..self }
    }

    /// Multiplies the points' diameter, which is otherwise chosen from their number.
    pub fn point_size(self, point_size: f32) -> Self {
        Self { point_size, ..self }
    }

    /// The resolution of a PNG, and of the points of a large SVG or PDF.
    pub fn dpi(self, dpi: u32) -> Self {
        Self { dpi, ..self }
    }

    /// Whether classes are also named on the map, and numbered clusters by their words. Default: yes.
    pub fn names(self, names_classes: bool) -> Self {
        Self { names_classes, ..self }
    }

    pub(crate) fn rows(&self) -> usize {
        self.layout.len() / self.dims
    }

    pub(crate) fn coordinate(&self, row: usize, axis: usize) -> f32 {
        self.layout[row * self.dims + axis]
    }

    pub(crate) fn coordinates(&self, axis: usize) -> impl Iterator<Item = f32> + Clone {
        self.layout.chunks_exact(self.dims).map(move |row| row[axis])
    }

    pub(crate) fn check(&self) -> io::Result<()> {
        let Self { layout, dims, axes, dpi, point_size, .. } = self;
        let is_repeated = |at: usize| axes[..at].contains(&axes[at]);
        let problem = if layout.is_empty() {
            "a picture needs at least one row and one dimension".to_owned()
        } else if !layout.len().is_multiple_of(*dims) {
            format!("{} coordinates are not whole rows of {dims}", layout.len())
        } else if let Some(at) = layout.iter().position(|value| !value.is_finite()) {
            format!("row {} of the layout, counted from 0, holds {}", at / dims, layout[at])
        } else if let Some(column) = self.columns.iter().find(|column| column.rows() != self.rows()) {
            format!("{:?} has {} rows, but the layout has {}", column.name, column.rows(), self.rows())
        } else if self.axis_names.len() != *dims {
            format!("there are {} names for {dims} dimensions", self.axis_names.len())
        } else if !(1..=3).contains(&axes.len()) || (0..axes.len()).any(is_repeated) {
            "a picture shows one, two or three different axes".to_owned()
        } else if axes.iter().any(|axis| axis >= dims) {
            format!("the layout has only {dims} dimensions, so it lacks an axis that was asked for")
        } else if let Some(at) = self.colors.iter().chain(&self.split).find(|&&at| at >= self.columns.len()) {
            format!("there is no column {at}, counted from 0, to colour or split by")
        } else if !Self::POINT_SIZE.contains(point_size) {
            let (least, most) = Self::POINT_SIZE.into_inner();
            format!("the point size is {point_size}, but it must be from {least} to {most}")
        } else {
            return check_dpi(*dpi);
        };
        Err(invalid(problem))
    }
}

pub(crate) fn check_dpi(dpi: u32) -> io::Result<()> {
    let (least, most) = Picture::DPI.into_inner();
    match Picture::DPI.contains(&dpi) {
        true => Ok(()),
        false => Err(invalid(format!("dpi is {dpi}, but it must be from {least} to {most}"))),
    }
}
