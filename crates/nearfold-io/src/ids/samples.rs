//! What other columns than ids, such as samples and labels, say about the order of two files' rows.

use std::collections::HashMap;

use super::key::normalized;
use crate::data::TextColumn;
use crate::options::FILE_COLUMN;

/// A column of one file, and the column of that name in the other.
#[derive(Clone, Copy)]
pub(super) struct SharedColumn<'a> {
    pub(super) ours: &'a TextColumn,
    pub(super) theirs: &'a TextColumn,
}

impl SharedColumn<'_> {
    /// Whether it says from which file each row came.
    pub(super) fn names_samples(self) -> bool {
        ["sample", FILE_COLUMN].contains(&self.ours.name.as_str())
    }

    /// Whether each of our values is in the row of theirs that `rows` gives.
    pub(super) fn agrees(self, rows: &[usize]) -> bool {
        self.ours
            .cells
            .iter()
            .zip(rows)
            .all(|(cell, &row)| normalized(cell) == normalized(&self.theirs.cells[row]))
    }

    /// Whether both have each value equally often.
    pub(super) fn has_same_cells(self) -> bool {
        let mut surplus: HashMap<&str, isize> = HashMap::new();
        for (column, step) in [(self.ours, 1), (self.theirs, -1)] {
            column.cells.iter().for_each(|cell| *surplus.entry(normalized(cell)).or_default() += step);
        }
        surplus.values().all(|&count| count == 0)
    }

    /// Our rows among theirs, if both are the same blocks of rows, one for each value, stacked in any order.
    pub(super) fn match_blocks(self) -> Option<Vec<usize>> {
        let (mut blocks, mut start) = (HashMap::new(), 0);
        for block in self.theirs.cells.chunk_by(|a, b| a == b) {
            if blocks.insert(normalized(&block[0]), start..start + block.len()).is_some() {
                return None;
            }
            start += block.len();
        }
        let mut rows = Vec::with_capacity(start);
        for block in self.ours.cells.chunk_by(|a, b| a == b) {
            rows.extend(blocks.remove(normalized(&block[0])).filter(|found| found.len() == block.len())?);
        }
        Some(rows)
    }
}
