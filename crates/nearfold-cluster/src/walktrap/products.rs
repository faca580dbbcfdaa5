//! Finds the unknown inner products of some communities with their neighbours, on several threads.
//!
//! The communities are cut into groups that walk together. The groups do not depend on the threads, and their results
//! are stored in order.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use nearfold_core::Result;
use rayon::prelude::*;

use super::pairs::Pairs;
use super::walks::{Chain, LANES, WalkValues, Walker};
use crate::network::{Checkpoint, Network};

/// Each takes memory for every vertex, so the call's memory stops growing at this many threads.
const MAX_WALKERS: usize = 16;

pub(super) struct Products<'a> {
    chain: Chain<'a>,
    walkers: Vec<Walker>,
}

/// What the walk from one community found.
struct Found {
    community: u32,
    square: f64,
    /// Pairs and their products.
    products: Vec<(usize, f64)>,
}

/// The most memory of [`Products`]. `edges` counts both directions.
pub(super) fn bytes(vertices: f64, edges: f64, steps: usize, threads: usize) -> f64 {
    // A batch may find a product for every edge.
    let batch = edges * (size_of::<(usize, f64)>() as f64);
    threads.min(MAX_WALKERS) as f64 * Walker::bytes(vertices, steps) + Chain::bytes(vertices, edges) + batch
}

impl<'a> Products<'a> {
    pub fn new(network: &'a Network, steps: usize) -> Self {
        let walkers = (0..rayon::current_num_threads().min(MAX_WALKERS)).map(|_| Walker::default());
        Self { chain: Chain::new(network, steps), walkers: walkers.collect() }
    }

    /// Gives these communities their squares, and all their pairs a product. Those that are near each other in the graph
    /// should be so in the list, since their walks then cover the same vertices.
    pub fn complete(
        &mut self,
        pairs: &mut Pairs,
        communities: &[u32],
        checkpoint: Checkpoint<'_>,
    ) -> Result<()> {
        let (groups, next) = (Vec::from_iter(communities.chunks(LANES)), AtomicUsize::new(0));
        let work = |walker: &mut Walker| -> Result<Vec<Found>> {
            let mut found = Vec::new();
            while let Some(group) = groups.get(next.fetch_add(1, Relaxed)) {
                found.extend(walk_group(walker, &self.chain, pairs, group, checkpoint)?);
            }
            Ok(found)
        };
        let found: Vec<Vec<Found>> =
            self.walkers.par_iter_mut().take(groups.len()).map(work).collect::<Result<_>>()?;
        let mut found = Vec::from_iter(found.into_iter().flatten());
        // Both ends of a pair may have found its product, and they round differently.
        found.sort_unstable_by_key(|each| each.community);
        for Found { community, square, products } in found {
            pairs.communities[community as usize].square = square;
            products.into_iter().for_each(|(pair, product)| pairs.set_product(pair, product));
        }
        Ok(())
    }
}

fn walk_group(
    walker: &mut Walker,
    chain: &Chain<'_>,
    pairs: &Pairs,
    group: &[u32],
    checkpoint: Checkpoint<'_>,
) -> Result<Vec<Found>> {
    let mut targets = chain.empty_set();
    for &community in group {
        for target in pairs.unknown(community).map(|(_, other)| other).chain([community]) {
            pairs.members(target).iter().for_each(|&vertex| targets.insert(vertex));
        }
    }
    let read = |values: &[WalkValues]| {
        let of_lane = |(lane, &community): (usize, &u32)| {
            let product = |other| pairs.members(other).iter().map(|&at| values[at as usize].0[lane]).sum();
            let mut products = Vec::with_capacity(pairs.unknown(community).count());
            products.extend(pairs.unknown(community).map(|(pair, other)| (pair, product(other))));
            Found { community, square: product(community), products }
        };
        group.iter().enumerate().map(of_lane).collect()
    };
    walker.walk(chain, group.iter().map(|&community| pairs.members(community)), targets, checkpoint, read)
}
