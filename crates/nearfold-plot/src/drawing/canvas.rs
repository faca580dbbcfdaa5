//! Draws a sheet in pixels, on white, and writes it as PNG.

use std::io::{self, Write};

use ab_glyph::{Font, ScaleFont};
use ab_glyph_rasterizer::{Rasterizer, point};
use rayon::prelude::*;

use super::density::{self, Image};
use super::font;
use super::shapes::{HALF_DIGIT, HALO, PAPER, Position, Shape, Text};
use super::sheet::Sheet;
use crate::palette::{self, Color};

const INCHES_PER_METRE: f32 = 39.370_08;

/// Clouds are shaded this many at a time, which bounds the memory.
const SIDE_BY_SIDE: usize = 8;

struct Canvas {
    size: [usize; 2],
    /// Pixels to a unit of the sheet.
    scale: f32,
    pixels: Vec<Color>,
}

pub(crate) fn write(sheet: &Sheet<'_>, dpi: u32, writer: &mut dyn Write) -> io::Result<()> {
    let scale = sheet.pixel_scale(dpi)?;
    let size = sheet.size.map(|side| (side * scale).round() as usize);
    let mut canvas = Canvas { size, scale, pixels: vec![PAPER; size[0] * size[1]] };
    for clouds in sheet.clouds.chunks(SIDE_BY_SIDE) {
        let images: Vec<_> =
            clouds.par_iter().map(|cloud| density::shade(cloud, &sheet.stops, scale)).collect();
        images.iter().for_each(|image| canvas.image(image));
    }
    sheet.shapes.iter().for_each(|shape| canvas.draw(shape, &sheet.stops));
    encode(canvas.pixels.as_flattened(), size, png::ColorType::Rgb, dpi, writer)
}

pub(crate) fn encode(
    bytes: &[u8],
    [width, height]: [usize; 2],
    color: png::ColorType,
    dpi: u32,
    writer: impl Write,
) -> io::Result<()> {
    let mut encoder = png::Encoder::new(writer, width as u32, height as u32);
    encoder.set_color(color);
    // Scattered dots give a filter nothing to predict from.
    encoder.set_filter(png::Filter::NoFilter);
    encoder.set_deflate_compression(png::DeflateCompression::Level(4));
    let per_metre = (dpi as f32 * INCHES_PER_METRE).round() as u32;
    encoder.set_pixel_dims(Some(png::PixelDimensions {
        xppu: per_metre,
        yppu: per_metre,
        unit: png::Unit::Meter,
    }));
    let mut writer = encoder.write_header()?;
    writer.write_image_data(bytes)?;
    Ok(writer.finish()?)
}

impl Canvas {
    fn image(&mut self, Image { corner: [left, top], size, pixels }: &Image) {
        for (y, line) in pixels.chunks_exact(size[0]).enumerate() {
            for (x, &[red, green, blue, alpha]) in line.iter().enumerate().filter(|(_, pixel)| pixel[3] > 0) {
                self.blend([left + x as f32, top + y as f32], [red, green, blue], f32::from(alpha) / 255.0);
            }
        }
    }

    fn draw(&mut self, shape: &Shape, stops: &[Color]) {
        let scale = self.scale;
        match shape {
            Shape::Text(text) => self.text(text),
            Shape::Disc { centre, radius, color } => {
                self.disc(centre.map(|part| part * scale), radius * scale, *color, 1.0);
            }
            Shape::Polygon { corners, color } => self.polygon(corners, |_| *color),
            &Shape::Bar { corner: [x, y], size: [width, height] } => {
                let corners = [[x, y], [x + width, y], [x + width, y + height], [x, y + height]];
                let fraction = |[across, down]: Position| {
                    if height > width {
                        1.0 - (down / scale - y) / height
                    } else {
                        (across / scale - x) / width
                    }
                };
                self.polygon(&corners, |at| palette::along(stops, fraction(at)));
            }
        }
    }

    /// Paints over the pixel whose top left is given; one outside the picture is ignored.
    fn blend(&mut self, [x, y]: Position, color: Color, opacity: f32) {
        if (0.0..self.size[0] as f32).contains(&x) && (0.0..self.size[1] as f32).contains(&y) {
            let pixel = &mut self.pixels[y as usize * self.size[0] + x as usize];
            *pixel = palette::mix(*pixel, color, opacity.min(1.0));
        }
    }

    fn disc(&mut self, centre: Position, radius: f32, color: Color, opacity: f32) {
        density::disc(centre, radius, self.size[0], &(0..self.size[1]), |at, cover| {
            self.pixels[at] = palette::mix(self.pixels[at], color, cover * opacity);
        });
    }

    /// `color` is given a pixel's centre.
    fn polygon(&mut self, corners: &[Position], color: impl Fn(Position) -> Color) {
        let [(left, right), (top, bottom)] = [0, 1].map(|axis| {
            let (low, high) = crate::view::bounds(corners.iter().map(|at| f64::from(at[axis] * self.scale)));
            (low.floor() as f32 - 1.0, high.ceil() as f32 + 1.0)
        });
        let mut outline = Rasterizer::new((right - left) as usize, (bottom - top) as usize);
        let local = |[x, y]: &Position| point(x * self.scale - left, y * self.scale - top);
        for (from, to) in corners.iter().zip(corners.iter().cycle().skip(1)) {
            outline.draw_line(local(from), local(to));
        }
        outline.for_each_pixel_2d(|x, y, cover| {
            let place = [left + x as f32, top + y as f32];
            self.blend(place, color(place.map(|part| part + 0.5)), cover);
        });
    }

    fn text(&mut self, text: &Text) {
        let (size, [x, y]) = (text.size * self.scale, text.place.map(|part| (part * self.scale).round()));
        let font = font::sized(size);
        let mut pen = ab_glyph::point(text.start() * self.scale, (HALF_DIGIT * size).round());
        let mut inked = Vec::new();
        for character in text.text.chars() {
            let glyph = font.glyph_id(character).with_scale_and_position(font.scale, pen);
            if let Some(outline) = font.font.outline_glyph(glyph) {
                let corner = outline.px_bounds().min;
                outline.draw(|along, down, cover| {
                    let (along, down) = (corner.x + along as f32, corner.y + down as f32);
                    let place =
                        if text.is_vertical { [x + down, y - along - 1.0] } else { [x + along, y + down] };
                    inked.push((place, cover.min(1.0)));
                });
            }
            pen.x += font::advance(character, size);
        }
        if text.has_halo {
            for &(place, cover) in inked.iter().filter(|(_, cover)| *cover > 0.3) {
                self.disc(place.map(|part| part + 0.5), HALO * self.scale, PAPER, cover);
            }
        }
        inked.into_iter().for_each(|(place, cover)| self.blend(place, text.color, cover));
    }
}
