//! The inverted lists: the rows packed cell by cell, each as its residual from the cell's centre `c`.
//!
//! With `r = p − c`, `‖q − p‖² = ‖q − c‖² + ‖r‖² − 2 (q − c)·r`: one product for each pair, whose rounding
//! error follows the cell's size rather than its distance from the origin. A score adds the row's bias to that.

use std::collections::HashMap;

use nearfold_core::backend::{IvfPlan, bytes_of};
use nearfold_core::{MatrixView, Measure, Neighbors};
use rayon::prelude::*;

use super::int8;
use super::shortlist::Shortlist;
use crate::panels::{Panels, TILE_QUERIES, Term, tile, tile_queries};
use crate::simd::{LINE, Lanes, MAX_LANES, SimdLevel, Vector, prefetch_all, prefetch_range, with_simd};

/// How far beyond a row's end a vector may read or write.
pub(super) const SLACK: usize = MAX_LANES + 3;

/// An approximate distance may be a little too low, and a query that is quantised by it must not overflow.
const LENGTH_MARGIN: f32 = 1.001;

/// A cell this many times the mean size may be full of duplicates, which k-means cannot separate.
const CROWDING: usize = 4;

/// Prefetching more cache lines with each tile would stall the tile's own loads.
const MAX_FETCHED_LINES: usize = 16;

pub(super) struct InvertedLists {
    measure: Measure,
    term: Term,
    columns: usize,
    /// What is subtracted from a query in each cell.
    origins: Vec<f32>,
    /// Each cell's first panel, and the end of the last.
    first_panels: Vec<usize>,
    pub sizes: Vec<usize>,
    panels: Panels,
    slots: Vec<PanelInfo>,
}

/// What goes with each row of a panel.
#[derive(Clone)]
struct PanelInfo {
    rows: [u32; 2 * MAX_LANES],
    /// The part of the score that no query affects. NaN where the slot is empty.
    biases: [f32; 2 * MAX_LANES],
    /// The scale from the tile's sum to a score.
    units: [f32; 2 * MAX_LANES],
    corrections: [u32; 2 * MAX_LANES],
    /// Each of the panel's rows has at least this many equal rows before it.
    duplicates: u32,
}

/// A query that scans a cell.
#[derive(Clone, Copy)]
pub(super) struct Probe {
    pub query: u32,
    /// The part of its scores that no row of the cell affects.
    pub offset: f32,
    /// Its distance from the cell's origin.
    pub length: f32,
}

/// Gives each `[_, row]` the number of equal rows before it, and sorts by that.
fn put_duplicates_last(rows: MatrixView<'_>, members: &mut [[u32; 2]]) {
    let mut counts = HashMap::new();
    for [duplicates, row] in &mut *members {
        let count = counts.entry(bytemuck::cast_slice::<f32, u32>(rows.row(*row as usize))).or_insert(0);
        *duplicates = std::mem::replace(count, *count + 1);
    }
    members.sort_unstable();
}

impl InvertedLists {
    pub fn pack(
        simd: SimdLevel,
        &IvfPlan { measure, quantized, .. }: &IvfPlan,
        (rows, biases): (MatrixView<'_>, &[f32]),
        centres: MatrixView<'_>,
        cells_of_rows: &[u32],
    ) -> Self {
        let (columns, width) = (rows.columns(), Panels::width_for(simd));
        let mut sizes = vec![0usize; centres.rows()];
        cells_of_rows.iter().for_each(|&cell| sizes[cell as usize] += 1);
        let mut first_panels = vec![0];
        sizes
            .iter()
            .for_each(|size| first_panels.push(first_panels[first_panels.len() - 1] + size.div_ceil(width)));

        let empty = PanelInfo {
            rows: [Neighbors::MISSING; _],
            biases: [f32::NAN; _],
            units: [0.0; _],
            corrections: [0; _],
            duplicates: 0,
        };
        let mut slots = vec![empty; first_panels[sizes.len()]];
        let mut members: Vec<Vec<[u32; 2]>> = sizes.iter().map(|&size| Vec::with_capacity(size)).collect();
        (0..).zip(cells_of_rows).for_each(|(row, &cell)| members[cell as usize].push([0, row]));
        let crowded = CROWDING * rows.rows() / sizes.len();
        members
            .par_iter_mut()
            .filter(|members| members.len() > crowded)
            .for_each(|members| put_duplicates_last(rows, members));
        for (slots, members) in slots.iter_mut().zip(members.iter().flat_map(|members| members.chunks(width)))
        {
            slots.duplicates = members[0][0];
            slots.rows.iter_mut().zip(members).for_each(|(slot, [_, row])| *slot = *row);
        }
        drop(members);

        let (term, factor) = match measure {
            _ if measure.is_direct() => (Term::of(measure), 1.0),
            _ => (
                if quantized { Term::ByteProducts } else { Term::Product },
                if measure.is_euclidean() { -2.0 } else { -1.0 },
            ),
        };
        let words = if term == Term::ByteProducts { int8::words(columns) } else { columns };
        let mut panels = Panels::zeroed(simd, slots.len() * width, words);
        let targets = panels.values_mut().par_chunks_mut(width * words).zip(&mut slots);
        targets.for_each_init(Vec::new, |residual, (panel, slots)| {
            let centre = centres.row(cells_of_rows[slots.rows[0] as usize] as usize);
            let members = slots.rows.into_iter().take_while(|&row| row != Neighbors::MISSING);
            members.clone().for_each(|row| {
                prefetch_range(rows.row(row as usize).as_ptr(), columns.min(MAX_FETCHED_LINES * LINE))
            });
            with_simd!(simd, |simd| {
                for (lane, row) in members.enumerate() {
                    residual.clear();
                    residual.extend(
                        rows.row(row as usize).iter().zip(centre).map(|(value, centre)| value - centre),
                    );
                    let (square, out) =
                        (Vector::dot(simd, residual, residual), panel[lane..].iter_mut().step_by(width));
                    let bias = biases.get(row as usize).unwrap_or(&0.0);
                    slots.biases[lane] = if measure.is_euclidean() { square + bias } else { 0.0 };
                    slots.units[lane] = factor;
                    if term == Term::ByteProducts {
                        let code = int8::encode_row(residual, square.sqrt(), out);
                        (slots.units[lane], slots.corrections[lane]) = (factor * code.unit, code.correction);
                    } else {
                        out.zip(&*residual).for_each(|(out, &value)| *out = value);
                    }
                }
            });
        });
        // For inner products, `q·p = q·c + q·r`.
        let origin = |&value: &f32| if measure == Measure::NegativeDot { 0.0 } else { value };
        let origins = centres.values().iter().map(origin).chain([0.0; SLACK]).collect();
        Self { measure, term, columns, origins, first_panels, sizes, panels, slots }
    }

    pub fn bytes(simd: SimdLevel, rows: f64, columns: f64, cells: f64) -> f64 {
        // Each cell may end in a nearly empty panel. Packing also lists each cell's members.
        let slots = rows + (2 * MAX_LANES) as f64 * cells;
        bytes_of::<f32>((slots + cells) * columns)
            + bytes_of::<PanelInfo>(slots / Panels::width_for(simd) as f64)
            + bytes_of::<[u32; 2]>(slots)
    }

    /// For a query of this length, whose score against the cell's centre is `score`.
    pub fn probe(&self, query: u32, length: f32, score: f32) -> Probe {
        match self.measure {
            Measure::NegativeDot => Probe { query, offset: score, length },
            Measure::Euclidean | Measure::HalfSquared => {
                Probe { query, offset: score, length: score.sqrt() * LENGTH_MARGIN }
            }
            _ => Probe { query, offset: 0.0, length },
        }
    }

    /// Scores every row of a cell for each query that probes it, and offers them to its list. `queries` ends in
    /// [`SLACK`] spare values. The `next` cell is fetched meanwhile.
    #[inline(always)]
    pub fn scan<S: Lanes>(
        &self,
        simd: S,
        ([cell, next], probes): ([usize; 2], &[Probe]),
        queries: &[f32],
        scratch: &mut Vec<f32>,
        lists: &mut [Shortlist],
    ) {
        let (words, origin) = (self.panels.columns, &self.origins[cell * self.columns..]);
        scratch.resize(TILE_QUERIES * words + SLACK, 0.0);
        // Ties go to the lower row, so no list has room for later duplicates.
        let (first, keep) = (self.first_panels[cell], lists[probes[0].query as usize].keep());
        let wanted = self.slots[first..self.first_panels[cell + 1]]
            .partition_point(|slots| slots.duplicates as usize <= keep);
        let ahead = self.panels.range(self.first_panels[next]..self.first_panels[next + 1]);
        let tiles = (wanted * probes.len().div_ceil(TILE_QUERIES)).max(1);
        let mut pieces = ahead.chunks(ahead.len().div_ceil(tiles).clamp(LINE, MAX_FETCHED_LINES * LINE));
        for probes in probes.chunks(TILE_QUERIES) {
            let mut units = [1.0; TILE_QUERIES];
            for (at, probe) in probes.iter().enumerate() {
                let (query, out) =
                    (&queries[probe.query as usize * self.columns..], &mut scratch[at * words..]);
                let length = (self.term == Term::ByteProducts).then_some(probe.length);
                units[at] = int8::encode_offset(simd, [query, origin], length, words, out);
            }
            let group = tile_queries(probes.len(), |at| &scratch[at * words..][..words]);
            // No score is within the limit of a query that only fills the tile.
            let mut limits = [f32::NAN; TILE_QUERIES];
            for (limit, probe) in limits.iter_mut().zip(probes) {
                *limit = probe.row_limit(lists[probe.query as usize].limit());
            }
            for panel in first..first + wanted {
                prefetch_all(pieces.next().unwrap_or_default());
                let (values, slots) = (self.panels.panel(panel), &self.slots[panel]);
                let parts = match self.term {
                    Term::ByteProducts => {
                        slots.parts(simd, int8::products(simd, &group, values, &slots.corrections), &units)
                    }
                    term => slots.parts(simd, tile(simd, term, &group, values), &units),
                };
                // Few scores pass, so one branch serves the whole tile.
                let mut passed = 0;
                for (at, (parts, &limit)) in parts.iter().zip(&limits).enumerate() {
                    let limit = Vector::splat(simd, limit);
                    passed |= u32::from(parts[0].at_most(limit) | parts[1].at_most(limit) != 0) << at;
                }
                let rows = [
                    Vector::load_words(simd, &slots.rows),
                    Vector::load_words(simd, &slots.rows[S::F32_LANES..]),
                ];
                while passed != 0 {
                    let at = passed.trailing_zeros() as usize;
                    passed &= passed - 1;
                    let list = &mut lists[probes[at].query as usize];
                    list.offer(simd, probes[at].scores(simd, parts[at]), rows);
                    limits[at] = probes[at].row_limit(list.limit());
                }
            }
        }
    }
}

impl PanelInfo {
    /// The parts of the scores that depend on the rows, from each query's sums and its quantisation step.
    #[inline(always)]
    fn parts<S: Lanes>(
        &self,
        simd: S,
        mut sums: [[Vector<S>; 2]; TILE_QUERIES],
        units: &[f32; TILE_QUERIES],
    ) -> [[Vector<S>; 2]; TILE_QUERIES] {
        for query in 0..TILE_QUERIES {
            for (half, sum) in sums[query].iter_mut().enumerate() {
                let at = half * S::F32_LANES;
                *sum = (*sum * Vector::splat(simd, units[query]))
                    .mul_add(Vector::load(simd, &self.units[at..]), Vector::load(simd, &self.biases[at..]));
            }
        }
        sums
    }
}

impl Probe {
    #[inline(always)]
    fn scores<S: Lanes>(&self, simd: S, parts: [Vector<S>; 2]) -> [Vector<S>; 2] {
        [parts[0] + Vector::splat(simd, self.offset), parts[1] + Vector::splat(simd, self.offset)]
    }

    /// The highest row-dependent part that can give a score within `limit`, allowing for rounding.
    #[inline(always)]
    fn row_limit(&self, limit: f32) -> f32 {
        limit - self.offset + 2.0 * f32::EPSILON * (limit.abs() + self.offset.abs())
    }
}
