//! The search of all rows at once, in which a pair is found if either of its rows probes the other's cell.
//!
//! In data of many true dimensions, such as text vectors, a row's neighbours are spread over half of the cells. But
//! where one row of a pair misses the other, the other seldom misses too, so a third of the probes then suffice.
//!
//! A short first pass gives each row a limit. In the second, a visitor within that limit is offered to its host,
//! unless the host finds it by itself. A shortlist does not depend on the order of its offers, so threads may race.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use nearfold_core::backend::SearchParams;
use nearfold_core::{Context, MatrixView, Neighbors, Result};
use rayon::prelude::*;

use super::Asked;
use super::index::Index;
use super::rank::rescore;
use super::shortlist::Shortlist;
use super::visits::{Lists, Work};
use crate::parallel::Disjoint;
use crate::simd::{Lanes, MAX_LANES, Vector};

/// The first pass scans one in this many of the probes.
const FIRST_SHARE: usize = 16;
/// With fewer probes, or fewer scanned rows for each candidate, the first pass costs what the second saves.
const LEAST_PROBES: usize = 64;
const LEAST_ROWS_PER_CANDIDATE: usize = 64;
/// Narrower rows are cheap to scan, and the search's own records would outweigh them.
const LEAST_COLUMNS: usize = 128;
/// Each row has a bit for each cell. These take at most half as much memory as the row itself.
const MOST_CELLS_PER_COLUMN: usize = 16;

pub(crate) fn may_be_mutual(cells: usize, columns: usize) -> bool {
    columns >= LEAST_COLUMNS && (LEAST_PROBES..=MOST_CELLS_PER_COLUMN * columns).contains(&cells)
}

/// The index's rows, slot by slot, as they receive visitors.
pub(super) struct Hosts {
    /// For each cell and each panel, the lanes whose rows probe that cell.
    probing: Vec<AtomicU32>,
    panels: usize,
    limits: Vec<f32>,
    guests: Vec<Mutex<Shortlist>>,
}

impl Hosts {
    /// The visitor is a row and its cell.
    #[inline(always)]
    pub fn offer<S: Lanes>(&self, simd: S, (row, cell): (u32, u32), panel: usize, scores: [Vector<S>; 2]) {
        let (lanes, first) = (S::F32_LANES, panel * 2 * S::F32_LANES);
        let limits = &self.limits[first..][..2 * lanes];
        let near = scores[0].at_most(Vector::load(simd, limits))
            | scores[1].at_most(Vector::load(simd, &limits[lanes..])) << lanes;
        let mut passed = near & !self.probing[cell as usize * self.panels + panel].load(Ordering::Relaxed);
        if passed == 0 {
            return;
        }
        let mut values = [0.0; 2 * MAX_LANES];
        scores[0].store(&mut values);
        scores[1].store(&mut values[lanes..]);
        while passed != 0 {
            let lane = passed.trailing_zeros() as usize;
            passed &= passed - 1;
            self.guests_of(first + lane).offer_one(values[lane], row);
        }
    }

    fn guests_of(&self, slot: usize) -> MutexGuard<'_, Shortlist> {
        self.guests[slot].lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Index {
    pub(super) fn mutual_search_pays(&self, data: MatrixView<'_>, params: SearchParams) -> bool {
        let cells = self.centres.count;
        params.probes >= LEAST_PROBES
            && params.probes * (data.rows() / cells) >= LEAST_ROWS_PER_CANDIDATE * params.candidates
            && may_be_mutual(cells, data.columns())
    }

    pub(super) fn search_mutually(
        &self,
        everyone: &Asked<'_>,
        k: usize,
        SearchParams { probes, candidates }: SearchParams,
        context: Context<'_>,
    ) -> Result<Neighbors> {
        let (data, width) = (everyone.source, self.cells.width());
        let work = Work::new(self, everyone, self.coarse(data), &self.cells_of_rows);
        let (rows, mut slots) = (Vec::from_iter(self.cells.slot_rows()), vec![0; data.rows()]);
        let filled = rows.iter().enumerate().filter(|&(_, &row)| row != Neighbors::MISSING);
        filled.for_each(|(slot, &row)| slots[row as usize] = slot);

        let panels = rows.len() / width;
        let probing: Vec<_> =
            (0..panels * self.centres.count).into_par_iter().map(|_| AtomicU32::new(0)).collect();
        let mut limits = vec![0.0; rows.len()];
        let shared_limits = Disjoint::new(&mut limits);
        work.run(candidates, context.part(0.0, 0.2), |task| {
            task.plan_visits(probes, k, |row, cells| {
                let slot = slots[row as usize];
                for &cell in cells {
                    probing[cell as usize * panels + slot / width]
                        .fetch_or(1 << (slot % width), Ordering::Relaxed);
                }
                cells.len().div_ceil(FIRST_SHARE)
            });
            task.pay_visits();
            for (row, list) in task.lists() {
                // SAFETY: each row has its own slot, and is in one task.
                unsafe { shared_limits.slice(slots[row as usize], 1)[0] = list.least_left_out() };
            }
        })?;

        let guests = rows
            .iter()
            .map(|&row| Mutex::new(Shortlist::new(self.simd, candidates.min(2 * k), row)))
            .collect();
        let (hosts, mut lists) = (Hosts { probing, panels, limits, guests }, Lists::new(data.rows(), k));
        let outputs = lists.outputs();
        work.run(candidates, context.part(0.2, 1.0), |task| {
            task.lists().for_each(|(row, list)| list.tighten(hosts.limits[slots[row as usize]]));
            task.plan_visits(probes, k, |_, cells| cells.len());
            task.pay_visits_to(Some(&hosts));
            task.lists()
                .for_each(|(row, list)| hosts.guests_of(slots[row as usize]).tighten(list.least_left_out()));
            task.rank(data, &outputs);
        })?;

        let outputs = (lists.indices.par_chunks_mut(k), lists.distances.par_chunks_mut(k), &slots);
        outputs.into_par_iter().enumerate().for_each(|(row, (indices, distances, &slot))| {
            let mut guests = std::mem::replace(&mut *hosts.guests_of(slot), Shortlist::new(self.simd, 0, 0));
            let listed = guests.within_limit();
            if !listed.1.is_empty() {
                rescore(self.simd, data, self.measure, data.row(row), listed);
                distances.iter().zip(&*indices).for_each(|(&distance, &index)| guests.push(distance, index));
                guests.write_least((indices, distances));
            }
        });
        Ok(lists.into_neighbors())
    }
}
