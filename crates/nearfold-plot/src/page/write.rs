//! The page as a whole, and what it is told beside a still picture's settings.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::blocks::Blocks;
use super::{columns, features, scripts, steps};
use crate::coloring::{NO_CLASS, NO_VALUE};
use crate::drawing::svg;
use crate::picture::Picture;
use crate::{palette, view};

const MARKUP: &str = include_str!("../../page/page.html");
const STYLE: &str = include_str!("../../page/page.css");

/// The leading dimensions that the page offers, beside those that it opens with.
const MAX_AXES: usize = 10;

/// For the selections that the user names.
const SPARE_COLORS: usize = 24;

/// The names that a column of samples usually has, the likeliest first.
const SAMPLES: [&str; 9] =
    ["sample", "file", "sample_id", "orig.ident", "batch", "donor", "donor_id", "patient", "condition"];

impl Picture<'_> {
    /// What the page calls a row, such as `cell`.
    pub fn noun(mut self, noun: &str) -> Self {
        self.page.noun = noun.into();
        self
    }

    /// Each row's place among the rows of all inputs, from 0, if some of those were left out.
    pub fn input_rows(mut self, rows: Vec<usize>) -> Self {
        self.page.input_rows = Some(rows);
        self
    }

    /// Gives exports a column with each row's place in its own file. The files have these `ends` among the rows of all
    /// inputs.
    pub fn file_rows(mut self, heading: &'static str, ends: Vec<usize>) -> Self {
        self.page.file_rows = Some((heading, ends));
        self
    }

    /// Makes the page share its selection with the document that has it in a frame.
    pub fn widget(mut self) -> Self {
        self.page.is_widget = true;
        self
    }

    /// The names of the columns that a page holds.
    pub fn page_columns(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().filter(|column| column.feature.is_none()).map(|column| column.name.as_str())
    }

    /// How many features a page holds.
    pub fn page_features(&self) -> usize {
        self.page.features.as_ref().map_or(0, |held| held.all.len())
    }
}

pub(crate) fn write(picture: &Picture<'_>, out: &mut dyn Write) -> io::Result<()> {
    let title = if picture.title.is_empty() { "nearfold" } else { &picture.title };
    let (head, tail) = MARKUP.split_once("<!-- data -->").expect("the page has a place for its data");
    out.write_all(head.replace("/* style */", STYLE).replace("{title}", &svg::escaped(title)).as_bytes())?;
    let mut blocks = Blocks::new(out);
    let description = describe(picture, &mut blocks)?;
    blocks.finish(description)?;
    out.write_all(scripts::insert(tail).as_bytes())
}

fn describe(picture: &Picture<'_>, blocks: &mut Blocks<'_>) -> io::Result<Value> {
    let is_band = picture.axes.len() == 1;
    let heights = || view::project(picture).into_iter().map(|place| place[1] as f32);
    let band = is_band.then(|| blocks.floats(heights())).transpose()?;
    let is_offered = |axis: &usize| picture.axes.contains(axis) || (*axis < MAX_AXES && !is_band);
    let offered: Vec<usize> = (0..picture.dims).filter(is_offered).collect();
    let mut axes = Vec::new();
    for &axis in &offered {
        axes.push(
            json!({ "name": picture.axis_names[axis], "values": blocks.floats(picture.coordinates(axis))? }),
        );
    }

    let held = picture.page.features.as_ref();
    let as_feature = |at: usize| {
        let (column, _) = picture.columns[at].feature?;
        held?.all.iter().position(|feature| feature.column == column)
    };
    let listed = Vec::from_iter((0..picture.columns.len()).filter(|&at| as_feature(at).is_none()));
    let columns: Vec<_> =
        listed.iter().map(|&at| columns::describe(picture, at, blocks)).collect::<io::Result<_>>()?;
    let as_column = |at: usize| listed.binary_search(&at).ok();
    let color = |&at: &usize| json!({ "column": as_column(at), "feature": as_feature(at) });
    let is_sample = |column: &Value, name: &str| {
        let has_classes = column["classes"]["names"].as_array().is_some_and(|names| names.len() > 1);
        has_classes && column["name"].as_str().is_some_and(|own| own.eq_ignore_ascii_case(name))
    };
    let samples = SAMPLES.iter().find_map(|name| columns.iter().position(|column| is_sample(column, name)));

    let input_rows =
        || (0..picture.rows()).map(|row| picture.page.input_rows.as_ref().map_or(row, |all| all[row]));
    let file_rows = picture.page.file_rows.as_ref().map(|(heading, ends)| {
        let start = |row: usize| ends[..ends.partition_point(|&end| end <= row)].last().copied().unwrap_or(0);
        let rows = blocks.differences(input_rows().map(|row| row - start(row)));
        rows.map(|rows| json!({ "name": heading, "rows": rows }))
    });
    let file_rows = file_rows.transpose()?;
    let colors =
        (0..=steps::HIGHEST).map(|step| picture.palette.scale(f32::from(step) / f32::from(steps::HIGHEST)));
    Ok(json!({
        "title": picture.title,
        "noun": picture.page.noun,
        "rows": picture.rows(),
        "axes": axes,
        "shown": Vec::from_iter(picture.axes.iter().map(|axis| offered.partition_point(|other| other < axis))),
        "band": band,
        "yaw": view::YAW,
        "pitch": view::PITCH,
        "pointSize": picture.point_size,
        "namesClasses": picture.names_classes,
        "columns": columns,
        "features": held.map(|held| features::describe(held, blocks)).transpose()?,
        "colors": Vec::from_iter(picture.colors.iter().map(color)),
        "samples": picture.split.and_then(as_column).or(samples),
        "inputRows": blocks.differences(input_rows())?,
        "fileRows": file_rows,
        "isWidget": picture.page.is_widget,
        "plain": palette::UNLABELLED,
        "missing": { "color": palette::MISSING, "class": NO_CLASS, "value": NO_VALUE },
        "scale": Vec::from_iter(colors),
        "spareColors": picture.palette.classes(SPARE_COLORS),
    }))
}
