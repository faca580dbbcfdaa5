//! Lays a still picture out: the title, the map cropped to its points, its axes, and the legend to its right.

use crate::coloring::Coloring;
use crate::legend::Legend;
use crate::picture::Picture;
use crate::shapes::{Anchor, Position, Shape, TEXT_SIZE, Text, add};
use crate::view::{self, MAP_SIZE};
use crate::{axes, class_names, font};

pub(crate) const UNITS_PER_INCH: f32 = 300.0;

/// Leaves room for the axes' arrows beside a map that is a line or a spot.
const MIN_MAP_SIZE: f32 = 260.0;

const MARGIN: f32 = 50.0;
const LEGEND_GAP: f32 = 24.0;
const TITLE_SIZE: f32 = 40.0;
const TITLE_HEIGHT: f32 = 70.0;

pub(crate) struct Figure<'a> {
    pub size: [f32; 2],
    /// Each point's centre.
    pub places: Vec<Position>,
    pub radius: f32,
    pub coloring: Coloring<'a>,
    /// Drawn over the points.
    pub shapes: Vec<Shape>,
}

impl<'a> Figure<'a> {
    pub(crate) fn of(picture: &'a Picture<'_>) -> Self {
        let column = picture.colors.first().map(|&at| &picture.columns[at]);
        let coloring = picture.colors.first().map_or(Coloring::Uniform, |&at| Coloring::of(picture, at));
        let legend = Legend::of(column.map_or("", |column| &column.name), &coloring);
        let (mut places, extent) = view::fit(&view::project(picture));
        let radius = radius(places.len()) * picture.point_size;

        let margin = MARGIN.max(radius + 1.0);
        let top = margin + if picture.title.is_empty() { 0.0 } else { TITLE_HEIGHT };
        let [left, below] = axes::gutters(picture);
        let area = [extent[0].max(MIN_MAP_SIZE), extent[1].max(MIN_MAP_SIZE).max(legend.size[1] - below)];
        let corner = [margin + left + (area[0] - extent[0]) / 2.0, top + (area[1] - extent[1]) / 2.0];
        let legend_left = 2.0 * margin + left + area[0] + if column.is_some() { LEGEND_GAP } else { 0.0 };
        let bottom = top + area[1] + below;
        let title = font::one_line(&picture.title);
        let width = (legend_left + legend.size[0]).max(MIN_MAP_SIZE + 2.0 * margin);
        let width = width.max((font::width(&title, TITLE_SIZE) + 2.0 * margin).min(MAP_SIZE));

        let mut shapes = axes::draw(picture, [margin, bottom], [corner[0], corner[0] + extent[0]]);
        if picture.names_classes {
            for name in class_names::place(&places, &coloring) {
                let half = font::width(&name.text, TEXT_SIZE) / 2.0 + 10.0;
                let [x, y] = add(name.place(&places), corner);
                let place = [x.min(legend_left - half).max(half), y];
                shapes.push(Shape::Text(Text {
                    has_halo: true,
                    ..Text::new(name.text, place, Anchor::Middle)
                }));
            }
        }
        let legend_top = top + (area[1] + below - legend.size[1]) / 2.0;
        shapes.extend(legend.shapes.into_iter().map(|shape| shape.moved([legend_left, legend_top])));
        if !title.is_empty() {
            let size = TITLE_SIZE * ((width - 2.0 * margin) / font::width(&title, TITLE_SIZE)).min(1.0);
            let place = [margin, margin + TITLE_SIZE / 4.0];
            shapes.push(Shape::Text(Text { size, ..Text::new(title, place, Anchor::Start) }));
        }
        places.iter_mut().for_each(|place| *place = add(*place, corner));
        let size = [width.ceil(), (bottom + margin).ceil()];
        Self { size, places, radius, coloring, shapes }
    }
}

/// About 5.3 units for 2,000 points, 1.6 for 70,000 and 0.8 for a million.
fn radius(points: usize) -> f32 {
    (70.0 * (points as f32).powf(-0.34)).clamp(0.8, 10.0)
}
