//! A panel for each colouring, with its own legend below it.

use std::io;
use std::sync::Arc;

use rayon::prelude::*;

use super::key;
use super::paint::Paint;
use super::panels::{PAGE_WIDTH, Panel, Panels};
use crate::drawing::sheet::Sheet;
use crate::error::invalid;
use crate::picture::Picture;

const IN_A_ROW: usize = 3;

pub(super) fn lay_out<'a>(picture: &'a Picture<'_>) -> io::Result<Sheet<'a>> {
    let (count, most) = (picture.colors.len(), Picture::MAX_PANELS);
    if count > most {
        return Err(invalid(format!(
            "there are {count} colourings, but a picture has at most {most} panels; draw fewer at a time, or write a page"
        )));
    }
    let mut panels = Panels::new(picture, [1, count], IN_A_ROW, PAGE_WIDTH);
    let panel = |&at: &usize| {
        let paint = Arc::new(Paint::of(picture, Some(at)));
        let (names, legend) = (panels.names(&paint), key::below(&paint, &picture.palette, panels.cell[0]));
        Panel { title: paint.name.to_owned(), remark: String::new(), paint, part: None, names, legend }
    };
    panels.add(picture.colors.par_iter().map(panel).collect(), true);
    Ok(panels.finish())
}
