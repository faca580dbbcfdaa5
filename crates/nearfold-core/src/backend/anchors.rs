//! What every method needs to place new rows on a fixed map. Each row descends alone, so no other affects its place.

use crate::data::Matrix;

/// What ties each new row to the map.
#[derive(Debug, Clone, PartialEq)]
pub struct Anchors {
    /// `k` rows of the map for each new row.
    pub rows: Vec<u32>,
    /// Their weights, of which some may be 0.
    pub weights: Vec<f32>,
    pub k: usize,
    pub start: Matrix,
    /// For each new row, a hash of its content.
    pub keys: Vec<u32>,
}
