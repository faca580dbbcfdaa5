//! The kinds of picture.

use std::io;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Png,
    Svg,
    /// An interactive page that needs no other file.
    Html,
}

impl Format {
    pub const ALL: [Self; 3] = [Self::Png, Self::Svg, Self::Html];
    pub const EXTENSIONS: [&str; 3] = ["png", "svg", "html"];

    /// The format that the extension names, in either case.
    pub fn of(path: &Path) -> io::Result<Self> {
        let extension = path.extension().unwrap_or_default();
        let known = Self::EXTENSIONS.iter().position(|known| extension.eq_ignore_ascii_case(known));
        known.map(|at| Self::ALL[at]).ok_or_else(|| {
            invalid(format!("{}: a picture's name must end in .png, .svg or .html", path.display()))
        })
    }
}

/// The error for a picture that cannot be drawn as asked.
pub(crate) fn invalid(cause: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, cause.into())
}
