//! The groups of a round: each row's candidates, and the rows that list it.

use nearfold_core::backend::bytes_of;
use nearfold_core::pages;
use rayon::prelude::*;

use super::join::PANEL;
use super::lists::{CandidateLists, Member};
use crate::simd::{SimdLevel, prefetch, prefetch_range, with_simd};

/// Each part scans every list, so more parts are no faster.
const MAX_PARTS: usize = 16;
/// In a longer list most pairs are listed already, and half a panel of leaders finds nearly as many new ones.
const LONG: usize = 2 * PANEL;
const BLOCK: usize = 1024;
/// A part has `1 / SPARE` more room than members, since their number varies a little between rounds.
const SPARE: usize = 32;

/// Its memory serves one round after another.
#[derive(Default)]
pub(super) struct Round {
    /// Each list's members, as the round began.
    pub forward: Vec<Member>,
    length: usize,
    part_rows: usize,
    parts: Vec<Reverse>,
}

/// For each of a range of rows, the rows that list it.
#[derive(Default)]
struct Reverse {
    starts: Vec<usize>,
    members: Vec<Member>,
}

impl Round {
    pub fn begin(&mut self, simd: SimdLevel, lists: &mut CandidateLists) {
        let (rows, length) = (lists.rows(), lists.length);
        if self.forward.is_empty() {
            let part_rows = rows.div_ceil(rayon::current_num_threads().min(MAX_PARTS));
            let parts = (0..rows.div_ceil(part_rows)).map(|_| Reverse::default()).collect();
            *self = Self { forward: pages::zeros(rows * length), length, part_rows, parts };
        }
        let Self { forward, part_rows, parts, .. } = self;
        lists.take_members(forward);
        parts.par_iter_mut().enumerate().for_each(|(part, Reverse { starts, members })| {
            let (first, count) = (part * *part_rows, (rows - part * *part_rows).min(*part_rows));
            starts.clear();
            starts.resize(count + 2, 0);
            visit_within(simd, forward, first, count, |row, _| starts[row + 2] += 1);
            (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
            if members.len() < starts[count + 1] {
                *members = Vec::new();
                *members = pages::zeros(starts[count + 1] + starts[count + 1] / SPARE);
            }
            visit_within(simd, forward, first, count, |row, at| {
                members[starts[row + 1]] = forward[at].with_row((at / length) as u32);
                starts[row + 1] += 1;
            });
        });
    }

    pub fn bytes(rows: f64, length: usize) -> f64 {
        (2.0 + 2.0 / SPARE as f64) * bytes_of::<Member>(rows * length as f64) + bytes_of::<usize>(rows)
    }

    fn forward(&self, row: u32) -> &[Member] {
        &self.forward[row as usize * self.length..][..self.length]
    }

    fn reverse(&self, row: u32) -> (&Reverse, usize) {
        (&self.parts[row as usize / self.part_rows], row as usize % self.part_rows)
    }

    /// How many rows list this one.
    pub fn listed_by(&self, row: u32) -> usize {
        let (Reverse { starts, .. }, at) = self.reverse(row);
        starts[at + 1] - starts[at]
    }

    /// Fills an empty `group` with the members of the first of the `rows`, and returns how many of them lead. The next
    /// rows' groups are fetched meanwhile.
    pub fn members(&self, simd: SimdLevel, rows: &[u32], group: &mut Vec<Member>) -> usize {
        if let &[_, next, later, ..] = rows {
            let ((part, at), (later_part, later_at)) = (self.reverse(next), self.reverse(later));
            prefetch(&later_part.starts[later_at]);
            prefetch_range(self.forward(next).as_ptr(), self.length);
            prefetch_range(part.members[part.starts[at]..].as_ptr(), PANEL);
        }
        let (forward, (Reverse { starts, members }, at)) = (self.forward(rows[0]), self.reverse(rows[0]));
        let (reverse, mut end) =
            (&members[starts[at]..starts[at + 1]], forward.partition_point(|&member| member != Member::NONE));
        let leaders = end.min(if self.length > LONG { PANEL / 2 } else { PANEL });
        group.extend(&forward[..end]);
        group.extend(reverse);
        with_simd!(simd, |simd| {
            for &member in reverse {
                group[end] = member;
                end += usize::from(!Member::is_among(simd, member.row(), forward));
            }
        });
        group.truncate(end);
        leaders
    }
}

/// Visits each member among the `count` rows from `first`: its row, counted from there, and its place.
fn visit_within(
    simd: SimdLevel,
    members: &[Member],
    first: usize,
    count: usize,
    mut visit: impl FnMut(usize, usize),
) {
    let (first, count, mut inside) = (first as u32, count as u32, [0u64; BLOCK / 8]);
    for (start, block) in (0..).step_by(BLOCK).zip(members.chunks(BLOCK)) {
        // A byte for each member, in vectors, and then a bit. Which members pass cannot be predicted.
        let bytes = bytemuck::cast_slice_mut::<u64, u8>(&mut inside);
        bytes[block.len()..].fill(0);
        with_simd!(simd, |_simd| {
            for (byte, member) in bytes.iter_mut().zip(block) {
                *byte = u8::from(member.row().wrapping_sub(first) < count);
            }
        });
        for (from, words) in (0..).step_by(u64::BITS as usize).zip(inside.as_chunks::<8>().0) {
            // The product gathers the low bit of each byte in its highest.
            let gathered =
                words.map(|word| (u64::from_le(word).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8);
            let mut bits = u64::from_le_bytes(gathered);
            while bits != 0 {
                let at = from + bits.trailing_zeros() as usize;
                bits &= bits - 1;
                visit((block[at].row() - first) as usize, start + at);
            }
        }
    }
}
