//! Writes a figure as SVG, with text that can still be edited.

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::figure::{Figure, UNITS_PER_INCH};
use crate::palette::{self, Color};
use crate::shapes::{Anchor, HALF_DIGIT, HALO, INK, PAPER, Shape, Text};
use crate::{canvas, density, font};

/// More circles would bring an editor or a PDF viewer to a halt, so their shading is embedded as an image.
const MAX_CIRCLES: usize = 20_000;
const CIRCLE_OPACITY: f32 = 0.75;

const FONTS: &str = "'Open Sans', Helvetica, Arial, sans-serif";

pub(crate) fn write(figure: &Figure<'_>, dpi: u32, out: &mut dyn Write) -> io::Result<()> {
    let [width, height] = figure.size;
    let [across, down] = figure.size.map(|side| side / UNITS_PER_INCH * 25.4);
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    write!(out, r#"<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" "#)?;
    writeln!(out, r#"width="{across:.2}mm" height="{down:.2}mm" viewBox="0 0 {width} {height}">"#)?;
    writeln!(out, r#"<rect id="paper" width="{width}" height="{height}" fill="{}"/>"#, hex(PAPER))?;
    if figure.places.len() <= MAX_CIRCLES {
        circles(figure, out)?;
    } else {
        image(figure, dpi, out)?;
    }
    writeln!(out, r#"<g id="key" font-family="{FONTS}" fill="{}">"#, hex(INK))?;
    figure.shapes.iter().try_for_each(|shape| draw(shape, out))?;
    writeln!(out, "</g>\n</svg>")
}

/// In a scrambled order, so that the class that comes last in the file does not lie on top.
fn circles(figure: &Figure<'_>, out: &mut dyn Write) -> io::Result<()> {
    let mut rows: Vec<usize> = (0..figure.places.len()).collect();
    rows.sort_by_key(|&row| (!figure.coloring.is_behind(row), (row as u32).wrapping_mul(0x9e37_79b9)));
    writeln!(out, r#"<g id="points" fill-opacity="{CIRCLE_OPACITY}">"#)?;
    for row in rows {
        let ([x, y], radius, fill) = (figure.places[row], figure.radius, hex(figure.coloring.color(row)));
        writeln!(out, r#"<circle cx="{x:.2}" cy="{y:.2}" r="{radius:.2}" fill="{fill}"/>"#)?;
    }
    writeln!(out, "</g>")
}

fn image(figure: &Figure<'_>, dpi: u32, out: &mut dyn Write) -> io::Result<()> {
    let (size, scale) = canvas::resolution(figure, dpi);
    let mut file = Vec::new();
    let pixels = density::shade(figure, size, scale);
    canvas::encode(pixels.as_flattened(), size, png::ColorType::Rgba, dpi, &mut file)?;
    let [width, height] = size.map(|side| side as f32 / scale);
    write!(out, r#"<image id="points" width="{width}" height="{height}" "#)?;
    writeln!(out, r#"xlink:href="data:image/png;base64,{}"/>"#, BASE64_STANDARD.encode(file))
}

fn draw(shape: &Shape, out: &mut dyn Write) -> io::Result<()> {
    match shape {
        Shape::Text(text) => {
            // Editors ignore `paint-order`, so the halo is a copy underneath.
            if text.has_halo {
                let (paper, width) = (hex(PAPER), 2.0 * HALO);
                let halo = format!(r#" stroke="{paper}" stroke-width="{width}" stroke-linejoin="round""#);
                write_text(text, &halo, out)?;
            }
            write_text(text, "", out)
        }
        Shape::Disc { centre: [x, y], radius, color } => {
            writeln!(out, r#"<circle cx="{x:.1}" cy="{y:.1}" r="{radius}" fill="{}"/>"#, hex(*color))
        }
        Shape::Polygon { corners, color } => {
            let corners: Vec<_> = corners.iter().map(|[x, y]| format!("{x:.1},{y:.1}")).collect();
            writeln!(out, r#"<polygon points="{}" fill="{}"/>"#, corners.join(" "), hex(*color))
        }
        Shape::Bar { corner: [x, y], size: [width, height] } => {
            writeln!(out, r#"<linearGradient id="scale" x1="0" y1="1" x2="0" y2="0">"#)?;
            for (at, color) in palette::VIRIDIS.map(palette::rgb).into_iter().enumerate() {
                let offset = at as f32 / (palette::VIRIDIS.len() - 1) as f32;
                writeln!(out, r#"<stop offset="{offset}" stop-color="{}"/>"#, hex(color))?;
            }
            writeln!(out, "</linearGradient>")?;
            writeln!(
                out,
                r#"<rect x="{x:.1}" y="{y:.1}" width="{width}" height="{height}" fill="url(#scale)"/>"#
            )
        }
    }
}

fn write_text(text: &Text, attributes: &str, out: &mut dyn Write) -> io::Result<()> {
    let Text { place: [x, y], size, .. } = text;
    write!(out, r#"<text x="{x:.1}" y="{:.1}" font-size="{size:.1}"{attributes}"#, y + HALF_DIGIT * size)?;
    if text.anchor == Anchor::Middle {
        write!(out, r#" text-anchor="middle""#)?;
    }
    if text.is_vertical {
        write!(out, r#" transform="rotate(-90 {x:.1} {y:.1})""#)?;
    }
    writeln!(out, ">{}</text>", escaped(&text.text))
}

/// Keeps a user's text from becoming XML or HTML markup. XML cannot hold control characters, U+FFFE or U+FFFF.
pub(crate) fn escaped(text: &str) -> String {
    (font::one_line(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"))
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}

fn hex([red, green, blue]: Color) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}
