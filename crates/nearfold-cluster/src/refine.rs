//! Leiden's refinement (Traag, Waltman and van Eck, 2019): each community is rebuilt from single vertices.
//!
//! A vertex `v` that is still alone joins the part `S` of its community with the largest `w(v, S) − γ k_v K_S / 2m`,
//! unless that is negative, so every part is connected. The paper picks at random, strongly favouring the largest gain,
//! and only among parts that are well connected to their community. That test would take one more pass over the edges.

use std::hint::select_unpredictable;

use nearfold_core::Result;
use nearfold_core::random::Key;
use rayon::prelude::*;

use crate::network::{Checkpoint, Network};
use crate::order::shuffled;
use crate::partition::{Partition, TASK_VERTICES};
use crate::weight_sums::WeightSums;

/// Communities do not affect each other, so each is one task. One with more than this share of the vertices would keep
/// the other threads waiting, and is refined in pieces.
const MAX_PIECE_SHARE: f64 = 1.0 / 32.0;
const VERTICES_PER_CHECKPOINT: u32 = 4096;

/// Divides every community into connected parts. `penalty` is `γ / 2m`.
pub(crate) fn refine(
    network: &Network,
    communities: &Partition,
    penalty: f64,
    key: Key,
    checkpoint: Checkpoint<'_>,
) -> Result<Partition> {
    let members = communities.members();
    let places = members.places();
    let most = TASK_VERTICES.max((MAX_PIECE_SHARE * places.len() as f64) as usize);
    let mut parts = vec![0; places.len()];
    let (mut rest, mut tasks, mut first) = (&mut parts[..], Vec::new(), 0);
    for community in (0..communities.count).map(|community| members.of(community)) {
        let pieces = community.len().div_ceil(most);
        for vertices in community.chunks(community.len().div_ceil(pieces)) {
            let part_of = rest.split_off_mut(..vertices.len()).expect("each vertex has one community");
            tasks.push((Piece { network, vertices, places: &places, first }, part_of));
            first += vertices.len() as u32;
        }
    }
    // Large pieces are handed out one by one, and small ones in hundreds of bundles.
    let bundle = tasks.len().div_ceil(256);
    let tasks = tasks.into_par_iter().with_max_len(bundle);
    tasks.try_for_each_init(WeightSums::default, |weight_to, (piece, part_of)| {
        piece.divide(part_of, penalty, key.child(piece.first.into()), weight_to, checkpoint)
    })?;
    Ok(Partition { count: parts.len(), group: parts }.of_each(&places).renumbered())
}

/// Vertices of one community, numbered from 0 as `places[vertex] − first`.
struct Piece<'a> {
    network: &'a Network,
    vertices: &'a [u32],
    places: &'a [u32],
    first: u32,
}

impl Piece<'_> {
    /// Writes each vertex's part, named by the place of the vertex that the others joined.
    fn divide(
        &self,
        part_of: &mut [u32],
        penalty: f64,
        key: Key,
        weight_to: &mut WeightSums,
        checkpoint: Checkpoint<'_>,
    ) -> Result<()> {
        let size = self.vertices.len();
        let mut totals =
            Vec::from_iter(self.vertices.iter().map(|&vertex| self.network.strengths[vertex as usize]));
        let mut joined = vec![false; size];
        part_of.iter_mut().zip(0..).for_each(|(part, local)| *part = local);
        for local in shuffled(size, key) {
            if (self.first + local).is_multiple_of(VERTICES_PER_CHECKPOINT) {
                checkpoint()?;
            }
            if joined[local as usize] {
                continue;
            }
            let edges = self.network.edges(self.vertices[local as usize]);
            weight_to.reserve(edges.len(), size);
            weight_to.add(edges.iter().filter_map(|&(other, weight)| {
                let part = part_of.get(self.places[other as usize].wrapping_sub(self.first) as usize)?;
                Some((*part, weight))
            }));
            let (strength, mut best) = (totals[local as usize], (local, 0.0));
            weight_to.drain(|part, weight| {
                let gain = weight - penalty * strength * totals[part as usize];
                best = select_unpredictable(gain >= best.1, (part, gain), best);
            });
            part_of[local as usize] = best.0;
            if best.0 != local {
                totals[best.0 as usize] += strength;
                joined[best.0 as usize] = true;
            }
        }
        part_of.iter_mut().for_each(|part| *part += self.first);
        Ok(())
    }
}
