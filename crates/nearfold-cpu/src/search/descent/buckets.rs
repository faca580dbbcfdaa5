//! Groups rows by cell, with a counting sort.

pub(super) struct Buckets {
    /// Cell by cell.
    pub rows: Vec<u32>,
    /// Where each cell's rows start, and where the last one's end.
    starts: Vec<usize>,
}

impl Buckets {
    /// From `pairs` of a row and a cell.
    pub fn new(cells: usize, pairs: impl Iterator<Item = [u32; 2]> + Clone) -> Self {
        let mut starts = vec![0; cells + 2];
        pairs.clone().for_each(|[_, cell]| starts[cell as usize + 2] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut rows = vec![0; starts[cells + 1]];
        for [row, cell] in pairs {
            rows[starts[cell as usize + 1]] = row;
            starts[cell as usize + 1] += 1;
        }
        Self { rows, starts }
    }

    pub fn of(&self, cell: usize) -> &[u32] {
        &self.rows[self.starts[cell]..self.starts[cell + 1]]
    }
}
