//! The coarse quantiser: scores rows against the centres of the inverted file's cells.
//!
//! Squared distances come from products, which take half the arithmetic of differences, or an eighth in bytes. A row
//! so near a centre that its products cancel is scored again by differences.
//!
//! Every centre is scored. Scoring only those near the row's own cell loses recall, which costs more to make up.

use nearfold_core::backend::bytes_of;
use nearfold_core::{Matrix, MatrixView};

use super::exact::median_row;
use super::int8;
use super::inverted_lists::SLACK;
use crate::panels::{Panels, TILE_QUERIES, Term, score_all, tile, tile_queries};
use crate::simd::{Lanes, MAX_LANES, SimdLevel, Vector, with_simd};

/// Narrower rows spend their time on storing the scores.
const MIN_PRODUCT_COLUMNS: usize = 24;
/// A score as small as this share of the row's squared norm is still accurate to a few parts in 10,000.
const MIN_SHARE: f32 = 1.0 / 256.0;
/// Quantised, a score this small is accurate to about 20%, and a typical one is far better.
const MIN_BYTE_SHARE: f32 = 1.0 / 48.0;
/// The centres are quantised if most lie at least this share of their squared norm from any other.
const MIN_BYTE_SPACING: f32 = 1.0 / 16.0;
const SPACING_CENTRES: usize = 15;

pub(super) struct Centres {
    simd: SimdLevel,
    term: Term,
    pub count: usize,
    rows: Matrix,
    panels: Panels,
    products: Option<Products>,
}

struct Products {
    /// It ends in [`SLACK`] spare values.
    origin: Vec<f32>,
    /// The centres less the origin.
    panels: Panels,
    /// Their squared lengths, and infinity in empty slots.
    squares: Vec<f32>,
    /// For each slot, the scale from the tile's sum to a score.
    units: Vec<f32>,
    /// For each slot, if the panels hold bytes.
    corrections: Option<Vec<u32>>,
}

#[derive(Default)]
pub(super) struct Scores {
    scores: Vec<f32>,
    spare: Vec<f32>,
}

impl Centres {
    /// With `rough`, scores may come from products, which are faster and less accurate.
    pub fn new(simd: SimdLevel, term: Term, rows: Matrix, rough: bool) -> Self {
        let panels = Panels::from_rows(simd, rows.values(), rows.columns());
        let products = (rough && term == Term::SquaredDifference && rows.columns() >= MIN_PRODUCT_COLUMNS)
            .then(|| Products::new(simd, rows.view()));
        Self { simd, term, count: rows.rows(), rows, panels, products }
    }

    /// The centres as rows, as panels, and as panels for products.
    pub fn bytes(count: f64, columns: f64) -> f64 {
        3.0 * bytes_of::<f32>(count * columns)
    }

    pub fn rows(&self) -> MatrixView<'_> {
        self.rows.view()
    }

    /// The `rough` score of a `row` and a `cell`, refined to a few parts in 10,000.
    #[inline(always)]
    pub fn close_score<S: Lanes>(&self, simd: S, row: &[f32], cell: u32, rough: f32) -> f32 {
        match &self.products {
            Some(Products { corrections: Some(_), .. }) => {
                Vector::squared_distance(simd, row, self.rows.row(cell as usize))
            }
            _ => rough,
        }
    }

    pub fn columns(&self) -> usize {
        self.panels.columns
    }

    /// For each of up to a tile's rows, its score against each centre. No row affects another's scores.
    pub fn score<'a>(
        &self,
        rows: &[f32],
        space: &'a mut Scores,
    ) -> impl Iterator<Item = &'a [f32]> + use<'a> {
        let (count, slots) = (self.count, self.panels.count * self.panels.width);
        let (Scores { scores, spare }, size) = (space, TILE_QUERIES * slots);
        scores.resize(size, 0.0);
        let by_terms = |scores: &mut [f32]| {
            with_simd!(self.simd, |simd| score_all(simd, self.term, rows, &self.panels, scores))
        };
        match &self.products {
            None => by_terms(scores),
            Some(products) => {
                let doubtful = with_simd!(self.simd, |simd| products.score(simd, rows, spare, scores));
                if doubtful.contains(&true) {
                    spare.resize(size, 0.0);
                    by_terms(spare);
                    let both = scores.chunks_mut(slots).zip(spare.chunks(slots)).zip(doubtful);
                    both.filter(|(_, doubtful)| *doubtful)
                        .for_each(|((rough, fine), _)| rough.copy_from_slice(fine));
                }
            }
        }
        scores.chunks_exact(slots).take(rows.len() / self.columns()).map(move |scores| &scores[..count])
    }

    /// The nearest centre to each of up to a tile's rows.
    pub fn nearest(&self, rows: &[f32], space: &mut Scores, cells: &mut [u32]) {
        for (cell, scores) in cells.iter_mut().zip(self.score(rows, space)) {
            *cell = with_simd!(self.simd, |simd| argmin(simd, scores));
        }
    }
}

impl Products {
    fn new(simd: SimdLevel, centres: MatrixView<'_>) -> Self {
        let (count, columns, mut origin) = (centres.rows(), centres.columns(), median_row(centres));
        let square = |a: &[f32], b: &[f32]| with_simd!(simd, |simd| Vector::squared_distance(simd, a, b));
        let mut squares: Vec<f32> = (0..count).map(|row| square(centres.row(row), &origin)).collect();
        let is_apart = |&row: &usize| {
            let mut others = (0..count).filter(|&other| other != row);
            others.all(|other| square(centres.row(row), centres.row(other)) > MIN_BYTE_SPACING * squares[row])
        };
        let sample = (0..SPACING_CENTRES).map(|at| at * count / SPACING_CENTRES);
        let in_bytes = simd.multiplies_bytes() && 2 * sample.filter(is_apart).count() > SPACING_CENTRES;

        let shifted = Matrix::from_fn(count, columns, |row, at| centres.row(row)[at] - origin[at]);
        let (width, words) = (Panels::width_for(simd), int8::words(columns));
        let slots = count.next_multiple_of(width);
        let (mut units, mut corrections) = (vec![-2.0; slots], in_bytes.then(|| vec![0; slots]));
        let panels = match &mut corrections {
            None => Panels::from_rows(simd, shifted.values(), columns),
            Some(corrections) => {
                let mut panels = Panels::zeroed(simd, slots, words);
                for row in 0..count {
                    let out = &mut panels.values_mut()[row / width * width * words + row % width..];
                    let code = int8::encode_row(
                        shifted.row(row),
                        squares[row].sqrt(),
                        out.iter_mut().step_by(width),
                    );
                    (units[row], corrections[row]) = (-2.0 * code.unit, code.correction);
                }
                panels
            }
        };
        squares.resize(slots, f32::INFINITY);
        origin.extend([0.0; SLACK]);
        Self { origin, panels, squares, units, corrections }
    }

    /// Returns which rows have a score that cannot be trusted.
    #[inline(always)]
    fn score<S: Lanes>(
        &self,
        simd: S,
        rows: &[f32],
        scratch: &mut Vec<f32>,
        scores: &mut [f32],
    ) -> [bool; TILE_QUERIES] {
        let (columns, words, lanes) = (self.origin.len() - SLACK, self.panels.columns, S::F32_LANES);
        let count = rows.len() / columns;
        scratch.resize(2 * (rows.len() + SLACK), 0.0);
        let (padded, encoded) = scratch.split_at_mut(rows.len() + SLACK);
        padded[..rows.len()].copy_from_slice(rows);
        let (mut lengths, mut units) = ([0.0; TILE_QUERIES], [1.0; TILE_QUERIES]);
        for at in 0..count {
            let pair = [&padded[at * columns..], &self.origin];
            lengths[at] = Vector::squared_distance(simd, &pair[0][..columns], &pair[1][..columns]);
            let length = self.corrections.is_some().then(|| lengths[at].sqrt());
            units[at] = int8::encode_offset(simd, pair, length, words, &mut encoded[at * words..]);
        }
        let group = tile_queries(count, |at| &encoded[at * words..][..words]);
        let mut least = [Vector::splat(simd, f32::INFINITY); TILE_QUERIES];
        for (panel, first) in (0..self.squares.len()).step_by(2 * lanes).enumerate() {
            let sums = match &self.corrections {
                Some(corrections) => {
                    int8::products(simd, &group, self.panels.panel(panel), &corrections[first..])
                }
                None => tile(simd, Term::Product, &group, self.panels.panel(panel)),
            };
            let (squares, factors) = (&self.squares[first..][..2 * lanes], &self.units[first..][..2 * lanes]);
            for query in 0..TILE_QUERIES {
                let out = &mut scores[query * self.squares.len() + first..][..2 * lanes];
                for (&sum, at) in sums[query].iter().zip([0, lanes]) {
                    let base = Vector::load(simd, &squares[at..]) + Vector::splat(simd, lengths[query]);
                    let score = (sum * Vector::splat(simd, units[query]))
                        .mul_add(Vector::load(simd, &factors[at..]), base);
                    score.store(&mut out[at..]);
                    least[query] = least[query].min(score);
                }
            }
        }
        let share = if self.corrections.is_some() { MIN_BYTE_SHARE } else { MIN_SHARE };
        let mut doubtful = [false; TILE_QUERIES];
        for at in 0..count {
            doubtful[at] = least[at].at_most(Vector::splat(simd, share * lengths[at])) != 0;
        }
        doubtful
    }
}

#[inline(always)]
fn argmin<S: Lanes>(simd: S, scores: &[f32]) -> u32 {
    let (vectors, mut lanes) = (scores.chunks_exact(S::F32_LANES), [f32::INFINITY; MAX_LANES]);
    let mut minima = Vector::load(simd, &lanes);
    for scores in vectors.clone() {
        minima = minima.min(Vector::load(simd, scores));
    }
    minima.store(&mut lanes);
    let least = lanes.iter().chain(vectors.remainder()).fold(f32::INFINITY, |least, &score| least.min(score));
    let mut first = 0;
    for scores in vectors {
        if Vector::load(simd, scores).at_most(Vector::splat(simd, least)) != 0 {
            break;
        }
        first += S::F32_LANES;
    }
    scores[first..].iter().position(|&score| score <= least).map_or(0, |at| first + at) as u32
}

#[cfg(test)]
mod tests {
    use nearfold_core::random::Key;

    use super::*;

    #[test]
    fn scores_are_close_even_in_tight_and_distant_clusters() {
        // Bytes serve only where most centres lie apart. The first rows are centres themselves.
        for (spreads, in_bytes, allowed) in [
            ([0.0, 300.0, 1e4], false, 0.02),
            ([0.0, 0.0, 1.0], true, 0.02),
            // Some scores lie near `MIN_BYTE_SHARE`.
            ([0.0, 3.0, 1e4], true, 0.2),
        ] {
            let point = |row: usize, column: usize| {
                spreads[row % 3] * Key(row as u64 % 3).signed_unit(column as u64)
                    + Key(10 + row as u64).signed_unit(column as u64)
            };
            let (centres, rows) =
                (Matrix::from_fn(37, 43, point), Matrix::from_fn(5, 43, |row, at| point(row + 35, at)));
            for level in SimdLevel::available() {
                let scorer = Centres::new(level, Term::SquaredDifference, centres.clone(), true);
                let in_bytes = in_bytes && level.multiplies_bytes();
                assert_eq!(scorer.products.as_ref().unwrap().corrections.is_some(), in_bytes, "{level}");
                for (row, scores) in scorer.score(rows.values(), &mut Scores::default()).enumerate() {
                    for (centre, &score) in scores.iter().enumerate() {
                        let pairs = rows.row(row).iter().zip(centres.row(centre));
                        let expected: f32 = pairs.map(|(a, b)| (a - b).powi(2)).sum();
                        let close = with_simd!(level, |simd| scorer.close_score(
                            simd,
                            rows.row(row),
                            centre as u32,
                            score
                        ));
                        assert!(
                            (close - expected).abs() <= 3e-4 * expected,
                            "{level}: {close} for {expected}"
                        );
                        assert!(
                            (score - expected).abs() <= allowed * expected,
                            "{level}: {score} for {expected}"
                        );
                    }
                }
            }
        }
    }
}
