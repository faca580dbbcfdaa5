//! Sorts a sparse row by column, and sums its duplicates in the order in which they come.

/// A row is sorted by comparisons if the bitmap has more than this many words for each of its entries.
const WORDS_PER_ENTRY: usize = 8;

/// Whether the columns rise strictly. A fold has no early exit, so it is vectorised.
pub(super) fn is_sorted(indices: &[u32]) -> bool {
    let later = indices.get(1..).unwrap_or_default();
    indices.iter().zip(later).fold(true, |is_sorted, (before, after)| is_sorted & (before < after))
}

/// Scratch space that serves row after row.
#[derive(Default)]
pub(super) struct RowSorter {
    /// A bit for each column; all clear between rows.
    present: Vec<u64>,
    sums: Vec<f32>,
    entries: Vec<(u32, f32)>,
}

impl RowSorter {
    /// Sorts a row of a matrix with this many `columns`. Returns how many entries are left at its start.
    pub(super) fn sort(&mut self, indices: &mut [u32], values: &mut [f32], columns: usize) -> usize {
        if is_sorted(indices) {
            indices.len()
        } else if columns.div_ceil(64) > WORDS_PER_ENTRY * indices.len() {
            self.by_comparisons(indices, values)
        } else {
            self.by_bitmap(indices, values, columns)
        }
    }

    fn by_comparisons(&mut self, indices: &mut [u32], values: &mut [f32]) -> usize {
        self.entries.clear();
        self.entries.extend(indices.iter().copied().zip(values.iter().copied()));
        self.entries.sort_by_key(|entry| entry.0);
        let mut end = 0;
        for same in self.entries.chunk_by(|a, b| a.0 == b.0) {
            (indices[end], values[end]) = (same[0].0, same.iter().map(|entry| entry.1).sum());
            end += 1;
        }
        end
    }

    fn by_bitmap(&mut self, indices: &mut [u32], values: &mut [f32], columns: usize) -> usize {
        self.present.resize(columns.div_ceil(64), 0);
        self.sums.resize(columns, 0.0);
        for (&column, &value) in indices.iter().zip(values.iter()) {
            let (word, bit) = (&mut self.present[column as usize / 64], 1 << (column % 64));
            let sum = &mut self.sums[column as usize];
            *sum = if *word & bit == 0 { value } else { *sum + value };
            *word |= bit;
        }
        let mut end = 0;
        for (at, word) in self.present.iter_mut().enumerate() {
            let mut bits = std::mem::take(word);
            while bits != 0 {
                let column = at * 64 + bits.trailing_zeros() as usize;
                (indices[end], values[end]) = (column as u32, self.sums[column]);
                (end, bits) = (end + 1, bits & (bits - 1));
            }
        }
        end
    }
}
