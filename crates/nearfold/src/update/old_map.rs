//! The old rows' places, against which each new layout is aligned and measured.

use nearfold_core::random::Key;
use nearfold_core::{Matrix, MatrixView};
use nearfold_cpu::Cpu;
use rayon::prelude::*;

use crate::layout::distance;

/// So many rows give a shift to within a hundredth of their own moves.
const ALIGNMENT_ROWS: usize = 1 << 14;
/// Any other factor comes from a degenerate map.
const EXPANSIONS: std::ops::RangeInclusive<f64> = 0.1..=10.0;
/// Fewer rows are not worth waking a thread.
const TASK_ROWS: usize = 4096;

pub struct OldMap<'a> {
    cpu: &'a Cpu,
    pub places: MatrixView<'a>,
    /// The rows, old or new, that have no neighbour, rising.
    pub disconnected: &'a [u32],
    /// Without those.
    width: f32,
}

impl<'a> OldMap<'a> {
    pub fn new(cpu: &'a Cpu, places: MatrixView<'a>, disconnected: &'a [u32]) -> Self {
        let span = |axis: usize| {
            let rows = (0..places.rows() as u32).into_par_iter().with_min_len(TASK_ROWS);
            let along = rows
                .filter(|row| disconnected.binary_search(row).is_err())
                .map(|row| places.row(row as usize)[axis]);
            let ends = along.map(|along| (along, along)).reduce_with(|a, b| (a.0.min(b.0), a.1.max(b.1)));
            ends.map_or(0.0, |(least, most)| most - least)
        };
        let width = cpu.install(|| (0..places.columns()).map(span).fold(f32::MIN_POSITIVE, f32::max));
        Self { cpu, places, disconnected, width }
    }

    /// Undoes the optimiser's shift since its `start`, by the pinned rows if there are any. Without those it also undoes
    /// the expansion of the old rows, and returns that.
    pub fn align(&self, layout: &mut Matrix, start: &Matrix, pinned: &[bool]) -> f32 {
        // Pinned rows move as one, so the first few show their shift.
        let mut landmarks =
            Vec::from_iter((0..self.places.rows()).filter(|&row| pinned[row]).take(ALIGNMENT_ROWS));
        let (dims, has_pins) = (layout.columns(), !landmarks.is_empty());
        if !has_pins {
            landmarks.extend(
                Key(0).sample(self.places.rows(), ALIGNMENT_ROWS).into_iter().map(|row| row as usize),
            );
        }
        let centre = |places: &Matrix, axis: usize| {
            landmarks.iter().map(|&row| f64::from(places.row(row)[axis])).sum::<f64>()
                / landmarks.len() as f64
        };
        let centres = Vec::from_iter((0..dims).map(|axis| (centre(layout, axis), centre(start, axis))));
        let (mut products, mut squares) = (0.0, 0.0);
        for &row in &landmarks {
            for (axis, (now, before)) in centres.iter().enumerate() {
                let offset = f64::from(start.row(row)[axis]) - before;
                products += offset * (f64::from(layout.row(row)[axis]) - now);
                squares += offset * offset;
            }
        }
        let expansion =
            Some(products / squares).filter(|factor| !has_pins && EXPANSIONS.contains(factor)).unwrap_or(1.0);
        let restore = |(row, point): (usize, &mut [f32])| {
            if pinned[row] {
                return point.copy_from_slice(start.row(row));
            }
            for (along, (now, before)) in point.iter_mut().zip(&centres) {
                *along = (before + (f64::from(*along) - now) / expansion) as f32;
            }
        };
        let points = layout.values_mut().par_chunks_exact_mut(dims).enumerate().with_min_len(TASK_ROWS);
        self.cpu.install(|| points.for_each(restore));
        expansion as f32
    }

    /// Of the old rows that are not marked as `pinned`, as a share of the old map's width.
    pub fn median_move(&self, layout: &Matrix, pinned: &[bool]) -> f64 {
        let rows = (0..self.places.rows()).into_par_iter().with_min_len(TASK_ROWS);
        let mut moves: Vec<f32> =
            self.cpu.install(|| rows.map(|row| distance(layout.row(row), self.places.row(row))).collect());
        let mut marks = pinned.iter();
        moves.retain(|_| marks.next() != Some(&true));
        let middle = moves.len() / 2;
        f64::from(*moves.select_nth_unstable_by(middle, f32::total_cmp).1) / f64::from(self.width)
    }
}
