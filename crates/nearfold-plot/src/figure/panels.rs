//! Sets panels with one view in rows, across a page.

use std::sync::Arc;

use super::bounds::Bounds;
use super::paint::Paint;
use super::{axes, class_names};
use crate::drawing::font;
use crate::drawing::legend::{Legend, SMALL_LINE};
use crate::drawing::points::{Cloud, Mark, Scatter};
use crate::drawing::shapes::{Anchor, Position, SMALL_TEXT, Shape, TEXT_SIZE, Text};
use crate::drawing::sheet::{MARGIN, Sheet, title_height};
use crate::palette::{self, Color};
use crate::picture::Picture;
use crate::view::{self, MAP_SIZE};

/// 18.3 cm, which is two columns of a journal.
pub(super) const PAGE_WIDTH: f32 = 2160.0;
/// 23 cm. Maps shrink to fit it, but not below this height.
const PAGE_HEIGHT: f32 = 2700.0;
const SHRUNKEN: f32 = 300.0;
/// About what a row's titles and legends take.
const TRIMMINGS: f32 = 190.0;

/// A narrower panel has no room for its title and legend.
const NARROWEST: f32 = 240.0;
/// A band's ruler needs more.
const NARROWEST_BAND: f32 = 800.0;
const TALLEST: f32 = 900.0;
const LOWEST: f32 = 160.0;

pub(super) const GAP: f32 = 48.0;
/// Between the points and their frame.
const PADDING: f32 = 14.0;
const FRAME: Color = palette::rgb(0xdedede);
const TITLE_LINES: usize = 3;

/// The rows of one class of a split: each row's class, and that one.
pub(super) type Part = (Arc<[u32]>, u32);

pub(super) struct Panel<'a> {
    pub title: String,
    /// A small line below the title; or empty.
    pub remark: String,
    pub paint: Arc<Paint<'a>>,
    pub part: Option<Part>,
    pub names: Vec<Shape>,
    pub legend: Legend,
}

pub(super) struct Panels<'a> {
    picture: &'a Picture<'a>,
    scatter: Arc<Scatter>,
    pub sheet: Sheet<'a>,
    pub columns: usize,
    /// Of the box in which a map is centred.
    pub cell: [f32; 2],
    pub left: f32,
    /// Where the next row starts.
    pub top: f32,
}

impl<'a> Panels<'a> {
    /// For so many `blocks` of `count` panels in this `width`. Up to `in_a_row` stay in one row, if they fit.
    pub(super) fn new(
        picture: &'a Picture<'a>,
        [blocks, count]: [usize; 2],
        in_a_row: usize,
        width: f32,
    ) -> Self {
        let places = view::project(picture);
        let shape = view::shape(&places);
        let left = MARGIN + axes::gutters(picture)[0];
        let room = width - left - MARGIN + GAP;
        let narrowest = if picture.axes.len() == 1 { NARROWEST_BAND } else { NARROWEST };
        let square = (count as f32 * (shape[1] / shape[0]).clamp(0.5, 2.0)).sqrt().ceil() as usize;
        let most = ((room / (narrowest + GAP)) as usize).clamp(1, count);
        let width_among = |columns: usize| (room / columns as f32 - GAP).min(MAP_SIZE);
        let fits_the_page = |&columns: &usize| {
            let height = (width_among(columns) * shape[1] / shape[0]).min(SHRUNKEN);
            (blocks * count.div_ceil(columns)) as f32 * (height + TRIMMINGS) <= PAGE_HEIGHT
        };
        let columns =
            (if count <= in_a_row { count } else { square }..most).find(fits_the_page).unwrap_or(most);
        let columns = count.div_ceil(count.div_ceil(columns));
        let (widest, rows) = (width_among(columns), (blocks * count.div_ceil(columns)) as f32);
        let tallest = (PAGE_HEIGHT / rows - TRIMMINGS).clamp(SHRUNKEN, TALLEST);
        let scatter = scatter(picture, &places, (widest / shape[0]).min(tallest / shape[1]));
        let cell = [
            scatter.extent[0].max(widest / 2.0).max(NARROWEST).floor(),
            scatter.extent[1].max(LOWEST).ceil(),
        ];
        let size = [left + columns as f32 * (cell[0] + GAP) - GAP + MARGIN, 0.0];
        let sheet =
            Sheet { size, stops: picture.palette.stops().to_vec(), clouds: Vec::new(), shapes: Vec::new() };
        Self { picture, scatter, sheet, columns, cell, left, top: MARGIN + title_height(&picture.title) }
    }

    /// The names of the classes, from the top left of the points.
    pub(super) fn names(&self, paint: &Paint<'_>) -> Vec<Shape> {
        let reach = self.slack().map(|slack| slack + PADDING);
        let frame = Bounds {
            low: reach.map(|part| -part),
            high: [0, 1].map(|axis| self.scatter.extent[axis] + reach[axis]),
        };
        match self.picture.names_classes {
            true => class_names::draw(&self.scatter, paint, frame, SMALL_TEXT),
            false => Vec::new(),
        }
    }

    fn slack(&self) -> [f32; 2] {
        [0, 1].map(|axis| (self.cell[axis] - self.scatter.extent[axis]) / 2.0)
    }

    /// Adds rows of panels. The last block's last row has the axes.
    pub(super) fn add(&mut self, mut panels: Vec<Panel<'a>>, is_last: bool) {
        while !panels.is_empty() {
            let row = Vec::from_iter(panels.drain(..self.columns.min(panels.len())));
            self.add_row(row, is_last && panels.is_empty());
        }
    }

    fn add_row(&mut self, row: Vec<Panel<'a>>, is_last: bool) {
        let headings = Vec::from_iter(row.iter().map(|panel| heading(panel, self.cell[0])));
        let padding = PADDING + self.scatter.radius.max(10.0);
        let top = self.top + headings.iter().map(|heading| heading.size[1]).fold(0.0, f32::max) + padding;
        let (is_band, [beside, below]) = (self.picture.axes.len() == 1, axes::gutters(self.picture));
        let bottom = top + self.cell[1] + if is_last || is_band { below } else { 0.0 };
        let legend_top = bottom + padding + if is_last || is_band { PADDING } else { 4.0 };
        let mut end = bottom;
        for (column, (panel, heading)) in row.into_iter().zip(headings).enumerate() {
            let left = self.left + column as f32 * (self.cell[0] + GAP);
            let corner = [left + self.slack()[0], top + self.slack()[1]];
            self.sheet.add(heading.shapes, [left, self.top]);
            self.sheet.clouds.push(cloud(&self.scatter, corner, &panel.paint, panel.part));
            if !is_band {
                let size = self.cell.map(|side| side + 2.0 * PADDING);
                self.sheet.shapes.extend(Shape::frame([left - PADDING, top - PADDING], size, FRAME));
            }
            self.sheet.add(panel.names, corner);
            if is_band || (is_last && column == 0) {
                let span = [corner[0], corner[0] + self.scatter.extent[0]];
                self.sheet.shapes.extend(axes::draw(self.picture, [left - beside, bottom], span));
            }
            end = end.max(legend_top + panel.legend.size[1]);
            self.sheet.add(panel.legend.shapes, [left, legend_top]);
        }
        self.top = end + GAP / 2.0;
    }

    pub(super) fn finish(mut self) -> Sheet<'a> {
        self.sheet.size[1] = self.top - GAP / 2.0 + MARGIN;
        self.sheet.titled(&self.picture.title, MARGIN)
    }
}

fn heading(panel: &Panel<'_>, width: f32) -> Legend {
    let (mut heading, title) = (Legend::default(), font::one_line(&panel.title));
    let size = if font::width(&title, TEXT_SIZE + 3.0) <= width { TEXT_SIZE + 3.0 } else { SMALL_TEXT + 2.0 };
    for line in font::wrapped(&title, size, width, TITLE_LINES) {
        let place = [0.0, heading.size[1] + 0.6 * size];
        heading.shapes.push(Shape::Text(Text { size, ..Text::new(line, place, Anchor::Start) }));
        heading.size[1] += 1.2 * size;
    }
    if !panel.remark.is_empty() {
        heading.small_text(panel.remark.clone(), [0.0, heading.size[1] + SMALL_LINE / 2.0], Anchor::Start);
    }
    heading
}

/// The `places`, fitted to a box whose longer side is `size`.
pub(super) fn scatter(picture: &Picture<'_>, places: &[[f64; 2]], size: f32) -> Arc<Scatter> {
    let (places, extent) = view::fit(places, size);
    // At full size, about 5.3 units for 2,000 points, 1.6 for 70,000 and 0.8 for a million. Points shrink less than
    // their map, or they would be dust.
    let radius = (70.0 * (places.len() as f32).powf(-0.34)).min(10.0) * (size / MAP_SIZE).powf(0.65);
    Arc::new(Scatter::new(places, extent, radius.max(0.8) * picture.point_size))
}

pub(super) fn cloud<'a>(
    scatter: &Arc<Scatter>,
    corner: Position,
    paint: &Arc<Paint<'a>>,
    part: Option<Part>,
) -> Cloud<'a> {
    let (raises_high, paint) = (paint.raises_high, Arc::clone(paint));
    let mark = move |row: usize| match &part {
        Some((of_row, class)) if of_row[row] != *class => Mark::Rest,
        _ => paint.mark(row),
    };
    Cloud { scatter: Arc::clone(scatter), corner, mark: Box::new(mark), raises_high }
}
