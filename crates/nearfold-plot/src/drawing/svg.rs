//! Writes a sheet as SVG, with text that can still be edited.

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use rayon::prelude::*;

use super::points::{CIRCLE_OPACITY, Cloud};
use super::shapes::{Anchor, HALF_DIGIT, HALO, INK, PAPER, Shape, Text};
use super::sheet::{Sheet, UNITS_PER_INCH};
use super::{canvas, density, font};
use crate::palette::Color;

const FONTS: &str = "'Open Sans', Helvetica, Arial, sans-serif";

pub(crate) fn write(sheet: &Sheet<'_>, dpi: u32, out: &mut dyn Write) -> io::Result<()> {
    let scale = if sheet.has_circles() { None } else { Some(sheet.pixel_scale(dpi)?) };
    let points = |(at, cloud): (usize, &Cloud<'_>)| {
        let id = if at == 0 { "points".to_owned() } else { format!("points-{}", at + 1) };
        match scale {
            Some(scale) => image(&id, density::shade(cloud, &sheet.stops, scale), scale, dpi),
            None => circles(&id, cloud, &sheet.stops),
        }
    };
    let clouds: Vec<_> = sheet.clouds.par_iter().enumerate().map(points).collect::<io::Result<_>>()?;

    let [width, height] = sheet.size;
    let [across, down] = sheet.size.map(|side| side / UNITS_PER_INCH * 25.4);
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    write!(out, r#"<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" "#)?;
    writeln!(out, r#"width="{across:.2}mm" height="{down:.2}mm" viewBox="0 0 {width} {height}">"#)?;
    if sheet.shapes.iter().any(|shape| matches!(shape, Shape::Bar { .. })) {
        gradients(&sheet.stops, out)?;
    }
    writeln!(out, r#"<rect id="paper" width="{width}" height="{height}" fill="{}"/>"#, hex(PAPER))?;
    clouds.iter().try_for_each(|cloud| out.write_all(cloud))?;
    writeln!(out, r#"<g id="key" font-family="{FONTS}" fill="{}">"#, hex(INK))?;
    sheet.shapes.iter().try_for_each(|shape| draw(shape, out))?;
    writeln!(out, "</g>\n</svg>")
}

fn gradients(stops: &[Color], out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "<defs>")?;
    for (id, rise, run) in [("scale", 1, 0), ("flat-scale", 0, 1)] {
        writeln!(out, r#"<linearGradient id="{id}" x1="0" y1="{rise}" x2="{run}" y2="0">"#)?;
        for (at, &color) in stops.iter().enumerate() {
            let offset = at as f32 / (stops.len() - 1) as f32;
            writeln!(out, r#"<stop offset="{offset}" stop-color="{}"/>"#, hex(color))?;
        }
        writeln!(out, "</linearGradient>")?;
    }
    writeln!(out, "</defs>")
}

fn circles(id: &str, cloud: &Cloud<'_>, stops: &[Color]) -> io::Result<Vec<u8>> {
    let (mut out, radius) = (Vec::new(), cloud.scatter.radius);
    writeln!(out, r#"<g id="{id}" fill-opacity="{CIRCLE_OPACITY}">"#)?;
    for ([x, y], color) in cloud.circles(stops) {
        writeln!(out, r#"<circle cx="{x:.2}" cy="{y:.2}" r="{radius:.2}" fill="{}"/>"#, hex(color))?;
    }
    writeln!(out, "</g>")?;
    Ok(out)
}

fn image(id: &str, image: density::Image, scale: f32, dpi: u32) -> io::Result<Vec<u8>> {
    let (mut out, mut file) = (Vec::new(), Vec::new());
    canvas::encode(image.pixels.as_flattened(), image.size, png::ColorType::Rgba, dpi, &mut file)?;
    let ([x, y], [width, height]) =
        (image.corner.map(|part| part / scale), image.size.map(|side| side as f32 / scale));
    write!(out, r#"<image id="{id}" x="{x}" y="{y}" width="{width}" height="{height}" "#)?;
    writeln!(out, r#"xlink:href="data:image/png;base64,{}"/>"#, BASE64_STANDARD.encode(file))?;
    Ok(out)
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
            writeln!(out, r#"<circle cx="{x:.1}" cy="{y:.1}" r="{radius:.2}" fill="{}"/>"#, hex(*color))
        }
        Shape::Polygon { corners, color } => {
            let corners: Vec<_> = corners.iter().map(|[x, y]| format!("{x:.1},{y:.1}")).collect();
            writeln!(out, r#"<polygon points="{}" fill="{}"/>"#, corners.join(" "), hex(*color))
        }
        Shape::Bar { corner: [x, y], size: [width, height] } => {
            let id = if height > width { "scale" } else { "flat-scale" };
            writeln!(
                out,
                r#"<rect x="{x:.1}" y="{y:.1}" width="{width}" height="{height}" fill="url(#{id})"/>"#
            )
        }
    }
}

fn write_text(text: &Text, attributes: &str, out: &mut dyn Write) -> io::Result<()> {
    let Text { place: [x, y], size, .. } = text;
    write!(out, r#"<text x="{x:.1}" y="{:.1}" font-size="{size:.1}"{attributes}"#, y + HALF_DIGIT * size)?;
    if text.color != INK {
        write!(out, r#" fill="{}""#, hex(text.color))?;
    }
    match text.anchor {
        Anchor::Start => {}
        Anchor::Middle => write!(out, r#" text-anchor="middle""#)?,
        Anchor::End => write!(out, r#" text-anchor="end""#)?,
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
