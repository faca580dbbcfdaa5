//! Principal components: the leading eigenvectors of `ZᵀZ`, for the centred table `Z`.
//!
//! The back end multiplies by the table. Everything the size of a row is solved here, in `f64`.

use super::dense::DenseTable;
use super::operator::LinearOperator;
use super::scaling::{centring_map, standardizing_map};
use crate::backend::{ColumnMap, Tables};
use crate::context::Context;
use crate::data::Matrix;
use crate::error::Result;
use crate::linalg::{
    SmallMatrix, add_noise, eigen, lower_products, narrow, noise, orthonormal, project_out, widen,
};
use crate::memory::{Estimate, Memory};
use crate::options::{PcaPlan, PcaSolver};
use crate::random::{Key, Purpose};

/// Spare columns in a block, which speed up the last wanted ones.
const OVERSAMPLING: usize = 8;
/// A component has converged when its residual is this share of its eigenvalue.
const TOLERANCE: f64 = 1e-3;
/// Enough for a starting layout. t-SNE's jitter is as large.
const START_TOLERANCE: f64 = 1e-2;
/// With this many times a sketch's rows, the sketch costs less than the passes over the table that it saves.
const WARM_START_RATIO: usize = 8;
/// Eigenvalues below this share of the first are lost in `f32` rounding, and count as converged.
const NOISE_FLOOR: f64 = 1e-5;
const MAX_PASSES: usize = 16;
/// The covariance matrix costs as much as a typical Krylov run when it is this many blocks wide.
const COVARIANCE_BLOCKS: usize = 12;
/// A symmetric eigenproblem holds about this many `f64` copies of its matrix.
const EIGEN_COPIES: f64 = 7.0;
/// Enough rows for a few hundred rough axes.
pub const SKETCH_ROWS: usize = 4096;

/// Fitted components.
#[derive(Debug, Clone, PartialEq)]
pub struct Components {
    /// Makes the table that `axes` applies to.
    pub map: ColumnMap,
    /// A length in the mapped table, times this, is a length in the (standardised) data.
    pub unit: f64,
    /// One unit column for each component. Its entry of largest size is positive.
    pub axes: Matrix,
    /// Along each axis of the mapped table, over `rows − 1`.
    pub variances: Vec<f64>,
    /// The same, summed over all directions.
    pub total_variance: f64,
    /// The solver that ran.
    pub solver: PcaSolver,
    pub converged: bool,
}

impl Components {
    /// The axes, times `factor`, padded with zeros to `width` columns.
    pub fn basis(&self, factor: f64, width: usize) -> Matrix {
        let entry =
            |row: usize, axis: usize| self.axes.row(row).get(axis).map_or(0.0, |&entry| f64::from(entry));
        Matrix::from_fn(self.axes.rows(), width, |row, axis| (entry(row, axis) * factor) as f32)
    }

    /// Scores on that basis.
    pub fn scores<B: Tables>(
        &self,
        backend: &B,
        data: &dyn LinearOperator<B>,
        factor: f64,
        width: usize,
    ) -> Result<B::Dense> {
        data.project(backend, &self.map, self.basis(factor, width).view())
    }

    /// Scores scaled so that the first column has standard deviation `spread`, if it varies at all.
    pub fn scores_with_spread<B: Tables>(
        &self,
        backend: &B,
        data: &dyn LinearOperator<B>,
        spread: f64,
        width: usize,
    ) -> Result<B::Dense> {
        let factor = if self.variances[0] > 0.0 { spread / self.variances[0].sqrt() } else { 0.0 };
        self.scores(backend, data, factor, width)
    }
}

/// The solver that will run, and the width of a Krylov block.
fn solver_and_block(asked: PcaSolver, dims: usize, rows: usize, columns: usize) -> (PcaSolver, usize) {
    let block = (dims + OVERSAMPLING).next_multiple_of(16).min(columns);
    let solver = match asked {
        PcaSolver::Auto if columns <= COVARIANCE_BLOCKS * block && columns <= rows.max(block) => {
            PcaSolver::Covariance
        }
        PcaSolver::Auto => PcaSolver::Randomized,
        chosen => chosen,
    };
    (solver, block)
}

pub fn fit<B: Tables>(
    backend: &B,
    data: &dyn LinearOperator<B>,
    plan: &PcaPlan,
    context: Context<'_>,
) -> Result<Components> {
    solve(backend, data, plan, (None, TOLERANCE), context)
}

/// The leading components for a starting layout, in fewer passes than [`fit`] takes.
pub fn fit_for_start<B: Tables>(
    backend: &B,
    data: &DenseTable<'_, B>,
    plan: &PcaPlan,
    context: Context<'_>,
) -> Result<Components> {
    let (rows, columns) = backend.shape(&data.table);
    let width = warm_start_width(plan.dims, rows, columns);
    let rough = width.map(|width| sketch(backend, data, (width, Sketch::USUAL), plan.seed)).transpose()?;
    solve(backend, data, plan, (rough.map(|rough| widen(&rough.axes)), START_TOLERANCE), context)
}

/// The width of the sketch from which [`fit_for_start`] starts, if it does.
pub fn warm_start_width(dims: usize, rows: usize, columns: usize) -> Option<usize> {
    let (solver, block) = solver_and_block(PcaSolver::Auto, dims, rows, columns);
    (solver == PcaSolver::Randomized && rows >= WARM_START_RATIO * SKETCH_ROWS).then_some(block)
}

/// A Krylov solver starts from the `first` block, or else from noise.
fn solve<B: Tables>(
    backend: &B,
    data: &dyn LinearOperator<B>,
    plan: &PcaPlan,
    (first, tolerance): (Option<SmallMatrix>, f64),
    context: Context<'_>,
) -> Result<Components> {
    let (stats, rows, columns) = (data.stats(), data.rows(backend), data.stats().mean.len());
    let map = if plan.standardize { standardizing_map(stats) } else { centring_map(stats) };
    let unit = if plan.standardize { 1.0 } else { data.unit() / f64::from(map.scale[0]) };
    let (solver, block) = solver_and_block(plan.solver, plan.dims, rows, columns);
    let (values, vectors, converged) = if solver == PcaSolver::Covariance {
        let gram = data.gram(backend, &map)?;
        let (values, vectors) = eigen(faer::MatRef::from_row_major_slice(&gram, columns, columns))?;
        (values, vectors, true)
    } else {
        let times = |basis: &SmallMatrix| {
            Ok(widen(&data.gram_times(backend, &map, narrow(basis.as_ref()).view())?))
        };
        let key = Key::new(plan.seed, Purpose::PcaBlock);
        let first = first.unwrap_or_else(|| noise(columns, block, key));
        block_krylov(times, first, (plan.dims, tolerance), key, context)?
    };
    let degrees = (rows - 1).max(1) as f64;
    Ok(Components {
        total_variance: mapped_variance(&stats.variance, &map) * rows as f64 / degrees,
        map,
        unit,
        axes: with_fixed_signs(&vectors, plan.dims),
        variances: values[..plan.dims].iter().map(|value| value.max(0.0) / degrees).collect(),
        solver,
        converged,
    })
}

/// Adds the memory of [`fit`], and returns that of a projection onto its components, without the scores.
pub fn estimate<B: Tables>(backend: &B, estimate: &mut Estimate, dims: usize, solver: PcaSolver) -> Memory {
    let product = |estimate: &Estimate, width: usize| match estimate.entries {
        Some(_) => {
            estimate.sparse_copies()
                + Memory::host(8.0 * (estimate.rows + estimate.columns) as f64 * width.min(128) as f64)
        }
        None => Memory::input(backend.product_bytes(estimate.rows, estimate.columns, width)),
    };
    let columns = estimate.columns.max(dims);
    let (width, span) = match solver_and_block(solver, dims, estimate.rows, columns) {
        (PcaSolver::Covariance, _) => (columns, 0),
        (_, block) => (block, columns.min(block * MAX_PASSES)),
    };
    // The Krylov basis, and a few blocks on their way there.
    let basis = (8 * span + 48 * span.min(width)) as f64 * columns as f64;
    let eigen = 8.0 * EIGEN_COPIES * (span.max(width) as f64).powi(2);
    estimate.record_peak(product(estimate, width) + Memory::host(basis + eigen));
    product(estimate, dims) + Memory::host(8.0 * estimate.columns as f64 * dims as f64)
}

/// The size of a [`sketch`]: its sampled rows, and its power iterations.
#[derive(Debug, Clone, Copy)]
pub struct Sketch {
    rows: usize,
    passes: usize,
}

impl Sketch {
    pub const USUAL: Self = Self { rows: SKETCH_ROWS, passes: 2 };
    /// For a third of the work.
    pub const ROUGH: Self = Self { rows: SKETCH_ROWS / 2, passes: 1 };
}

/// Up to `dims` rough components from a sample of the rows, for uses that only need a good subspace.
pub fn sketch<B: Tables>(
    backend: &B,
    data: &DenseTable<'_, B>,
    (dims, size): (usize, Sketch),
    seed: u64,
) -> Result<Components> {
    let (rows, columns) = backend.shape(&data.table);
    let chosen = Key::new(seed, Purpose::PcaRows).sample(rows, size.rows);
    let sample = data.select(backend, &chosen)?;
    let map = centring_map(&sample.stats);
    let times = |basis: &SmallMatrix| {
        Ok(widen(&backend.gram_times(&sample.table, &map, narrow(basis.as_ref()).view())?))
    };

    let dims = dims.min(columns);
    let mut basis = noise(columns, dims, Key::new(seed, Purpose::PcaBlock));
    for _ in 0..size.passes {
        basis = orthonormal(times(&basis)?.as_ref());
    }
    let (values, rotation) = eigen(lower_products(basis.as_ref(), times(&basis)?.as_ref()).as_ref())?;
    Ok(Components {
        total_variance: mapped_variance(&sample.stats.variance, &map),
        unit: data.unit / f64::from(map.scale[0]),
        map,
        axes: with_fixed_signs(&(basis * rotation), dims),
        variances: values.iter().map(|value| value.max(0.0) / chosen.len() as f64).collect(),
        solver: PcaSolver::Randomized,
        converged: false,
    })
}

/// The memory of [`sketch`]: its copy of the sample, and the basis with its images.
pub fn sketch_memory<B: Tables>(backend: &B, estimate: &Estimate, dims: usize) -> Memory {
    let (rows, columns) = (estimate.rows.min(SKETCH_ROWS), estimate.columns as f64);
    Memory::input(4.0 * rows as f64 * columns + backend.product_bytes(rows, estimate.columns, dims))
        + Memory::host(40.0 * columns * dims as f64)
}

/// Rayleigh-Ritz over `[X, AX, A²X, …]`, grown until the leading `wanted` pairs converge.
fn block_krylov(
    times: impl Fn(&SmallMatrix) -> Result<SmallMatrix>,
    mut next: SmallMatrix,
    (wanted, tolerance): (usize, f64),
    key: Key,
    context: Context<'_>,
) -> Result<(Vec<f64>, SmallMatrix, bool)> {
    let (size, block) = next.shape();
    let (mut basis, mut projected) = (SmallMatrix::zeros(size, 0), SmallMatrix::zeros(0, 0));
    basis.reserve(size, size.min(block * MAX_PASSES));
    let mut pass = 0;
    loop {
        context.report(pass, MAX_PASSES)?;
        // A second round, since one leaves a nearly dependent block far from orthogonal to the basis.
        next = orthonormal(next.as_ref());
        project_out(&basis, &mut next);
        next = orthonormal(next.as_ref());
        let (old, span) = (basis.ncols(), basis.ncols() + next.ncols());
        basis.resize_with(size, span, |row, column| next[(row, column - old)]);
        next = times(&next)?;
        // The lower triangle of `basisᵀ A basis`.
        let shares = project_out(&basis, &mut next);
        projected.resize_with(span, span, |row, column| {
            row.checked_sub(old).map_or(0.0, |row| shares[(column, row)])
        });
        pass += 1;

        let (values, rotation) = eigen(projected.as_ref())?;
        let rotation = rotation.subcols(0, wanted);
        // The basis holds the images of all earlier blocks, so only the last one leaves a residual.
        let residuals = &next * rotation.subrows(old, span - old);
        let converged = span == size
            || residuals.col_iter().zip(&values).all(|(residual, value)| {
                residual.norm_l2() <= tolerance * value + NOISE_FLOOR * TOLERANCE.sqrt() * values[0]
            });
        if converged || pass == MAX_PASSES {
            return Ok((values, &basis * rotation, converged));
        }
        // A trace of noise gives new directions to a block that has run out of them.
        next.truncate(size, block.min(size - span));
        add_noise(&mut next, values[0] * 1e-12, key.child(pass as u64));
    }
}

fn mapped_variance(variances: &[f64], map: &ColumnMap) -> f64 {
    variances.iter().zip(&map.scale).map(|(variance, &scale)| variance * f64::from(scale).powi(2)).sum()
}

fn with_fixed_signs(vectors: &SmallMatrix, dims: usize) -> Matrix {
    let largest = |axis| {
        vectors.col(axis).iter().fold(0.0, |best: f64, &x| if x.abs() > best.abs() { x } else { best })
    };
    let signs: Vec<f64> = (0..dims).map(|axis| largest(axis).signum()).collect();
    narrow(
        SmallMatrix::from_fn(vectors.nrows(), dims, |row, axis| vectors[(row, axis)] * signs[axis]).as_ref(),
    )
}
