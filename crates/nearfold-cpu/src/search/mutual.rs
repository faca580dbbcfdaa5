//! The search of all rows at once, in which a pair is found if either of its rows probes the other's cell.
//!
//! In data of high intrinsic dimension, such as text vectors, a row's neighbours are spread over half of the cells. But
//! where one row of a pair misses the other, the other seldom misses too, so a third of the probes then suffice.
//!
//! A short first pass gives each row a limit. In the second, a query within a scanned row's limit is offered to that
//! row, unless the row finds it by itself. A shortlist does not depend on the order of offers, so threads may race.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use nearfold_core::backend::{SearchParams, bytes_of};
use nearfold_core::{Context, MatrixView, Neighbors, Result};
use rayon::prelude::*;

use super::ivf::IvfIndex;
use super::probing::{IvfSearch, Results};
use super::queries::QuerySet;
use super::rerank::rescore;
use super::reverse::ReverseLists;
use super::shortlist::Shortlist;
use crate::parallel::Disjoint;

/// The first pass scans the nearest `1 / FIRST_PASS_DIVISOR` of the probed cells.
const FIRST_PASS_DIVISOR: usize = 16;
/// With fewer probes, or fewer scanned rows for each candidate, the first pass costs what the second saves.
const MIN_PROBES: usize = 64;
const MIN_ROWS_PER_CANDIDATE: usize = 64;
/// Narrower rows are cheap to scan, and the search's own records would outweigh them.
const MIN_COLUMNS: usize = 128;
/// Each row has a bit for each cell. These take at most half as much memory as the row itself.
const MAX_CELLS_PER_COLUMN: usize = 16;

pub(super) fn may_be_mutual(cells: usize, columns: usize) -> bool {
    columns >= MIN_COLUMNS && (MIN_PROBES..=MAX_CELLS_PER_COLUMN * columns).contains(&cells)
}

/// The reverse lists, each slot's row, each row's slot, and the order of the queries.
pub(super) fn bytes(rows: f64, cells: f64, k: usize) -> f64 {
    ReverseLists::bytes(rows, cells, k)
        + bytes_of::<u32>(rows)
        + bytes_of::<usize>(rows)
        + bytes_of::<(u32, u32)>(rows)
}

impl IvfIndex {
    pub(super) fn mutual_search_pays(&self, data: MatrixView<'_>, params: SearchParams) -> bool {
        let cells = self.centres.count;
        params.probes >= MIN_PROBES
            && params.probes * (data.rows() / cells) >= MIN_ROWS_PER_CANDIDATE * params.candidates
            && may_be_mutual(cells, data.columns())
    }

    pub(super) fn search_mutually(
        &self,
        all_rows: &QuerySet<'_>,
        k: usize,
        SearchParams { probes, candidates }: SearchParams,
        context: Context<'_>,
    ) -> Result<Neighbors> {
        let (data, width) = (all_rows.source, self.cells.width());
        let search = IvfSearch::new(self, all_rows, self.coarse(data), &self.cells_of_rows);
        let (rows, mut slots) = (Vec::from_iter(self.cells.slot_rows()), vec![0; data.rows()]);
        let filled = rows.iter().enumerate().filter(|&(_, &row)| row != Neighbors::MISSING);
        filled.for_each(|(slot, &row)| slots[row as usize] = slot);

        let panels = rows.len() / width;
        let probing: Vec<_> =
            (0..panels * self.centres.count).into_par_iter().map(|_| AtomicU32::new(0)).collect();
        let mut limits = vec![0.0; rows.len()];
        let shared_limits = Disjoint::new(&mut limits);
        search.run(candidates, context.part(0.0, 0.2), |task| {
            task.select_cells(probes, k, |row, cells| {
                let slot = slots[row as usize];
                for &cell in cells {
                    probing[cell as usize * panels + slot / width]
                        .fetch_or(1 << (slot % width), Ordering::Relaxed);
                }
                cells.len().div_ceil(FIRST_PASS_DIVISOR)
            });
            task.scan_cells(None);
            for (row, list) in task.lists() {
                // SAFETY: each row has its own slot, and is in one task.
                unsafe { shared_limits.slice(slots[row as usize], 1)[0] = list.rejection_bound() };
            }
        })?;

        let found = rows
            .iter()
            .map(|&row| Mutex::new(Shortlist::new(self.simd, candidates.min(2 * k), row)))
            .collect();
        let (reverse, mut lists) =
            (ReverseLists { probing, panels, limits, lists: found }, Results::new(data.rows(), k));
        let outputs = lists.outputs();
        search.run(candidates, context.part(0.2, 1.0), |task| {
            task.lists().for_each(|(row, list)| list.tighten(reverse.limits[slots[row as usize]]));
            task.select_cells(probes, k, |_, cells| cells.len());
            task.scan_cells(Some(&reverse));
            task.lists()
                .for_each(|(row, list)| reverse.list(slots[row as usize]).tighten(list.rejection_bound()));
            task.rerank(data, &outputs);
        })?;

        let outputs = (lists.indices.par_chunks_mut(k), lists.distances.par_chunks_mut(k), &slots);
        outputs.into_par_iter().enumerate().for_each(|(row, (indices, distances, &slot))| {
            let mut found = std::mem::replace(&mut *reverse.list(slot), Shortlist::new(self.simd, 0, 0));
            let listed = found.within_limit();
            if !listed.1.is_empty() {
                rescore(self.simd, data, self.measure, data.row(row), listed);
                distances.iter().zip(&*indices).for_each(|(&distance, &index)| found.push(distance, index));
                found.write_sorted((indices, distances));
            }
        });
        Ok(lists.into_neighbors())
    }
}
