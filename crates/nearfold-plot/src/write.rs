//! Writes a picture in the format that is asked for.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::figure::Figure;
use crate::picture::{Picture, invalid};
use crate::{canvas, page, svg};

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

impl Picture<'_> {
    /// Returns warnings for the user.
    pub fn write(&self, format: Format, writer: &mut dyn Write) -> io::Result<Vec<String>> {
        self.check()?;
        match format {
            Format::Png => canvas::write(&Figure::of(self), self.dpi, writer),
            Format::Svg => svg::write(&Figure::of(self), self.dpi, writer).map(|()| Vec::new()),
            Format::Html => page::write(self, writer).map(|()| Vec::new()),
        }
    }

    /// Writes the format that the extension names. The file gets its name only when it is whole.
    pub fn save(&self, path: &Path) -> io::Result<Vec<String>> {
        let format = Format::of(path)?;
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().unwrap_or(&path);
        let file =
            tempfile::Builder::new().prefix(".nearfold-").make_in(folder, |path| File::create_new(path))?;
        if let Ok(existing) = fs::metadata(&path) {
            if existing.permissions().readonly() {
                return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only"));
            }
            file.as_file().set_permissions(existing.permissions())?;
        }
        let mut writer = BufWriter::new(file.as_file());
        let warnings = self.write(format, &mut writer)?;
        writer.into_inner()?.sync_all()?;
        file.persist(&path)?;
        Ok(warnings)
    }
}
