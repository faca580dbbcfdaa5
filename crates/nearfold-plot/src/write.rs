//! Writes a picture in the format that is asked for.

use std::io::{self, Write};
use std::path::Path;

use crate::format::{self, Format};
use crate::picture::Picture;
use crate::{figure, page};

impl Picture<'_> {
    /// Returns warnings for the user.
    pub fn write(&self, format: Format, writer: &mut dyn Write) -> io::Result<Vec<String>> {
        self.check()?;
        if format == Format::Html {
            figure::split_coloring(self)?;
            return page::write(self, writer).map(|()| Vec::new());
        }
        format.write_still(&figure::lay_out(self)?, self.dpi, writer)
    }

    /// Writes the format that the extension names. The file gets its name only when it is whole.
    pub fn save(&self, path: &Path) -> io::Result<Vec<String>> {
        format::save(path, |format, writer| self.write(format, writer))
    }
}
