//! Lays a still picture of a map out.

mod anchors;
mod axes;
mod bounds;
mod class_names;
mod grid;
mod islands;
mod key;
mod paint;
mod panels;
mod single;
mod split;

use std::io;

use crate::drawing::sheet::Sheet;
use crate::picture::Picture;

pub(crate) use split::split_coloring;

/// The picture must have been checked.
pub(crate) fn lay_out<'a>(picture: &'a Picture<'_>) -> io::Result<Sheet<'a>> {
    match picture.split {
        Some(at) => split::lay_out(picture, at),
        None if picture.colors.len() > 1 => grid::lay_out(picture),
        None => Ok(single::lay_out(picture)),
    }
}
