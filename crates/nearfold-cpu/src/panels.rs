//! Rows packed for scanning, and the tile kernel that compares a few queries with them.
//!
//! A panel holds two vectors' worth of rows, column after column. Queries are broadcast from wherever they
//! lie, so any set of them can share a panel without being packed.

use std::ops::Range;

use nearfold_core::Measure;

use crate::simd::{Aligned, Lanes, MAX_LANES, SimdLevel, Vector, with_simd};

/// With two vectors each, their sums fill twelve of AVX2's sixteen registers.
pub(crate) const TILE_QUERIES: usize = 6;

/// What is gathered over the columns: a sum, unless it says otherwise.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Term {
    Product,
    SquaredDifference,
    AbsoluteDifference,
    /// 1 where the values differ.
    Inequality,
    /// The largest absolute difference.
    LargestDifference,
    /// A column is then a word of four quantised values; see `search/int8.rs`.
    ByteProducts,
}

impl Term {
    pub fn of(measure: Measure) -> Self {
        match measure {
            Measure::Euclidean | Measure::HalfSquared => Self::SquaredDifference,
            Measure::Manhattan => Self::AbsoluteDifference,
            Measure::NegativeDot => Self::Product,
            Measure::Hamming => Self::Inequality,
            Measure::Chebyshev => Self::LargestDifference,
            Measure::Jaccard | Measure::Dice => unreachable!("sets are sparse rows"),
        }
    }

    /// Makes a smaller sum a nearer row.
    pub fn sign(self) -> f32 {
        if self == Self::Product { -1.0 } else { 1.0 }
    }

    #[inline(always)]
    pub fn add<S: Lanes>(self, a: Vector<S>, b: Vector<S>, sum: Vector<S>) -> Vector<S> {
        match self {
            Self::Product => a.mul_add(b, sum),
            Self::SquaredDifference => (a - b).mul_add(a - b, sum),
            Self::AbsoluteDifference => (a - b).abs() + sum,
            Self::Inequality => sum.increment_where_unequal(a, b),
            Self::LargestDifference => (a - b).abs().max(sum),
            Self::ByteProducts => a.add_byte_products(b, sum),
        }
    }

    /// Gathers all lanes of two partial results.
    #[inline(always)]
    pub fn total<S: Lanes>(self, [a, b]: [Vector<S>; 2]) -> f32 {
        if self == Self::LargestDifference { a.max(b).greatest() } else { (a + b).sum() }
    }
}

/// Evaluates an expression once for each [`Term`], as a constant, so that its loops hold no branch.
macro_rules! with_term {
    ($value:expr, |$term:ident| $body:expr) => {
        match $value {
            $term @ Term::Product => $body,
            $term @ Term::SquaredDifference => $body,
            $term @ Term::AbsoluteDifference => $body,
            $term @ Term::Inequality => $body,
            $term @ Term::LargestDifference => $body,
            $term @ Term::ByteProducts => $body,
        }
    };
}
pub(crate) use with_term;

/// Rows in panels. Slots that hold no row are zero.
pub(crate) struct Panels {
    simd: SimdLevel,
    values: Aligned,
    pub columns: usize,
    /// Rows in a panel.
    pub width: usize,
    pub count: usize,
}

impl Panels {
    pub fn width_for(simd: SimdLevel) -> usize {
        2 * simd.lanes()
    }

    pub fn zeroed(simd: SimdLevel, slots: usize, columns: usize) -> Self {
        let width = Self::width_for(simd);
        let count = slots.div_ceil(width);
        Self { simd, values: Aligned::zeroed(count * width * columns), columns, width, count }
    }

    pub fn from_rows(simd: SimdLevel, values: &[f32], columns: usize) -> Self {
        let mut panels = Self::zeroed(simd, values.len() / columns, columns);
        panels.fill(values);
        panels
    }

    /// Overwrites the first slots with these rows.
    pub fn fill(&mut self, rows: &[f32]) {
        let (level, width, columns) = (self.simd, self.width, self.columns);
        for (panel, rows) in self.values.chunks_exact_mut(width * columns).zip(rows.chunks(width * columns)) {
            for (half, rows) in rows.chunks(width / 2 * columns).enumerate() {
                let (shape, row) =
                    ((rows.len() / columns, columns), |lane| &rows[lane * columns..][..columns]);
                with_simd!(level, |simd| transpose_into(simd, shape, row, &mut panel[half * width / 2..]));
            }
        }
    }

    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut self.values
    }

    #[inline(always)]
    pub fn panel(&self, panel: usize) -> &[f32] {
        self.range(panel..panel + 1)
    }

    #[inline(always)]
    pub fn range(&self, panels: Range<usize>) -> &[f32] {
        let size = self.width * self.columns;
        &self.values[panels.start * size..panels.end * size]
    }
}

/// Writes up to a vector's worth of rows to one half of a panel.
#[inline(always)]
pub(crate) fn transpose_into<'a, S: Lanes>(
    simd: S,
    (count, columns): (usize, usize),
    row: impl Fn(usize) -> &'a [f32],
    panel: &mut [f32],
) {
    let (lanes, mut rows) = (S::F32_LANES, [&[][..]; MAX_LANES]);
    for (lane, slot) in rows[..count].iter_mut().enumerate() {
        *slot = &row(lane)[..columns];
    }
    let whole = if count == lanes { columns / lanes * lanes } else { 0 };
    for from in (0..whole).step_by(lanes) {
        let mut square = [Vector::splat(simd, 0.0); MAX_LANES];
        for (vector, row) in square[..lanes].iter_mut().zip(rows) {
            *vector = Vector::load(simd, &row[from..]);
        }
        for (column, vector) in Vector::transpose(square)[..lanes].iter().enumerate() {
            vector.store(&mut panel[(from + column) * 2 * lanes..]);
        }
    }
    for (lane, row) in rows[..count].iter().enumerate() {
        (whole..columns).for_each(|column| panel[column * 2 * lanes + lane] = row[column]);
    }
}

/// Up to [`TILE_QUERIES`] queries from `query(0..count)`, the last repeated to fill the tile.
#[inline(always)]
pub(crate) fn tile_queries<'a>(
    count: usize,
    query: impl Fn(usize) -> &'a [f32],
) -> [&'a [f32]; TILE_QUERIES] {
    let mut queries = [query(count - 1); TILE_QUERIES];
    for (at, slot) in queries.iter_mut().enumerate().take(count - 1) {
        *slot = query(at);
    }
    queries
}

/// The sums of `term` between each query and each row of a panel.
#[inline(always)]
pub(crate) fn tile<S: Lanes>(
    simd: S,
    term: Term,
    queries: &[&[f32]; TILE_QUERIES],
    panel: &[f32],
) -> [[Vector<S>; 2]; TILE_QUERIES] {
    tile_from([Vector::splat(simd, 0.0); 2], simd, term, (queries, panel), || {})
}

/// The same, with each row's sums starting at `first`, and a call of `meanwhile` for each column.
#[inline(always)]
pub(crate) fn tile_from<S: Lanes>(
    first: [Vector<S>; 2],
    simd: S,
    term: Term,
    (queries, panel): (&[&[f32]; TILE_QUERIES], &[f32]),
    mut meanwhile: impl FnMut(),
) -> [[Vector<S>; 2]; TILE_QUERIES] {
    let lanes = Vector::<S>::LANES;
    let columns = panel.len() / (2 * lanes);
    assert!(queries.iter().all(|query| query.len() == columns));
    let mut sums = [first; TILE_QUERIES];
    with_term!(term, |term| {
        for (column, rows) in panel.chunks_exact(2 * lanes).enumerate() {
            meanwhile();
            let rows = [Vector::load(simd, rows), Vector::load(simd, &rows[lanes..])];
            for (sums, query) in sums.iter_mut().zip(queries) {
                // SAFETY: `column < columns`, which is every query's length.
                let value = Vector::splat(simd, unsafe { *query.get_unchecked(column) });
                *sums = [term.add(value, rows[0], sums[0]), term.add(value, rows[1], sums[1])];
            }
        }
    });
    sums
}

/// Writes each of up to [`TILE_QUERIES`] queries' signed sums against every slot, a row of `scores` for each.
#[inline(always)]
pub(crate) fn score_all<S: Lanes>(simd: S, term: Term, queries: &[f32], panels: &Panels, scores: &mut [f32]) {
    let (columns, slots) = (panels.columns, panels.count * panels.width);
    let group = tile_queries(queries.len() / columns, |at| &queries[at * columns..][..columns]);
    let sign = Vector::splat(simd, term.sign());
    for panel in 0..panels.count {
        for (sums, scores) in
            tile(simd, term, &group, panels.panel(panel)).iter().zip(scores.chunks_exact_mut(slots))
        {
            (sums[0] * sign).store(&mut scores[panel * panels.width..]);
            (sums[1] * sign).store(&mut scores[panel * panels.width + Vector::<S>::LANES..]);
        }
    }
}
