//! Writes a sheet as a PDF of one page, with vector shapes and real text. It holds no date, so its bytes repeat.

use std::io::{self, Write};

use pdf_writer::types::{FunctionShadingType, LineJoinStyle, TextRenderingMode};
use pdf_writer::{Content, Filter, Finish, Name, Pdf, Rect, Ref, Str, TextStr};
use rayon::prelude::*;

use super::density::{self, Image};
use super::pdf_font::{Alphabet, deflated};
use super::points::{CIRCLE_OPACITY, Cloud};
use super::shapes::{HALF_DIGIT, HALO, PAPER, Position, Shape, Text};
use super::sheet::{Sheet, UNITS_PER_INCH};
use crate::palette::Color;

const POINTS_PER_UNIT: f32 = 72.0 / UNITS_PER_INCH;

/// How far a Bézier curve's handles reach, for a quarter of a circle of radius 1.
const HANDLE: f32 = 0.5523;

const FONT: Name<'_> = Name(b"Font");
const SCALE: Name<'_> = Name(b"Scale");
const TRANSLUCENT: Name<'_> = Name(b"Translucent");

/// A cloud's image, with its colours and its opacities compressed apart.
struct Packed {
    corner: Position,
    size: [usize; 2],
    planes: [Vec<u8>; 2],
}

pub(crate) fn write(sheet: &Sheet<'_>, dpi: u32, out: &mut dyn Write) -> io::Result<()> {
    let (mut pdf, mut next, mut content) = (Pdf::new(), Ref::new(1), Content::new());
    let [catalog, pages, page, contents] = [(); 4].map(|()| next.bump());
    let [width, height] = sheet.size.map(|side| side * POINTS_PER_UNIT);
    content.transform([POINTS_PER_UNIT, 0.0, 0.0, -POINTS_PER_UNIT, 0.0, height]);
    fill(&mut content, PAPER).rect(0.0, 0.0, sheet.size[0], sheet.size[1]).fill_nonzero();

    let mut images = Vec::new();
    if sheet.has_circles() {
        content.save_state().set_parameters(TRANSLUCENT);
        for cloud in &sheet.clouds {
            for (centre, color) in cloud.circles(&sheet.stops) {
                circle(&mut content, centre, cloud.scatter.radius, color);
            }
        }
        content.restore_state();
    } else {
        let scale = sheet.pixel_scale(dpi)?;
        let pack = |cloud: &Cloud<'_>| pack(density::shade(cloud, &sheet.stops, scale));
        for packed in sheet.clouds.par_iter().map(pack).collect::<io::Result<Vec<_>>>()? {
            let name = format!("Points{}", images.len() + 1);
            let ([x, y], [across, down]) =
                (packed.corner.map(|part| part / scale), packed.size.map(|side| side as f32 / scale));
            content.save_state().transform([across, 0.0, 0.0, -down, x, y + down]);
            content.x_object(Name(name.as_bytes())).restore_state();
            images.push((name, embed(&packed, &mut pdf, &mut next)));
        }
    }
    let alphabet = Alphabet::of(sheet.texts());
    sheet.shapes.iter().for_each(|shape| draw(shape, &alphabet, &mut content));
    pdf.stream(contents, &deflated(&content.finish())?).filter(Filter::FlateDecode);
    let (font, shading) = (alphabet.embed(&mut pdf, &mut next)?, shading(&sheet.stops, &mut pdf, &mut next));

    pdf.catalog(catalog).pages(pages);
    pdf.pages(pages).kids([page]).count(1);
    let mut page = pdf.page(page);
    page.parent(pages).media_box(Rect::new(0.0, 0.0, width, height)).contents(contents);
    let mut resources = page.resources();
    resources.fonts().pair(FONT, font);
    resources.shadings().pair(SCALE, shading);
    resources.ext_g_states().insert(TRANSLUCENT).dict().pair(Name(b"ca"), CIRCLE_OPACITY);
    resources.x_objects().pairs(images.iter().map(|(name, id)| (Name(name.as_bytes()), *id)));
    resources.finish();
    page.finish();
    out.write_all(&pdf.finish())
}

fn pack(Image { corner, size, pixels }: Image) -> io::Result<Packed> {
    let colors =
        deflated(&Vec::from_iter(pixels.iter().flat_map(|&[red, green, blue, _]| [red, green, blue])))?;
    let opacities = deflated(&Vec::from_iter(pixels.iter().map(|pixel| pixel[3])))?;
    Ok(Packed { corner, size, planes: [colors, opacities] })
}

fn embed(Packed { size, planes, .. }: &Packed, pdf: &mut Pdf, next: &mut Ref) -> Ref {
    let [colors, mask] = [(); 2].map(|()| next.bump());
    for (id, plane, space) in [(colors, &planes[0], "DeviceRGB"), (mask, &planes[1], "DeviceGray")] {
        let mut image = pdf.image_xobject(id, plane);
        image.width(size[0] as i32).height(size[1] as i32).bits_per_component(8);
        image.color_space_name(Name(space.as_bytes())).filter(Filter::FlateDecode);
        if id == colors {
            image.s_mask(mask);
        }
    }
    colors
}

/// The colour scale, from 0 to 1 along x.
fn shading(stops: &[Color], pdf: &mut Pdf, next: &mut Ref) -> Ref {
    let [function, shading] = [(); 2].map(|()| next.bump());
    (pdf.sampled_function(function, stops.as_flattened()).domain([0.0, 1.0]).range([0.0, 1.0].repeat(3)))
        .size([stops.len() as i32])
        .bits_per_sample(8);
    (pdf.function_shading(shading).shading_type(FunctionShadingType::Axial).function(function))
        .coords([0.0, 0.0, 1.0, 0.0])
        .extend([true; 2])
        .color_space()
        .device_rgb();
    shading
}

fn draw(shape: &Shape, alphabet: &Alphabet, content: &mut Content) {
    match shape {
        Shape::Text(text) => {
            if text.has_halo {
                // The halo is a copy underneath, which stands for no text.
                content
                    .begin_marked_content_with_properties(Name(b"Span"))
                    .properties()
                    .actual_text(TextStr(""));
                content.save_state().set_stroke_gray(1.0).set_line_width(2.0 * HALO);
                content
                    .set_line_join(LineJoinStyle::RoundJoin)
                    .set_text_rendering_mode(TextRenderingMode::Stroke);
                show(text, alphabet, content).restore_state().end_marked_content();
            }
            show(text, alphabet, fill(content, text.color));
        }
        &Shape::Disc { centre, radius, color } => circle(content, centre, radius, color),
        Shape::Polygon { corners, color } => {
            fill(content, *color).move_to(corners[0][0], corners[0][1]);
            corners[1..].iter().fold(content, |content, &[x, y]| content.line_to(x, y)).fill_nonzero();
        }
        &Shape::Bar { corner: [x, y], size: [width, height] } => {
            content.save_state().rect(x, y, width, height).clip_nonzero().end_path();
            let matrix = if height > width {
                [0.0, -height, width, 0.0, x, y + height]
            } else {
                [width, 0.0, 0.0, height, x, y]
            };
            content.transform(matrix).shading(SCALE).restore_state();
        }
    }
}

fn show<'a>(text: &Text, alphabet: &Alphabet, content: &'a mut Content) -> &'a mut Content {
    let ([x, y], start, drop) = (text.place, text.start(), HALF_DIGIT * text.size);
    let matrix = if text.is_vertical {
        [0.0, -1.0, -1.0, 0.0, x + drop, y - start]
    } else {
        [1.0, 0.0, 0.0, -1.0, x + start, y + drop]
    };
    content.begin_text().set_font(FONT, text.size).set_text_matrix(matrix);
    content.show(Str(&alphabet.encode(&text.text))).end_text()
}

/// Every circle is the same path, moved and scaled, which compresses well.
fn circle(content: &mut Content, centre: Position, radius: f32, color: Color) {
    let [x, y, radius] = [centre[0], centre[1], radius].map(|length| (length * 100.0).round() / 100.0);
    fill(content, color).save_state().transform([radius, 0.0, 0.0, radius, x, y]).move_to(1.0, 0.0);
    content.cubic_to(1.0, HANDLE, HANDLE, 1.0, 0.0, 1.0).cubic_to(-HANDLE, 1.0, -1.0, HANDLE, -1.0, 0.0);
    content.cubic_to(-1.0, -HANDLE, -HANDLE, -1.0, 0.0, -1.0).cubic_to(HANDLE, -1.0, 1.0, -HANDLE, 1.0, 0.0);
    content.fill_nonzero().restore_state();
}

fn fill(content: &mut Content, color: Color) -> &mut Content {
    let [red, green, blue] = color.map(|channel| (f32::from(channel) / 255.0 * 1e4).round() / 1e4);
    content.set_fill_rgb(red, green, blue)
}
