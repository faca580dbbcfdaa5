//! An index's rows, packed cell by cell, each less its cell's centre `c`.
//!
//! With `r = p − c`, `‖q − p‖² = ‖q − c‖² + ‖r‖² − 2 (q − c)·r`: one product for each pair, whose rounding
//! error follows the cell's size rather than its distance from the origin.

use std::collections::HashMap;

use nearfold_core::{Matrix, MatrixView, Measure, Neighbors};
use rayon::prelude::*;

use super::bytes;
use super::panels::{Panels, TILE_QUERIES, Term, tile, tile_queries};
use super::shortlist::Shortlist;
use crate::simd::{Lanes, MAX_LANES, SimdLevel, Vector, with_simd};

/// How far beyond a row's end a vector may read or write.
pub(super) const SLACK: usize = MAX_LANES + 3;

/// A rough score may be too low, and a query's bytes must not overflow.
const LENGTH_MARGIN: f32 = 1.001;

/// A cell this many times the mean size may be full of copies, which no centre can part.
const CROWDING: usize = 4;

pub(super) struct Cells {
    measure: Measure,
    term: Term,
    columns: usize,
    /// What is taken off a query in each cell.
    origins: Vec<f32>,
    /// Each cell's first panel, and the end of the last.
    first_panels: Vec<usize>,
    pub sizes: Vec<usize>,
    panels: Panels,
    slots: Vec<Slots>,
}

/// What goes with each row of a panel.
#[derive(Clone)]
struct Slots {
    rows: [u32; 2 * MAX_LANES],
    /// The part of the score that no query affects. NaN where the slot is empty.
    biases: [f32; 2 * MAX_LANES],
    /// The score of a sum of 1.
    units: [f32; 2 * MAX_LANES],
    corrections: [u32; 2 * MAX_LANES],
    /// Each of the panel's rows has at least this many equal rows before it.
    copies: u32,
}

/// A query that scans a cell.
#[derive(Clone, Copy)]
pub(super) struct Visit {
    pub query: u32,
    /// The part of its scores that no row of the cell affects.
    pub offset: f32,
    /// Its distance from the cell's origin.
    pub length: f32,
}

/// Gives each `[_, row]` the number of equal rows before it, and sorts by that.
fn put_copies_last(rows: MatrixView<'_>, members: &mut [[u32; 2]]) {
    let mut counts = HashMap::new();
    for [copies, row] in &mut *members {
        let count = counts.entry(bytemuck::cast_slice::<f32, u32>(rows.row(*row as usize))).or_insert(0);
        *copies = std::mem::replace(count, *count + 1);
    }
    members.sort_unstable();
}

impl Cells {
    pub fn pack(
        simd: SimdLevel,
        measure: Measure,
        narrowed: bool,
        rows: MatrixView<'_>,
        centres: &Matrix,
        cells_of_rows: &[u32],
    ) -> Self {
        let (columns, width) = (rows.columns(), Panels::width_for(simd));
        let mut sizes = vec![0usize; centres.rows()];
        cells_of_rows.iter().for_each(|&cell| sizes[cell as usize] += 1);
        let mut first_panels = vec![0];
        sizes
            .iter()
            .for_each(|size| first_panels.push(first_panels[first_panels.len() - 1] + size.div_ceil(width)));

        let empty = Slots {
            rows: [Neighbors::MISSING; _],
            biases: [f32::NAN; _],
            units: [0.0; _],
            corrections: [0; _],
            copies: 0,
        };
        let mut slots = vec![empty; first_panels[sizes.len()]];
        let mut members: Vec<Vec<[u32; 2]>> = sizes.iter().map(|&size| Vec::with_capacity(size)).collect();
        (0..).zip(cells_of_rows).for_each(|(row, &cell)| members[cell as usize].push([0, row]));
        let crowded = CROWDING * rows.rows() / sizes.len();
        members
            .par_iter_mut()
            .filter(|members| members.len() > crowded)
            .for_each(|members| put_copies_last(rows, members));
        for (slots, members) in slots.iter_mut().zip(members.iter().flat_map(|members| members.chunks(width)))
        {
            slots.copies = members[0][0];
            slots.rows.iter_mut().zip(members).for_each(|(slot, [_, row])| *slot = *row);
        }
        drop(members);

        let (term, factor) = match measure {
            Measure::Manhattan => (Term::AbsoluteDifference, 1.0),
            _ => (
                if narrowed { Term::ByteProducts } else { Term::Product },
                if measure.is_euclidean() { -2.0 } else { -1.0 },
            ),
        };
        let words = if term == Term::ByteProducts { bytes::words(columns) } else { columns };
        let mut panels = Panels::zeroed(simd, slots.len() * width, words);
        let targets = panels.values_mut().par_chunks_mut(width * words).zip(&mut slots);
        targets.for_each_init(Vec::new, |residual, (panel, slots)| {
            let centre = centres.row(cells_of_rows[slots.rows[0] as usize] as usize);
            with_simd!(simd, |simd| {
                for (lane, row) in
                    slots.rows.into_iter().take_while(|&row| row != Neighbors::MISSING).enumerate()
                {
                    residual.clear();
                    residual.extend(
                        rows.row(row as usize).iter().zip(centre).map(|(value, centre)| value - centre),
                    );
                    let (square, out) =
                        (Vector::dot(simd, residual, residual), panel[lane..].iter_mut().step_by(width));
                    slots.biases[lane] = if measure.is_euclidean() { square } else { 0.0 };
                    slots.units[lane] = factor;
                    if term == Term::ByteProducts {
                        let code = bytes::encode_row(residual, square.sqrt(), out);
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

    /// For a query of this length, whose score against the cell's centre is `score`.
    pub fn visit(&self, query: u32, length: f32, score: f32) -> Visit {
        match self.measure {
            Measure::Manhattan => Visit { query, offset: 0.0, length },
            Measure::NegativeDot => Visit { query, offset: score, length },
            Measure::Euclidean | Measure::HalfSquared => {
                Visit { query, offset: score, length: score.sqrt() * LENGTH_MARGIN }
            }
        }
    }

    /// Rows in a panel.
    pub fn width(&self) -> usize {
        self.panels.width
    }

    /// The row in each slot of each panel, or [`Neighbors::MISSING`].
    pub fn slot_rows(&self) -> impl Iterator<Item = u32> {
        self.slots.iter().flat_map(|slots| &slots.rows[..self.panels.width]).copied()
    }

    /// Scores every row of a cell for each visiting query, and offers them to its list. `also` gets the query, the
    /// panel and its scores. `queries` ends in [`SLACK`] spare values.
    #[inline(always)]
    pub fn scan<S: Lanes>(
        &self,
        simd: S,
        (cell, visits): (usize, &[Visit]),
        queries: &[f32],
        scratch: &mut Vec<f32>,
        lists: &mut [Shortlist],
        mut also: Option<impl FnMut(usize, usize, [Vector<S>; 2])>,
    ) {
        let (lanes, words, origin) =
            (S::F32_LANES, self.panels.columns, &self.origins[cell * self.columns..]);
        scratch.resize(TILE_QUERIES * words + SLACK, 0.0);
        // Ties go to the lower row, so no list has room for later copies.
        let (first, keep) = (self.first_panels[cell], lists[visits[0].query as usize].keep());
        let wanted = self.slots[first..self.first_panels[cell + 1]]
            .partition_point(|slots| slots.copies as usize <= keep);
        for visits in visits.chunks(TILE_QUERIES) {
            let mut units = [1.0; TILE_QUERIES];
            for (at, visit) in visits.iter().enumerate() {
                let (query, out) =
                    (&queries[visit.query as usize * self.columns..], &mut scratch[at * words..]);
                if self.term == Term::ByteProducts {
                    units[at] = bytes::encode_query(simd, [query, origin], visit.length, words, out);
                } else {
                    for at in (0..words).step_by(lanes) {
                        (Vector::load(simd, &query[at..]) - Vector::load(simd, &origin[at..]))
                            .store(&mut out[at..]);
                    }
                }
            }
            let group = tile_queries(visits.len(), |at| &scratch[at * words..][..words]);
            // No score is within the limit of a query that only fills the tile.
            let (mut offsets, mut limits) = ([0.0; TILE_QUERIES], [f32::NAN; TILE_QUERIES]);
            for (at, visit) in visits.iter().enumerate() {
                (offsets[at], limits[at]) = (visit.offset, lists[visit.query as usize].limit());
            }
            for panel in first..first + wanted {
                let (values, slots) = (self.panels.panel(panel), &self.slots[panel]);
                let scores = match self.term {
                    Term::ByteProducts => {
                        let mut sums = tile(simd, Term::ByteProducts, &group, values);
                        for sums in &mut sums {
                            *sums = [
                                sums[0].join_halves(&slots.corrections),
                                sums[1].join_halves(&slots.corrections[lanes..]),
                            ];
                        }
                        slots.scores(simd, sums, &units, &offsets)
                    }
                    term => slots.scores(simd, tile(simd, term, &group, values), &units, &offsets),
                };
                // Few scores pass, so one branch serves the whole tile.
                let mut passed = 0;
                for (at, (scores, &limit)) in scores.iter().zip(&limits).enumerate() {
                    let limit = Vector::splat(simd, limit);
                    passed |= u32::from(scores[0].at_most(limit) | scores[1].at_most(limit) != 0) << at;
                }
                while passed != 0 {
                    let at = passed.trailing_zeros() as usize;
                    passed &= passed - 1;
                    let list = &mut lists[visits[at].query as usize];
                    list.offer(simd, scores[at], |lane| slots.rows[lane]);
                    limits[at] = list.limit();
                }
                if let Some(also) = &mut also {
                    for (visit, &scores) in visits.iter().zip(&scores) {
                        also(visit.query as usize, panel, scores);
                    }
                }
            }
        }
    }
}

impl Slots {
    /// From each query's sums, the length of its step and its own part of the score.
    #[inline(always)]
    fn scores<S: Lanes>(
        &self,
        simd: S,
        mut sums: [[Vector<S>; 2]; TILE_QUERIES],
        units: &[f32; TILE_QUERIES],
        offsets: &[f32; TILE_QUERIES],
    ) -> [[Vector<S>; 2]; TILE_QUERIES] {
        for query in 0..TILE_QUERIES {
            for (half, sum) in sums[query].iter_mut().enumerate() {
                let at = half * S::F32_LANES;
                let base = Vector::load(simd, &self.biases[at..]) + Vector::splat(simd, offsets[query]);
                *sum = (*sum * Vector::splat(simd, units[query]))
                    .mul_add(Vector::load(simd, &self.units[at..]), base);
            }
        }
        sums
    }
}
