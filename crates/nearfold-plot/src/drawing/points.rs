//! The points of a map: where they are, what colours them, and which lie on top.

use std::sync::Arc;

use rayon::prelude::*;

use super::shapes::{Position, add};
use crate::palette::{self, Color};

pub(crate) const CIRCLE_OPACITY: f32 = 0.75;

/// The places of the rows, which all panels share.
pub(crate) struct Scatter {
    /// From the top left of their box.
    pub places: Vec<Position>,
    pub extent: [f32; 2],
    pub radius: f32,
    /// Each place with its row, from the top down.
    pub by_height: Vec<(Position, u32)>,
}

impl Scatter {
    pub(crate) fn new(places: Vec<Position>, extent: [f32; 2], radius: f32) -> Self {
        let mut by_height = Vec::from_iter(places.iter().copied().zip(0..));
        by_height.par_sort_unstable_by(|a, b| a.0[1].total_cmp(&b.0[1]));
        Self { places, extent, radius, by_height }
    }
}

/// How a row is drawn.
#[derive(Clone, Copy)]
pub(crate) enum Mark {
    /// It belongs to another panel.
    Rest,
    Missing,
    Zero(Color),
    Class(Color),
    /// Its step on the scale, of which 255 is the highest.
    Value(u8),
}

impl Mark {
    pub(crate) const LAYERS: usize = 4;

    /// From the back. A grey lies behind the colours that it would otherwise dull.
    pub(crate) fn layer(self) -> usize {
        match self {
            Self::Rest => 0,
            Self::Missing => 1,
            Self::Zero(_) => 2,
            Self::Class(_) | Self::Value(_) => 3,
        }
    }

    pub(crate) fn color(self, stops: &[Color]) -> Color {
        match self {
            Self::Rest => palette::REST,
            Self::Missing => palette::MISSING,
            Self::Zero(color) | Self::Class(color) => color,
            Self::Value(step) => palette::along(stops, f32::from(step) / 255.0),
        }
    }
}

/// The points of one panel.
pub(crate) struct Cloud<'a> {
    pub scatter: Arc<Scatter>,
    /// The top left of their box.
    pub corner: Position,
    pub mark: Box<dyn Fn(usize) -> Mark + Send + Sync + 'a>,
    /// Whether high values are drawn over low ones.
    pub raises_high: bool,
}

impl Cloud<'_> {
    /// Centres and colours, from the back. Equals are scrambled, so that the file's last class does not lie on top.
    pub(crate) fn circles(&self, stops: &[Color]) -> Vec<(Position, Color)> {
        let mut rows = Vec::from_iter((0..self.scatter.places.len()).map(|row| (row, (self.mark)(row))));
        rows.sort_by_key(|&(row, mark)| {
            let height = if let (Mark::Value(step), true) = (mark, self.raises_high) { step } else { 0 };
            (mark.layer(), height, (row as u32).wrapping_mul(0x9e37_79b9))
        });
        let circle =
            |(row, mark): (usize, Mark)| (add(self.scatter.places[row], self.corner), mark.color(stops));
        rows.into_iter().map(circle).collect()
    }
}
