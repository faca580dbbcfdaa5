//! Attractive force of t-SNE: `F_i = Σ_j p_ij (y_i − y_j) / (1 + ‖y_i − y_j‖² / dof)`.
//!
//! Loads bound it, so an edge is four bytes: `p` as a 16-bit share of its run's largest, and a 16-bit index into a
//! local copy of the points that a block of rows reaches. That copy stays in cache however large the layout is.

use std::ops::Range;

use nearfold_core::Graph;
use rayon::prelude::*;

use crate::locality::ranks;
use crate::parallel::{Disjoint, PerThread};
use crate::runs::{Run, block_rows, runs};
use crate::simd::{Aligned, Lanes, MAX_LANES, Vector, prefetch, prefetch_all};

const MOST_MEMBERS: usize = 1 << 16;
const LONGEST_RUN: usize = 192;
/// How many edges ahead the stream is fetched.
const LOOK_AHEAD: usize = 1024;
/// Adding this leaves the nearest whole number in the lowest bits.
const ROUNDER: f32 = (1 << 23) as f32;

/// The local copy of the points. Any 16-bit index is within it.
pub(super) struct Members<const N: usize>(Box<[[f32; N]; MOST_MEMBERS]>);

impl<const N: usize> Members<N> {
    pub fn new() -> Self {
        Self(vec![[0.0; N]; MOST_MEMBERS].try_into().expect("the length matches"))
    }
}

pub(super) struct Edges {
    lanes: usize,
    pub block_rows: usize,
    blocks: Vec<Block>,
    /// A step is an edge of each lane: their indices, and then their shares. Padding is 0 in both.
    steps: Aligned,
}

/// One tile holds all of a block's edges, unless they reach too many points.
struct Block {
    /// Where its steps start, in edges.
    start: usize,
    tiles: Vec<Tile>,
}

struct Tile {
    /// The point that each local index stands for.
    members: Vec<u32>,
    bundles: Vec<Bundle>,
}

/// Runs of about the same length, one in each of `runs` lanes.
struct Bundle {
    points: [u16; MAX_LANES],
    /// The affinity of a share of 1.
    units: [f32; MAX_LANES],
    runs: u16,
    steps: u16,
}

impl Edges {
    /// Room for the graph's edges in vectors of `lanes`. Call it inside the pool.
    pub fn new(graph: &Graph, lanes: usize) -> Self {
        let block_rows = block_rows(graph.rows(), rayon::current_num_threads());
        let room = graph.columns().len() + graph.rows().div_ceil(block_rows) * most_padding(lanes);
        Self { lanes, block_rows, blocks: Vec::new(), steps: Aligned::in_huge_pages(room) }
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
        let (steps, locals) = (Disjoint::new(&mut self.steps), PerThread::new(|| vec![0u16; order.len()]));
        // Freed first, so that two copies never exist.
        self.blocks.clear();
        self.blocks.par_extend(blocks.zip(places).with_max_len(1).map(|(rows, place)| {
            // SAFETY: the places were laid end to end.
            let steps = bytemuck::cast_slice_mut(unsafe { steps.slice(place.start, place.len()) });
            let mut tiles =
                locals.with(|locals| tiles(&runs(graph, rows, LONGEST_RUN), lanes, locals, steps));
            for member in tiles.iter_mut().flat_map(|tile| &mut tile.members) {
                *member = ranks[*member as usize];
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
        Members(members): &mut Members<N>,
        forces: &mut [[f32; N]],
    ) {
        let (Block { start, tiles }, own) = (&self.blocks[block], &points[block * self.block_rows..]);
        let mut rest: &[u64] = bytemuck::cast_slice(&self.steps[*start..][..(self.steps.len() - start) & !1]);
        for tile in tiles {
            members.iter_mut().zip(&tile.members).for_each(|(out, &point)| *out = points[point as usize]);
            for bundle in &tile.bundles {
                let steps;
                (steps, rest) = rest.split_at(usize::from(bundle.steps) * S::F32_LANES / 2);
                let places = gather(
                    simd,
                    #[inline(always)]
                    |lane| &own[usize::from(bundle.points[lane])],
                );
                let scale = Vector::load(simd, &bundle.units) * Vector::splat(simd, factor * dof);
                let mut totals = [[0.0; MAX_LANES]; N];
                for (totals, sums) in totals.iter_mut().zip(pulls(simd, places, steps, members, dof)) {
                    (sums * scale).store(totals);
                }
                for (lane, &point) in bundle.points[..usize::from(bundle.runs)].iter().enumerate() {
                    let force = &mut forces[usize::from(point)];
                    force.iter_mut().zip(&totals).for_each(|(force, totals)| *force += totals[lane]);
                }
            }
        }
    }
}

/// The most edges that pad a block.
pub(crate) fn most_padding(lanes: usize) -> usize {
    lanes * LONGEST_RUN
}

/// The most that the tiles take beside their steps, for a graph with so many `edges`.
pub(crate) fn tile_bytes(rows: usize, edges: f64, blocks: f64, lanes: usize) -> f64 {
    // Only where all points fit in one tile does a block list each once at most.
    let whole = rows + most_padding(lanes) < MOST_MEMBERS;
    let members = if whole { edges.min(blocks * rows as f64) } else { edges };
    let runs = rows as f64 + edges / LONGEST_RUN as f64;
    4.0 * members + size_of::<Bundle>() as f64 * (runs / lanes as f64 + blocks)
}

/// Writes the runs' steps to `out`. `locals` has each row's local index, and is all 0 between calls.
fn tiles(runs: &[Run<'_>], lanes: usize, locals: &mut [u16], mut out: &mut [u16]) -> Vec<Tile> {
    let (mut tiles, mut groups) = (Vec::new(), runs.chunks(lanes).peekable());
    let mut coming = runs.iter().skip(4);
    while groups.peek().is_some() {
        // Index 0 serves the padding.
        let (mut members, mut bundles) = (vec![0], Vec::with_capacity(groups.len()));
        while let Some(runs) = groups.next_if(|_| members.len() + lanes * LONGEST_RUN <= MOST_MEMBERS) {
            let length = runs[0].columns.len();
            let steps = out.split_off_mut(..2 * lanes * length).expect("there is room for the padding");
            steps.fill(0);
            let mut bundle =
                Bundle { points: [0; _], units: [0.0; _], runs: runs.len() as u16, steps: length as u16 };
            for (lane, run) in runs.iter().enumerate() {
                if let Some(run) = coming.next() {
                    prefetch_all(run.columns);
                    prefetch_all(run.weights);
                }
                let largest = run.weights.iter().copied().fold(0.0, |a, b| if b > a { b } else { a });
                let unit = (largest / f32::from(u16::MAX)).max(f32::MIN_POSITIVE);
                (bundle.points[lane], bundle.units[lane]) = (run.point, unit);
                let (edges, scale) = (run.columns.iter().zip(run.weights), unit.recip());
                for (step, (&column, affinity)) in steps.chunks_exact_mut(2 * lanes).zip(edges) {
                    let local = &mut locals[column as usize];
                    if *local == 0 {
                        *local = members.len() as u16;
                        members.push(column);
                    }
                    (step[lane], step[lanes + lane]) =
                        (*local, (affinity * scale + ROUNDER).to_bits() as u16);
                }
            }
            bundles.push(bundle);
        }
        members.iter().for_each(|&member| locals[member as usize] = 0);
        members.shrink_to_fit();
        bundles.shrink_to_fit();
        tiles.push(Tile { members, bundles });
    }
    tiles
}

/// For each lane's point, axis by axis, the sum over its run of `share · δ / (dof + ‖δ‖²)`.
#[inline(always)]
fn pulls<S: Lanes, const N: usize>(
    simd: S,
    places: [Vector<S>; N],
    steps: &[u64],
    members: &[[f32; N]; MOST_MEMBERS],
    dof: f32,
) -> [Vector<S>; N] {
    let (axes, words) = (N.min(3), S::F32_LANES / 4);
    let mut sums = [Vector::splat(simd, 0.0); N];
    for step in steps.chunks_exact(2 * words) {
        prefetch(step.as_ptr().wrapping_add(LOOK_AHEAD / 2));
        // A read of each index would take too many loads, and parting long words too many instructions.
        let indices = match S::F32_LANES {
            MAX_LANES => read_indices::<u64>(&step[..words]),
            _ => read_indices::<u32>(bytemuck::cast_slice(&step[..words])),
        };
        let mut deltas = gather(
            simd,
            #[inline(always)]
            |lane| &members[usize::from(indices[lane])],
        );
        let mut spread = Vector::splat(simd, dof);
        for (delta, place) in deltas[..axes].iter_mut().zip(places) {
            *delta = place - *delta;
            spread = delta.mul_add(*delta, spread);
        }
        let pull = Vector::from_halves(simd, bytemuck::cast_slice(&step[words..])) / spread;
        for (sum, delta) in sums[..axes].iter_mut().zip(deltas) {
            *sum = pull.mul_add(delta, *sum);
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
    for (pair, axes) in axes.as_chunks_mut().0.iter_mut().enumerate() {
        *axes = Vector::gather_pairs(
            simd,
            #[inline(always)]
            |lane| point(lane).as_chunks().0[pair],
        );
    }
    axes
}
