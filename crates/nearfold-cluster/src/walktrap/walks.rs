//! Random walks from a few communities at once, which give the inner products of Walktrap's probability vectors.
//!
//! A walk is reversible, so `Σ_k P^t_ik P^t_jk / d_k = P^2t_ij / d_j`: one walk of `2t` steps from `i` gives its product
//! with every `j`. Only a few `j` are wanted. So the first steps push from the vertices that the walk has reached, and
//! the last steps pull into those from which it can still reach a target.

use nearfold_core::Result;

use super::vertex_set::{Adjacency, VertexSet};
use crate::network::{Checkpoint, Network};

/// Walks that share each pass over the edges. More would cover too many vertices that only one of them needs.
pub(super) const LANES: usize = 16;

/// A value for each walk. A distance is a small difference of products, for which `f32` is too coarse.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct WalkValues(pub [f64; LANES]);

impl WalkValues {
    #[inline(always)]
    fn times(mut self, factor: f64) -> Self {
        self.0.iter_mut().for_each(|value| *value *= factor);
        self
    }

    #[inline(always)]
    fn add(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, value)| *sum += value);
    }
}

/// The network with a loop at each vertex, so that a walk's end does not depend on the parity of its length.
pub(super) struct Chain<'a> {
    network: &'a Network,
    adjacency: Adjacency,
    /// A loop has the mean weight of its vertex's edges, as in igraph.
    loops: Vec<f64>,
    /// `1 / d`, where the degree `d` counts the loop.
    inverse_degrees: Vec<f64>,
    steps: usize,
}

impl<'a> Chain<'a> {
    /// `edges` counts both directions.
    pub fn bytes(vertices: f64, edges: f64) -> f64 {
        vertices * 2.0 * size_of::<f64>() as f64 + Adjacency::bytes(vertices, edges)
    }

    pub fn new(network: &'a Network, steps: usize) -> Self {
        let of_vertex = |(&strength, vertex): (&f64, u32)| {
            let edges = network.edges(vertex).len();
            let own = if edges == 0 { 1.0 } else { strength / edges as f64 };
            (own, 1.0 / (strength + own))
        };
        let (loops, inverse_degrees) = network.strengths.iter().zip(0..).map(of_vertex).unzip();
        Self { network, adjacency: Adjacency::new(network), loops, inverse_degrees, steps }
    }

    pub fn empty_set(&self) -> VertexSet {
        VertexSet::new(self.loops.len())
    }

    /// Moves the probabilities in `from`, which it leaves 0, one step on.
    fn push(&self, reached: &VertexSet, from: &mut [WalkValues], to: &mut [WalkValues]) {
        with_simd(
            #[inline(always)]
            || {
                for vertex in reached.iter() {
                    let at = vertex as usize;
                    let share = std::mem::take(&mut from[at]).times(self.inverse_degrees[at]);
                    to[at].add(share.times(self.loops[at]));
                    for &(other, weight) in self.network.edges(vertex) {
                        to[other as usize].add(share.times(f64::from(weight)));
                    }
                }
            },
        );
    }

    /// One step into the `wanted` vertices, on probabilities that are divided by their degrees.
    fn pull(&self, wanted: &VertexSet, from: &[WalkValues], to: &mut [WalkValues]) {
        with_simd(
            #[inline(always)]
            || {
                for vertex in wanted.iter() {
                    let at = vertex as usize;
                    let mut sum = from[at].times(self.loops[at]);
                    for &(other, weight) in self.network.edges(vertex) {
                        sum.add(from[other as usize].times(f64::from(weight)));
                    }
                    to[at] = sum.times(self.inverse_degrees[at]);
                }
            },
        );
    }
}

/// Compiles `work` for the widest vectors. No lane meets another, so every width gives the same bits.
#[inline(always)]
fn with_simd(work: impl FnOnce()) {
    pulp::Arch::new().dispatch(work);
}

/// One thread's values at each vertex, before and after a step. All are 0 between walks.
#[derive(Default)]
pub(super) struct Walker {
    values: [Vec<WalkValues>; 2],
}

impl Walker {
    /// With a set of vertices for each step.
    pub fn bytes(vertices: f64, steps: usize) -> f64 {
        vertices * (2.0 * size_of::<WalkValues>() as f64 + (2 * steps + 4) as f64 / 8.0)
    }

    /// Gives `read` the product of each of the `targets` with the summed vectors of each lane's `sources`.
    pub fn walk<'a, T>(
        &mut self,
        chain: &Chain<'_>,
        sources: impl Iterator<Item = &'a [u32]>,
        targets: VertexSet,
        checkpoint: Checkpoint<'_>,
        read: impl FnOnce(&[WalkValues]) -> T,
    ) -> Result<T> {
        self.values.iter_mut().for_each(|values| values.resize(chain.loops.len(), WalkValues::default()));
        let [mut now, mut next] = self.values.each_mut().map(|values| &mut values[..]);
        let mut reached = chain.empty_set();
        for (lane, vertices) in sources.enumerate() {
            for &vertex in vertices {
                now[vertex as usize].0[lane] = 1.0;
                reached.insert(vertex);
            }
        }
        // The vertices within 0, 1, 2... edges of a target. Each step is taken from the end that has fewer.
        let (mut wanted, mut pushes, mut before) = (vec![targets], 0, chain.empty_set());
        let nothing = chain.empty_set();
        while pushes + wanted.len() < 2 * chain.steps {
            checkpoint()?;
            let widest = &wanted[wanted.len() - 1];
            if reached.count() < widest.count() {
                chain.push(&reached, now, next);
                (reached, before) = (chain.adjacency.widened(&reached, &before), reached);
                (now, next, pushes) = (next, now, pushes + 1);
            } else {
                wanted.push(chain.adjacency.widened(widest, wanted.iter().nth_back(1).unwrap_or(&nothing)));
            }
        }
        reached
            .iter()
            .for_each(|at| now[at as usize] = now[at as usize].times(chain.inverse_degrees[at as usize]));
        let mut written = vec![(pushes % 2, &reached)];
        for (vertices, step) in wanted.iter().rev().zip(pushes + 1..) {
            checkpoint()?;
            chain.pull(vertices, now, next);
            (now, next) = (next, now);
            written.push((step % 2, vertices));
        }
        let result = read(now);
        // Later pulls wrote within the vertices of the first two.
        for &(side, vertices) in written.iter().take(3) {
            vertices.iter().for_each(|vertex| self.values[side][vertex as usize] = WalkValues::default());
        }
        Ok(result)
    }
}
