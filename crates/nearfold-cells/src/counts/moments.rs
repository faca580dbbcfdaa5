//! Each gene's mean and variance over the cells, of its normalised counts and of their logarithms.

use nearfold_core::{Context, Result, SparseView};

use super::normalize::{check_counts, normalized, tabulated, total};
use crate::blocks::{BLOCK_ROWS, RowBlocks, blocks_at_once, pass};

/// A variance below this share of the squared mean is the rounding of a constant.
const ROUNDING: f64 = 1e-12;

/// Of `x`, `x²`, `log1p(x)` and its square.
type Sums = [f64; 4];

pub struct GeneMoments {
    cells: usize,
    sums: Vec<Sums>,
    /// The number of cells without counts.
    pub empty_cells: usize,
}

impl GeneMoments {
    /// Also checks that every value is a count.
    pub fn of(counts: &dyn RowBlocks, target_sum: f32, context: Context<'_>) -> Result<Self> {
        let mut whole = Self::of_no_cells(counts.columns());
        let of_block = |block: SparseView<'_>, first| {
            check_counts(block, first).map(|()| Self::of_block(block, target_sum))
        };
        pass(counts, context, of_block, |parts| parts.into_iter().for_each(|part| whole.add(&part)))?;
        Ok(whole)
    }

    /// The most memory that [`of`](Self::of) takes.
    pub fn bytes(cells: usize, genes: usize, threads: usize) -> f64 {
        let blocks = blocks_at_once(threads).min(cells.div_ceil(BLOCK_ROWS));
        (size_of::<Sums>() * (blocks + 1)) as f64 * genes as f64
    }

    fn of_no_cells(genes: usize) -> Self {
        Self { cells: 0, sums: vec![Sums::default(); genes], empty_cells: 0 }
    }

    fn of_block(block: SparseView<'_>, target_sum: f32) -> Self {
        let mut moments = Self { cells: block.rows(), ..Self::of_no_cells(block.columns()) };
        for cell in 0..block.rows() {
            let total = total(block.row(cell).1);
            moments.empty_cells += usize::from(total == 0.0);
            let terms = tabulated(|count| {
                let value = normalized(count, total, target_sum);
                let log = f64::from((value as f32).ln_1p());
                [value, value * value, log, log * log]
            });
            for (gene, count) in block.entries_of(cell) {
                add(&mut moments.sums[gene as usize], terms(count));
            }
        }
        moments
    }

    fn add(&mut self, other: &Self) {
        self.cells += other.cells;
        self.empty_cells += other.empty_cells;
        self.sums.iter_mut().zip(&other.sums).for_each(|(sums, &terms)| add(sums, terms));
    }

    pub fn genes(&self) -> usize {
        self.sums.len()
    }

    /// The number of genes without counts.
    pub fn unseen_genes(&self) -> usize {
        self.sums.iter().filter(|sums| sums[0] == 0.0).count()
    }

    /// The mean and variance of a gene's normalised counts.
    pub fn of_normalized(&self, gene: usize) -> (f64, f64) {
        self.mean_and_variance(self.sums[gene][0], self.sums[gene][1])
    }

    /// The same for their logarithms.
    pub fn of_logarithms(&self, gene: usize) -> (f64, f64) {
        self.mean_and_variance(self.sums[gene][2], self.sums[gene][3])
    }

    /// Whether the gene differs between cells.
    pub fn varies(&self, gene: usize) -> bool {
        self.of_normalized(gene).1 > 0.0 && self.of_logarithms(gene).1 > 0.0
    }

    /// The variance is over `cells − 1`.
    fn mean_and_variance(&self, sum: f64, squares: f64) -> (f64, f64) {
        let mean = sum / self.cells as f64;
        let variance = (squares - sum * mean) / (self.cells - 1).max(1) as f64;
        (mean, if variance > ROUNDING * mean * mean { variance } else { 0.0 })
    }
}

#[inline(always)]
fn add(sums: &mut Sums, terms: Sums) {
    *sums = std::array::from_fn(|at| sums[at] + terms[at]);
}
