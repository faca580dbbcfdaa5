//! The rows during a fit, in any storage. Only this file tells the storages apart, and it decides nothing.

use nearfold_core::backend::{Backend, ColumnMap, ColumnStats, Queries};
use nearfold_core::options::{PcaPlan, SearchPlan};
use nearfold_core::pca::{self, Components, LinearOperator};
use nearfold_core::prepare::DenseTable;
use nearfold_core::sparse::{self, Postings, SparseOperator, SparseTable};
use nearfold_core::step::Step;
use nearfold_core::{Context, Measure, Rows, outliers, search};

use super::streamed::Streamed;
use crate::{Neighbors, Result, SearchReport};

pub(crate) enum Data<'a, B: Backend> {
    Dense(DenseTable<'a, B>),
    Sparse(SparseTable<'a>),
    Streamed(Streamed<'a>),
}

impl<'a, B: Backend> Data<'a, B> {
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
            Self::Dense(data) => backend.download(&backend.select_rows(&data.table, rows)?).map(Rows::Dense),
            Self::Sparse(data) => Ok(Rows::Sparse(data.view().select(rows))),
            Self::Streamed(data) => data.fetch(rows),
        }
    }

    /// Applies the map. For sparse rows, it first drops each offset that would fill in zeros.
    pub(super) fn map_columns(self, backend: &B, map: &mut ColumnMap, unit: f64) -> Result<Self> {
        Ok(match self {
            Self::Dense(data) => {
                Self::Dense(DenseTable::new(backend, backend.map_columns(&data.table, map)?, unit)?)
            }
            Self::Sparse(data) => {
                for ((offset, &min), &max) in map.offset.iter_mut().zip(&data.stats.min).zip(&data.stats.max)
                {
                    *offset *= f32::from(min > 0.0 || max < 0.0);
                }
                Self::Sparse(SparseTable::new(sparse::map_columns(data.view(), map), unit))
            }
            Self::Streamed(data) => Self::Streamed(data.then(backend, Step::Columns(map.clone()), unit)?),
        })
    }

    /// Also gives the number of rows without a direction.
    pub(super) fn unit_rows(self, backend: &B, centre: bool) -> Result<(Self, usize)> {
        Ok(match self {
            Self::Dense(data) => {
                let (rows, flat) = backend.unit_rows(&data.table, centre)?;
                (Self::Dense(DenseTable::new(backend, rows, 1.0)?), flat)
            }
            Self::Sparse(data) => {
                let (rows, flat) = sparse::unit_rows(data.view(), centre);
                (Self::Sparse(SparseTable::new(rows, 1.0)), flat)
            }
            Self::Streamed(data) => {
                let data = data.then(backend, Step::UnitRows { centre }, 1.0)?;
                let flat = data.stats.mean.last().map_or(0.0, |share| share * data.rows(backend) as f64);
                (Self::Streamed(data), flat.round() as usize)
            }
        })
    }

    /// A sample without the far rows, if there are any.
    pub fn inliers(&self, backend: &B, seed: u64) -> Result<Option<Self>> {
        let near =
            outliers::inliers(self.rows(backend), self.stats(), seed, |rows| self.fetch(backend, rows))?;
        near.map(|rows| self.select(backend, &rows)).transpose()
    }

    /// The components, of the `inliers` if there are any, and all rows' scores times `factor`.
    pub fn components(
        &self,
        backend: &B,
        inliers: Option<Self>,
        plan: &PcaPlan,
        factor: fn(&Components) -> f64,
        context: Context<'_>,
    ) -> Result<(Components, B::Dense)> {
        let robust = |near: Self| {
            near.multiply(backend, |near| outliers::components(backend, near, self.stats(), plan, context))
        };
        let robust = inliers.filter(|near| near.rows(backend) >= plan.dims).map(robust).transpose()?;
        self.multiply(backend, |data| {
            let components = robust.map_or_else(|| pca::fit(backend, data, plan, context), Ok)?;
            let scores = components.scores(backend, data, factor(&components), plan.dims)?;
            Ok((components, scores))
        })
    }

    fn multiply<T>(&self, backend: &B, work: impl FnOnce(&dyn LinearOperator<B>) -> Result<T>) -> Result<T> {
        match self {
            Self::Dense(data) => work(data),
            Self::Streamed(data) => work(data),
            Self::Sparse(data) => work(&SparseOperator::load(backend, data, &data.view().transposed())?),
        }
    }

    /// Each row's `k` nearest others.
    pub fn search(
        &self,
        backend: &B,
        (plan, seed): (&SearchPlan, u64),
        k: usize,
        context: Context<'_>,
        warnings: &mut Vec<String>,
    ) -> Result<(B::Neighbors, SearchReport)> {
        let measure = Measure::of(plan.metric);
        let lists = match self {
            _ if k == 0 => backend.upload_neighbors(Neighbors::from_sorted(
                Vec::new(),
                Vec::new(),
                self.rows(backend),
                0,
            ))?,
            Self::Dense(data) => return search::find(backend, data, plan, k, seed, context, warnings),
            Self::Streamed(data) => backend.upload_neighbors(data.search(backend, measure, k, context)?)?,
            Self::Sparse(data) => {
                Postings::new(data.view(), measure).search(backend, data.view(), true, k, context)?
            }
        };
        Ok((lists, SearchReport::EXACT))
    }

    /// The exact lists of a few rows. Each has `k` others, and may have the row itself too. `None` where that would
    /// take as long as [`search`](Self::search).
    pub fn search_rows(
        &self,
        backend: &B,
        rows: &[u32],
        measure: Measure,
        k: usize,
        context: Context<'_>,
    ) -> Result<Option<Neighbors>> {
        let lists = match self {
            Self::Dense(data) => {
                backend.search_exact(&data.table, measure, Queries::Rows(rows), k, context)?
            }
            Self::Sparse(data) => {
                let queries = data.view().select(rows);
                Postings::new(data.view(), measure).search(backend, queries.view(), false, k + 1, context)?
            }
            Self::Streamed(_) => return Ok(None),
        };
        backend.download_neighbors(lists).map(Some)
    }
}
