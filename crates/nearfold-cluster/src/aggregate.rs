//! Aggregation: the next level's network has one vertex for each group of this level's.

use std::ops::Range;

use rayon::prelude::*;

use crate::network::Network;
use crate::partition::{Members, Partition};
use crate::weight_sums::WeightSums;

/// Enough tasks to even out the threads' work, and few enough that their tables of sums cost little.
const BLOCKS_PER_THREAD: usize = 8;

/// Its weights are `f64`: rounded to `f32`, an edge's two directions could differ enough for moves to cycle.
pub(crate) struct Aggregate {
    /// Ranges of [`Aggregate::block_vertices`] vertices, each made by one task.
    blocks: Vec<Block>,
    /// A power of two.
    block_vertices: usize,
    strengths: Vec<f64>,
}

struct Block {
    offsets: Vec<usize>,
    others: Vec<u32>,
    weights: Vec<f64>,
}

impl Aggregate {
    pub fn new(fine: &impl Network, partition: &Partition) -> Self {
        let (groups, members) = (partition.count, partition.members(0..fine.vertices() as u32));
        let block_vertices =
            groups.div_ceil(BLOCKS_PER_THREAD * rayon::current_num_threads()).next_power_of_two();
        let block =
            |first: usize| Block::new(fine, partition, &members, first..groups.min(first + block_vertices));
        let blocks = (0..groups).into_par_iter().step_by(block_vertices).map(block).collect();
        let strength =
            |group| members.of(group).iter().map(|&vertex| fine.strengths()[vertex as usize]).sum();
        Self { blocks, block_vertices, strengths: (0..groups).map(strength).collect() }
    }
}

impl Block {
    fn new(fine: &impl Network, partition: &Partition, members: &Members, groups: Range<usize>) -> Self {
        let mut block = Self { offsets: vec![0], others: Vec::new(), weights: Vec::new() };
        let mut weight_to = WeightSums::new(partition.count);
        for group in groups {
            for &vertex in members.of(group) {
                fine.edges(vertex)
                    .for_each(|(other, weight)| weight_to.add(partition.group[other as usize], weight));
            }
            weight_to.drain(|other, weight| {
                if other as usize != group {
                    block.others.push(other);
                    block.weights.push(weight);
                }
            });
            block.offsets.push(block.others.len());
        }
        block
    }
}

impl Network for Aggregate {
    fn strengths(&self) -> &[f64] {
        &self.strengths
    }

    #[inline]
    fn edges(&self, vertex: u32) -> impl Iterator<Item = (u32, f64)> {
        let block = &self.blocks[vertex as usize >> self.block_vertices.trailing_zeros()];
        let local = vertex as usize & (self.block_vertices - 1);
        let edges = block.offsets[local]..block.offsets[local + 1];
        block.others[edges.clone()].iter().copied().zip(block.weights[edges].iter().copied())
    }
}
