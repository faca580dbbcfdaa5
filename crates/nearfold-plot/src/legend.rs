//! The key beside the map: a list of classes, or a colour bar.

use crate::coloring::{Coloring, NO_CLASS, NO_VALUE};
use crate::font;
use crate::palette::{self, Color};
use crate::scale::Scale;
use crate::shapes::{Anchor, Position, Shape, TEXT_SIZE, Text};

const TITLE_SIZE: f32 = 32.0;
const LINE: f32 = 42.0;
const SWATCH_RADIUS: f32 = 11.0;
/// From the left of a swatch or bar to its text.
const INDENT: f32 = 42.0;
const GAP: f32 = 36.0;

/// An SVG's viewer may fall back on a font that is this much wider.
const WIDER_FONT: f32 = 1.1;

const LINES_IN_A_COLUMN: usize = 30;
const MAX_LINES: usize = 2 * LINES_IN_A_COLUMN;

const BAR: [f32; 2] = [26.0, 560.0];
const TICK: f32 = 8.0;
/// The height of the triangle that marks an end with values beyond it.
const POINT: f32 = 24.0;

/// Shapes placed from the legend's top left.
#[derive(Default)]
pub(crate) struct Legend {
    pub shapes: Vec<Shape>,
    /// With a gap to the right.
    pub size: [f32; 2],
}

impl Legend {
    pub(crate) fn of(title: &str, coloring: &Coloring<'_>) -> Self {
        let mut legend = Self::default();
        match coloring {
            Coloring::Uniform => return legend,
            Coloring::Classes { classes, colors, .. } => legend.list(&classes.names, colors),
            Coloring::Values { values, scale } => {
                legend.bar(scale);
                if !values.iter().all(|value| value.is_finite()) {
                    legend.entry(NO_VALUE.into(), Some(palette::MISSING), [0.0, legend.size[1] + LINE]);
                }
            }
        }
        legend.text(font::shortened(title), [0.0, LINE / 2.0], TITLE_SIZE);
        legend
    }

    fn list(&mut self, names: &[String], colors: &[Color]) {
        let shown = if names.len() > MAX_LINES { MAX_LINES - 1 } else { names.len() };
        let text = |name: &String| if name.is_empty() { NO_CLASS.into() } else { font::shortened(name) };
        let mut lines: Vec<_> =
            names[..shown].iter().map(text).zip(colors.iter().copied().map(Some)).collect();
        if shown < names.len() {
            lines.push((format!("and {} more", names.len() - shown), None));
        }
        for column in lines.chunks(lines.len().div_ceil(lines.len().div_ceil(LINES_IN_A_COLUMN))) {
            let left = self.size[0];
            for (line, (text, swatch)) in column.iter().enumerate() {
                self.entry(text.clone(), *swatch, [left, (1.75 + line as f32) * LINE]);
            }
        }
    }

    fn bar(&mut self, scale: &Scale) {
        let top = 1.75 * LINE + if scale.is_cut[1] { POINT } else { 0.0 };
        let bottom = top + BAR[1];
        for (is_cut, y, tip, end) in [(scale.is_cut[0], bottom, 1.0, 0.0), (scale.is_cut[1], top, -1.0, 1.0)]
        {
            if is_cut {
                // The base lies under the bar, or a seam would show.
                let corners = [[0.0, -2.0], [0.0, 0.0], [BAR[0] / 2.0, POINT], [BAR[0], 0.0], [BAR[0], -2.0]];
                let corners = corners.map(|[x, out]| [x, y + tip * out]).to_vec();
                self.shapes.push(Shape::Polygon { corners, color: palette::scale(end) });
            }
        }
        self.shapes.push(Shape::Bar { corner: [0.0, top], size: BAR });
        self.size = [INDENT + GAP, bottom + POINT];
        for tick in scale.ticks() {
            let y = bottom - tick.fraction * BAR[1];
            self.shapes.push(Shape::line([BAR[0], y], [BAR[0] + TICK, y]));
            self.entry(tick.text, None, [0.0, y]);
        }
    }

    fn entry(&mut self, text: String, swatch: Option<Color>, [x, y]: Position) {
        let centre = [x + SWATCH_RADIUS, y];
        self.shapes.extend(swatch.map(|color| Shape::Disc { centre, radius: SWATCH_RADIUS, color }));
        self.text(text, [x + INDENT, y], TEXT_SIZE);
    }

    fn text(&mut self, text: String, place: Position, size: f32) {
        let right = place[0] + WIDER_FONT * font::width(&text, size) + GAP;
        self.size = [self.size[0].max(right), self.size[1].max(place[1] + LINE / 2.0)];
        self.shapes.push(Shape::Text(Text { size, ..Text::new(text, place, Anchor::Start) }));
    }
}
