//! A division of vertices into groups, and ways to list and renumber them.

use rayon::prelude::*;

use crate::network::Network;

/// A pass that does next to nothing for each vertex gives a thread at least this many.
pub(crate) const TASK_VERTICES: usize = 1 << 14;

/// Each vertex's group, which is below `count`.
#[derive(Clone)]
pub(crate) struct Partition {
    pub group: Vec<u32>,
    pub count: usize,
}

/// The vertices, group after group, and rising within each.
pub(crate) struct Members {
    pub vertices: Vec<u32>,
    /// Where each group starts, and the last ends.
    starts: Vec<u32>,
}

impl Members {
    pub fn of(&self, group: usize) -> &[u32] {
        &self.vertices[self.starts[group] as usize..self.starts[group + 1] as usize]
    }

    /// Each vertex's index in [`Members::vertices`].
    pub fn places(&self) -> Vec<u32> {
        let mut places = vec![0; self.vertices.len()];
        self.vertices.iter().zip(0..).for_each(|(&vertex, place)| places[vertex as usize] = place);
        places
    }
}

impl Partition {
    pub fn singletons(vertices: usize) -> Self {
        Self { group: (0..vertices as u32).collect(), count: vertices }
    }

    /// Numbers the groups in the order of their first vertices, and drops the empty ones.
    pub fn renumbered(mut self) -> Self {
        const UNNUMBERED: u32 = u32::MAX;
        let (mut numbers, mut count) = (vec![UNNUMBERED; self.count], 0);
        for group in &mut self.group {
            let number = &mut numbers[*group as usize];
            *number = count.min(*number);
            count += u32::from(*number == count);
            *group = *number;
        }
        Self { group: self.group, count: count as usize }
    }

    /// Renumbers the groups by falling size. Equally large ones keep their order.
    pub fn largest_first(self) -> Self {
        let sizes = self.sizes();
        let mut order: Vec<usize> = (0..self.count).collect();
        order.sort_by_key(|&group| std::cmp::Reverse(sizes[group]));
        let mut ranks = vec![0; self.count];
        order.into_iter().zip(0..).for_each(|(group, rank)| ranks[group] = rank);
        Self { group: ranks, count: self.count }.of_each(&self.group)
    }

    /// The partition of other items, each of which goes with one of these `vertices`.
    pub fn of_each(&self, vertices: &[u32]) -> Self {
        let group =
            vertices.par_iter().with_min_len(TASK_VERTICES).map(|&vertex| self.group[vertex as usize]);
        Self { group: group.collect(), count: self.count }
    }

    pub fn sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.count];
        self.group.iter().for_each(|&group| sizes[group as usize] += 1);
        sizes
    }

    /// Each group's summed strengths.
    pub fn totals(&self, network: &Network) -> Vec<f64> {
        let mut totals = vec![0.0; self.count];
        self.group
            .iter()
            .zip(&network.strengths)
            .for_each(|(&group, strength)| totals[group as usize] += strength);
        totals
    }

    pub fn members(&self) -> Members {
        // Each group's size goes two places on. After the running sum, the place one on is its cursor.
        let mut starts = vec![0; self.count + 2];
        self.group.iter().for_each(|&group| starts[group as usize + 2] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut vertices = vec![0; self.group.len()];
        for (&group, vertex) in self.group.iter().zip(0..) {
            let cursor = &mut starts[group as usize + 1];
            vertices[*cursor as usize] = vertex;
            *cursor += 1;
        }
        Members { vertices, starts }
    }

    /// The weights of a vertex's edges within its group, and of the others.
    #[inline]
    pub fn inside_and_outside(&self, network: &Network, vertex: u32) -> (f64, f64) {
        let (own, mut inside, mut all) = (self.group[vertex as usize], 0.0, 0.0);
        for (group, weight) in self.edges_by_group(network, vertex) {
            // A mask, since a branch would be hard to predict.
            inside += f64::from(f32::from_bits(weight.to_bits() & u32::from(group == own).wrapping_neg()));
            all += f64::from(weight);
        }
        (inside, all - inside)
    }

    /// A vertex's edges, as the group at the far end and the weight.
    #[inline]
    pub fn edges_by_group(
        &self,
        network: &Network,
        vertex: u32,
    ) -> impl ExactSizeIterator<Item = (u32, f32)> {
        let group = &self.group[..];
        network.edges(vertex).iter().map(move |&(other, weight)| (group[other as usize], weight))
    }
}
