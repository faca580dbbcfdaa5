//! Scores rows of 0 and 1, such as fingerprints, for a join. Every measure then counts the columns that two rows share.
//!
//! A panel has a byte for each of its rows in each column, so one addition for each of a query's entries counts for all
//! of them. With 45 of 2,048 bits set, that is 45 additions for 32 pairs, where packed bits take 1,024 popcounts of 64.

use std::ops::Range;

use nearfold_core::backend::{SparseRows, bytes_of};
use nearfold_core::{Measure, pages};
use rayon::prelude::*;

use super::join::{PANEL, Scorer, Tile};
use super::sparse::to_scores;
use crate::simd::{Lanes, prefetch, prefetch_range};

/// The words of a panel's column.
const WORDS: usize = PANEL / size_of::<u64>();
/// An entry is the place of its column's first word. A panel of more columns would leave the second-level cache anyway.
const MAX_COLUMNS: usize = u16::MAX as usize / WORDS;
/// Room for any entry, so that none needs checking. Only the first words are touched.
const PANEL_WORDS: usize = u16::MAX as usize + WORDS;
/// A byte holds the count.
const MAX_ENTRIES: f64 = u8::MAX as f64;
/// Each row is padded to a multiple of so many entries, so that its loops have few and regular ends.
const STEP: usize = 16;

pub(super) struct BitScorer {
    /// Each row's columns. A column beyond the last pads them.
    entries: Vec<[u16; STEP]>,
    spans: Vec<Span>,
    columns: usize,
    measure: Measure,
}

/// A row's steps.
#[derive(Clone, Copy)]
struct Span(u64);

impl Span {
    fn new(start: usize, entries: usize) -> Self {
        Self((start << u8::BITS | entries) as u64)
    }

    #[inline(always)]
    fn entries(self) -> u8 {
        self.0 as u8
    }

    #[inline(always)]
    fn steps(self) -> Range<usize> {
        let start = (self.0 >> u8::BITS) as usize;
        start..start + usize::from(self.entries()).div_ceil(STEP)
    }
}

#[derive(bytemuck::Zeroable)]
#[repr(align(64))]
struct Columns([u64; PANEL_WORDS]);

pub(super) struct BitPanel {
    columns: Box<Columns>,
    spans: Vec<Span>,
    norms: [f32; PANEL],
}

impl BitScorer {
    pub fn suits(SparseRows { rows, binary, norms, imaginary, .. }: SparseRows<'_>) -> bool {
        binary
            && imaginary.is_none()
            && rows.columns() <= MAX_COLUMNS
            && norms.iter().all(|&norm| norm <= MAX_ENTRIES)
    }

    pub fn new(SparseRows { rows, measure, .. }: SparseRows<'_>) -> Self {
        let mut end = 0;
        let spans = Vec::from_iter((0..rows.rows()).map(|row| {
            let span = Span::new(end, rows.row(row).0.len());
            end = span.steps().end;
            span
        }));
        let mut entries = pages::zeros::<[u16; STEP]>(end);
        let mut rest = &mut entries[..];
        let outputs =
            Vec::from_iter(spans.iter().map(|span| rest.split_off_mut(..span.steps().len()).unwrap()));
        outputs.into_par_iter().enumerate().for_each(|(row, steps)| {
            let padded = rows.row(row).0.iter().copied().chain(std::iter::repeat(rows.columns() as u32));
            steps
                .as_flattened_mut()
                .iter_mut()
                .zip(padded)
                .for_each(|(entry, column)| *entry = (column as usize * WORDS) as u16);
        });
        Self { entries, spans, columns: rows.columns(), measure }
    }

    pub fn bytes(rows: f64, entries: f64, threads: f64) -> f64 {
        bytes_of::<u16>(entries + STEP as f64 * rows)
            + bytes_of::<Span>(3.0 * rows)
            + threads * size_of::<Columns>() as f64
    }

    #[inline(always)]
    fn visit(&self, span: Span, mut visit: impl FnMut(Range<usize>)) {
        for step in &self.entries[span.steps()] {
            for &entry in step {
                visit(usize::from(entry)..usize::from(entry) + WORDS);
            }
        }
    }
}

impl Scorer for BitScorer {
    type Panel = BitPanel;

    fn empty_panel(&self) -> BitPanel {
        BitPanel { columns: bytemuck::zeroed_box(), spans: Vec::new(), norms: [0.0; _] }
    }

    #[inline(always)]
    fn locate(&self, row: u32) {
        prefetch(&self.spans[row as usize]);
    }

    #[inline(always)]
    fn prefetch(&self, row: u32) {
        let steps = self.spans[row as usize].steps();
        prefetch_range(self.entries.as_ptr().wrapping_add(steps.start), steps.len());
    }

    #[inline(always)]
    fn pack<S: Lanes>(&self, _simd: S, rows: &[u32], BitPanel { columns, spans, norms }: &mut BitPanel) {
        for span in spans.drain(..) {
            self.visit(span, |words| columns.0[words].fill(0));
        }
        for (lane, &row) in rows.iter().enumerate().take(PANEL) {
            let span = self.spans[row as usize];
            norms[lane] = span.entries().into();
            spans.push(span);
            self.visit(span, |words| bytemuck::cast_slice_mut::<u64, u8>(&mut columns.0[words])[lane] = 1);
        }
        columns.0[self.columns * WORDS..][..WORDS].fill(0);
    }

    #[inline(always)]
    fn score<S: Lanes>(&self, simd: S, panel: &BitPanel, queries: &[u32], _width: usize, tile: &mut Tile) {
        for (&query, scores) in queries.iter().zip(tile) {
            let (span, mut counts) = (self.spans[query as usize], [0u64; WORDS]);
            // No count carries into the next byte.
            self.visit(span, |words| {
                counts
                    .iter_mut()
                    .zip(&panel.columns.0[words])
                    .for_each(|(sum, &bytes)| *sum = sum.wrapping_add(bytes))
            });
            // Otherwise the compiler takes the words apart, and adds byte by byte.
            let counts = std::hint::black_box(counts);
            scores
                .iter_mut()
                .zip(bytemuck::bytes_of(&counts))
                .for_each(|(score, &count)| *score = count.into());
            to_scores(simd, self.measure, span.entries().into(), &panel.norms, scores);
        }
    }
}
