//! Describes a column to the page, which has its every cell.

use std::collections::HashSet;
use std::io;

use nearfold_cells::markers::is_prose;
use serde_json::{Value, json};

use super::blocks::Blocks;
use super::steps::step;
use crate::coloring::{self, Coloring, Emphasis};
use crate::column::Cells;
use crate::picture::Picture;

/// Text with more distinct values is not offered as a colouring. Ids are offered only for a very small table.
const MAX_CLASSES: usize = 1000;
const MAX_IDS: usize = 30;

pub(super) fn describe(picture: &Picture<'_>, at: usize, blocks: &mut Blocks<'_>) -> io::Result<Value> {
    let column = &picture.columns[at];
    let mut described = json!({ "name": column.name, "note": column.note, "unit": column.unit });
    let mut is_offered = true;
    if let Cells::Text(cells) = &column.cells {
        let distinct = cells.iter().collect::<HashSet<_>>().len();
        let values = coloring::measurements(cells);
        let has_fractions = values.iter().flatten().any(|value| value.fract().abs() > 0.0);
        let is_id = distinct == cells.len() && !has_fractions;
        described["isId"] = is_id.into();
        described["isProse"] = is_prose(cells).into();
        let is_chosen = picture.colors.contains(&at) || picture.split == Some(at);
        is_offered = is_chosen || values.is_some() || distinct <= if is_id { MAX_IDS } else { MAX_CLASSES };
        // Numbers too keep their text, with its leading zeros and all its digits.
        if values.is_some() || !is_offered {
            described["text"] = blocks.add(serde_json::to_vec(cells)?)?;
        }
    }
    match if is_offered { Coloring::of(picture, at) } else { Coloring::Uniform } {
        Coloring::Uniform => {}
        Coloring::Classes { classes, colors, captions } => {
            described["classes"] = json!({
                "names": classes.names,
                "colors": colors,
                "captions": captions,
                "codes": blocks.add(classes.of_row.iter().flat_map(|class| class.to_le_bytes()).collect())?,
            });
        }
        Coloring::Values { values, scale } => {
            let emphasis = Emphasis::of(values.iter().copied(), 0, &scale, false, &picture.palette);
            described["scale"] = json!({
                "values": blocks.add(values.iter().flat_map(|value| value.to_le_bytes()).collect())?,
                "steps": blocks.add(values.iter().map(|&value| step(&scale, value)).collect())?,
                "low": scale.low,
                "high": scale.high,
                "isCut": scale.is_cut,
                "zero": emphasis.zero,
                "raisesHigh": emphasis.raises_high,
            });
        }
    }
    Ok(described)
}
