//! Writes the interactive page: its markup, style and scripts from `page/`, and the data.
//!
//! Each array is a block of deflated Base64, which the page unpacks when it needs it. The description of the
//! blocks is one too, so the title is the only user's text that the HTML parser ever sees.

use std::collections::HashSet;
use std::io::{self, Write};

use base64::prelude::BASE64_STANDARD;
use base64::write::EncoderWriter;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use serde_json::{Value, json};

use crate::coloring::{self, Coloring, NO_CLASS, NO_VALUE};
use crate::column::{Cells, Column};
use crate::picture::Picture;
use crate::shapes::Position;
use crate::{class_names, palette, svg, view};

const MARKUP: &str = include_str!("../page/page.html");
const STYLE: &str = include_str!("../page/page.css");

/// Joined into one module, in this order.
const SCRIPTS: [&str; 15] = [
    include_str!("../page/dom.js"),
    include_str!("../page/data.js"),
    include_str!("../page/camera.js"),
    include_str!("../page/renderer.js"),
    include_str!("../page/picking.js"),
    include_str!("../page/overlay.js"),
    include_str!("../page/gestures.js"),
    include_str!("../page/legend.js"),
    include_str!("../page/filters.js"),
    include_str!("../page/search.js"),
    include_str!("../page/numbers.js"),
    include_str!("../page/zip.js"),
    include_str!("../page/export.js"),
    include_str!("../page/map.js"),
    include_str!("../page/main.js"),
];

/// The leading dimensions that the page offers, beside those that it opens with.
const MAX_AXES: usize = 10;

/// Text with more distinct values is not offered as a colouring. Ids are offered only for a very small table.
const MAX_CLASSES: usize = 1000;
const MAX_IDS: usize = 30;

/// Browsers limit the length of a string, so they could not read a longer block.
const LONGEST_BLOCK: usize = 400_000_000;

pub(crate) fn write(picture: &Picture<'_>, out: &mut dyn Write) -> io::Result<()> {
    let title = if picture.title.is_empty() { "nearfold" } else { &picture.title };
    let (head, tail) = MARKUP.split_once("<!-- data -->").expect("the page has a place for its data");
    out.write_all(head.replace("/* style */", STYLE).replace("{title}", &svg::escaped(title)).as_bytes())?;

    let mut blocks = Blocks { out, count: 0 };
    let plane = view::project(picture);
    let is_band = picture.axes.len() == 1;
    let band = is_band.then(|| blocks.floats(plane.iter().map(|place| place[1] as f32))).transpose()?;
    let is_offered = |axis: &usize| picture.axes.contains(axis) || (*axis < MAX_AXES && !is_band);
    let offered: Vec<usize> = (0..picture.dims).filter(is_offered).collect();
    let mut axes = Vec::new();
    for &axis in &offered {
        axes.push(
            json!({ "name": picture.axis_names[axis], "values": blocks.floats(picture.coordinates(axis))? }),
        );
    }
    let places = picture.names_classes.then(|| view::fit(&plane).0);
    let mut columns = Vec::new();
    for (at, column) in picture.columns.iter().enumerate() {
        columns.push(describe(column, picture.color == Some(at), places.as_deref(), &mut blocks)?);
    }
    let description = json!({
        "title": picture.title,
        "rows": picture.rows(),
        "axes": axes,
        "shown": Vec::from_iter(picture.axes.iter().map(|axis| offered.partition_point(|other| other < axis))),
        "band": band,
        "yaw": view::YAW,
        "pitch": view::PITCH,
        "pointSize": picture.point_size,
        "columns": columns,
        "color": picture.color,
        "plain": palette::UNLABELLED,
        "missing": { "color": palette::MISSING, "class": NO_CLASS, "value": NO_VALUE },
        "scale": Vec::from_iter((0..=u8::MAX).map(|step| palette::scale(f32::from(step) / 255.0))),
    });
    blocks.write("description", description.to_string().as_bytes())?;
    out.write_all(tail.replace("/* scripts */", &SCRIPTS.join("\n")).as_bytes())
}

fn describe(
    column: &Column<'_>,
    is_chosen: bool,
    places: Option<&[Position]>,
    blocks: &mut Blocks<'_>,
) -> io::Result<Value> {
    let mut described = json!({ "name": column.name, "note": column.note });
    let mut is_offered = true;
    if let Cells::Text(cells) = &column.cells {
        let distinct = cells.iter().collect::<HashSet<_>>().len();
        let values = coloring::measurements(cells);
        let has_fractions = values.iter().flatten().any(|value| value.fract().abs() > 0.0);
        let is_id = distinct == cells.len() && !has_fractions;
        described["isId"] = is_id.into();
        is_offered = is_chosen || values.is_some() || distinct <= if is_id { MAX_IDS } else { MAX_CLASSES };
        // Numbers too keep their text, with its leading zeros and all its digits.
        if values.is_some() || !is_offered {
            described["text"] = blocks.add(&serde_json::to_vec(cells)?)?;
        }
    }
    let coloring = if is_offered { Coloring::of(column) } else { Coloring::Uniform };
    match &coloring {
        Coloring::Uniform => {}
        Coloring::Classes { classes, colors } => {
            let codes: Vec<u8> = classes.of_row.iter().flat_map(|class| class.to_le_bytes()).collect();
            let named = places.map(|places| class_names::place(places, &coloring)).unwrap_or_default();
            let described_name =
                |name: &class_names::Name| json!({ "text": name.text, "row": name.row, "shift": name.shift });
            described["classes"] = json!({
                "names": classes.names,
                "colors": colors,
                "codes": blocks.add(&codes)?,
                "named": Vec::from_iter(named.iter().map(described_name)),
            });
        }
        Coloring::Values { values, scale } => {
            let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
            let steps: Vec<u8> =
                values.iter().map(|&value| (scale.fraction(value) * 255.0).round() as u8).collect();
            let ticks =
                scale.ticks().into_iter().map(|tick| json!({ "text": tick.text, "at": tick.fraction }));
            described["scale"] = json!({
                "values": blocks.add(&bytes)?,
                "steps": blocks.add(&steps)?,
                "ticks": Vec::from_iter(ticks),
                "isCut": scale.is_cut,
            });
        }
    }
    Ok(described)
}

struct Blocks<'a> {
    out: &'a mut dyn Write,
    count: usize,
}

impl Blocks<'_> {
    fn floats(&mut self, values: impl Iterator<Item = f32>) -> io::Result<Value> {
        self.add(&values.flat_map(f32::to_le_bytes).collect::<Vec<_>>())
    }

    /// Returns the block's id.
    fn add(&mut self, bytes: &[u8]) -> io::Result<Value> {
        self.count += 1;
        let id = format!("block{}", self.count);
        self.write(&id, bytes).map(|()| id.into())
    }

    fn write(&mut self, id: &str, bytes: &[u8]) -> io::Result<()> {
        if bytes.len() > LONGEST_BLOCK {
            let megabytes = bytes.len() / 1_000_000;
            return Err(io::Error::other(format!(
                "a column of {megabytes} MB is more than a browser can read"
            )));
        }
        write!(self.out, r#"<script type="application/octet-stream" id="{id}">"#)?;
        let mut packer =
            ZlibEncoder::new(EncoderWriter::new(&mut self.out, &BASE64_STANDARD), Compression::new(2));
        packer.write_all(bytes)?;
        packer.finish()?.finish()?;
        writeln!(self.out, "</script>")
    }
}
