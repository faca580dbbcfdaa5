//! Supervision by categorical labels, as in umap-learn: edges between classes are weakened, and each vertex
//! then gets back an edge of full weight.

use crate::data::{Graph, SparseMatrix};

/// An edge to an unlabelled row weighs `exp(−1)` as much.
const UNKNOWN_DISTANCE: f64 = 1.0;
/// An edge between classes weighs `exp(−2.5 / (1 − label_weight))` as much.
const CLASS_DISTANCE: f64 = 2.5;

/// A negative label is a missing one.
pub fn supervise(graph: &Graph, labels: &[i64], label_weight: f32) -> Graph {
    let (unknown, apart) =
        ((-UNKNOWN_DISTANCE).exp(), (-CLASS_DISTANCE / f64::from(1.0 - label_weight)).exp());
    let weakened = |row: usize| {
        let (columns, weights) = graph.row(row);
        columns.iter().zip(weights).map(move |(&column, &weight)| {
            let factor = match (labels[row], labels[column as usize]) {
                (..0, _) | (_, ..0) => unknown,
                (own, other) if own != other => apart,
                _ => 1.0,
            };
            (column, f64::from(weight) * factor)
        })
    };
    let strongest: Vec<f64> = (0..graph.rows())
        .map(|row| weakened(row).map(|edge| edge.1).fold(f64::MIN_POSITIVE, f64::max))
        .collect();
    let mut result = SparseMatrix::empty(graph.rows());
    for row in 0..graph.rows() {
        let union = |(column, weight): (u32, f64)| {
            let (a, b) = (weight / strongest[row], weight / strongest[column as usize]);
            (column, (a + b - a * b) as f32)
        };
        result.push_row(weakened(row).map(union).filter(|edge| edge.1 >= f32::MIN_POSITIVE));
    }
    let (offsets, columns, weights) = result.into_parts();
    Graph::from_sorted(offsets, columns, weights)
}
