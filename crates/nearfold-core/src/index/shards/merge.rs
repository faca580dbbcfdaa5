//! Merges the lists that different shards find for a row. The order of the shards does not matter.

use crate::data::Neighbors;
use crate::threads::Threads;

/// What [`Threads::split`] counts an entry as.
const VALUES_PER_ENTRY: usize = 8;

/// Offers each list of `found` to the one of `lists` that `rows` names, which must rise. `rename` gives the index that
/// an entry of a list is to have, or leaves it out.
pub fn merge_lists(
    lists: &mut Neighbors,
    (rows, found): (&[u32], &Neighbors),
    rename: impl Fn(usize, u32) -> Option<u32> + Sync,
    threads: &Threads,
) {
    let k = lists.k();
    let ((mut indices, mut distances), mut first) = (lists.parts_mut(), 0);
    let parts = threads
        .split(rows.len(), |list| (list * k * VALUES_PER_ENTRY) as u64)
        .into_iter()
        .filter(|part| !part.is_empty());
    let parts = parts.map(|part| {
        let begins = std::mem::replace(&mut first, rows[part.end - 1] as usize + 1);
        let own = ..(first - begins) * k;
        (
            part,
            begins,
            indices.split_off_mut(own).zip(distances.split_off_mut(own)).expect("the rows have lists"),
        )
    });
    threads.map(parts.collect(), |(part, first, (indices, distances))| {
        for list in part {
            let own = (rows[list] as usize - first) * k..(rows[list] as usize - first + 1) * k;
            let (indices, distances) = (&mut indices[own.clone()], &mut distances[own]);
            for (&distance, &index) in found.distances(list).iter().zip(found.indices(list)) {
                if distance > distances[k - 1] || index == Neighbors::MISSING {
                    break;
                }
                rename(list, index)
                    .into_iter()
                    .for_each(|index| insert(indices, distances, (distance, index)));
            }
        }
    });
}

/// Two kernels may round one distance differently. The lower one stands.
fn insert(indices: &mut [u32], distances: &mut [f32], (distance, index): (f32, u32)) {
    let mut at = indices.iter().position(|&listed| listed == index).unwrap_or(indices.len() - 1);
    let is_before =
        |at: usize, indices: &[u32], distances: &[f32]| (distance, index) < (distances[at], indices[at]);
    if !is_before(at, indices, distances) {
        return;
    }
    while at > 0 && is_before(at - 1, indices, distances) {
        (indices[at], distances[at]) = (indices[at - 1], distances[at - 1]);
        at -= 1;
    }
    (indices[at], distances[at]) = (index, distance);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_distinct_entries_stay_in_either_order() {
        let one = Neighbors::from_sorted(vec![4, 7, 2], vec![1.0, 2.0, 3.0], 1, 3);
        let other = Neighbors::from_sorted(vec![9, 7, 1], vec![0.5, 1.9, 3.0], 1, 3);
        for order in [[&one, &other], [&other, &one]] {
            let mut lists = Neighbors::empty(2, 4);
            for found in order {
                merge_lists(&mut lists, (&[1], found), |_, index| Some(index + 10), Threads::one());
            }
            assert_eq!(
                (lists.indices(1), lists.distances(1)),
                (&[19, 14, 17, 11][..], &[0.5, 1.0, 1.9, 3.0][..])
            );
            assert_eq!(lists.indices(0), [Neighbors::MISSING; 4]);
        }
    }
}
