//! Seeds for weighted sparse rows, such as TF-IDF: under each column, the rows in which it weighs most come first.
//!
//! Near rows share a heavy column, and in at least one of them it is unusually heavy. So joining the first few rows of
//! each posting list with the others finds most neighbours, however long the list.

use std::ops::Range;

use crate::backend::{Groups, SparseRows};
use crate::context::Context;
use crate::data::{SparseMatrix, SparseView};
use crate::error::Result;
use crate::random::hash32;
use crate::threads::Threads;

/// A row is listed under so many of its columns.
pub(super) const HEAVY_COLUMNS: usize = 16;
/// So that cancelling is prompt.
const REPORTED_ROWS: usize = 1 << 14;

/// A group for each column that at least two rows are listed under.
pub(super) fn by_weight(table: SparseRows<'_>, context: Context<'_>) -> Result<Groups> {
    let threads = context.threads();
    let postings = heavy_entries(table, context)?.view().transposed_on(threads);
    let postings = postings.view();
    let shared = |columns: Range<usize>| columns.filter(|&column| postings.row(column).0.len() > 1);
    let sorted = |columns: Range<usize>| {
        let (mut members, mut keys) =
            (Vec::with_capacity(postings.slice(columns.clone()).entries()), Vec::new());
        for column in shared(columns) {
            keys.clear();
            keys.extend(
                postings
                    .entries_of(column)
                    .map(|(row, weight)| u64::from(!weight.to_bits()) << 32 | u64::from(row)),
            );
            keys.sort_unstable();
            members.extend(keys.iter().map(|&key| key as u32));
        }
        members
    };
    let (members, mut starts) = (threads.map(postings.split(threads), sorted).concat(), vec![0]);
    for column in shared(0..postings.rows()) {
        starts.push(starts[starts.len() - 1] + postings.row(column).0.len() as u64);
    }
    Ok(Groups { starts, members })
}

/// The columns under which each row is listed, and its weight in each.
fn heavy_entries(
    SparseRows { rows, measure, norms, imaginary, .. }: SparseRows<'_>,
    context: Context<'_>,
) -> Result<SparseMatrix> {
    let mut counts = vec![0u32; rows.columns()];
    rows.indices().iter().for_each(|&column| counts[column as usize] += 1);
    // Rare columns say more about a row, and one that it alone has joins it to nothing.
    let mut rarity = Vec::from_iter(counts.iter().map(|&count| match count {
        0 | 1 => 0.0,
        _ => ((rows.rows() + 1) as f32 / count as f32).ln(),
    }));
    imaginary.into_iter().for_each(|column| rarity[column as usize] = 0.0);
    let of_part = |part: Range<usize>| {
        let (mut heavy, mut entries) = (SparseMatrix::empty(rows.columns()), Vec::new());
        heavy.reserve(part.len(), rows.slice(part.clone()).entries().min(HEAVY_COLUMNS * part.len()));
        for row in part {
            entries.clear();
            entries.extend(rows.entries_of(row).filter(|entry| rarity[entry.0 as usize] > 0.0));
            if entries.len() > HEAVY_COLUMNS {
                let weight = |&(column, value): &(u32, f32)| value.abs() * rarity[column as usize];
                entries.select_nth_unstable_by(HEAVY_COLUMNS, |a, b| weight(b).total_cmp(&weight(a)));
                entries.truncate(HEAVY_COLUMNS);
                entries.sort_unstable_by_key(|entry| entry.0);
            }
            // Under an inner product a long row is near many others. Otherwise a column's share of its row counts.
            let scale = if measure.is_length() && norms[row] > 0.0 {
                (norms[row] as f32).sqrt().recip()
            } else {
                1.0
            };
            heavy.push_row(entries.iter().map(|&(column, value)| (column, value.abs() * scale)));
            if row.is_multiple_of(REPORTED_ROWS) {
                context.report(0, 1)?;
            }
        }
        Ok(heavy)
    };
    let parts = context.threads().map(rows.split(context.threads()), of_part);
    Ok(SparseMatrix::stacked(parts.into_iter().collect::<Result<_>>()?, rows.columns()))
}

/// One group of all rows, led by the `leaders` shortest. Those are the nearest of the rows that share no column.
pub(super) fn shortest_first(norms: &[f64], leaders: usize) -> Groups {
    let mut members = Vec::from_iter(0..norms.len() as u32);
    let order = |a: &u32, b: &u32| norms[*a as usize].total_cmp(&norms[*b as usize]).then(a.cmp(b));
    members.select_nth_unstable_by(leaders - 1, order);
    Groups { starts: vec![0, norms.len() as u64], members }
}

/// A group for each set of rows whose entries hash alike, as those of copies do.
pub(super) fn copies(rows: SparseView<'_>, threads: &Threads) -> Groups {
    let key = |row: usize| {
        let hashes = rows
            .entries_of(row)
            .map(|(column, value)| hash32(hash32(column) ^ value.to_bits()) * u32::from(value != 0.0));
        u64::from(hashes.fold(0, u32::wrapping_add)) << 32 | row as u64
    };
    let mut keys = threads.map(rows.split(threads), |part| Vec::from_iter(part.map(key))).concat();
    keys.sort_unstable();
    let mut groups = Groups { starts: vec![0], members: Vec::new() };
    for alike in keys.chunk_by(|a, b| a >> 32 == b >> 32).filter(|alike| alike.len() > 1) {
        groups.members.extend(alike.iter().map(|&key| key as u32));
        groups.starts.push(groups.members.len() as u64);
    }
    groups
}

/// The host's memory for any of these.
pub(super) fn bytes(rows: usize, columns: usize, entries: usize) -> f64 {
    let listed = entries.min(rows.saturating_mul(HEAVY_COLUMNS)) as f64;
    // At each step there are two copies of the heavy entries.
    16.0 * (listed + rows as f64) + 32.0 * columns as f64
}
