//! A still picture that is laid out, and that any format can write.

use std::io;

use super::font;
use super::points::Cloud;
use super::shapes::{Anchor, Position, Shape, Text};
use crate::error::invalid;
use crate::palette::Color;

pub(crate) const UNITS_PER_INCH: f32 = 300.0;
pub(crate) const MARGIN: f32 = 50.0;

const TITLE_SIZE: f32 = 40.0;
const TITLE_HEIGHT: f32 = 70.0;
/// A title widens a narrow picture up to this, and then shrinks.
const TITLE_WIDTH: f32 = 1300.0;

/// More circles would bring an editor or a PDF viewer to a halt, so their shading is embedded as an image.
const MAX_CIRCLES: usize = 20_000;

/// About 450 MB of pixels, and near the most that common programs open.
const MAX_PIXELS: f32 = 150e6;

pub(crate) struct Sheet<'a> {
    pub size: [f32; 2],
    /// The colour scale, evenly spaced from its low end.
    pub stops: Vec<Color>,
    pub clouds: Vec<Cloud<'a>>,
    /// Drawn over the points.
    pub shapes: Vec<Shape>,
}

/// The room that a title takes below the top margin.
pub(crate) fn title_height(title: &str) -> f32 {
    if title.is_empty() { 0.0 } else { TITLE_HEIGHT }
}

impl Sheet<'_> {
    /// Adds the title, if there is one, and rounds the size up.
    pub(crate) fn titled(mut self, title: &str, margin: f32) -> Self {
        let title = font::one_line(title);
        let length = font::width(&title, TITLE_SIZE);
        self.size[0] = self.size[0].max((length + 2.0 * margin).min(TITLE_WIDTH));
        if !title.is_empty() {
            let size = TITLE_SIZE * ((self.size[0] - 2.0 * margin) / length).min(1.0);
            let place = [margin, margin + TITLE_SIZE / 4.0];
            self.shapes.push(Shape::Text(Text { size, ..Text::new(title, place, Anchor::Start) }));
        }
        Self { size: self.size.map(f32::ceil), ..self }
    }

    pub(crate) fn add(&mut self, shapes: impl IntoIterator<Item = Shape>, corner: Position) {
        self.shapes.extend(shapes.into_iter().map(|shape| shape.moved(corner)));
    }

    /// Whether a vector format draws each point.
    pub(crate) fn has_circles(&self) -> bool {
        self.clouds.iter().map(|cloud| cloud.scatter.places.len()).sum::<usize>() <= MAX_CIRCLES
    }

    /// The pixels to a unit, unless the picture would have too many.
    pub(crate) fn pixel_scale(&self, dpi: u32) -> io::Result<f32> {
        let scale = dpi as f32 / UNITS_PER_INCH;
        let [width, height] = self.size.map(|side| (side * scale).round());
        if width * height <= MAX_PIXELS {
            return Ok(scale);
        }
        let most = (UNITS_PER_INCH * (MAX_PIXELS / self.size[0] / self.size[1]).sqrt()) as u32 - 1;
        Err(invalid(format!(
            "at {dpi} dpi the picture would have {width} x {height} pixels, which is over {} million; \
             lower the dpi to {most} or less",
            MAX_PIXELS / 1e6
        )))
    }

    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        self.shapes
            .iter()
            .filter_map(|shape| if let Shape::Text(text) = shape { Some(&text.text[..]) } else { None })
    }

    /// For a `format` that sets its text in the embedded font.
    pub(crate) fn font_warning(&self, format: &str) -> Option<String> {
        let text = self.texts().find(|text| !text.chars().all(font::has))?;
        let others = if self.clouds.is_empty() { "SVG" } else { "SVG and HTML" };
        Some(format!("the {format}'s font lacks characters of {text:?}; {others} can show them"))
    }
}
