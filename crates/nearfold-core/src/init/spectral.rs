//! The spectral initialisation: for each connected component, the leading eigenvectors (modes) of the graph's random
//! walk, centred where the component's rows lie in the data.
//!
//! Chebyshev-filtered subspace iteration solves all components side by side, in a bounded number of steps.
//! It starts from the data's principal components, so even an unfinished solve is a smooth, global layout.

use faer::{Mat, MatRef};

use crate::backend::{Recurrence, Spectral, Tables, USUAL_COMPONENTS};
use crate::context::Context;
use crate::error::Result;
use crate::linalg::{SmallMatrix, eigen};
use crate::memory::{Estimate, Memory};
use crate::random::{Key, Purpose};
use crate::table::{DenseTable, outliers, pca};

/// Spare columns in the block, which speed up the last wanted ones.
const GUARD_COLUMNS: usize = 4;
const MAX_ROUNDS: usize = 10;
const MAX_DEGREE: usize = 30;
/// A round favours the slowest mode over the fastest kept one by at most this, so that `f32` holds both.
const MAX_GAIN: f64 = 300.0;
/// A mode has converged when a round changes its distance from eigenvalue 1 by less than this share.
const TOLERANCE: f64 = 0.02;
/// Directions with less than this share of their column's weight are rounding noise.
const RANK_FLOOR: f64 = 1e-6;
/// Noise in the first block, against a first principal component of spread 1. It seeds the modes that the
/// components lack.
const NOISE: f32 = 0.05;
/// A component's centre is kept within this many standard deviations, so that outliers leave room for the rest.
const FARTHEST_CENTRE: f64 = 2.5;

pub struct SpectralLayout<D> {
    pub layout: D,
    pub components: usize,
    pub converged: bool,
}

/// The constant, the wanted modes and their guards, in whole groups.
fn block_width(dims: usize) -> usize {
    (1 + dims + GUARD_COLUMNS).next_multiple_of(8)
}

pub fn layout<B: Spectral + Tables>(
    backend: &B,
    graph: &B::Graph,
    data: Option<&DenseTable<'_, B>>,
    dims: usize,
    seed: u64,
    context: Context<'_>,
) -> Result<SpectralLayout<B::Dense>> {
    let walk = backend.walk(graph)?;
    context.report(0, MAX_ROUNDS)?;
    let sizes = backend.component_sizes(&walk);
    let rows = sizes.iter().sum();
    let width = block_width(dims);
    let key = Key::new(seed, Purpose::Spectral);
    let mut guide =
        match data {
            Some(data)
                if let Some(scores) =
                    outliers::init_scores(backend, data, width - 1, seed, context.part(0.0, 0.0))? =>
            {
                scores
            }
            Some(data) => pca::sketch(backend, data, (width - 1, pca::Sketch::USUAL), seed)?
                .scores_with_spread(backend, data, 1.0, width - 1)?,
            None => backend.zeros(rows, width - 1)?,
        };
    backend.add_noise(&mut guide, NOISE, key)?;
    let mut block = backend.pack_block(&walk, &guide)?;
    drop(guide);

    let solve = |block: &B::Block| -> Result<Vec<Modes>> {
        let (gram, walked) = backend.moments(&walk, block)?;
        let square = |values| MatRef::from_row_major_slice(values, width, width);
        let pairs = gram.chunks_exact(width * width).zip(walked.chunks_exact(width * width));
        pairs.map(|(gram, walked)| Modes::solve(square(gram), square(walked))).collect()
    };
    let mut modes = solve(&block)?;
    let centres: Vec<Vec<f64>> = match data {
        Some(_) => modes.iter().map(|modes| modes.means[..dims].to_vec()).collect(),
        None => (1..=sizes.len() as u64)
            .map(|component| {
                (0..dims).map(|axis| key.child(component).signed_unit(axis as u64).into()).collect()
            })
            .collect(),
    };

    let mut converged = false;
    for round in 0..MAX_ROUNDS {
        let context = context.part(round as f64 / MAX_ROUNDS as f64, (round + 1) as f64 / MAX_ROUNDS as f64);
        context.report(0, 1)?;
        backend.rotate(&walk, &mut block, &flatten(modes.iter().map(Modes::next_basis)))?;
        backend.filter(&walk, &mut block, &filter_steps(&modes), context)?;
        let earlier = std::mem::replace(&mut modes, solve(&block)?);
        converged = modes.iter().zip(&earlier).all(|(now, earlier)| now.converged_since(earlier, dims));
        if converged {
            break;
        }
    }

    let placements = modes.iter().zip(&centres).zip(&sizes).map(|((modes, centre), &size)| {
        // Small components start tight, so that those with nearby centres do not mix.
        modes.placement(centre, (size as f64 / rows as f64).max(0.01) / 2.0)
    });
    backend.rotate(&walk, &mut block, &flatten(placements))?;
    Ok(SpectralLayout {
        layout: backend.unpack_block(&walk, &block, dims)?,
        components: sizes.len(),
        converged,
    })
}

/// The memory of [`layout`], for a graph from lists of `estimate.k`.
pub(super) fn memory<B: Spectral + Tables>(backend: &B, estimate: &Estimate, dims: usize) -> Memory {
    let (rows, k, width) = (estimate.rows, estimate.k, block_width(dims));
    // Each component has several small square matrices.
    let modes = Memory::host(64.0 * (USUAL_COMPONENTS.min(rows / (k + 1)) * width * width) as f64);
    let is_dense = estimate.columns > 0 && estimate.entries.is_none();
    let guide = if is_dense { pca::sketch_memory(backend, estimate, width) } else { Memory::default() };
    Memory::layout(backend.spectral_bytes(rows, k, width)) + guide + modes
}

/// The best estimates of one component's modes, within the span of the block.
struct Modes {
    /// The weighted mean of each of the block's columns after the constant one.
    means: Vec<f64>,
    /// Eigenvalues, largest first. A small component has fewer than the block has room for.
    values: Vec<f64>,
    /// Column `c` combines the block's columns into mode `c`, of mean 0 and variance 1.
    mixtures: SmallMatrix,
}

impl Modes {
    fn solve(gram: MatRef<'_, f64>, walked: MatRef<'_, f64>) -> Result<Self> {
        let (volume, free) = (gram[(0, 0)], gram.nrows() - 1);
        let means: Vec<f64> = (1..=free).map(|column| gram[(0, column)] / volume).collect();
        let scales: Vec<f64> =
            (1..=free)
                .map(|column| {
                    if gram[(column, column)] > 0.0 { (volume / gram[(column, column)]).sqrt() } else { 0.0 }
                })
                .collect();
        // The constant is an exact mode, so removing it from both forms is the same subtraction.
        let centred = |form: MatRef<'_, f64>| {
            Mat::from_fn(free, free, |a, b| {
                let symmetric = (form[(a + 1, b + 1)] + form[(b + 1, a + 1)]) / 2.0;
                (symmetric / volume - means[a] * means[b]) * scales[a] * scales[b]
            })
        };
        let (weights, directions) = eigen(centred(gram).as_ref())?;
        let rank = weights.iter().take_while(|&&weight| weight > RANK_FLOOR).count();
        let whitening =
            Mat::from_fn(free, rank, |row, column| directions[(row, column)] / weights[column].sqrt());
        let (values, rotation) = match rank {
            0 => (Vec::new(), SmallMatrix::zeros(0, 0)),
            _ => eigen((whitening.transpose() * centred(walked) * &whitening).as_ref())?,
        };
        let scaled = whitening * rotation;
        let entry = |row: usize, mode: usize| scaled[(row, mode)] * scales[row];
        let mixtures = Mat::from_fn(free + 1, rank, |row, mode| match row {
            0 => -(0..free).map(|row| means[row] * entry(row, mode)).sum::<f64>(),
            _ => entry(row - 1, mode),
        });
        Ok(Self { means, values, mixtures })
    }

    fn mixture(&self, row: usize, mode: usize) -> f64 {
        if mode < self.values.len() { self.mixtures[(row, mode)] } else { 0.0 }
    }

    /// The rotation that leaves the constant first and the modes after it.
    fn next_basis(&self) -> SmallMatrix {
        let width = self.mixtures.nrows();
        Mat::from_fn(width, width, |row, column| match column {
            0 => f64::from(row == 0),
            _ => self.mixture(row, column - 1),
        })
    }

    /// The rotation that puts the leading modes first, with standard deviation `spread` around `centre`.
    fn placement(&self, centre: &[f64], spread: f64) -> SmallMatrix {
        let width = self.mixtures.nrows();
        let shrink = (FARTHEST_CENTRE / centre.iter().map(|x| x * x).sum::<f64>().sqrt()).min(1.0);
        Mat::from_fn(width, width, |row, axis| match centre.get(axis) {
            Some(centre) => self.mixture(row, axis) * spread + f64::from(row == 0) * centre * shrink,
            None => 0.0,
        })
    }

    fn converged_since(&self, earlier: &Self, dims: usize) -> bool {
        let close = |(now, earlier): (&f64, &f64)| (now - earlier).abs() <= TOLERANCE * (1.0 - now) + 1e-6;
        self.values.iter().zip(&earlier.values).take(dims).all(close)
    }

    /// The Chebyshev polynomial that damps eigenvalues below the block's last, scaled to be 1 at 1.
    fn filter(&self) -> Vec<Recurrence> {
        let cut = self.values.last().map_or(0.0, |last| last.clamp(-0.5, 0.9999));
        let (middle, half) = ((cut - 1.0) / 2.0, (cut + 1.0) / 2.0);
        let top = (1.0 - middle) / half;
        let degree = ((MAX_GAIN.acosh() / top.acosh()) as usize).clamp(1, MAX_DEGREE);
        let at_top = |degree: usize| (degree as f64 * top.acosh()).cosh();
        let step = |done: usize| {
            let walk = (if done == 0 { 1.0 } else { 2.0 }) * at_top(done) / at_top(done + 1) / half;
            let previous = if done == 0 { 0.0 } else { -at_top(done - 1) / at_top(done + 1) };
            Recurrence { walk: walk as f32, current: (-walk * middle) as f32, previous: previous as f32 }
        };
        (0..degree).map(step).collect()
    }
}

/// Every component's filter, step after step. One that ends early stands still.
fn filter_steps(modes: &[Modes]) -> Vec<Recurrence> {
    let filters: Vec<_> = modes.iter().map(Modes::filter).collect();
    let still = Recurrence { walk: 0.0, current: 1.0, previous: 0.0 };
    let degree = filters.iter().map(Vec::len).max().unwrap_or(0);
    (0..degree)
        .flat_map(|step| filters.iter().map(move |filter| *filter.get(step).unwrap_or(&still)))
        .collect()
}

fn flatten(matrices: impl Iterator<Item = SmallMatrix>) -> Vec<f32> {
    matrices.flat_map(|matrix| crate::linalg::narrow(matrix.as_ref()).into_values()).collect()
}
