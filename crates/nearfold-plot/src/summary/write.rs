//! Writes a dot plot or heatmap in the format that is asked for.

use std::io::{self, Write};
use std::path::Path;

use super::layout;
use super::options::SummaryPlot;
use super::table::Table;
use crate::format::{self, Format};
use crate::picture::check_dpi;

impl SummaryPlot<'_> {
    /// As PNG, SVG or PDF. Returns warnings for the user.
    pub fn write(&self, format: Format, writer: &mut dyn Write) -> io::Result<Vec<String>> {
        check_dpi(self.dpi)?;
        let table = Table::of(self)?;
        let mut warnings = format.write_still(&layout::lay_out(self, &table), self.dpi, writer)?;
        let absent = table.cells.iter().filter(|cell| cell.is_none()).count();
        if absent > 0 && !self.has_only_best {
            warnings.push(format!(
                "the table has no value for {absent} of the {} pairs that are drawn; they are hatched, and are not zeros",
                table.cells.len()
            ));
        }
        Ok(warnings)
    }

    /// Writes the format that the extension names. The file gets its name only when it is whole.
    pub fn save(&self, path: &Path) -> io::Result<Vec<String>> {
        format::save(path, |format, writer| self.write(format, writer))
    }
}
