//! The formats of a picture, and writing one to a file.

use std::io::{self, Write};
use std::path::Path;

use nearfold_core::write_whole;

use crate::drawing::sheet::Sheet;
use crate::drawing::{canvas, pdf, svg};
use crate::error::invalid;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Png,
    Svg,
    Pdf,
    /// An interactive page that needs no other file.
    Html,
}

impl Format {
    pub const ALL: [Self; 4] = [Self::Png, Self::Svg, Self::Pdf, Self::Html];
    pub const EXTENSIONS: [&str; 4] = ["png", "svg", "pdf", "html"];

    /// The format that the extension names, in either case.
    pub fn of(path: &Path) -> io::Result<Self> {
        let extension = path.extension().unwrap_or_default();
        let known = Self::EXTENSIONS.iter().position(|known| extension.eq_ignore_ascii_case(known));
        known.map(|at| Self::ALL[at]).ok_or_else(|| {
            invalid(format!("{}: a picture's name must end in .png, .svg, .pdf or .html", path.display()))
        })
    }

    /// Returns warnings.
    pub(crate) fn write_still(
        self,
        sheet: &Sheet<'_>,
        dpi: u32,
        out: &mut dyn Write,
    ) -> io::Result<Vec<String>> {
        let warning = match self {
            Self::Png => canvas::write(sheet, dpi, out).map(|()| sheet.font_warning("PNG")),
            Self::Svg => svg::write(sheet, dpi, out).map(|()| None),
            Self::Pdf => pdf::write(sheet, dpi, out).map(|()| sheet.font_warning("PDF")),
            Self::Html => Err(invalid("only a map can be a page; write this picture as .png, .svg or .pdf")),
        };
        warning.map(Vec::from_iter)
    }
}

/// Has `write` write the format that the extension names. The file gets its name only when it is whole.
pub(crate) fn save<T>(
    path: &Path,
    write: impl FnOnce(Format, &mut dyn Write) -> io::Result<T>,
) -> io::Result<T> {
    let format = Format::of(path)?;
    write_whole(path, |out| write(format, out))
}
