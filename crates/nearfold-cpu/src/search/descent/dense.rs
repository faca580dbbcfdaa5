//! Scores dense rows for a join: as they are, or in a copy with a byte for each value.

use bytemuck::Zeroable;
use nearfold_core::MatrixView;
use nearfold_core::backend::bytes_of;
use rayon::prelude::*;

use super::join::{PANEL, Scorer, Tile};
use crate::panels::{TILE_QUERIES, Term, tile, tile_queries, transpose_into};
use crate::search::int8::{self, PairCode};
use crate::simd::{Aligned, LINE, Lanes, MAX_LANES, SimdLevel, Vector, prefetch_range, with_simd};

/// Of a long row, the hardware fetches the rest by itself.
const MAX_FETCHED: usize = 16 * LINE;
/// So that no sum waits for the one before.
const PAIRS_AT_ONCE: usize = 4;

/// Scores are sums of a term over the table's own values.
pub(super) struct FloatScorer<'a> {
    pub rows: MatrixView<'a>,
    pub term: Term,
}

impl Scorer for FloatScorer<'_> {
    type Panel = Aligned;

    fn empty_panel(&self) -> Aligned {
        Aligned::zeroed(PANEL * self.rows.columns())
    }

    #[inline(always)]
    fn prefetch(&self, row: u32) {
        prefetch_range(self.rows.row(row as usize).as_ptr(), MAX_FETCHED.min(self.rows.columns()));
    }

    #[inline(always)]
    fn pack<S: Lanes>(&self, simd: S, rows: &[u32], panel: &mut Aligned) {
        pack(simd, rows, self.rows.columns(), panel, |row| self.rows.row(row as usize));
    }

    #[inline(always)]
    fn score<S: Lanes>(&self, simd: S, panel: &Aligned, queries: &[u32], width: usize, scores: &mut Tile) {
        let (lanes, columns, sign) =
            (S::F32_LANES, self.rows.columns(), Vector::splat(simd, self.term.sign()));
        let group = tile_queries(queries.len(), |at| self.rows.row(queries[at] as usize));
        for first in (0..width).step_by(2 * lanes) {
            let sums = tile(simd, self.term, &group, &panel[first * columns..][..2 * lanes * columns]);
            for (scores, sums) in scores.iter_mut().zip(sums) {
                (sums[0] * sign).store(&mut scores[first..]);
                (sums[1] * sign).store(&mut scores[first + lanes..]);
            }
        }
    }
}

/// Scores are squared distances, from products of centred and quantised rows.
pub(super) struct ByteScorer {
    /// For each row: its `words`, and then its [`PairCode`].
    codes: Aligned,
    words: usize,
}

pub(super) struct BytePanel {
    words: Aligned,
    squares: [f32; PANEL],
    units: [f32; PANEL],
    corrections: [u32; PANEL],
}

const CODE_WORDS: usize = size_of::<PairCode>() / size_of::<f32>();

impl ByteScorer {
    pub fn new(simd: SimdLevel, rows: MatrixView<'_>, centre: &[f32]) -> Self {
        let words = int8::words(rows.columns());
        let mut codes = Aligned::in_huge_pages(rows.rows() * (words + CODE_WORDS));
        let pairs = codes.par_chunks_mut(words + CODE_WORDS).zip(rows.values().par_chunks(rows.columns()));
        pairs.for_each_init(Vec::new, |offset, (out, row)| {
            with_simd!(simd, |simd| {
                offset.clear();
                offset.extend(row.iter().zip(centre).map(|(value, centre)| value - centre));
                let code =
                    int8::encode_for_pairs(offset, Vector::dot(simd, offset, offset), &mut out[..words]);
                out[words..].copy_from_slice(bytemuck::cast_slice(&[code]));
            })
        });
        Self { codes, words }
    }

    pub fn bytes(rows: f64, columns: usize) -> f64 {
        bytes_of::<f32>(rows * (int8::words(columns) + CODE_WORDS) as f64)
    }

    /// Itself, if its rows are long enough for [`score_pairs`](Self::score_pairs).
    pub fn for_pairs(&self) -> Option<&Self> {
        (self.words >= MAX_LANES).then_some(self)
    }

    /// Appends each pair's score, which has the same bits as in a tile. Padding may follow the last.
    #[inline(always)]
    pub fn score_pairs<S: Lanes>(&self, simd: S, pairs: &[[u32; 2]], scores: &mut Vec<f32>) {
        for pairs in pairs.chunks(PAIRS_AT_ONCE) {
            let (mut rows, mut codes) =
                ([[&[][..]; 2]; PAIRS_AT_ONCE], [[PairCode::zeroed(); 2]; PAIRS_AT_ONCE]);
            let (mut corrections, mut found) = ([0; PAIRS_AT_ONCE], [0.0; PAIRS_AT_ONCE]);
            for at in 0..PAIRS_AT_ONCE {
                let [a, b] = pairs[at.min(pairs.len() - 1)];
                rows[at] = [&self.stored(a)[..self.words], &self.stored(b)[..self.words]];
                codes[at] = [self.code(a), self.code(b)];
                corrections[at] = codes[at][1].correction;
            }
            let products = int8::pair_products(simd, rows, corrections);
            for ((score, product), [a, b]) in found.iter_mut().zip(products).zip(codes) {
                *score = a.square + b.square - product * (a.unit * b.unit);
            }
            scores.extend(found);
        }
    }

    #[inline(always)]
    fn stored(&self, row: u32) -> &[f32] {
        &self.codes[row as usize * (self.words + CODE_WORDS)..][..self.words + CODE_WORDS]
    }

    #[inline(always)]
    fn code(&self, row: u32) -> PairCode {
        bytemuck::cast_slice(&self.stored(row)[self.words..])[0]
    }
}

impl Scorer for ByteScorer {
    type Panel = BytePanel;

    fn empty_panel(&self) -> BytePanel {
        let words = Aligned::zeroed(PANEL * self.words);
        BytePanel { words, squares: [0.0; _], units: [0.0; _], corrections: [0; _] }
    }

    #[inline(always)]
    fn prefetch(&self, row: u32) {
        prefetch_range(self.stored(row).as_ptr(), self.words + CODE_WORDS);
    }

    #[inline(always)]
    fn pack<S: Lanes>(&self, simd: S, rows: &[u32], panel: &mut BytePanel) {
        pack(simd, rows, self.words, &mut panel.words, |row| &self.stored(row)[..self.words]);
        int8::make_signed(&mut panel.words[..rows.len().next_multiple_of(2 * S::F32_LANES) * self.words]);
        for (at, &row) in rows.iter().enumerate() {
            PairCode {
                square: panel.squares[at],
                unit: panel.units[at],
                correction: panel.corrections[at],
            } = self.code(row);
        }
    }

    #[inline(always)]
    fn score<S: Lanes>(&self, simd: S, panel: &BytePanel, queries: &[u32], width: usize, scores: &mut Tile) {
        let (lanes, words) = (S::F32_LANES, self.words);
        let stored = tile_queries(
            queries.len(),
            #[inline(always)]
            |at| self.stored(queries[at]),
        );
        let (mut group, mut codes) = (stored, [PairCode::zeroed(); TILE_QUERIES]);
        for (row, code) in group.iter_mut().zip(&mut codes) {
            (*row, *code) = (&row[..words], bytemuck::cast_slice(&row[words..])[0]);
        }
        for first in (0..width).step_by(2 * lanes) {
            let part = &panel.words[first * words..][..2 * lanes * words];
            let products = int8::products(simd, &group, part, &panel.corrections[first..]);
            for ((scores, products), code) in scores.iter_mut().zip(products).zip(&codes) {
                for (product, at) in products.into_iter().zip([first, first + lanes]) {
                    let unit = Vector::load(simd, &panel.units[at..]) * Vector::splat(simd, code.unit);
                    let squares = Vector::load(simd, &panel.squares[at..]) + Vector::splat(simd, code.square);
                    (squares - product * unit).store(&mut scores[at..]);
                }
            }
        }
    }
}

/// Lays out rows as [`Panels`](crate::panels::Panels) does. The last row fills its panel.
#[inline(always)]
fn pack<'a, S: Lanes>(
    simd: S,
    rows: &[u32],
    columns: usize,
    panel: &mut [f32],
    values: impl Fn(u32) -> &'a [f32],
) {
    let lanes = S::F32_LANES;
    for half in 0..2 * rows.len().div_ceil(2 * lanes) {
        let out = &mut panel[half / 2 * 2 * lanes * columns + half % 2 * lanes..];
        transpose_into(
            simd,
            (lanes, columns),
            |lane| values(rows[(half * lanes + lane).min(rows.len() - 1)]),
            out,
        );
    }
}

#[cfg(test)]
mod tests {
    use nearfold_core::Matrix;
    use nearfold_core::random::Key;

    use super::*;

    #[test]
    fn a_single_pair_has_the_bits_that_it_has_in_a_tile() {
        let leaders = Vec::from_iter(1..10);
        for (level, columns) in
            SimdLevel::available().into_iter().flat_map(|l| [61, 64, 67, 96, 130].map(|c| (l, c)))
        {
            let rows = Matrix::from_fn(10, columns, |row, at| Key(row as u64).signed_unit(at as u64));
            let scorer = ByteScorer::new(level, rows.view(), &vec![0.25; columns]);
            let (mut panel, mut tile, mut scores) = (scorer.empty_panel(), Tile::default(), Vec::new());
            let pairs =
                Vec::from_iter(leaders.iter().map(|&row| if row % 2 == 0 { [0, row] } else { [row, 0] }));
            with_simd!(level, |simd| {
                scorer.pack(simd, &leaders, &mut panel);
                scorer.score(simd, &panel, &[0], leaders.len(), &mut tile);
                scorer.for_pairs().unwrap().score_pairs(simd, &pairs, &mut scores);
            });
            assert_eq!(scores[..9], tile[0][..9], "{level}, {columns} columns");
        }
    }
}
