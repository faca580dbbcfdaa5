//! Scores rows against the centres of an index's cells.
//!
//! Squared distances come from products, which take half the arithmetic of differences. A row so near a centre that
//! its products cancel is scored again by differences.

use nearfold_core::{Matrix, MatrixView};

use super::exact::typical_row;
use super::panels::{Panels, TILE_QUERIES, Term, score_all, tile, tile_queries};
use crate::simd::{Lanes, MAX_LANES, SimdLevel, Vector, with_simd};

/// Narrower rows spend their time on storing the scores.
const LEAST_PRODUCT_COLUMNS: usize = 24;
/// A score of this share of the row's squared length is still right to a few parts in 10,000.
const LEAST_SHARE: f32 = 1.0 / 256.0;

pub(super) struct Centres {
    simd: SimdLevel,
    term: Term,
    pub count: usize,
    panels: Panels,
    products: Option<Products>,
}

struct Products {
    origin: Vec<f32>,
    /// The centres less the origin, times −2.
    panels: Panels,
    /// Their squared lengths, and infinity in empty slots.
    squares: Vec<f32>,
}

#[derive(Default)]
pub(super) struct Scores {
    scores: Vec<f32>,
    spare: Vec<f32>,
}

impl Centres {
    /// Only `rough` scores may come from products.
    pub fn new(simd: SimdLevel, term: Term, centres: MatrixView<'_>, rough: bool) -> Self {
        let (count, columns) = (centres.rows(), centres.columns());
        let panels = Panels::from_rows(simd, centres.values(), columns);
        let products =
            (rough && term == Term::SquaredDifference && columns >= LEAST_PRODUCT_COLUMNS).then(|| {
                let origin = typical_row(centres);
                let doubled =
                    Matrix::from_fn(count, columns, |row, at| -2.0 * (centres.row(row)[at] - origin[at]));
                let square = |row: usize| doubled.row(row).iter().map(|value| (value / 2.0).powi(2)).sum();
                let mut squares: Vec<f32> = (0..count).map(square).collect();
                squares.resize(panels.count * panels.width, f32::INFINITY);
                Products { panels: Panels::from_rows(simd, doubled.values(), columns), origin, squares }
            });
        Self { simd, term, count, panels, products }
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
        let (Scores { scores, spare }, size) = (space, rows.len() / self.columns() * slots);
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
        scores.chunks_exact(slots).map(move |scores| &scores[..count])
    }

    /// The nearest centre to each of up to a tile's rows.
    pub fn nearest(&self, rows: &[f32], space: &mut Scores, cells: &mut [u32]) {
        for (cell, scores) in cells.iter_mut().zip(self.score(rows, space)) {
            *cell = with_simd!(self.simd, |simd| first_least(simd, scores));
        }
    }
}

impl Products {
    /// Returns which rows have a score that cannot be trusted.
    #[inline(always)]
    fn score<S: Lanes>(
        &self,
        simd: S,
        rows: &[f32],
        shifted: &mut Vec<f32>,
        scores: &mut [f32],
    ) -> [bool; TILE_QUERIES] {
        let (columns, lanes) = (self.panels.columns, S::F32_LANES);
        shifted.resize(rows.len(), 0.0);
        let mut lengths = [0.0; TILE_QUERIES];
        for ((row, shifted), length) in
            rows.chunks(columns).zip(shifted.chunks_mut(columns)).zip(&mut lengths)
        {
            shifted
                .iter_mut()
                .zip(row)
                .zip(&self.origin)
                .for_each(|((out, value), origin)| *out = value - origin);
            *length = Vector::dot(simd, shifted, shifted);
        }
        let group = tile_queries(rows.len() / columns, |at| &shifted[at * columns..][..columns]);
        for (panel, squares) in self.squares.chunks_exact(2 * lanes).enumerate() {
            let sums = tile(simd, Term::Product, &group, self.panels.panel(panel));
            for ((sums, scores), length) in
                sums.iter().zip(scores.chunks_exact_mut(self.squares.len())).zip(lengths)
            {
                for (&sum, at) in sums.iter().zip([0, lanes]) {
                    let score = sum + Vector::load(simd, &squares[at..]) + Vector::splat(simd, length);
                    score.store(&mut scores[2 * lanes * panel + at..]);
                }
            }
        }
        let mut doubtful = [false; TILE_QUERIES];
        for ((doubtful, scores), length) in
            doubtful.iter_mut().zip(scores.chunks_exact(self.squares.len())).zip(lengths)
        {
            *doubtful = !scores.iter().fold(true, |trusted, &score| trusted & (score > LEAST_SHARE * length));
        }
        doubtful
    }
}

#[inline(always)]
fn first_least<S: Lanes>(simd: S, scores: &[f32]) -> u32 {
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
        let point = |row: usize, column: usize| {
            [0.0, 3.0, 1e4][row % 3] * Key(row as u64 % 3).signed_unit(column as u64)
                + Key(10 + row as u64).signed_unit(column as u64)
        };
        let (centres, rows) =
            (Matrix::from_fn(37, 40, point), Matrix::from_fn(5, 40, |row, at| point(row + 35, at)));
        for level in SimdLevel::available() {
            let (scorer, mut space) =
                (Centres::new(level, Term::SquaredDifference, centres.view(), true), Scores::default());
            for (row, scores) in scorer.score(rows.values(), &mut space).enumerate() {
                for (centre, score) in scores.iter().enumerate() {
                    let pairs = rows.row(row).iter().zip(centres.row(centre));
                    let expected: f32 = pairs.map(|(a, b)| (a - b).powi(2)).sum();
                    assert!((score - expected).abs() <= 3e-4 * expected, "{level}: {score} for {expected}");
                }
            }
        }
    }
}
