//! What a figure is made of, apart from its points. Positions are in the figure's units, with y downwards.

use super::font;
use crate::palette::{self, Color};

pub(crate) const PAPER: Color = [255; 3];
pub(crate) const INK: Color = palette::rgb(0x262626);

/// The em of ordinary text: 7 points, which journals accept.
pub(crate) const TEXT_SIZE: f32 = 29.0;
/// Of text in small panels: 6 points.
pub(crate) const SMALL_TEXT: f32 = 25.0;
pub(crate) const LINE_WIDTH: f32 = 2.0;

/// How far the paper shows around text that lies on the points.
pub(crate) const HALO: f32 = 6.0;

/// Half the height of a digit, in ems.
pub(crate) const HALF_DIGIT: f32 = 0.357;

pub(crate) type Position = [f32; 2];

#[derive(Clone)]
pub(crate) enum Shape {
    Text(Text),
    Disc {
        centre: Position,
        radius: f32,
        color: Color,
    },
    Polygon {
        corners: Vec<Position>,
        color: Color,
    },
    /// The colour scale, along its longer side, with its high end at the top or the right.
    Bar {
        corner: Position,
        size: [f32; 2],
    },
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Anchor {
    Start,
    Middle,
    End,
}

#[derive(Clone)]
pub(crate) struct Text {
    pub text: String,
    /// The anchor, half-way up the digits.
    pub place: Position,
    pub size: f32,
    pub color: Color,
    pub anchor: Anchor,
    /// Whether it reads upwards.
    pub is_vertical: bool,
    pub has_halo: bool,
}

impl Text {
    pub(crate) fn new(text: impl Into<String>, place: Position, anchor: Anchor) -> Self {
        Self {
            text: text.into(),
            place,
            size: TEXT_SIZE,
            color: INK,
            anchor,
            is_vertical: false,
            has_halo: false,
        }
    }

    /// From the anchor to the start of the text, along it.
    pub(crate) fn start(&self) -> f32 {
        let share = match self.anchor {
            Anchor::Start => 0.0,
            Anchor::Middle => 0.5,
            Anchor::End => 1.0,
        };
        -share * font::width(&self.text, self.size)
    }
}

impl Shape {
    pub(crate) fn line(from: Position, to: Position) -> Self {
        Self::stroke(from, to, LINE_WIDTH, INK)
    }

    pub(crate) fn stroke(from: Position, to: Position, width: f32, color: Color) -> Self {
        let [x, y] = unit(from, to).map(|part| part * width / 2.0);
        let corners = vec![add(from, [y, -x]), add(to, [y, -x]), add(to, [-y, x]), add(from, [-y, x])];
        Self::Polygon { corners, color }
    }

    pub(crate) fn rectangle([x, y]: Position, [width, height]: [f32; 2], color: Color) -> Self {
        Self::Polygon {
            corners: vec![[x, y], [x + width, y], [x + width, y + height], [x, y + height]],
            color,
        }
    }

    /// The outline of a rectangle.
    pub(crate) fn frame([x, y]: Position, [width, height]: [f32; 2], color: Color) -> [Self; 4] {
        let corners = [[x, y], [x + width, y], [x + width, y + height], [x, y + height]];
        [0, 1, 2, 3].map(|side| Self::stroke(corners[side], corners[(side + 1) % 4], LINE_WIDTH, color))
    }

    pub(crate) fn arrow(from: Position, to: Position) -> [Self; 2] {
        const HEAD: [f32; 2] = [16.0, 6.0];
        let [x, y] = unit(from, to);
        let neck = add(to, [-x * HEAD[0], -y * HEAD[0]]);
        let corners =
            vec![to, add(neck, [y * HEAD[1], -x * HEAD[1]]), add(neck, [-y * HEAD[1], x * HEAD[1]])];
        [Self::line(from, neck), Self::Polygon { corners, color: INK }]
    }

    pub(crate) fn moved(mut self, by: Position) -> Self {
        match &mut self {
            Self::Text(Text { place, .. })
            | Self::Disc { centre: place, .. }
            | Self::Bar { corner: place, .. } => {
                *place = add(*place, by);
            }
            Self::Polygon { corners, .. } => corners.iter_mut().for_each(|corner| *corner = add(*corner, by)),
        }
        self
    }
}

pub(crate) fn add(a: Position, b: Position) -> Position {
    [a[0] + b[0], a[1] + b[1]]
}

fn unit(from: Position, to: Position) -> Position {
    let step = [to[0] - from[0], to[1] - from[1]];
    step.map(|part| part / step[0].hypot(step[1]).max(f32::MIN_POSITIVE))
}
