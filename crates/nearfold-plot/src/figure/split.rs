//! A panel for each class of a column, over the other rows in grey. Each colouring has a block of them, and one legend.

use std::io;
use std::sync::Arc;

use super::key;
use super::paint::{Paint, class_label};
use super::panels::{GAP, PAGE_WIDTH, Panel, Panels};
use crate::coloring::{Coloring, roles};
use crate::drawing::legend::{LINE, Legend};
use crate::drawing::sheet::{MARGIN, Sheet};
use crate::error::invalid;
use crate::picture::Picture;

const IN_A_ROW: usize = 4;

/// The room that is kept for legends. One that is wider than the most goes below its block.
const LEGEND_WIDTH: f32 = 240.0;
const MOST_LEGEND_WIDTH: f32 = 480.0;

/// The classes that split the picture, if it is split.
pub(crate) fn split_coloring<'a>(picture: &'a Picture<'_>) -> io::Result<Option<Coloring<'a>>> {
    match picture.split.map(|at| (at, Coloring::of(picture, at))) {
        Some((at, Coloring::Values { .. })) => Err(invalid(format!(
            "cannot split by {:?}, which holds measurements; choose a column of classes, such as the samples",
            picture.columns[at].name
        ))),
        found => Ok(found.map(|(_, coloring)| coloring)),
    }
}

pub(super) fn lay_out<'a>(picture: &'a Picture<'_>, at: usize) -> io::Result<Sheet<'a>> {
    let Some(Coloring::Classes { classes, .. }) = split_coloring(picture)? else {
        unreachable!("a column holds classes or values")
    };
    let (name, sizes) = (&picture.columns[at].name, classes.sizes());
    let shown = Vec::from_iter((0..sizes.len()).filter(|&class| sizes[class] > 0));
    let mut colors = Vec::from_iter(picture.colors.iter().copied().map(Some));
    colors.resize(colors.len().max(1), None);
    check_count(name, shown.len(), colors.len())?;

    let in_a_row = if colors.len() > 1 { usize::MAX } else { IN_A_ROW };
    let width = PAGE_WIDTH - if picture.colors.is_empty() { 0.0 } else { LEGEND_WIDTH };
    let mut panels = Panels::new(picture, [colors.len(), shown.len()], in_a_row, width);
    let (roles, of_row) = (roles(name, &classes), Arc::<[u32]>::from(&classes.of_row[..]));
    let right = panels.sheet.size[0] - MARGIN;
    for (block, &color) in colors.iter().enumerate() {
        let paint = Arc::new(Paint::of(picture, color));
        let (names, top) = (panels.names(&paint), panels.top);
        let panel = |&class: &usize| Panel {
            title: title(name, class_label(&classes.names[class], roles[class])),
            remark: format!("n = {}", with_commas(sizes[class])),
            paint: Arc::clone(&paint),
            part: Some((Arc::clone(&of_row), class as u32)),
            names: names.clone(),
            legend: Legend::default(),
        };
        panels.add(shown.iter().map(panel).collect(), block + 1 == colors.len());
        if color.is_some() {
            add_legend(&mut panels, picture, &paint, [right, top]);
        }
    }
    Ok(panels.finish())
}

/// A bare number would not say what it is.
fn title(column: &str, class: &str) -> String {
    if class.parse::<f64>().is_ok_and(f64::is_finite) {
        format!("{column} {class}")
    } else {
        class.to_owned()
    }
}

fn check_count(name: &str, classes: usize, colorings: usize) -> io::Result<()> {
    let most = Picture::MAX_PANELS;
    let (cause, help) = match classes * colorings {
        panels if panels <= most => return Ok(()),
        _ if classes > most => (String::new(), "choose a column with fewer"),
        panels => (
            format!(", which with {colorings} colourings make {panels} panels"),
            "draw fewer colourings at a time",
        ),
    };
    Err(invalid(format!(
        "cannot split by {name:?}: it has {classes} classes{cause}, but a picture has at most {most} panels; {help}"
    )))
}

/// For the block that was added last, whose top right is given.
fn add_legend(panels: &mut Panels<'_>, picture: &Picture<'_>, paint: &Paint<'_>, [right, top]: [f32; 2]) {
    let height = panels.top - top - GAP / 2.0;
    let beside = key::beside(paint, &picture.palette, height);
    if beside.size[0] <= MOST_LEGEND_WIDTH {
        panels.sheet.size[0] = panels.sheet.size[0].max(right + GAP + beside.size[0]);
        panels.top = panels.top.max(top + beside.size[1] + GAP / 2.0);
        panels.sheet.add(beside.shapes, [right + GAP, top]);
    } else {
        let (mut title, below) =
            (Legend::default(), key::below(paint, &picture.palette, right - panels.left));
        title.title(paint.name, LINE / 2.0);
        panels.sheet.size[0] = panels.sheet.size[0].max(panels.left + title.size[0]);
        panels.sheet.add(title.shapes, [panels.left, panels.top]);
        panels.sheet.add(below.shapes, [panels.left, panels.top + LINE + 6.0]);
        panels.top += LINE + below.size[1] + GAP;
    }
}

fn with_commas(count: usize) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", with_commas(count / 1000), count % 1000),
    }
}
