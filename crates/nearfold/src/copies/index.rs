//! Finds the first fitted row that equals a new one, by a hash of its content.

use nearfold_cpu::Cpu;
use rayon::prelude::*;
use twox_hash::XxHash3_64;

use crate::Input;

/// Each fitted row's hash and number, in rising order.
pub(crate) struct DuplicateIndex(Vec<(u64, u32)>);

impl DuplicateIndex {
    pub fn new(cpu: &Cpu, rows: Input<'_>) -> Self {
        let mut entries: Vec<_> = Self::hashes(cpu, rows).into_iter().zip(0..).collect();
        cpu.install(|| entries.par_sort_unstable());
        Self(entries)
    }

    pub fn hashes(cpu: &Cpu, rows: Input<'_>) -> Vec<u64> {
        let hash =
            |words: &mut Vec<u32>, row| XxHash3_64::oneshot(bytemuck::cast_slice(content(rows, row, words)));
        cpu.install(|| (0..rows.rows()).into_par_iter().map_init(Vec::new, hash).collect())
    }

    pub fn first(&self, fitted: Input<'_>, (rows, row): (Input<'_>, usize), hash: u64) -> Option<usize> {
        let alike = self.0[self.0.partition_point(|entry| entry.0 < hash)..]
            .iter()
            .take_while(|entry| entry.0 == hash);
        let equal =
            |&twin: &usize| content(fitted, twin, &mut Vec::new()) == content(rows, row, &mut Vec::new());
        alike.map(|entry| entry.1 as usize).find(equal)
    }
}

/// A row's bits, the same for −0 and 0, and whether or not a 0 is stored.
fn content<'w>(rows: Input<'_>, row: usize, words: &'w mut Vec<u32>) -> &'w [u32] {
    words.clear();
    match rows {
        Input::Dense(rows) => words.extend(rows.row(row).iter().map(|value| (value + 0.0).to_bits())),
        Input::Sparse(rows) => {
            let stored = rows.entries_of(row).filter(|entry| entry.1 != 0.0);
            words.extend(stored.flat_map(|(column, value)| [column, value.to_bits()]));
        }
        _ => unreachable!("rows in host memory are dense or sparse"),
    }
    words
}
