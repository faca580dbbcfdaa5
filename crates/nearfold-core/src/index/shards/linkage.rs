//! Groups cells into shards of a bounded size, so that few rows lie between two shards.
//!
//! Greedy agglomeration keeps separate clusters whole, which a cut into equal parts would not. On text vectors it
//! gives the same overlap as spectral bisection.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::data::Neighbors;
use crate::index::rare_groups::root;

/// A row links its nearest cell to so many of the next.
const LINKED_CELLS: usize = 3;
/// Sweeps in which single cells change their group. Later ones move next to none.
const SWEEPS: usize = 4;

/// To other cells or groups, each with a positive weight.
type Links = Vec<(u32, f32)>;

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
                    links[from as usize].push((to, f32::from(rank).recip()));
                }
            }
        }
        let mut zeros = vec![0.0; cells];
        links.iter_mut().for_each(|links| sum_by_group(links, |cell| cell, &mut zeros));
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
        let degree = |links: &Links| links.iter().map(|link| link.1).sum::<f32>();
        let (mut degrees, mut zeros) = (Vec::from_iter(links.iter().map(degree)), vec![0.0; sizes.len()]);
        let mut joined = Vec::from_iter(0..sizes.len() as u32);
        // Each group waits with the priority that its best link had. The bits of positive floats rise with them.
        let mut queue = BinaryHeap::from_iter(joined.iter().map(|&cell| (u32::MAX, cell)));
        while let Some((queued, group)) = queue.pop() {
            let own = group as usize;
            sum_by_group(&mut links[own], |cell| root(&mut joined, cell), &mut zeros);
            // Groups only grow, so a pair that is too large now needs no link.
            links[own].retain(|&(other, _)| other != group && sizes[own] + sizes[other as usize] <= capacity);
            let priority = |&(other, link): &(u32, f32)| {
                ((link / (degrees[own] * degrees[other as usize]).sqrt()).to_bits(), other as usize)
            };
            match links[own].iter().map(priority).max() {
                Some((best, _)) if best < queued => queue.push((best, group)),
                Some((_, gone)) => {
                    (sizes[own], degrees[own]) = (sizes[own] + sizes[gone], degrees[own] + degrees[gone]);
                    let more = std::mem::take(&mut links[gone]);
                    links[own].extend(more);
                    joined[gone] = group;
                    queue.push((u32::MAX, group));
                }
                None => {}
            }
        }
        (0..joined.len() as u32).map(|cell| root(&mut joined, cell)).collect()
    }

    /// Moves each cell to the group that it is most linked to, among those with room.
    fn sweep(&self, groups: &mut [u32], sizes: &mut [usize], capacity: usize) {
        let (mut zeros, mut pulls) = (vec![0.0; groups.len()], Links::new());
        for (cell, (links, &size)) in self.links.iter().zip(&self.sizes).enumerate() {
            pulls.clone_from(links);
            sum_by_group(&mut pulls, |other| groups[other as usize], &mut zeros);
            let own = groups[cell];
            let staying = pulls.iter().find(|pull| pull.0 == own).map_or(0.0, |pull| pull.1);
            let better = pulls
                .iter()
                .copied()
                .filter(|&(group, pull)| pull > staying && sizes[group as usize] + size <= capacity);
            if let Some((group, _)) = better.max_by(|a, b| a.1.total_cmp(&b.1)) {
                sizes[own as usize] -= size;
                sizes[group as usize] += size;
                groups[cell] = group;
            }
        }
    }
}

/// Leaves one link to each group, with the sum of the weights. `zeros` has one for each group, and is left so.
fn sum_by_group(links: &mut Links, mut group_of: impl FnMut(u32) -> u32, zeros: &mut [f32]) {
    links.retain_mut(|(to, link)| {
        *to = group_of(*to);
        let is_first = zeros[*to as usize] == 0.0;
        zeros[*to as usize] += *link;
        is_first
    });
    links.iter_mut().for_each(|(group, link)| *link = std::mem::take(&mut zeros[*group as usize]));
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
