//! A division of vertices into groups, and ways to renumber and split them.

use crate::network::{Network, UNNUMBERED};

/// Each vertex's group. Every group in `0..count` has a vertex.
#[derive(Clone)]
pub(crate) struct Partition {
    pub group: Vec<u32>,
    pub count: usize,
}

/// The vertices, group after group.
pub(crate) struct Members {
    pub vertices: Vec<u32>,
    /// Where each group starts, and the last ends.
    pub starts: Vec<usize>,
}

impl Members {
    pub fn of(&self, group: usize) -> &[u32] {
        &self.vertices[self.starts[group]..self.starts[group + 1]]
    }
}

impl Partition {
    pub fn singletons(vertices: usize) -> Self {
        Self { group: (0..vertices as u32).collect(), count: vertices }
    }

    /// Numbers the groups in the order of their first vertices. Each label must be below the number of labels.
    pub fn from_labels(mut labels: Vec<u32>) -> Self {
        let (mut new_index, mut count) = (vec![UNNUMBERED; labels.len()], 0);
        for label in &mut labels {
            let number = &mut new_index[*label as usize];
            if *number == UNNUMBERED {
                (*number, count) = (count, count + 1);
            }
            *label = *number;
        }
        Self { group: labels, count: count as usize }
    }

    pub fn sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.count];
        self.group.iter().for_each(|&group| sizes[group as usize] += 1);
        sizes
    }

    /// Within a group, vertices keep the `order` that they come in.
    pub fn members(&self, order: impl Iterator<Item = u32>) -> Members {
        let mut starts = vec![0];
        for size in self.sizes() {
            starts.push(starts[starts.len() - 1] + size);
        }
        let (mut cursors, mut vertices) = (starts.clone(), vec![0; self.group.len()]);
        for vertex in order {
            let cursor = &mut cursors[self.group[vertex as usize] as usize];
            vertices[*cursor] = vertex;
            *cursor += 1;
        }
        Members { vertices, starts }
    }

    /// Splits each group into its connected parts, which cannot lower modularity.
    pub fn connected(&self, network: &impl Network) -> Self {
        let mut parents: Vec<u32> = (0..self.group.len() as u32).collect();
        for (vertex, &group) in self.group.iter().enumerate() {
            let mut own = vertex as u32;
            for (other, _) in network.edges(vertex as u32) {
                if (other as usize) < vertex && self.group[other as usize] == group {
                    let theirs = root(&mut parents, other);
                    parents[own.max(theirs) as usize] = own.min(theirs);
                    own = own.min(theirs);
                }
            }
        }
        Self::from_labels((0..parents.len() as u32).map(|vertex| root(&mut parents, vertex)).collect())
    }

    /// Renumbers the groups by falling size. Equally large ones keep their order.
    pub fn largest_first(mut self) -> Self {
        let sizes = self.sizes();
        let mut order: Vec<usize> = (0..self.count).collect();
        order.sort_by_key(|&group| std::cmp::Reverse(sizes[group]));
        let mut ranks = vec![0; self.count];
        order.into_iter().zip(0..).for_each(|(group, rank)| ranks[group] = rank);
        self.group.iter_mut().for_each(|group| *group = ranks[*group as usize]);
        self
    }
}

fn root(parents: &mut [u32], mut vertex: u32) -> u32 {
    while parents[vertex as usize] != vertex {
        parents[vertex as usize] = parents[parents[vertex as usize] as usize];
        vertex = parents[vertex as usize];
    }
    vertex
}

#[cfg(test)]
mod tests {
    use nearfold_core::Graph;

    use super::*;
    use crate::network::InputNetwork;

    #[test]
    fn a_group_in_pieces_is_split() {
        let path = Graph::from_sorted(vec![0, 1, 3, 5, 7, 8], vec![1, 0, 2, 1, 3, 2, 4, 3], vec![1.0; 8]);
        let split = Partition::from_labels(vec![0, 0, 1, 0, 0]).connected(&InputNetwork::new(&path));
        assert_eq!((split.group, split.count), (vec![0, 0, 1, 2, 2], 3));
    }
}
