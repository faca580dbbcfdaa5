//! Splits each community into its connected parts, which cannot lower modularity.
//!
//! The threads share one union-find forest. A vertex's parent is never above it, so each part ends with its first vertex
//! as its root, in whatever order the edges came.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rayon::prelude::*;

use crate::network::Network;
use crate::partition::Partition;

pub(crate) fn connected(network: &Network, communities: &Partition) -> Partition {
    let vertices = || (0..network.vertices() as u32).into_par_iter();
    let forest = Forest(vertices().map(AtomicU32::new).collect());
    vertices().for_each(|vertex| {
        let (own, mut root) = (communities.group[vertex as usize], vertex);
        for &(other, _) in network.edges(vertex) {
            if (other < vertex) & (forest.parent(other) != root) & (communities.group[other as usize] == own)
            {
                root = forest.join(root, other);
            }
        }
    });
    let group = vertices().map(|vertex| forest.root(vertex)).collect();
    Partition { group, count: network.vertices() }.renumbered()
}

/// Each vertex's parent.
struct Forest(Vec<AtomicU32>);

impl Forest {
    fn parent(&self, vertex: u32) -> u32 {
        self.0[vertex as usize].load(Relaxed)
    }

    /// Halves the path on its way.
    fn root(&self, mut vertex: u32) -> u32 {
        loop {
            let parent = self.parent(vertex);
            let above = self.parent(parent);
            if above == parent {
                return parent;
            }
            self.0[vertex as usize].store(above, Relaxed);
            vertex = above;
        }
    }

    /// Returns the common root.
    fn join(&self, mut a: u32, mut b: u32) -> u32 {
        loop {
            (a, b) = (self.root(a), self.root(b));
            let (low, high) = (a.min(b), a.max(b));
            if low == high || self.0[high as usize].compare_exchange(high, low, Relaxed, Relaxed).is_ok() {
                return low;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_community_in_pieces_is_split() {
        let path = Network::build(5, &|| Ok(()), |(), vertex, edges| {
            edges.extend(
                (0..5).filter(|other| vertex.abs_diff(*other as usize) == 1).map(|other| (other, 1.0)),
            );
            2.0
        });
        let split = connected(&path.unwrap(), &Partition { group: vec![0, 0, 1, 0, 0], count: 2 });
        assert_eq!((split.group, split.count), (vec![0, 0, 1, 2, 2], 3));
    }
}
