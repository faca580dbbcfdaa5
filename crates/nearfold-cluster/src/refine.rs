//! Leiden's refinement (Traag, Waltman and van Eck, 2019): each community is rebuilt from single vertices.
//!
//! A vertex that is still alone joins a part beside it, if both are well connected to their community `C`:
//! `w(S, C − S) ≥ γ K_S (K_C − K_S) / 2m`. The paper picks that part at random, strongly favouring the largest gain;
//! here the largest gain wins. Communities do not affect each other, so each is one task.

use rayon::prelude::*;

use crate::network::Network;
use crate::partition::Partition;
use crate::weight_sums::WeightSums;

/// Divides every community into connected parts, taking vertices in `order`. `penalty` is `γ / 2m`.
pub(crate) fn refine(
    network: &impl Network,
    communities: &Partition,
    order: &[u32],
    penalty: f64,
) -> Partition {
    let members = communities.members(order.iter().copied());
    let mut places = vec![0; network.vertices()];
    members.vertices.iter().zip(0..).for_each(|(&vertex, place)| places[vertex as usize] = place);
    let divide = |group: usize| {
        let first = members.starts[group] as u32;
        let community = Community { network, vertices: members.of(group), places: &places, first };
        community.divide(penalty).into_iter().map(move |part| first + part)
    };
    let parts: Vec<u32> = (0..communities.count).into_par_iter().flat_map_iter(divide).collect();
    Partition::from_labels(places.iter().map(|&place| parts[place as usize]).collect())
}

/// A community whose vertices are numbered from 0, as `places[vertex] − first`.
struct Community<'a, N> {
    network: &'a N,
    vertices: &'a [u32],
    places: &'a [u32],
    first: u32,
}

#[derive(Clone, Copy)]
struct Part {
    strength: f64,
    /// The weight of its edges to the rest of the community.
    cut_weight: f64,
    joined: bool,
}

impl<N: Network> Community<'_, N> {
    /// A vertex's edges within the community.
    #[inline]
    fn edges(&self, vertex: u32) -> impl Iterator<Item = (u32, f64)> {
        self.network.edges(vertex).filter_map(|(other, weight)| {
            let local = self.places[other as usize].wrapping_sub(self.first);
            ((local as usize) < self.vertices.len()).then_some((local, weight))
        })
    }

    /// Each vertex's part, named by the vertex that the others joined.
    fn divide(&self, penalty: f64) -> Vec<u32> {
        let alone = |&vertex: &u32| Part {
            strength: self.network.strengths()[vertex as usize],
            cut_weight: self.edges(vertex).map(|edge| edge.1).sum(),
            joined: false,
        };
        let mut parts: Vec<Part> = self.vertices.iter().map(alone).collect();
        let total: f64 = parts.iter().map(|part| part.strength).sum();
        let well_connected =
            |part: Part| part.cut_weight >= penalty * part.strength * (total - part.strength);
        let mut part_of: Vec<u32> = (0..parts.len() as u32).collect();
        let mut weight_to = WeightSums::new(parts.len());
        for (local, &vertex) in self.vertices.iter().enumerate() {
            let own = parts[local];
            if own.joined || !well_connected(own) {
                continue;
            }
            self.edges(vertex).for_each(|(other, weight)| weight_to.add(part_of[other as usize], weight));
            let (mut best, mut best_gain) = (None, 0.0);
            weight_to.drain(|other, weight| {
                let part = parts[other as usize];
                let gain = weight - penalty * own.strength * part.strength;
                if gain >= best_gain && well_connected(part) {
                    (best, best_gain) = (Some((other, weight)), gain);
                }
            });
            if let Some((other, between)) = best {
                part_of[local] = other;
                let part = &mut parts[other as usize];
                part.strength += own.strength;
                part.cut_weight += own.cut_weight - 2.0 * between;
                part.joined = true;
            }
        }
        part_of
    }
}
