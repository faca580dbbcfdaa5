//! The rows during a fit, in any storage, with their statistics.

use nearfold_core::backend::{ColumnStats, Kernels};
use nearfold_core::options::PcaPlan;
use nearfold_core::table::pca::{self, Components};
use nearfold_core::table::{DenseTable, LinearOperator, SparseOperator, SparseTable, outliers, sparse_rows};
use nearfold_core::{Context, Error, Matrix, Result, Rows, RowsView, SparseMatrix};

use super::preprocessor::Preprocessed;
use super::steps::{AnyStep, UnitRows};
use super::streamed::Streamed;

/// Rows come to the host in blocks of at least this many values, and at most so many blocks.
const LEAST_BLOCK_VALUES: usize = 1 << 16;
const MOST_BLOCKS: usize = 256;

pub enum Data<'a, B: Kernels> {
    Dense(DenseTable<'a, B>),
    Sparse(SparseTable<'a>),
    Streamed(Streamed<'a>),
}

impl<'a, B: Kernels> Data<'a, B> {
    /// Checks that dense rows are finite; sparse ones must be. A length in them, times `unit`, is one in the input.
    pub(super) fn load(backend: &B, rows: Preprocessed<'a>, unit: f64) -> Result<Self> {
        Ok(match rows {
            Preprocessed::Same(RowsView::Dense(rows)) => Self::Dense(DenseTable::load(backend, rows)?),
            Preprocessed::Same(RowsView::Sparse(rows)) => Self::Sparse(SparseTable::load(rows)),
            Preprocessed::Changed(Rows::Dense(rows)) => {
                Self::Dense(DenseTable::new(backend, backend.upload(rows.view())?, unit)?)
            }
            Preprocessed::Changed(Rows::Sparse(rows)) => Self::Sparse(SparseTable::new(rows, unit)),
        })
    }

    pub fn rows(&self, backend: &B) -> usize {
        match self {
            Self::Dense(data) => data.rows(backend),
            Self::Sparse(data) => data.view().rows(),
            Self::Streamed(data) => data.rows(backend),
        }
    }

    pub fn stats(&self) -> &ColumnStats {
        let (Self::Dense(DenseTable { stats, .. })
        | Self::Sparse(SparseTable { stats, .. })
        | Self::Streamed(Streamed { stats, .. })) = self;
        stats
    }

    /// A length in the data as it stands, times this, is a length in the input.
    pub fn unit(&self) -> f64 {
        let (Self::Dense(DenseTable { unit, .. })
        | Self::Sparse(SparseTable { unit, .. })
        | Self::Streamed(Streamed { unit, .. })) = self;
        *unit
    }

    /// The bytes that [`select`](Self::select) takes for each row.
    pub fn row_bytes(&self) -> f64 {
        match self {
            Self::Dense(data) => 4.0 * data.stats.mean.len() as f64,
            Self::Sparse(data) => 16.0 * (1.0 + data.view().entries() as f64 / data.view().rows() as f64),
            Self::Streamed(_) => 4.0,
        }
    }

    /// The listed rows, in the same storage.
    pub fn select(&self, backend: &B, rows: &[u32]) -> Result<Self> {
        Ok(match self {
            Self::Dense(data) => Self::Dense(data.select(backend, rows)?),
            Self::Sparse(data) => Self::Sparse(SparseTable::new(data.view().select(rows), data.unit)),
            Self::Streamed(data) => Self::Streamed(data.select(backend, rows)?),
        })
    }

    /// A copy of the listed rows on the host.
    fn fetch(&self, backend: &B, rows: &[u32]) -> Result<Rows> {
        match self {
            Self::Dense(data) => backend.to_host(backend.select_rows(&data.table, rows)?).map(Rows::Dense),
            Self::Sparse(data) => Ok(Rows::Sparse(data.view().select(rows))),
            Self::Streamed(data) => data.fetch(backend, rows).map(Rows::Dense),
        }
    }

    /// Copies of dense rows on the host, a block at a time, each with the number of its first row.
    fn blocks(&self, backend: &B) -> impl Iterator<Item = Result<(usize, Matrix)>> {
        let rows = self.rows(backend);
        let size = LEAST_BLOCK_VALUES.div_ceil(self.stats().min.len()).max(rows / MOST_BLOCKS);
        (0..rows).step_by(size).map(move |first| {
            match self.fetch(backend, &Vec::from_iter(first as u32..rows.min(first + size) as u32))? {
                Rows::Dense(block) => Ok((first, block)),
                Rows::Sparse(_) => panic!("the rows must be dense"),
            }
        })
    }

    /// Whether every value of dense rows is 0 or 1.
    pub fn is_binary(&self, backend: &B) -> Result<bool> {
        // Without an early exit, so that it is done in vectors.
        let are_bits =
            |values: &[f32]| values.iter().fold(true, |all, &value| all & ((value == 0.0) | (value == 1.0)));
        if !are_bits(&self.stats().min) || !are_bits(&self.stats().max) {
            return Ok(false);
        }
        for block in self.blocks(backend) {
            if !are_bits(block?.1.values()) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Names the first negative value of dense rows.
    pub fn check_non_negative(&self, backend: &B) -> Result<()> {
        if self.stats().min.iter().all(|&least| least >= 0.0) {
            return Ok(());
        }
        for block in self.blocks(backend) {
            let (first, block) = block?;
            if let Err(Error::Negative { row, column }) = RowsView::Dense(block.view()).check_non_negative() {
                return Err(Error::Negative { row: first + row, column });
            }
        }
        Ok(())
    }

    /// The entries of dense rows that are not 0.
    pub(super) fn to_sparse(&self, backend: &B) -> Result<SparseMatrix> {
        let mut all = SparseMatrix::empty(self.stats().min.len());
        for block in self.blocks(backend) {
            let block = SparseMatrix::from_dense(block?.1.view());
            (0..block.view().rows()).for_each(|row| all.push_row(block.view().entries_of(row)));
        }
        Ok(all)
    }

    /// The rows after the step, whose [`unit`](Self::unit) is given.
    pub(super) fn apply(self, backend: &B, step: &AnyStep, unit: f64) -> Result<Self> {
        match self {
            Self::Dense(data) => {
                DenseTable::new(backend, step.apply_dense(backend, &data.table)?, unit).map(Self::Dense)
            }
            Self::Sparse(data) => {
                Self::load(backend, Preprocessed::Changed(step.apply_sparse(backend, data.view())?), unit)
            }
            Self::Streamed(data) => data.then(backend, step.clone(), unit).map(Self::Streamed),
        }
    }

    /// The same for this step, with the number of rows that have no direction. Dense rows get the column that marks
    /// those only if there are any, so that a usual width still fills whole vectors.
    pub(super) fn normalize(self, backend: &B, step: &UnitRows) -> Result<(Self, usize)> {
        Ok(match self {
            Self::Dense(data) => {
                let (rows, flat) = backend.unit_rows(&data.table, step.centre, false)?;
                (Self::Dense(DenseTable::new(backend, rows, 1.0)?), flat)
            }
            Self::Sparse(data) => {
                let (rows, flat) = sparse_rows::unit_rows(data.view(), step.centre);
                (Self::Sparse(SparseTable::new(rows, 1.0)), flat)
            }
            Self::Streamed(data) => {
                let (data, flat) = data.normalize(backend, step)?;
                (Self::Streamed(data), flat)
            }
        })
    }

    /// Streamed rows as one table, if the plan has room for that.
    pub(super) fn held_if_planned(self, backend: &B) -> Result<Self> {
        match self {
            Self::Streamed(data) if data.blocks.holds_all => {
                let rows = data.fetch(backend, &Vec::from_iter(0..data.row_count() as u32))?;
                DenseTable::new(backend, backend.to_device(rows)?, data.unit).map(Self::Dense)
            }
            other => Ok(other),
        }
    }

    /// A sample without the outliers, if there are any.
    pub fn inliers(&self, backend: &B, seed: u64) -> Result<Option<Self>> {
        let near =
            outliers::inliers(self.rows(backend), self.stats(), seed, |rows| self.fetch(backend, rows))?;
        near.map(|rows| self.select(backend, &rows)).transpose()
    }

    /// The principal components, of the `inliers` if there are any, and what `score` makes of all rows with them.
    pub fn components<T>(
        &self,
        backend: &B,
        inliers: Option<Self>,
        plan: &PcaPlan,
        score: impl FnOnce(&Components, &dyn LinearOperator<B>) -> Result<T>,
        context: Context<'_>,
    ) -> Result<(Components, T)> {
        let robust = |near: Self| {
            near.with_operator(backend, |near| {
                outliers::components(backend, near, self.stats(), plan, context)
            })
        };
        let robust = inliers.filter(|near| near.rows(backend) >= plan.dims).map(robust).transpose()?;
        self.with_operator(backend, |data| {
            let components = robust.map_or_else(|| pca::fit(backend, data, plan, context), Ok)?;
            score(&components, data).map(|scores| (components, scores))
        })
    }

    fn with_operator<T>(
        &self,
        backend: &B,
        work: impl FnOnce(&dyn LinearOperator<B>) -> Result<T>,
    ) -> Result<T> {
        match self {
            Self::Dense(data) => work(data),
            Self::Streamed(data) => work(data),
            Self::Sparse(data) => work(&SparseOperator::load(backend, data, &data.view().transposed())?),
        }
    }
}
