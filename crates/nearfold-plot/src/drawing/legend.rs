//! Builds a legend from swatches, colour bars and text.

use super::font;
use super::shapes::{Anchor, Position, SMALL_TEXT, Shape, TEXT_SIZE, Text};
use crate::palette::{Color, Palette};
use crate::scale::{Scale, Tick};

pub(crate) const LINE: f32 = 42.0;
pub(crate) const SMALL_LINE: f32 = 33.0;
/// From the left of a swatch or bar to its text.
pub(crate) const INDENT: f32 = 42.0;

const TITLE_SIZE: f32 = 32.0;
const SWATCH_RADIUS: f32 = 11.0;
const SMALL_SWATCH_RADIUS: f32 = 9.0;
const SMALL_INDENT: f32 = 25.0;
const GAP: f32 = 36.0;
const SMALL_GAP: f32 = 18.0;

/// An SVG's viewer may fall back on a font that is this much wider.
const WIDER_FONT: f32 = 1.1;

const BAR_WIDTH: f32 = 26.0;
const FLAT_BAR_HEIGHT: f32 = 14.0;
const TICK: f32 = 8.0;
/// The length of the triangle that marks an end with values beyond it.
const POINT: f32 = 24.0;

/// A line of a legend, with its swatch.
pub(crate) type Entry = (String, Option<Color>);

/// Shapes placed from the legend's top left. Each part is added below the last.
#[derive(Default)]
pub(crate) struct Legend {
    pub shapes: Vec<Shape>,
    /// With a gap to the right.
    pub size: [f32; 2],
}

impl Legend {
    /// A heading whose middle is at the height `y`.
    pub(crate) fn title(&mut self, title: &str, y: f32) {
        self.text(font::shortened(title), [0.0, y], TITLE_SIZE);
    }

    pub(crate) fn line(&mut self, text: &str, size: f32) {
        self.text(font::shortened(text), [0.0, self.size[1] + LINE / 2.0 - 4.0], size);
    }

    /// In columns of equal length, of at most so many `lines`.
    pub(crate) fn list(&mut self, entries: &[Entry], lines: usize) {
        let (top, mut left) = (self.size[1] + 0.75 * LINE, 0.0_f32);
        for column in entries.chunks(entries.len().div_ceil(entries.len().div_ceil(lines))) {
            let start = left;
            for (line, (text, swatch)) in column.iter().enumerate() {
                let y = top + line as f32 * LINE;
                let centre = [start + SWATCH_RADIUS, y];
                self.shapes.extend(swatch.map(|color| Shape::Disc { centre, radius: SWATCH_RADIUS, color }));
                left = left.max(self.text(text.clone(), [start + INDENT, y], TEXT_SIZE));
            }
        }
    }

    /// Small, in as many aligned columns as fit in `width`, read across.
    pub(crate) fn table(&mut self, entries: &[Entry], width: f32) {
        let (columns, top) = (Self::table_columns(entries, width), self.size[1] + SMALL_LINE / 2.0);
        let pitch = table_pitch(entries);
        for (at, (text, swatch)) in entries.iter().enumerate() {
            // A line without a swatch is a remark, and starts a line of its own.
            let at = if swatch.is_none() { at.next_multiple_of(columns) } else { at };
            let [x, y] = [(at % columns) as f32 * pitch, top + (at / columns) as f32 * SMALL_LINE];
            let (centre, radius) = ([x + SMALL_SWATCH_RADIUS, y], SMALL_SWATCH_RADIUS);
            self.shapes.extend(swatch.map(|color| Shape::Disc { centre, radius, color }));
            let text = font::fitted(text, SMALL_TEXT, width - SMALL_INDENT);
            self.small_text(text, [x + SMALL_INDENT, y], Anchor::Start);
        }
    }

    pub(crate) fn table_columns(entries: &[Entry], width: f32) -> usize {
        (((width + SMALL_GAP) / table_pitch(entries)) as usize).max(1)
    }

    /// Upright, with its high end at the top.
    pub(crate) fn bar(&mut self, scale: &Scale, palette: &Palette, length: f32) {
        let top = self.size[1] + 0.75 * LINE + if scale.is_cut[1] { POINT } else { 0.0 };
        let bottom = top + length;
        self.points(scale, palette, [bottom, top], BAR_WIDTH, |along, across| [across, along]);
        self.shapes.push(Shape::Bar { corner: [0.0, top], size: [BAR_WIDTH, length] });
        self.size = [self.size[0].max(INDENT + GAP), bottom + POINT];
        for tick in spaced_ticks(scale, length, |_| LINE) {
            let y = bottom - tick.fraction * length;
            self.shapes.push(Shape::line([BAR_WIDTH, y], [BAR_WIDTH + TICK, y]));
            self.text(tick.text, [INDENT, y], TEXT_SIZE);
        }
    }

    /// Small and lying, from `left`, with its ticks below.
    pub(crate) fn flat_bar(&mut self, scale: &Scale, palette: &Palette, left: f32, length: f32) {
        let (top, bottom) = (self.size[1], self.size[1] + FLAT_BAR_HEIGHT);
        self.points(scale, palette, [left, left + length], FLAT_BAR_HEIGHT, |along, across| {
            [along, top + across]
        });
        self.shapes.push(Shape::Bar { corner: [left, top], size: [length, FLAT_BAR_HEIGHT] });
        self.size[1] = bottom;
        for tick in spaced_ticks(scale, length, |tick| font::width(&tick.text, SMALL_TEXT) + SMALL_GAP) {
            let x = left + tick.fraction * length;
            self.shapes.push(Shape::line([x, bottom], [x, bottom + 0.75 * TICK]));
            // A long number at the low end must not reach into the next panel.
            let x = x.max(font::width(&tick.text, SMALL_TEXT) / 2.0 - SMALL_GAP);
            self.small_text(tick.text, [x, bottom + TICK + SMALL_LINE / 2.0], Anchor::Middle);
        }
    }

    /// A patch of colour that stands for 0, at the start of the flat bar that is added next. Returns where that starts.
    pub(crate) fn flat_zero(&mut self, color: Color) -> f32 {
        self.shapes.push(Shape::rectangle([0.0, self.size[1]], [FLAT_BAR_HEIGHT; 2], color));
        FLAT_BAR_HEIGHT
    }

    /// Marks the ends beyond which there are values. `place` takes positions along and across the bar.
    fn points(
        &mut self,
        scale: &Scale,
        palette: &Palette,
        ends: [f32; 2],
        width: f32,
        place: impl Fn(f32, f32) -> Position,
    ) {
        for end in (0..2).filter(|&end| scale.is_cut[end]) {
            let (outwards, tip) = ((ends[end] - ends[1 - end]).signum(), POINT * width / BAR_WIDTH);
            // The base lies under the bar, or a seam would show.
            let corners = [[-2.0, 0.0], [0.0, 0.0], [tip, width / 2.0], [0.0, width], [-2.0, width]];
            let corners = corners.map(|[out, across]| place(ends[end] + outwards * out, across)).to_vec();
            self.shapes.push(Shape::Polygon { corners, color: palette.scale(end as f32) });
        }
    }

    /// Returns its right end, with a gap.
    pub(crate) fn text(&mut self, text: String, place: Position, size: f32) -> f32 {
        let right = place[0] + WIDER_FONT * font::width(&text, size) + GAP;
        self.size = [self.size[0].max(right), self.size[1].max(place[1] + LINE / 2.0)];
        self.shapes.push(Shape::Text(Text { size, ..Text::new(text, place, Anchor::Start) }));
        right
    }

    pub(crate) fn small_text(&mut self, text: String, place: Position, anchor: Anchor) {
        self.size[1] = self.size[1].max(place[1] + SMALL_LINE / 2.0);
        self.shapes.push(Shape::Text(Text { size: SMALL_TEXT, ..Text::new(text, place, anchor) }));
    }
}

fn table_pitch(entries: &[Entry]) -> f32 {
    let widths =
        entries.iter().filter(|entry| entry.1.is_some()).map(|entry| font::width(&entry.0, SMALL_TEXT));
    SMALL_INDENT + widths.fold(0.0, f32::max) + SMALL_GAP
}

/// The finest ticks that each have the `room` that they need on a bar of this `length`.
fn spaced_ticks(scale: &Scale, length: f32, room: impl Fn(&Tick) -> f32) -> Vec<Tick> {
    let mut ticks = scale.ticks();
    let is_crowded = |ticks: &[Tick]| {
        ticks
            .windows(2)
            .any(|pair| (pair[1].fraction - pair[0].fraction) * length < room(&pair[0]).max(room(&pair[1])))
    };
    for most in (2..ticks.len() as u32).rev() {
        let fewer = scale.ticks_with_steps(most);
        if is_crowded(&ticks) && fewer.len() >= 2 {
            ticks = fewer;
        }
    }
    if is_crowded(&ticks) && ticks.len() > 2 {
        ticks.drain(1..ticks.len() - 1);
    }
    ticks
}
