//! Sorts the rows into groups that share every batch, and samples each group.
//!
//! A group's rows have one diversity penalty and one set of effects, so the work on them is plain matrix products,
//! whose cost does not depend on the number of batches.

use std::ops::Range;

use nearfold_core::random::Key;
use nearfold_core::{Error, Result};

/// The rows that one task takes. Sums are made piece by piece, so their bits depend on this.
pub const PIECE_ROWS: usize = 1024;
/// Enough rows to place a hundred centroids.
const SAMPLE_ROWS: usize = 16 * PIECE_ROWS;
/// Enough rows of one group to count it in a hundred clusters.
const LEAST_GROUP_SAMPLE: usize = 2 * PIECE_ROWS;

/// One way to divide the rows into batches. Every batch has a row.
#[derive(Debug, Clone, Copy)]
pub struct Covariate<'a> {
    /// Each row's batch, from 0.
    pub batches: &'a [u32],
    pub count: usize,
}

/// Rows of one group.
pub struct Piece {
    pub group: usize,
    /// Their places in [`Groups::order`].
    pub places: Range<usize>,
    /// How many of the group's rows each of them stands for.
    pub weight: f32,
}

/// The regression's *terms* are its intercept, which is term 0, and then the batches of each covariate in turn.
pub struct Groups {
    /// The rows, group after group. In each group the sampled rows come first.
    pub order: Vec<u32>,
    /// The number of rows that have each term.
    pub sizes: Vec<usize>,
    pub covariates: usize,
    /// Pieces that cover all rows.
    pub all: Vec<Piece>,
    /// Pieces that cover the sample.
    pub sample: Vec<Piece>,
    /// Each group's terms.
    terms: Vec<u32>,
}

impl Groups {
    pub fn new(rows: usize, covariates: &[Covariate<'_>], key: Key) -> Result<Self> {
        if u32::try_from(rows).is_err() {
            return Err(Error::Data(format!(
                "there are {rows} rows, but at most {} can be corrected",
                u32::MAX
            )));
        }
        let (mut sizes, mut first_terms) = (vec![rows], Vec::new());
        for covariate in covariates {
            first_terms.push(sizes.len());
            sizes.extend(batch_sizes(covariate, rows)?);
        }
        let mut order = Vec::from_iter(0..rows as u32);
        for (covariate, &first) in covariates.iter().zip(&first_terms) {
            order = sort_by_batch(&order, covariate.batches, &sizes[first..][..covariate.count]);
        }
        let terms_of = |row: u32| {
            let of_covariate =
                move |(it, first): (&Covariate<'_>, &usize)| *first as u32 + it.batches[row as usize];
            covariates.iter().zip(&first_terms).map(of_covariate)
        };
        let (mut terms, mut all, mut sample, mut start) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for (group, members) in order.chunk_by_mut(|&a, &b| terms_of(a).eq(terms_of(b))).enumerate() {
            terms.push(0);
            terms.extend(terms_of(members[0]));
            let size = members.len();
            let sampled = (size * SAMPLE_ROWS / rows).max(LEAST_GROUP_SAMPLE).min(size);
            for (front, drawn) in key.child(group as u64).sample(size, sampled).into_iter().enumerate() {
                members.swap(front, drawn as usize);
            }
            all.extend(pieces(group, start..start + size, 1.0));
            sample.extend(pieces(group, start..start + sampled, size as f32 / sampled as f32));
            start += size;
        }
        Ok(Self { order, sizes, covariates: covariates.len(), all, sample, terms })
    }

    pub fn count(&self) -> usize {
        self.terms.len() / (1 + self.covariates)
    }

    /// The intercept, and then the group's batch of each covariate.
    pub fn terms(&self, group: usize) -> &[u32] {
        &self.terms[group * (1 + self.covariates)..][..1 + self.covariates]
    }

    pub fn batches(&self, group: usize) -> &[u32] {
        &self.terms(group)[1..]
    }

    /// The share of all rows that have this term.
    pub fn share(&self, term: usize) -> f64 {
        self.sizes[term] as f64 / self.sizes[0] as f64
    }
}

fn pieces(group: usize, places: Range<usize>, weight: f32) -> impl Iterator<Item = Piece> {
    let end = places.end;
    places.step_by(PIECE_ROWS).map(move |start| Piece {
        group,
        places: start..end.min(start + PIECE_ROWS),
        weight,
    })
}

fn batch_sizes(&Covariate { batches, count }: &Covariate<'_>, rows: usize) -> Result<Vec<usize>> {
    if batches.len() != rows {
        return Err(Error::Data(format!("there are {rows} rows, but {} batch labels", batches.len())));
    }
    let mut sizes = vec![0; count];
    for (row, &batch) in batches.iter().enumerate() {
        let unknown =
            || Error::Data(format!("row {row} is in batch {batch}, but there are only {count} batches"));
        *sizes.get_mut(batch as usize).ok_or_else(unknown)? += 1;
    }
    Ok(sizes)
}

/// A counting sort, which keeps the order within each batch.
fn sort_by_batch(order: &[u32], batches: &[u32], sizes: &[usize]) -> Vec<u32> {
    let starts = sizes.iter().scan(0, |start, size| Some(std::mem::replace(start, *start + size)));
    let (mut next, mut sorted) = (Vec::from_iter(starts), vec![0; order.len()]);
    for &row in order {
        let place = &mut next[batches[row as usize] as usize];
        sorted[*place] = row;
        *place += 1;
    }
    sorted
}
