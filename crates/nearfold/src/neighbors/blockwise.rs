//! The search of rows that do not fit on the GPU. It compares every block with every other, and so is exact.

use nearfold_core::backend::{Kernels, Queries};
use nearfold_core::index::IndexRequest;
use nearfold_core::table::LinearOperator;
use nearfold_core::{Context, Neighbors, Result};
use nearfold_cpu::Cpu;
use rayon::prelude::*;

use crate::preprocess::Streamed;

pub(super) fn search<B: Kernels>(
    backend: &B,
    cpu: &Cpu,
    data: &Streamed<'_>,
    request: IndexRequest<'_>,
    context: Context<'_>,
) -> Result<Neighbors> {
    let (rows, k) = (data.rows(backend), request.k);
    let (mut indices, mut distances) = (vec![Neighbors::MISSING; rows * k], vec![f32::INFINITY; rows * k]);
    let (mut done, pairs) = (0, rows.div_ceil(data.block_rows).pow(2) as f64);
    data.for_each_table(backend, |first, table| {
        // One more, since a row finds itself in its own block.
        let listed = backend.shape(table).0.min(k + 1);
        data.for_each_block(backend, |first_query, queries| {
            let (queries, context) = (
                queries.into_host(backend)?,
                context.part(f64::from(done) / pairs, f64::from(done + 1) / pairs),
            );
            done += 1;
            let found = backend.search_exact(
                table,
                request.measure(),
                Queries::Others(queries.view().dense()),
                listed,
                context,
            )?;
            let found = backend.download_neighbors(found)?;
            let best = (
                indices[first_query * k..].par_chunks_mut(k),
                distances[first_query * k..].par_chunks_mut(k),
                0..found.rows(),
            );
            let merge =
                |entries: &mut Vec<(f32, u32)>,
                 (indices, distances, query): (&mut [u32], &mut [f32], usize)| {
                    let offered = found.indices(query).iter().map(|&row| row + first as u32);
                    entries.clear();
                    entries.extend(distances.iter().copied().zip(indices.iter().copied()));
                    entries.extend(found.distances(query).iter().copied().zip(offered));
                    entries.retain(|entry| entry.1 as usize != first_query + query);
                    entries.sort_by(|a, b| a.0.total_cmp(&b.0));
                    distances
                        .iter_mut()
                        .zip(indices)
                        .zip(&*entries)
                        .for_each(|(best, &entry)| (*best.0, *best.1) = entry);
                };
            cpu.install(|| best.into_par_iter().for_each_init(Vec::new, merge));
            Ok(())
        })
    })?;
    Ok(Neighbors::from_sorted(indices, distances, rows, k))
}
