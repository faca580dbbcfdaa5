//! The spectral initialisation: for each connected component, the leading eigenvectors (modes) of the graph's random
//! walk, centred where the component's rows lie in the data.
//!
//! Chebyshev-filtered subspace iteration solves all components side by side, in a bounded number of steps.
//! It starts from the data's principal components, so even an unfinished solve is a smooth, global layout. A little of
//! them is also blended into the result.

mod modes;

use faer::MatRef;

use crate::backend::{Spectral, Tables, USUAL_COMPONENTS};
use crate::context::Context;
use crate::error::Result;
use crate::linalg::SmallMatrix;
use crate::memory::{Estimate, Memory};
use crate::random::{Key, Purpose};
use crate::table::{DenseTable, outliers, pca};
use modes::{Modes, filter_steps};

/// Spare columns in the block, which speed up the last wanted ones.
const GUARD_COLUMNS: usize = 4;
const MAX_ROUNDS: usize = 10;
/// Noise in the first block, against a first principal component of spread 1. It seeds the modes that the
/// components lack.
const NOISE: f32 = 0.05;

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
    // Without data it is only noise, and nothing to blend in.
    let guide = data.map(|_| guide);

    let solve = |block: &B::Block| -> Result<Vec<Modes>> {
        let (gram, walked) = backend.moments(&walk, block)?;
        squares(&gram, width)
            .zip(squares(&walked, width))
            .map(|(gram, walked)| Modes::solve(gram, walked))
            .collect()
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

    if let Some(guide) = guide {
        backend.rotate(&walk, &mut block, &flatten(modes.iter().map(Modes::next_basis)))?;
        backend.refill_block(&walk, &mut block, 1 + dims, &guide)?;
        for (modes, gram) in modes.iter_mut().zip(squares(&backend.moments(&walk, &block)?.0, width)) {
            modes.blend_with_data(gram, dims)?;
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
    Memory::layout(backend.spectral_bytes(rows, k, width) + estimate.dense_bytes(width - 1)) + guide + modes
}

/// Each component's matrix.
fn squares(values: &[f64], width: usize) -> impl Iterator<Item = MatRef<'_, f64>> {
    values.chunks_exact(width * width).map(move |values| MatRef::from_row_major_slice(values, width, width))
}

fn flatten(matrices: impl Iterator<Item = SmallMatrix>) -> Vec<f32> {
    matrices.flat_map(|matrix| crate::linalg::narrow(matrix.as_ref()).into_values()).collect()
}
