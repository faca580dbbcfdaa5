//! Attractive force of t-SNE: `F_i = Σ_j p_ij (y_i − y_j) / (1 + ‖y_i − y_j‖² / dof)`.
//!
//! Loads bound it, so an edge is four bytes: `p` as a 16-bit share of its segment's largest, and a 16-bit index into a
//! local copy of the points that a block of rows reaches. That copy stays in cache however large the layout is.
//!
//! With AVX2 the inner loop is bound by its instructions, even from the first-level cache. Pipelining the gather,
//! sweeping back and forth, fetching further ahead, and a reciprocal estimate in place of the division are no faster.

use std::ops::Range;

use nearfold_core::Graph;
use nearfold_core::backend::bytes_of;
use rayon::prelude::*;

use super::forces;
use crate::locality::ranks;
use crate::parallel::{Disjoint, PerThread};
use crate::segments::{GraphSize, Segment, block_rows, segments};
use crate::simd::{Aligned, Lanes, MAX_LANES, Vector, prefetch_all, prefetch_far};

/// The rows of a larger block share more of the points that it copies.
pub(super) const MAX_BLOCK_ROWS: usize = 4096;
const MAX_TARGETS: usize = 1 << 16;
const MAX_SEGMENT: usize = 192;
/// How many edges ahead the stream is fetched.
const LOOK_AHEAD: usize = 3072;
/// Adding this leaves the nearest whole number in the lowest bits.
const ROUNDER: f32 = (1 << 23) as f32;

/// The local copy of the points. Any 16-bit index is within it.
pub(super) struct TargetPoints<const N: usize>(Box<[[f32; N]; MAX_TARGETS]>);

impl<const N: usize> TargetPoints<N> {
    pub const BYTES: f64 = size_of::<[[f32; N]; MAX_TARGETS]>() as f64;

    pub fn new() -> Self {
        Self(vec![[0.0; N]; MAX_TARGETS].try_into().expect("the length matches"))
    }
}

pub(super) struct Edges {
    lanes: usize,
    pub block_rows: usize,
    blocks: Vec<Block>,
    /// Each holds one edge for every lane: their indices, and then their shares. Padding is 0 in both.
    edge_vectors: Aligned,
}

/// One tile holds all of a block's edges, unless they reach too many points.
struct Block {
    /// Where its edge vectors start, in edges.
    start: usize,
    tiles: Vec<Tile>,
}

struct Tile {
    /// The point that each local index stands for.
    targets: Vec<u32>,
    bundles: Vec<Bundle>,
}

/// Segments of about the same length, one in each of `segments` lanes.
struct Bundle {
    points: [u16; MAX_LANES],
    /// For each segment, the affinity that a 16-bit share of 1 stands for.
    units: [f32; MAX_LANES],
    segments: u16,
    length: u16,
}

impl Edges {
    /// Room for the graph's edges in vectors of `lanes`. Call it inside the pool.
    pub fn new(graph: &Graph, lanes: usize) -> Self {
        let block_rows = block_rows(graph.rows(), rayon::current_num_threads(), MAX_BLOCK_ROWS);
        let room = graph.columns().len() + graph.rows().div_ceil(block_rows) * most_padding(lanes);
        Self { lanes, block_rows, blocks: Vec::new(), edge_vectors: Aligned::in_huge_pages(room) }
    }

    /// The edges and their tiles, and each thread's local indices while it arranges them.
    pub fn bytes(graph: &GraphSize, threads: usize, lanes: usize) -> f64 {
        let GraphSize { rows, edges, blocks } = *graph;
        let padding = most_padding(lanes) as f64;
        // Only where all points fit in one tile does a block list each at most once.
        let targets = if rows + padding < MAX_TARGETS as f64 { edges.min(blocks * rows) } else { edges };
        bytes_of::<[u16; 2]>(edges + blocks * padding)
            + bytes_of::<u32>(targets)
            + bytes_of::<Bundle>(graph.segments(MAX_SEGMENT) / lanes as f64 + blocks)
            + threads as f64 * bytes_of::<u16>(rows)
    }

    /// Lays out the graph's rows, taken in `order`.
    pub fn arrange(&mut self, graph: &Graph, order: &[u32]) {
        let (lanes, ranks) = (self.lanes, ranks(order));
        let blocks = order.par_chunks(self.block_rows);
        let edges = |rows: &[u32]| rows.iter().map(|&row| graph.row(row as usize).0.len()).sum::<usize>();
        let sizes: Vec<_> = blocks.clone().map(edges).collect();
        let mut end = 0;
        let place = |edges: &usize| {
            let start = end;
            end += (edges + most_padding(lanes)) / lanes * lanes;
            start..end
        };
        let places: Vec<Range<usize>> = sizes.iter().map(place).collect();
        let (edge_vectors, locals) =
            (Disjoint::new(&mut self.edge_vectors), PerThread::new(|| vec![0u16; order.len()]));
        // Freed first, so that two copies never exist.
        self.blocks.clear();
        self.blocks.par_extend(blocks.zip(places).with_max_len(1).map(|(rows, place)| {
            // SAFETY: the places were laid end to end.
            let edge_vectors =
                bytemuck::cast_slice_mut(unsafe { edge_vectors.slice(place.start, place.len()) });
            let mut tiles =
                locals.with(|locals| tiles(&segments(graph, rows, MAX_SEGMENT), lanes, locals, edge_vectors));
            let mut rest = edge_vectors;
            for tile in &mut tiles {
                let length: usize = tile.bundles.iter().map(|bundle| usize::from(bundle.length)).sum();
                let edge_vectors = rest.split_off_mut(..2 * lanes * length).expect("they were just written");
                sort_targets(&mut tile.targets, &ranks, edge_vectors, lanes);
            }
            Block { start: place.start, tiles }
        }));
    }

    /// Adds `factor · F` to `forces`, for a block's points. A point of 4 values uses 3 of them.
    #[inline(always)]
    pub fn add_attraction<S: Lanes, const N: usize>(
        &self,
        simd: S,
        block: usize,
        points: &[[f32; N]],
        (factor, dof): (f32, f32),
        TargetPoints(targets): &mut TargetPoints<N>,
        forces: &mut [[f32; N]],
    ) {
        let (Block { start, tiles }, own) = (&self.blocks[block], &points[block * self.block_rows..]);
        let mut rest: &[u64] =
            bytemuck::cast_slice(&self.edge_vectors[*start..][..(self.edge_vectors.len() - start) & !1]);
        for tile in tiles {
            targets.iter_mut().zip(&tile.targets).for_each(|(out, &point)| *out = points[point as usize]);
            for bundle in &tile.bundles {
                let edge_vectors;
                (edge_vectors, rest) = rest.split_at(usize::from(bundle.length) * S::F32_LANES / 2);
                let positions = gather(
                    simd,
                    #[inline(always)]
                    |lane| &own[usize::from(bundle.points[lane])],
                );
                let scale = Vector::load(simd, &bundle.units) * Vector::splat(simd, factor * dof);
                let mut totals = [[0.0; MAX_LANES]; N];
                for (totals, sums) in
                    totals.iter_mut().zip(sum_segments(simd, positions, edge_vectors, targets, dof))
                {
                    (sums * scale).store(totals);
                }
                for (lane, &point) in bundle.points[..usize::from(bundle.segments)].iter().enumerate() {
                    let force = &mut forces[usize::from(point)];
                    force.iter_mut().zip(&totals).for_each(|(force, totals)| *force += totals[lane]);
                }
            }
        }
    }
}

/// The most edges that pad a block.
fn most_padding(lanes: usize) -> usize {
    lanes * MAX_SEGMENT
}

/// Writes the segments' edge vectors to `out`. `locals` has each row's local index, and is all 0 between calls.
fn tiles(segments: &[Segment<'_>], lanes: usize, locals: &mut [u16], mut out: &mut [u16]) -> Vec<Tile> {
    let (mut tiles, mut groups) = (Vec::new(), segments.chunks(lanes).peekable());
    let mut coming = segments.iter().skip(4);
    while groups.peek().is_some() {
        // Index 0 serves the padding.
        let (mut targets, mut bundles) = (vec![0], Vec::with_capacity(groups.len()));
        while let Some(segments) = groups.next_if(|_| targets.len() + lanes * MAX_SEGMENT <= MAX_TARGETS) {
            let length = segments[0].columns.len();
            let edge_vectors =
                out.split_off_mut(..2 * lanes * length).expect("there is room for the padding");
            edge_vectors.fill(0);
            let mut bundle = Bundle {
                points: [0; _],
                units: [0.0; _],
                segments: segments.len() as u16,
                length: length as u16,
            };
            for (lane, segment) in segments.iter().enumerate() {
                if let Some(segment) = coming.next() {
                    prefetch_all(segment.columns);
                    prefetch_all(segment.weights);
                }
                let largest = segment.weights.iter().copied().fold(0.0, |a, b| if b > a { b } else { a });
                let unit = (largest / f32::from(u16::MAX)).max(f32::MIN_POSITIVE);
                (bundle.points[lane], bundle.units[lane]) = (segment.point, unit);
                let (edges, scale) = (segment.columns.iter().zip(segment.weights), unit.recip());
                for (edge_vector, (&column, affinity)) in edge_vectors.chunks_exact_mut(2 * lanes).zip(edges)
                {
                    let local = &mut locals[column as usize];
                    if *local == 0 {
                        *local = targets.len() as u16;
                        targets.push(column);
                    }
                    (edge_vector[lane], edge_vector[lanes + lane]) =
                        (*local, (affinity * scale + ROUNDER).to_bits() as u16);
                }
            }
            bundles.push(bundle);
        }
        targets.iter().for_each(|&target| locals[target as usize] = 0);
        targets.shrink_to_fit();
        bundles.shrink_to_fit();
        tiles.push(Tile { targets, bundles });
    }
    tiles
}

/// Turns a tile's targets from rows into points, and numbers them in rising order, so that they are copied in one sweep.
fn sort_targets(targets: &mut [u32], ranks: &[u32], edge_vectors: &mut [u16], lanes: usize) {
    let key = |(&row, local): (&u32, u64)| u64::from(ranks[row as usize]) << u16::BITS | local;
    let (mut keys, mut renumbered) =
        (Vec::from_iter(targets.iter().zip(0..).map(key)), vec![0; targets.len()]);
    keys.sort_unstable();
    for ((target, key), local) in targets.iter_mut().zip(keys).zip(0..=u16::MAX) {
        (*target, renumbered[usize::from(key as u16)]) = ((key >> u16::BITS) as u32, local);
    }
    for indices in edge_vectors.chunks_exact_mut(lanes).step_by(2) {
        indices.iter_mut().for_each(|index| *index = renumbered[usize::from(*index)]);
    }
}

/// For each lane's point, axis by axis, the sum over its segment of `share · δ / (dof + ‖δ‖²)`.
#[inline(always)]
fn sum_segments<S: Lanes, const N: usize>(
    simd: S,
    positions: [Vector<S>; N],
    edge_vectors: &[u64],
    targets: &[[f32; N]; MAX_TARGETS],
    dof: f32,
) -> [Vector<S>; N] {
    let (axes, words) = (N.min(3), S::F32_LANES / 4);
    let mut sums = [Vector::splat(simd, 0.0); N];
    for edge_vector in edge_vectors.chunks_exact(2 * words) {
        prefetch_far(edge_vector.as_ptr().wrapping_add(LOOK_AHEAD / 2));
        // A read of each index would take too many loads, and splitting long words too many instructions.
        let indices = match S::F32_LANES {
            MAX_LANES => read_indices::<u64>(&edge_vector[..words]),
            _ => read_indices::<u32>(bytemuck::cast_slice(&edge_vector[..words])),
        };
        let mut deltas = gather(
            simd,
            #[inline(always)]
            |lane| &targets[usize::from(indices[lane])],
        );
        for (delta, position) in deltas[..axes].iter_mut().zip(positions) {
            *delta = position - *delta;
        }
        let shares = Vector::from_halves(simd, bytemuck::cast_slice(&edge_vector[words..]));
        let factor = forces::attraction(shares, Vector::splat(simd, dof), &deltas[..axes]);
        for (sum, delta) in sums[..axes].iter_mut().zip(deltas) {
            *sum = factor.mul_add(delta, *sum);
        }
    }
    sums
}

/// The 16-bit parts of some words, each of which is read whole.
#[inline(always)]
fn read_indices<Word: bytemuck::Pod>(words: &[Word]) -> [u16; MAX_LANES] {
    let mut indices = [0; MAX_LANES];
    for (indices, word) in indices.chunks_exact_mut(size_of::<Word>() / 2).zip(words) {
        // SAFETY: it is a reference. A plain read would be split.
        indices.copy_from_slice(bytemuck::cast_slice(&[unsafe { std::ptr::read_volatile(word) }]));
    }
    indices
}

/// Each lane's point, axis by axis.
#[inline(always)]
fn gather<'a, S: Lanes, const N: usize>(simd: S, point: impl Fn(usize) -> &'a [f32; N]) -> [Vector<S>; N] {
    let mut axes = [Vector::splat(simd, 0.0); N];
    match N {
        2 => axes.copy_from_slice(&Vector::gather_pairs(
            simd,
            #[inline(always)]
            |lane| point(lane).as_chunks().0[0],
        )),
        _ => axes.copy_from_slice(&Vector::gather_quads(
            simd,
            #[inline(always)]
            |lane| point(lane).as_chunks().0[0],
        )),
    }
    axes
}
