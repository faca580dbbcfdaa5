//! Neighbour lists in host memory, and the normal form of lists that other tools made.

use super::pages::filled;
use crate::error::{Error, Result};
use crate::threads::Threads;

/// Enough to tell whether supplied lists count from 0 or from 1.
const SAMPLED_LISTS: usize = 1000;

/// `k` neighbours for each row: distinct, without the row itself, sorted by (distance, index).
///
/// A supplied row may be short. It then ends in [`Neighbors::MISSING`] at infinite distance.
#[derive(Debug, Clone, PartialEq)]
pub struct Neighbors {
    indices: Vec<u32>,
    distances: Vec<f32>,
    rows: usize,
    k: usize,
}

impl Neighbors {
    /// The index that pads a short row.
    pub const MISSING: u32 = u32::MAX;

    /// Takes `rows` equally long lists as any tool writes them: with or without the row itself, counted
    /// from 0 or from 1, in any order, with a negative index or an infinite distance for a missing entry.
    ///
    /// Lists that never name row 0 count from 1 if they name row `rows`, or if more rows then list each other.
    pub fn from_lists(indices: &[i64], distances: &[f32], rows: usize) -> Result<Self> {
        if rows == 0
            || indices.is_empty()
            || indices.len() != distances.len()
            || !indices.len().is_multiple_of(rows)
        {
            let (indices, distances) = (indices.len(), distances.len());
            return Err(Error::Data(format!(
                "{indices} indices and {distances} distances do not make neighbour lists for {rows} rows"
            )));
        }
        let width = indices.len() / rows;
        let present = |at: usize| indices[at] >= 0 && distances[at] != f32::INFINITY;
        let named = |row: usize| (0..indices.len()).any(|at| indices[at] == row as i64 && present(at));
        let list = |row: usize| &indices[row * width..][..width];
        let mutual = |base: i64| {
            let lists_back = |row: usize, other: i64| {
                (base..rows as i64 + base).contains(&other)
                    && list((other - base) as usize).contains(&(row as i64 + base))
            };
            let sample = (0..rows).step_by(rows.div_ceil(SAMPLED_LISTS));
            sample.map(|row| list(row).iter().filter(|&&other| lists_back(row, other)).count()).sum::<usize>()
        };
        let lists_self = |row: usize| list(row).contains(&(row as i64 + 1));
        let base =
            i64::from(!named(0) && (named(rows) || (0..rows).all(lists_self) || mutual(1) > mutual(0)));

        let mut lists = Self::empty(rows, width);
        let mut longest = 0;
        let mut entries = Vec::with_capacity(width);
        for row in 0..rows {
            entries.clear();
            for at in (row * width..(row + 1) * width).filter(|&at| present(at)) {
                if !distances[at].is_finite() {
                    return Err(Error::NotFinite {
                        input: "the table of distances",
                        row,
                        column: at % width,
                    });
                }
                let index = indices[at] - base;
                if index >= rows as i64 {
                    let listed = indices[at];
                    return Err(Error::Data(format!(
                        "row {row} lists neighbour {listed}, but there are only {rows} rows"
                    )));
                }
                if index != row as i64 {
                    // Adding zero turns −0 into 0, which then sorts as its equal.
                    entries.push((distances[at] + 0.0, index as u32));
                }
            }
            entries.sort_unstable_by(|a, b| a.1.cmp(&b.1).then(a.0.total_cmp(&b.0)));
            entries.dedup_by_key(|entry| entry.1);
            entries.sort_by(|a, b| a.0.total_cmp(&b.0));
            for (at, &(distance, index)) in (row * width..).zip(&entries) {
                (lists.indices[at], lists.distances[at]) = (index, distance);
            }
            longest = longest.max(entries.len());
        }
        // Among copies of a row, a search that counts the row itself may leave it out, and list one more.
        let mostly_shorter =
            (0..rows).filter(|&row| lists.indices(row)[width - 1] == Self::MISSING).count() * 2 > rows;
        let with_self = (0..rows).any(|row| list(row).contains(&(row as i64 + base)));
        Ok(lists.nearest(if with_self && mostly_shorter { longest.min(width - 1) } else { longest }))
    }

    /// Wraps lists that are already in normal form.
    #[doc(hidden)]
    pub fn from_sorted(indices: Vec<u32>, distances: Vec<f32>, rows: usize, k: usize) -> Self {
        assert!(indices.len() == rows * k && distances.len() == rows * k);
        Self { indices, distances, rows, k }
    }

    /// A copy of the listed rows' lists.
    #[doc(hidden)]
    pub fn select(&self, rows: &[u32]) -> Self {
        let indices = rows.iter().flat_map(|&row| self.indices(row as usize)).copied().collect();
        let distances = rows.iter().flat_map(|&row| self.distances(row as usize)).copied().collect();
        Self::from_sorted(indices, distances, rows.len(), self.k)
    }

    /// Gives up the indices and the distances, row after row.
    pub fn into_parts(self) -> (Vec<u32>, Vec<f32>) {
        (self.indices, self.distances)
    }

    pub(crate) fn parts_mut(&mut self) -> (&mut [u32], &mut [f32]) {
        (&mut self.indices, &mut self.distances)
    }

    /// Lists in which every entry is missing.
    #[doc(hidden)]
    pub fn empty(rows: usize, k: usize) -> Self {
        Self::empty_on(rows, k, Threads::one())
    }

    /// The same, by several threads.
    #[doc(hidden)]
    pub fn empty_on(rows: usize, k: usize, threads: &Threads) -> Self {
        Self::from_sorted(
            filled(Self::MISSING, rows * k, threads),
            filled(f32::INFINITY, rows * k, threads),
            rows,
            k,
        )
    }

    /// The rows whose lists have a missing entry.
    #[doc(hidden)]
    pub fn short_rows(&self) -> Vec<u32> {
        let is_short = |&row: &u32| self.indices(row as usize).last() == Some(&Self::MISSING);
        (0..self.rows as u32).filter(is_short).collect()
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The length of each list.
    pub fn k(&self) -> usize {
        self.k
    }

    /// One row's neighbours, nearest first.
    #[inline]
    pub fn indices(&self, row: usize) -> &[u32] {
        &self.indices[row * self.k..][..self.k]
    }

    /// One row's distances, in rising order.
    #[inline]
    pub fn distances(&self, row: usize) -> &[f32] {
        &self.distances[row * self.k..][..self.k]
    }

    /// All indices, row after row.
    pub fn all_indices(&self) -> &[u32] {
        &self.indices
    }

    /// All distances, row after row.
    pub fn all_distances(&self) -> &[f32] {
        &self.distances
    }

    /// A copy with only each row's `k` nearest, or all of them if there are fewer.
    #[doc(hidden)]
    pub fn nearest(&self, k: usize) -> Self {
        let k = k.min(self.k);
        let (mut indices, mut distances) =
            (Vec::with_capacity(self.rows * k), Vec::with_capacity(self.rows * k));
        for row in 0..self.rows {
            indices.extend_from_slice(&self.indices(row)[..k]);
            distances.extend_from_slice(&self.distances(row)[..k]);
        }
        Self::from_sorted(indices, distances, self.rows, k)
    }

    /// Overwrites one row's list with another in normal form.
    #[doc(hidden)]
    pub fn replace(&mut self, row: usize, indices: &[u32], distances: &[f32]) {
        self.indices[row * self.k..][..self.k].copy_from_slice(indices);
        self.distances[row * self.k..][..self.k].copy_from_slice(distances);
    }

    /// Drops the entries that are `distance` away or more, but for rounding.
    #[doc(hidden)]
    pub fn cut_at(&mut self, distance: f32) {
        for (index, length) in self.indices.iter_mut().zip(&mut self.distances) {
            if Self::is_cut(*length, distance) {
                (*index, *length) = (Self::MISSING, f32::INFINITY);
            }
        }
    }

    /// Whether [`cut_at`](Self::cut_at) drops an entry of this `length`.
    #[doc(hidden)]
    pub fn is_cut(length: f32, distance: f32) -> bool {
        length >= distance * (1.0 - 16.0 * f32::EPSILON)
    }

    /// Multiplies every distance by a positive `factor`.
    #[doc(hidden)]
    pub fn rescaled(mut self, factor: f64) -> Result<Self> {
        if factor != 1.0 {
            self.distances.iter_mut().for_each(|distance| *distance = (f64::from(*distance) * factor) as f32);
        }
        if !self.distances.iter().fold(true, |finite, distance| finite & distance.is_finite()) {
            return Err(Error::Data("the distances overflow 32-bit floats; scale the data down".into()));
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plain() -> Neighbors {
        Neighbors::from_sorted(vec![1, 2, 0, 2, 1, 0], vec![1.0, 3.0, 1.0, 2.0, 2.0, 3.0], 3, 2)
    }

    #[test]
    fn every_convention_gives_the_same_lists() {
        let unsorted = Neighbors::from_lists(&[2, 1, 2, 0, 0, 1], &[3.0, 1.0, 2.0, 1.0, 3.0, 2.0], 3);
        assert_eq!(unsorted, Ok(plain()));
        let from_one = Neighbors::from_lists(&[2, 3, 1, 3, 2, 1], plain().all_distances(), 3);
        assert_eq!(from_one, Ok(plain()));
        let distances = [0.0, 1.0, 3.0, 0.0, 1.0, 2.0, 0.0, 2.0, 3.0];
        assert_eq!(Neighbors::from_lists(&[0, 1, 2, 1, 0, 2, 2, 1, 0], &distances, 3), Ok(plain()));
        assert_eq!(Neighbors::from_lists(&[1, 2, 3, 2, 1, 3, 3, 2, 1], &distances, 3), Ok(plain()));
    }

    #[test]
    fn an_outlier_at_either_end_does_not_hide_the_base() {
        for indices in [[1, 0, 3, 2, 0], [4, 2, 1, 4, 3]] {
            for base in [0, 1] {
                let lists = Neighbors::from_lists(&indices.map(|index| index + base), &[1.0; 5], 5).unwrap();
                assert_eq!(lists.all_indices(), indices.map(|index| index as u32));
            }
        }
    }

    #[test]
    fn missing_and_repeated_entries_shorten_a_row() {
        let distances = [9.0, 1.0, f32::INFINITY, 2.0, 2.0, 2.0, 1.0, 4.0];
        let lists = Neighbors::from_lists(&[-1, 1, 0, 2, 1, 1, 0, 2], &distances, 4).unwrap();
        let missing = Neighbors::MISSING;
        assert_eq!(lists.all_indices(), [1, missing, 2, missing, 1, missing, 0, 2]);
    }

    #[test]
    fn a_bad_index_or_distance_is_named() {
        let error = Neighbors::from_lists(&[1, 0, 7], &[1.0; 3], 3).unwrap_err();
        assert_eq!(error.to_string(), "row 2 lists neighbour 7, but there are only 3 rows");
        let error = Neighbors::from_lists(&[1, 0, 1], &[1.0, f32::NAN, 1.0], 3).unwrap_err();
        assert!(matches!(error, Error::NotFinite { row: 1, column: 0, .. }));
    }
}
