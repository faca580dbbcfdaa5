//! Points and shapes on paper, and the file formats that hold them.

pub(crate) mod canvas;
mod density;
pub(crate) mod font;
pub(crate) mod legend;
pub(crate) mod pdf;
mod pdf_font;
pub(crate) mod points;
pub(crate) mod shapes;
pub(crate) mod sheet;
pub(crate) mod svg;
