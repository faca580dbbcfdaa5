//! Lays a dot plot or heatmap out: the groups down the left, the features along the bottom, and the legends to the right.

use super::options::{SummaryKind, SummaryPlot};
use super::table::Table;
use crate::coloring::{NO_CLASS, NO_VALUE};
use crate::drawing::font;
use crate::drawing::legend::{INDENT, LINE, Legend};
use crate::drawing::shapes::{Anchor, INK, Position, SMALL_TEXT, Shape, TEXT_SIZE, Text, add};
use crate::drawing::sheet::{MARGIN, Sheet, title_height};
use crate::palette::{self, Color, GREY_RED, Palette};
use crate::scale::Scale;
use crate::view::bounds;

/// Cells shrink, within this range, to keep the table this wide and tall.
const PITCH: std::ops::RangeInclusive<f32> = 31.0..=48.0;
const TABLE_SIZE: [f32; 2] = [1650.0, 2400.0];

/// A longer side has its names at both ends.
const LONG_SIDE: usize = 80;

const NAME_GAP: f32 = 12.0;
const LEGEND_GAP: f32 = 44.0;
const BAR_LENGTH: f32 = 220.0;

/// A share of 0 is a speck, so that it differs from one that is missing.
const SMALLEST_DOT: f32 = 1.5;
/// The largest dot stands for the least of these shares that none exceeds.
const FULL_SHARES: [f32; 6] = [0.01, 0.04, 0.1, 0.2, 0.4, 1.0];

const GUIDE: Color = palette::rgb(0xececec);
const HATCH: Color = palette::rgb(0xd2d2d2);
const KEY_DOT: Color = palette::rgb(0x808080);

struct Grid<'a> {
    plot: &'a SummaryPlot<'a>,
    table: &'a Table<'a>,
    palette: Palette,
    scale: Scale,
    pitch: f32,
    full_share: f32,
}

pub(super) fn lay_out(plot: &SummaryPlot<'_>, table: &Table<'_>) -> Sheet<'static> {
    let grid = Grid::new(plot, table);
    let (counts, size) = ([table.features.len(), table.groups.len()], grid.size());
    let text_size = if grid.pitch < 38.0 { SMALL_TEXT } else { TEXT_SIZE };
    let [features, groups] = [&table.features, &table.groups].map(|names| {
        Vec::from_iter(
            names.iter().map(|name| font::shortened(if name.is_empty() { NO_CLASS } else { name })),
        )
    });
    let [below, beside] = [&features, &groups].map(|names| {
        NAME_GAP + 1.05 * names.iter().map(|name| font::width(name, text_size)).fold(0.0, f32::max)
    });
    let above = if counts[1] > LONG_SIDE { below } else { 0.0 };
    let after = if counts[0] > LONG_SIDE { beside } else { 0.0 };

    let heading = font::shortened(&plot.heading);
    let overhang = ((font::width(&heading, TEXT_SIZE) - size[1]) / 2.0).max(0.0);
    let corner =
        [MARGIN + LINE + beside, MARGIN + title_height(&plot.title) + above.max(overhang)].map(f32::round);
    let mut shapes = grid.cells();
    let mut write = |text: &str, place: Position, anchor: Anchor, is_vertical: bool| {
        shapes.push(Shape::Text(Text { size: text_size, is_vertical, ..Text::new(text, place, anchor) }));
    };
    for (at, name) in groups.iter().enumerate() {
        write(name, [-NAME_GAP, grid.middle(at)], Anchor::End, false);
        if after > 0.0 {
            write(name, [size[0] + NAME_GAP, grid.middle(at)], Anchor::Start, false);
        }
    }
    for (at, name) in features.iter().enumerate() {
        write(name, [grid.middle(at), size[1] + NAME_GAP], Anchor::End, true);
        if above > 0.0 {
            write(name, [grid.middle(at), -NAME_GAP], Anchor::Start, true);
        }
    }
    let place = [-beside - 0.7 * LINE, size[1] / 2.0];
    shapes.push(Shape::Text(Text { is_vertical: true, ..Text::new(heading, place, Anchor::Middle) }));

    let (legend, legend_left) = (grid.legend(), corner[0] + size[0] + after + LEGEND_GAP);
    let height = corner[1] + (size[1] + below.max(overhang)).max(legend.size[1]) + MARGIN;
    let stops = grid.palette.stops().to_vec();
    let mut sheet =
        Sheet { size: [legend_left + legend.size[0], height], stops, clouds: Vec::new(), shapes: Vec::new() };
    sheet.add(shapes, corner);
    sheet.add(legend.shapes, [legend_left, corner[1]]);
    sheet.titled(&plot.title, MARGIN)
}

impl<'a> Grid<'a> {
    fn new(plot: &'a SummaryPlot<'a>, table: &'a Table<'a>) -> Self {
        let palette = if plot.kind == SummaryKind::Dots {
            plot.palette.or_stops(GREY_RED)
        } else {
            plot.palette.clone()
        };
        let (low, high) = bounds(table.cells.iter().flatten().map(|cell| cell.value));
        let scale = match low.min(0.0) {
            low if plot.is_scaled || low >= high => Scale::between(0.0, 1.0),
            low => Scale::between(low, high).suited_to(&palette),
        };
        let room =
            (TABLE_SIZE[0] / table.features.len() as f32).min(TABLE_SIZE[1] / table.groups.len() as f32);
        let largest = table.cells.iter().flatten().map(|cell| cell.share).fold(0.0, f32::max);
        let full_share = FULL_SHARES.into_iter().find(|&full| largest <= full).unwrap_or(1.0);
        Self {
            plot,
            table,
            palette,
            scale,
            pitch: room.clamp(*PITCH.start(), *PITCH.end()).floor(),
            full_share,
        }
    }

    fn size(&self) -> [f32; 2] {
        [self.table.features.len(), self.table.groups.len()].map(|count| count as f32 * self.pitch)
    }

    fn middle(&self, at: usize) -> f32 {
        (at as f32 + 0.5) * self.pitch
    }

    fn dot(&self, centre: Position, share: f32, color: Color) -> Shape {
        let radius = (0.46 * self.pitch * (share / self.full_share).sqrt()).max(SMALLEST_DOT);
        Shape::Disc { centre, radius, color }
    }

    fn hatch(&self, centre: Position) -> Shape {
        let reach = self.pitch / 2.0;
        Shape::stroke(add(centre, [-reach, reach]), add(centre, [reach, -reach]), 1.5, HATCH)
    }

    /// From the table's top left.
    fn cells(&self) -> Vec<Shape> {
        let (mut shapes, [width, height], columns) = (Vec::new(), self.size(), self.table.features.len());
        if self.plot.kind == SummaryKind::Dots {
            let rows = (0..self.table.groups.len()).map(|row| self.middle(row));
            shapes.extend(rows.map(|y| Shape::stroke([0.0, y], [width, y], 1.5, GUIDE)));
        }
        for (at, cell) in self.table.cells.iter().enumerate() {
            let centre = [at % columns, at / columns].map(|at| self.middle(at));
            shapes.push(
                match cell.map(|cell| (cell.share, self.palette.scale(self.scale.fraction(cell.value)))) {
                    None if self.plot.has_only_best => continue,
                    None => self.hatch(centre),
                    Some((share, color)) if self.plot.kind == SummaryKind::Dots => {
                        self.dot(centre, share, color)
                    }
                    // Cells that touched would show uneven seams.
                    Some((_, color)) => Shape::rectangle(
                        centre.map(|part| part - self.pitch / 2.0 + 1.0),
                        [self.pitch - 2.0; 2],
                        color,
                    ),
                },
            );
        }
        if self.plot.kind == SummaryKind::Dots || self.table.cells.iter().any(Option::is_none) {
            shapes.extend(Shape::frame([0.0; 2], [width, height], INK));
        }
        shapes
    }

    fn legend(&self) -> Legend {
        let mut legend = Legend::default();
        legend.line(&self.plot.value_label, TEXT_SIZE);
        if self.plot.is_scaled {
            legend.line("scaled in each column", SMALL_TEXT);
        }
        legend.bar(&self.scale, &self.palette, BAR_LENGTH);
        let entry = |legend: &mut Legend, text: String| {
            let y = legend.size[1] + self.pitch / 2.0 + 4.0;
            legend.text(text, [INDENT.max(self.pitch + NAME_GAP), y], TEXT_SIZE);
            [self.pitch / 2.0, y]
        };
        if self.plot.kind == SummaryKind::Dots {
            legend.size[1] += LINE / 2.0;
            legend.line(&self.plot.share_label, TEXT_SIZE);
            for share in [1.0, 0.5, 0.25, 0.0].map(|part| part * self.full_share) {
                let centre = entry(&mut legend, format!("{}%", (share * 1e4).round() / 100.0));
                legend.shapes.push(self.dot(centre, share, KEY_DOT));
            }
        }
        if self.table.cells.iter().any(Option::is_none) && !self.plot.has_only_best {
            let centre = entry(&mut legend, NO_VALUE.to_owned());
            legend.shapes.push(self.hatch(centre));
        }
        legend
    }
}
