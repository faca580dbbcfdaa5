//! One panel: the title, the map cropped to its points, its axes, and the legend to its right.

use std::sync::Arc;

use super::bounds::Bounds;
use super::paint::Paint;
use super::panels::{cloud, scatter};
use super::{axes, class_names, key};
use crate::drawing::shapes::TEXT_SIZE;
use crate::drawing::sheet::{MARGIN, Sheet, title_height};
use crate::picture::Picture;
use crate::view::{self, MAP_SIZE};

/// Leaves room for the axes' arrows beside a map that is a line or a spot.
const MIN_MAP_SIZE: f32 = 260.0;

const LEGEND_GAP: f32 = 24.0;

/// Names may reach this far into the margins above the map and to its right.
const OVERHANG: f32 = 44.0;

pub(super) fn lay_out<'a>(picture: &'a Picture<'_>) -> Sheet<'a> {
    let paint = Arc::new(Paint::of(picture, picture.colors.first().copied()));
    let legend = key::beside(&paint, &picture.palette, f32::INFINITY);
    let scatter = scatter(picture, &view::project(picture), MAP_SIZE);
    let extent = scatter.extent;

    let margin = MARGIN.max(scatter.radius + 1.0);
    let top = margin + title_height(&picture.title);
    let [left, below] = axes::gutters(picture);
    let area = [extent[0].max(MIN_MAP_SIZE), extent[1].max(MIN_MAP_SIZE).max(legend.size[1] - below)];
    let slack = [0, 1].map(|axis| (area[axis] - extent[axis]) / 2.0);
    let corner = [margin + left + slack[0], top + slack[1]];
    let legend_left =
        2.0 * margin + left + area[0] + if picture.colors.is_empty() { 0.0 } else { LEGEND_GAP };
    let bottom = top + area[1] + below;

    let mut sheet = Sheet {
        size: [legend_left + legend.size[0], bottom + margin],
        stops: picture.palette.stops().to_vec(),
        clouds: vec![cloud(&scatter, corner, &paint, None)],
        shapes: axes::draw(picture, [margin, bottom], [corner[0], corner[0] + extent[0]]),
    };
    if picture.names_classes {
        let above = if picture.title.is_empty() { OVERHANG } else { OVERHANG / 2.0 };
        let frame = Bounds {
            low: [-slack[0], -slack[1] - above],
            high: [extent[0] + slack[0] + OVERHANG, extent[1] + slack[1]],
        };
        sheet.add(class_names::draw(&scatter, &paint, frame, TEXT_SIZE), corner);
    }
    sheet.add(legend.shapes, [legend_left, top + (area[1] + below - legend.size[1]) / 2.0]);
    sheet.titled(&picture.title, margin)
}
