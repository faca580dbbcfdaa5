//! Turns rows into features, a slab of features at a time, so that memory does not grow with the matrix.
//!
//! One pass counts each feature's entries and each row's total. Each slab then takes one more.

use std::ops::Range;

use nearfold_core::{Context, Result, SparseView};
use rayon::prelude::*;

use super::groups::Groups;
use super::radix::Entry;
use crate::blocks::{RowBlocks, pass};
use crate::counts::{log_normalized, total};

pub(super) struct Slabs<'a> {
    matrix: &'a dyn RowBlocks,
    groups: &'a Groups,
    /// For counts: the target sum, and each row's total.
    depths: Option<(f32, Vec<f64>)>,
    /// Each feature's stored entries.
    stored: Vec<usize>,
}

/// The room for one feature's entries.
struct Room<'a> {
    entries: &'a mut [Entry],
    filled: usize,
}

impl<'a> Slabs<'a> {
    pub(super) fn new(
        matrix: &'a dyn RowBlocks,
        groups: &'a Groups,
        target_sum: Option<f32>,
        context: Context<'_>,
    ) -> Result<Self> {
        let (mut stored, mut totals) = (vec![0; matrix.columns()], Vec::new());
        let count = |block: SparseView<'_>, _| {
            let mut stored = vec![0u32; block.columns()];
            block.indices().iter().for_each(|&feature| stored[feature as usize] += 1);
            let totals = target_sum.map(|_| (0..block.rows()).map(|row| total(block.row(row).1)).collect());
            Ok((stored, totals.unwrap_or_default()))
        };
        pass(matrix, context, count, |blocks: Vec<(_, Vec<_>)>| {
            for (own_stored, own_totals) in blocks {
                stored.iter_mut().zip(own_stored).for_each(|(all, own)| *all += own as usize);
                totals.extend(own_totals);
            }
        })?;
        Ok(Self { matrix, groups, depths: target_sum.map(|sum| (sum, totals)), stored })
    }

    /// The entries of these features.
    pub(super) fn entries(&self, features: Range<usize>) -> usize {
        self.stored[features].iter().sum()
    }

    /// Runs of features with at most so many entries, or else of one feature.
    pub(super) fn split(&self, most: usize) -> Vec<Range<usize>> {
        let (mut slabs, mut entries) = (Vec::<Range<usize>>::new(), 0);
        for (feature, &own) in self.stored.iter().enumerate() {
            match slabs.last_mut() {
                Some(slab) if entries + own <= most => (slab.end, entries) = (feature + 1, entries + own),
                _ => {
                    slabs.push(feature..feature + 1);
                    entries = own;
                }
            }
        }
        slabs
    }

    /// Each feature's values in the rows that have a group, without the zeros. `memory` must hold the slab's entries.
    pub(super) fn gather<'m>(
        &self,
        slab: Range<usize>,
        mut memory: &'m mut [Entry],
        context: Context<'_>,
    ) -> Result<Vec<&'m mut [Entry]>> {
        let room = |&stored: &usize| Room {
            entries: memory.split_off_mut(..stored).expect("the memory holds the slab"),
            filled: 0,
        };
        let mut rooms: Vec<_> = self.stored[slab.clone()].iter().map(room).collect();
        let append = |blocks: Vec<Transposed>| {
            rooms.par_iter_mut().enumerate().for_each(|(feature, Room { entries, filled })| {
                for own in blocks.iter().map(|block| &block.entries[block.spans[feature].clone()]) {
                    entries[*filled..][..own.len()].copy_from_slice(own);
                    *filled += own.len();
                }
            });
        };
        pass(self.matrix, context, |block, first| Ok(self.transposed(block, first, &slab)), append)?;
        Ok(rooms.into_iter().map(|Room { entries, filled }| &mut entries[..filled]).collect())
    }

    /// Of the block that starts with row `first`.
    fn transposed(&self, block: SparseView<'_>, first: usize, slab: &Range<usize>) -> Transposed {
        let within = |row: usize| {
            let (features, values) = block.row(row);
            let [from, to] =
                [slab.start, slab.end].map(|end| features.partition_point(|&other| (other as usize) < end));
            Some((first + row, self.groups.of_row(first + row)?, &features[from..to], &values[from..to]))
        };
        let rows: Vec<_> = (0..block.rows()).filter_map(within).collect();

        let mut spans = vec![0..0; slab.len()];
        for (_, _, features, _) in &rows {
            features.iter().for_each(|&feature| spans[feature as usize - slab.start].end += 1);
        }
        let stored = spans.iter_mut().fold(0, |at, span| at + std::mem::replace(span, at..at).end);

        let mut entries = vec![Entry::default(); stored];
        for (row, group, features, values) in rows {
            let mut normalize = self.depths.as_ref().map(|(sum, totals)| normalizer(totals[row], *sum));
            for (&feature, &value) in features.iter().zip(values).filter(|entry| *entry.1 != 0.0) {
                let value = normalize.as_mut().map_or(value, |normalize| normalize(value));
                let span = &mut spans[feature as usize - slab.start];
                entries[span.end] = Entry::new(value, group);
                // A tiny count may round to 0.
                span.end += usize::from(value != 0.0);
            }
        }
        Transposed { entries, spans }
    }
}

/// For one cell. Most of its counts are the same few, so it remembers their logarithms.
fn normalizer(total: f64, target_sum: f32) -> impl FnMut(f32) -> f32 {
    let mut known = [(0.0, 0.0); 32];
    move |count| {
        let slot = count as i32 as usize % known.len();
        if known[slot].0 != count {
            known[slot] = (count, log_normalized(count, total, target_sum));
        }
        known[slot].1
    }
}

/// A block's part of a slab, feature after feature.
struct Transposed {
    entries: Vec<Entry>,
    spans: Vec<Range<usize>>,
}
