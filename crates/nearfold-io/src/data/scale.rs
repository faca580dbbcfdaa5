//! Judges whether events are raw or transformed. That takes each whole file, since a gate or a few dim markers can look
//! transformed when they are raw.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use super::blocks::row_blocks;
use super::dataset::{Assay, Dataset};
use super::event_scale::{SampleScale, Spillover};
use super::sparse::SparseRows;
use crate::error::Result;
use crate::options::SAMPLE_COLUMN;

/// An arcsinh, logicle or logarithm stays within this, and no instrument's own scale does.
pub const TRANSFORMED_RANGE: f32 = 20.0;

/// A transformed file may keep a few raw columns, such as a count. If one marker in so many is raw, all are.
const RAW_ONE_IN: usize = 4;

impl Dataset {
    pub fn is_events(&self) -> bool {
        matches!(self.assay, Assay::MassCytometry | Assay::Fluorescence)
    }

    pub fn is_compensated(&self) -> bool {
        self.scale.spillover == Spillover::Compensated
    }

    /// Call it before rows or columns are chosen. Rows without a column of samples are of this `sample`.
    pub(crate) fn judge_scale(&mut self, sample: &str, embedded: &[usize], markers: &[usize]) -> Result<()> {
        let mut samples = BTreeMap::<&str, (usize, Vec<bool>)>::new();
        let runs = match self.find_text(SAMPLE_COLUMN) {
            Some(column) => {
                column.cells.chunk_by(|a, b| a == b).map(|run| (&run[0][..], run.len())).collect()
            }
            None => vec![(sample, self.rows)],
        };
        let mut first = 0;
        for (name, rows) in runs {
            let (events, is_wide) = samples.entry(name).or_insert_with(|| (0, vec![false; self.columns]));
            self.mark_wide(first..first + rows, is_wide)?;
            (*events, first) = (*events + rows, first + rows);
        }
        let count = |columns: &[usize], is_wide: &[bool]| columns.iter().filter(|&&at| is_wide[at]).count();
        let has_wide_marker = samples.values().any(|(_, is_wide)| count(markers, is_wide) > 0);
        let judge = |(name, (events, is_wide)): (&str, (usize, Vec<bool>))| {
            let are_many_wide = RAW_ONE_IN * count(markers, &is_wide) >= markers.len().max(1);
            (name.into(), SampleScale { events, is_raw: are_many_wide || count(embedded, &is_wide) > 0 })
        };
        self.scale.samples = samples.into_iter().map(judge).collect();
        self.scale.has_wide_marker = has_wide_marker;
        Ok(())
    }

    fn mark_wide(&self, rows: std::ops::Range<usize>, is_wide: &mut [bool]) -> Result<()> {
        if self.is_sparse() {
            return row_blocks(rows, self.columns).try_for_each(|rows| {
                self.with_sparse_rows(rows, |SparseRows { offsets, indices, values }| {
                    for at in offsets[0] as usize..offsets[offsets.len() - 1] as usize {
                        is_wide[indices[at] as usize] |= values[at].abs() > TRANSFORMED_RANGE;
                    }
                })
            });
        }
        self.visit_blocks(rows, |_, block| {
            for row in block.chunks_exact(self.columns) {
                is_wide
                    .iter_mut()
                    .zip(row)
                    .for_each(|(is_wide, value)| *is_wide |= value.abs() > TRANSFORMED_RANGE);
            }
            ControlFlow::<()>::Continue(())
        });
        Ok(())
    }
}
