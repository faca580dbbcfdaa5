//! Seeded inputs.

use nearfold_core::backend::Perplexity;
use nearfold_core::random::Key;
use nearfold_core::{Graph, Matrix, Measure, Neighbors};

use crate::reference::{graphs, search, widen};

/// Rows and columns that fill no vector, warp or tile.
pub(crate) const SHAPES: [(usize, usize); 9] =
    [(1, 1), (1, 17), (2, 3), (3, 1), (50, 131), (101, 17), (1000, 33), (3001, 3), (3001, 17)];

/// Standard normal entries, by Box and Muller's method.
pub(crate) fn normal(rows: usize, columns: usize, seed: u64) -> Matrix {
    let key = Key(seed).child(0);
    Matrix::from_fn(rows, columns, |row, column| {
        let at = 2 * (row * columns + column) as u64;
        let radius = (-2.0 * ((1.0 - key.signed_unit(at)) / 2.0).ln()).sqrt();
        radius * (std::f32::consts::PI * key.signed_unit(at + 1)).cos()
    })
}

/// A copy with each entry replaced by `change(row, column, entry)`.
pub(crate) fn changed(matrix: &Matrix, change: impl Fn(usize, usize, f32) -> f32) -> Matrix {
    Matrix::from_fn(matrix.rows(), matrix.columns(), |row, column| {
        change(row, column, matrix.row(row)[column])
    })
}

pub(crate) fn scaled(matrix: &Matrix, factor: f32) -> Matrix {
    changed(matrix, |_, _, value| value * factor)
}

/// Clusters of unit spread whose centres have spread `apart`. Row `i` is in cluster `i % count`.
pub(crate) fn clusters(rows: usize, columns: usize, count: usize, apart: f32) -> Matrix {
    let centres = normal(count, columns, 11);
    changed(&normal(rows, columns, 12), |row, column, noise| noise + apart * centres.row(row % count)[column])
}

/// Rows in `rank` random directions, each with `decay` times the spread of the one before.
pub(crate) fn low_rank(rows: usize, columns: usize, rank: usize, decay: f32) -> Matrix {
    let (scores, directions) = (normal(rows, rank, 21), normal(rank, columns, 22));
    Matrix::from_fn(rows, columns, |row, column| {
        (0..rank)
            .map(|axis| scores.row(row)[axis] * decay.powi(axis as i32) * directions.row(axis)[column])
            .sum()
    })
}

/// The first `members` rows stand apart in one column, whose variance is too small for a projection to keep it.
pub(crate) fn rare_group(rows: usize, members: usize) -> Matrix {
    changed(&normal(rows, 192, 51), |row, column, noise| match column {
        ..100 => noise,
        100 if row < members => 14.0,
        _ => 0.0,
    })
}

/// Whole numbers from −2 to 2: distances are exact in `f32`, and many of them tie.
pub(crate) fn lattice(rows: usize, columns: usize) -> Matrix {
    Matrix::from_fn(rows, columns, |row, column| {
        Key(31).below((row * columns + column) as u64, 5) as f32 - 2.0
    })
}

/// Row `i` is a duplicate of row `i % distinct`.
pub(crate) fn duplicates(rows: usize, columns: usize, distinct: usize) -> Matrix {
    let originals = normal(distinct, columns, 41);
    Matrix::from_fn(rows, columns, |row, column| originals.row(row % distinct)[column])
}

/// Lists of length `k` from each row's `(distance, index)` entries, which may be fewer and in any order.
pub(crate) fn lists(rows: usize, k: usize, entries: impl Fn(usize) -> Vec<(f32, u32)>) -> Neighbors {
    let padded = |row| {
        let mut entries = entries(row);
        entries.sort_by(|a, b| a.partial_cmp(b).unwrap());
        entries.resize(k, (f32::INFINITY, Neighbors::MISSING));
        entries
    };
    let (distances, indices) = (0..rows).flat_map(padded).unzip();
    Neighbors::from_sorted(indices, distances, rows, k)
}

/// A copy with each row's `(distance, index)` entries edited.
pub(crate) fn edited(original: &Neighbors, edit: impl Fn(usize, &mut Vec<(f32, u32)>)) -> Neighbors {
    lists(original.rows(), original.k(), |row| {
        let mut entries =
            original.distances(row).iter().copied().zip(original.indices(row).iter().copied()).collect();
        edit(row, &mut entries);
        entries
    })
}

/// The true Euclidean neighbours.
pub(crate) fn neighbors(table: &Matrix, k: usize) -> Neighbors {
    neighbors_by(table, Measure::Euclidean, k)
}

pub(crate) fn neighbors_by(table: &Matrix, measure: Measure, k: usize) -> Neighbors {
    let table = widen(table);
    let rounded = |(distance, index): (f64, usize)| (distance as f32, index as u32);
    lists(table.len(), k, |row| search::nearest(&table, measure, row, k).into_iter().map(rounded).collect())
}

/// Lists in which every row but the first has row 0 as its nearest, and every seventh row of the rest is
/// short. The last row is isolated: it lists no row and none lists it.
pub(crate) fn hub_lists(rows: usize, k: usize) -> Neighbors {
    edited(&neighbors(&normal(rows, 3, 51), k), |row, entries| {
        if row > 0 && entries.iter().all(|entry| entry.1 != 0) {
            entries[0].1 = 0;
        }
        entries.retain(|entry| entry.1 as usize != rows - 1 && row != rows - 1);
        entries.truncate(if row % 7 == 3 { 1 + row % k } else { k });
    })
}

/// Reference weights in the normal form of a graph.
pub(crate) fn graph(weights: &graphs::Weights) -> Graph {
    let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    for row in weights {
        for (&column, &weight) in row.iter().filter(|edge| *edge.1 >= f64::from(f32::MIN_POSITIVE)) {
            columns.push(column as u32);
            values.push(weight as f32);
        }
        offsets.push(columns.len() as u64);
    }
    Graph::from_sorted(offsets, columns, values)
}

/// Affinities at one perplexity, from squared distances.
pub(crate) fn squared(perplexity: f32) -> Perplexity<'static> {
    Perplexity { perplexities: vec![perplexity].leak(), square: true }
}
