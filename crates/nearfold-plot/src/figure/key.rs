//! The legend of a colouring: beside a map, or small and below it.

use std::cmp::Reverse;

use super::paint::Paint;
use crate::coloring::{Coloring, NO_VALUE, Role};
use crate::drawing::font;
use crate::drawing::legend::{Entry, LINE, Legend, SMALL_LINE};
use crate::drawing::shapes::{Anchor, SMALL_TEXT};
use crate::palette::{self, Palette};

const LINES_IN_A_COLUMN: usize = 30;
const MAX_ENTRIES: usize = 2 * LINES_IN_A_COLUMN;
/// Of a legend below a panel.
const MAX_SMALL_LINES: usize = 10;

const BAR_LENGTH: std::ops::RangeInclusive<f32> = 110.0..=560.0;
const FLAT_BAR_LENGTH: f32 = 300.0;
/// Beside a flat bar, for its pointed ends and its last number.
const FLAT_BAR_GAP: f32 = 30.0;

/// With a heading. It is no taller than `height`, if it can be.
pub(super) fn beside(paint: &Paint<'_>, palette: &Palette, height: f32) -> Legend {
    let mut legend = Legend { size: [0.0, LINE], ..Legend::default() };
    match &paint.coloring {
        Coloring::Uniform => return Legend::default(),
        Coloring::Classes { .. } => {
            let lines = ((height / LINE - 1.25) as usize).clamp(1, LINES_IN_A_COLUMN);
            legend.list(&classes(paint, MAX_ENTRIES), lines);
        }
        Coloring::Values { scale, .. } => {
            if !paint.unit.is_empty() {
                legend.line(paint.unit, SMALL_TEXT);
            }
            let zero = paint.zero.and(palette.zero()).map(|color| ("exactly 0".to_owned(), Some(color)));
            let greys = Vec::from_iter(zero.into_iter().chain(missing(paint)));
            let room = height - legend.size[1] - (2.0 + greys.len() as f32) * LINE;
            legend.bar(scale, palette, room.clamp(*BAR_LENGTH.start(), *BAR_LENGTH.end()));
            if !greys.is_empty() {
                legend.list(&greys, greys.len());
            }
        }
    }
    legend.title(paint.name, LINE / 2.0);
    legend
}

/// Without a heading, and no wider than `width`.
pub(super) fn below(paint: &Paint<'_>, palette: &Palette, width: f32) -> Legend {
    let mut legend = Legend::default();
    match &paint.coloring {
        Coloring::Uniform => {}
        Coloring::Classes { .. } => {
            let mut entries = classes(paint, MAX_ENTRIES);
            let most = Legend::table_columns(&entries, width) * MAX_SMALL_LINES;
            if most < entries.len() {
                entries = classes(paint, most + 1 - most / MAX_SMALL_LINES);
            }
            legend.table(&entries, width);
        }
        Coloring::Values { scale, .. } => {
            let left = match paint.zero.and(palette.zero()) {
                Some(color) => legend.flat_zero(color),
                None if scale.is_cut[0] => FLAT_BAR_GAP / 2.0,
                None => 0.0,
            };
            let right = FLAT_BAR_LENGTH.min(width - FLAT_BAR_GAP);
            legend.flat_bar(scale, palette, left, right - left);
            if !paint.unit.is_empty() {
                let unit = font::fitted(paint.unit, SMALL_TEXT, width);
                let fits_beside = right + FLAT_BAR_GAP + font::width(&unit, SMALL_TEXT) <= width;
                let place = if fits_beside {
                    [right + FLAT_BAR_GAP, 7.0]
                } else {
                    [0.0, legend.size[1] + SMALL_LINE / 3.0]
                };
                legend.small_text(unit, place, Anchor::Start);
            }
            legend.table(missing(paint).as_slice(), width);
        }
    }
    legend
}

fn missing(paint: &Paint<'_>) -> Option<Entry> {
    let Coloring::Values { values, .. } = &paint.coloring else { return None };
    values.iter().any(|value| !value.is_finite()).then(|| (NO_VALUE.to_owned(), Some(palette::MISSING)))
}

/// At most so many lines. If there are more classes, the grey and the largest are listed, in their usual order.
fn classes(paint: &Paint<'_>, most: usize) -> Vec<Entry> {
    let Coloring::Classes { classes, colors, .. } = &paint.coloring else { return Vec::new() };
    let mut listed = Vec::from_iter(0..colors.len());
    if listed.len() > most {
        let sizes = classes.sizes();
        listed.sort_by_key(|&class| (paint.roles[class] == Role::Class, Reverse(sizes[class])));
        listed.truncate(most - 1);
        listed.sort_unstable();
    }
    let rest =
        (listed.len() < colors.len()).then(|| (format!("and {} more", colors.len() - listed.len()), None));
    listed.into_iter().map(|class| (paint.label(class), Some(colors[class]))).chain(rest).collect()
}
