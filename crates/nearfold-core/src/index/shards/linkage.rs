//! Groups cells into shards of a bounded size, so that few rows lie between two shards.
//!
//! Greedy agglomeration keeps separate clusters whole, which a cut into equal parts would not. On text vectors it
//! gives the same overlap as spectral bisection.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use crate::data::Neighbors;

/// A row links its nearest cell to so many of the next.
const LINKED_CELLS: usize = 3;
/// Sweeps in which single cells change their group. Later ones move next to none.
const SWEEPS: usize = 4;

type Links = BTreeMap<u32, f32>;

pub(super) struct CellGraph {
    /// The sample's rows in each cell.
    sizes: Vec<usize>,
    links: Vec<Links>,
}

impl CellGraph {
    /// From the `nearest` of so many `cells` to each row of a sample.
    pub fn new(nearest: &Neighbors, cells: usize) -> Self {
        let (mut sizes, mut links) = (vec![0; cells], vec![Links::new(); cells]);
        for row in 0..nearest.rows() {
            let (&own, next) = nearest.indices(row).split_first().expect("there is a cell");
            sizes[own as usize] += 1;
            for (rank, &other) in (1u8..).zip(next.iter().take(LINKED_CELLS)) {
                for (from, to) in [(own, other), (other, own)] {
                    *links[from as usize].entry(to).or_default() += f32::from(rank).recip();
                }
            }
        }
        Self { sizes, links }
    }

    /// Each cell's shard, counted from 0 without a gap. Only a single cell has more rows than the `capacity`.
    pub fn shards(&self, capacity: usize) -> Vec<u32> {
        let mut groups = self.agglomerate(capacity);
        let mut sizes = vec![0; groups.len()];
        groups.iter().zip(&self.sizes).for_each(|(&group, size)| sizes[group as usize] += size);
        (0..SWEEPS).for_each(|_| self.sweep(&mut groups, &mut sizes, capacity));
        pack(&groups, &sizes, capacity)
    }

    /// Joins the groups with the highest `link / √(degree · degree)` first.
    fn agglomerate(&self, capacity: usize) -> Vec<u32> {
        let (mut sizes, mut links) = (self.sizes.clone(), self.links.clone());
        let mut degrees = Vec::from_iter(links.iter().map(|links| links.values().sum::<f32>()));
        let mut joined = Vec::from_iter(0..sizes.len() as u32);
        // The bits of positive floats rise with them.
        let priority = |link: f32, degrees: [f32; 2]| (link / (degrees[0] * degrees[1]).sqrt()).to_bits();
        let mut queue = BinaryHeap::new();
        for (low, links) in (0u32..).zip(&links) {
            let entry = |(&high, &link): (&u32, _)| {
                (priority(link, [low, high].map(|end| degrees[end as usize])), low, high)
            };
            queue.extend(links.range(low..).map(entry));
        }
        while let Some((queued, low, high)) = queue.pop() {
            let (kept, gone) = (low as usize, high as usize);
            let Some(&link) = links[kept].get(&high).filter(|_| sizes[kept] + sizes[gone] <= capacity) else {
                continue;
            };
            // A pair's priority has fallen if either group has grown since.
            let current = priority(link, [degrees[kept], degrees[gone]]);
            if current < queued {
                queue.push((current, low, high));
                continue;
            }
            (sizes[kept], degrees[kept], joined[gone]) =
                (sizes[kept] + sizes[gone], degrees[kept] + degrees[gone], low);
            for (other, link) in std::mem::take(&mut links[gone]) {
                links[other as usize].remove(&high);
                // Groups only grow, so a pair that is too large now needs no link.
                if other != low && sizes[kept] + sizes[other as usize] <= capacity {
                    let sum = link + links[kept].get(&other).unwrap_or(&0.0);
                    links[kept].insert(other, sum);
                    links[other as usize].insert(low, sum);
                    queue.push((
                        priority(sum, [degrees[kept], degrees[other as usize]]),
                        low.min(other),
                        low.max(other),
                    ));
                }
            }
        }
        // A group only ever joins a lower one.
        (0..joined.len()).for_each(|cell| joined[cell] = joined[joined[cell] as usize]);
        joined
    }

    /// Moves each cell to the group that it is most linked to, among those with room.
    fn sweep(&self, groups: &mut [u32], sizes: &mut [usize], capacity: usize) {
        for (cell, (links, &size)) in self.links.iter().zip(&self.sizes).enumerate() {
            let (own, mut pulls) = (groups[cell], Links::new());
            links.iter().for_each(|(&other, link)| *pulls.entry(groups[other as usize]).or_default() += link);
            let staying = pulls.get(&own).copied().unwrap_or(0.0);
            let better = pulls
                .into_iter()
                .filter(|&(group, pull)| pull > staying && sizes[group as usize] + size <= capacity);
            if let Some((group, _)) = better.max_by(|a, b| a.1.total_cmp(&b.1)) {
                sizes[own as usize] -= size;
                sizes[group as usize] += size;
                groups[cell] = group;
            }
        }
    }
}

/// Puts small groups together, largest first, since each shard's search has a cost of its own.
fn pack(groups: &[u32], sizes: &[usize], capacity: usize) -> Vec<u32> {
    let mut used = groups.to_vec();
    used.sort_unstable_by_key(|&group| (Reverse(sizes[group as usize]), group));
    used.dedup();
    let (mut shard_of, mut filled) = (vec![0; sizes.len()], Vec::new());
    for group in used.into_iter().map(|group| group as usize) {
        let shard = filled.iter().position(|rows| rows + sizes[group] <= capacity).unwrap_or(filled.len());
        filled.resize(filled.len().max(shard + 1), 0);
        filled[shard] += sizes[group];
        shard_of[group] = shard as u32;
    }
    groups.iter().map(|&group| shard_of[group as usize]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clusters_that_fit_stay_whole_and_no_shard_is_over_capacity() {
        // Six rings of five cells with two rows each. A ring's cells are numbered six apart.
        let cells = (0..60).flat_map(|row| (0..3).map(move |step| (row + 6 * step) % 30));
        let graph = CellGraph::new(&Neighbors::from_sorted(cells.collect(), vec![0.0; 180], 60, 3), 30);
        for (capacity, count) in [(10, 6), (19, 6), (20, 3), (60, 1)] {
            let shards = graph.shards(capacity);
            assert!((6..30).all(|cell| shards[cell] == shards[cell - 6]));
            assert_eq!(shards.iter().max(), Some(&(count - 1)));
        }
        let shards = graph.shards(6);
        assert!(shards.iter().all(|shard| shards.iter().filter(|&other| other == shard).count() <= 3));
    }
}
