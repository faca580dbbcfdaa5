//! Aggregation: the next level's network has one vertex for each group of this level's.

use nearfold_core::Result;

use crate::network::{Checkpoint, Network};
use crate::partition::Partition;
use crate::weight_sums::WeightSums;

pub(crate) fn aggregate(
    fine: &Network,
    partition: &Partition,
    checkpoint: Checkpoint<'_>,
) -> Result<Network> {
    let members = partition.members();
    Network::build(partition.count, checkpoint, |weight_to: &mut WeightSums, group, edges| {
        let members = members.of(group);
        weight_to.reserve(members.iter().map(|&vertex| fine.edges(vertex).len()).sum(), partition.count);
        for &vertex in members {
            weight_to.add(partition.edges_by_group(fine, vertex));
        }
        weight_to.drain(|other, weight| {
            if other as usize != group {
                edges.push((other, weight as f32));
            }
        });
        members.iter().map(|&vertex| fine.strengths[vertex as usize]).sum()
    })
}
