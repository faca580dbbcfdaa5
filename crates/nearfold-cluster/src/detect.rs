//! Leiden and Louvain: move vertices, aggregate them into a smaller network, and repeat there.
//!
//! Louvain aggregates whole communities. Leiden aggregates their refined parts, which can then still change
//! community. An iteration goes through all levels, and the next starts from its result.

use nearfold_core::random::Key;
use nearfold_core::{Context, Graph, Result};

use crate::aggregate::Aggregate;
use crate::local_moving::move_vertices;
use crate::modularity::modularity;
use crate::network::{InputNetwork, Network};
use crate::order::shuffled;
use crate::partition::Partition;
use crate::refine::refine;

/// Without a set number, iterations end once one gains less modularity than this.
const CONVERGED_GAIN: f64 = 2e-4;
/// Or after this many.
const MAX_ITERATIONS: usize = 10;

/// How to look for communities.
#[derive(Debug, Clone, Copy)]
pub struct Detection {
    /// Leiden, or else Louvain.
    pub refine: bool,
    pub resolution: f64,
    /// At least 1. `None` runs until modularity converges.
    pub iterations: Option<usize>,
    pub key: Key,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Communities {
    /// Each vertex's community. They are numbered by falling size, and then by their first vertices.
    pub membership: Vec<u32>,
    pub sizes: Vec<usize>,
    pub modularity: f64,
    /// The number that ran.
    pub iterations: usize,
}

/// Finds communities of high modularity. With `refine`, each is connected.
pub fn detect(graph: &Graph, detection: Detection, context: Context<'_>) -> Result<Communities> {
    let input = InputNetwork::new(graph);
    let total: f64 = input.strengths().iter().sum();
    let penalty = if total > 0.0 { detection.resolution / total } else { 0.0 };
    let most = detection.iterations.unwrap_or(MAX_ITERATIONS);
    let (mut partition, mut score) = (Partition::singletons(graph.rows()), f64::NEG_INFINITY);
    let mut iterations = 0;
    while iterations < most {
        let checkpoint = || context.report(iterations, most);
        let iteration = Iteration {
            refine: detection.refine,
            penalty,
            key: detection.key.child(iterations as u64),
            checkpoint,
        };
        partition = iteration.run(&input, partition)?;
        iterations += 1;
        let before = std::mem::replace(&mut score, modularity(&input, &partition, detection.resolution));
        if detection.iterations.is_none() && score - before < CONVERGED_GAIN {
            break;
        }
    }
    if detection.refine {
        // Only a level that refinement could not shrink can leave a community in pieces.
        let connected = partition.connected(&input);
        if connected.count > partition.count {
            (score, partition) = (modularity(&input, &connected, detection.resolution), connected);
        }
    }
    let labels = input.new_index.iter().map(|&number| partition.group[number as usize]).collect();
    let partition = Partition::from_labels(labels).largest_first();
    Ok(Communities { sizes: partition.sizes(), membership: partition.group, modularity: score, iterations })
}

/// One iteration.
struct Iteration<F> {
    refine: bool,
    penalty: f64,
    key: Key,
    checkpoint: F,
}

/// The aggregate network, each vertex's parent in it, and its initial communities.
struct NextLevel {
    network: Aggregate,
    parent: Vec<u32>,
    start: Partition,
}

impl<F: Fn() -> Result<()>> Iteration<F> {
    fn run(&self, input: &InputNetwork, start: Partition) -> Result<Partition> {
        let mut top = Partition::singletons(input.vertices());
        let mut next = self.level(input, start, 0)?;
        let mut depth = 0;
        while let Some(NextLevel { network, parent, start }) = next {
            top.group.iter_mut().for_each(|vertex| *vertex = parent[*vertex as usize]);
            depth += 1;
            next = self.level(&network, start, depth)?;
        }
        Ok(Partition::from_labels(top.group))
    }

    /// `None` if every vertex is a community of its own.
    fn level(&self, network: &impl Network, start: Partition, depth: u64) -> Result<Option<NextLevel>> {
        let vertices = network.vertices();
        let order = shuffled(vertices, self.key.child(depth));
        let communities = move_vertices(network, start, &order, self.penalty, &self.checkpoint)?;
        if communities.count == vertices {
            return Ok(None);
        }
        let parts = self.refine.then(|| refine(network, &communities, &order, self.penalty));
        let parts = parts.filter(|parts| parts.count < vertices).unwrap_or_else(|| communities.clone());
        let mut start = Partition { group: vec![0; parts.count], count: communities.count };
        for (&part, &community) in parts.group.iter().zip(&communities.group) {
            start.group[part as usize] = community;
        }
        (self.checkpoint)()?;
        Ok(Some(NextLevel { network: Aggregate::new(network, &parts), parent: parts.group, start }))
    }
}
