//! The two passes over the rows: one sums them by cluster, and one subtracts their batches' effects.
//!
//! Memberships are never stored. Each pass works them out a tile at a time, from the rows as last corrected.

use nearfold_core::{Context, MatrixView, Result};
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::cells::{Cells, Frame};
use super::clusters::Clusters;
use super::groups::{Groups, Piece};
use super::kernels::{
    UNROLL, add_product, add_scaled, add_transposed_product, normalize, padded, saturate, softmax,
    squared_length,
};
use super::ridge::Table;

/// A tile and its memberships stay in a core's cache.
const TILE_ROWS: usize = 64;
/// Pieces that are summed before their sums are added up.
const WAVE: usize = 128;
/// The most tasks that run at once, so that the memory does not depend on the machine.
const TASKS: usize = 32;
/// A smaller batch's moves count for less, since a single row that changes cluster would stand out.
const STEADY_ROWS: usize = 500;

/// What a pass sums in each cluster.
#[derive(Clone, Copy, PartialEq)]
pub enum Summand {
    /// The directions of the sample's corrected rows.
    Directions,
    /// All original rows, for each term.
    Original,
    /// All corrected rows.
    Corrected,
}

pub struct Totals {
    /// Each group's sum of memberships of each cluster.
    pub counts: Vec<f32>,
    /// Sums weighted by membership, in the frame. Only [`Summand::Original`] has terms beyond the intercept.
    pub sums: Table,
    /// Like `counts`, of the squared memberships and of the weighted squared lengths. Only [`Summand::Original`] has any.
    pub squares: [Vec<f32>; 2],
}

pub fn sum(cells: &Cells<'_>, clusters: &Clusters, summand: Summand, context: Context<'_>) -> Result<Totals> {
    let (groups, width) = (cells.groups, cells.frame.width());
    let pieces = if summand == Summand::Directions { &groups.sample } else { &groups.all };
    let terms = if summand == Summand::Original { groups.sizes.len() } else { 1 };
    let mut sums = Table::zeros(clusters.count, terms, width);
    let [mut counts, mut memberships, mut lengths] =
        [(); 3].map(|()| vec![0.0; groups.count() * clusters.count]);
    for (at, wave) in pieces.chunks(WAVE).enumerate() {
        context.report(at * WAVE, pieces.len())?;
        let of_piece = |piece| Arch::new().dispatch(Sum { cells, clusters, summand, piece });
        let parts: Vec<_> = wave.par_iter().with_min_len(wave.len().div_ceil(TASKS)).map(of_piece).collect();
        for (piece, (part_counts, part_sums)) in wave.iter().zip(parts) {
            let add = |totals: &mut [f32], parts: &[f32]| {
                totals.iter_mut().zip(parts).for_each(|(total, part)| *total += piece.weight * part);
            };
            for (totals, parts) in [&mut counts, &mut memberships, &mut lengths].into_iter().zip(&part_counts)
            {
                add(&mut totals[piece.group * clusters.count..][..clusters.count], parts);
            }
            for &term in groups.terms(piece.group).iter().filter(|&&term| (term as usize) < terms) {
                for (cluster, part) in part_sums.chunks_exact(width).take(clusters.count).enumerate() {
                    add(sums.row_mut(cluster, term as usize), part);
                }
            }
        }
    }
    Ok(Totals { counts, sums, squares: [memberships, lengths] })
}

/// Corrects the original rows anew. Returns how far that moved the least settled batch, relative to the rows' length.
pub fn subtract(
    cells: &mut Cells<'_>,
    clusters: &Clusters,
    effects: &Table,
    context: Context<'_>,
) -> Result<f64> {
    let (original, groups, frame) = (cells.original, cells.groups, cells.frame);
    let (mut rest, mut moves, mut lengths) = (&mut cells.corrected[..], vec![0.0; groups.sizes.len()], 0.0);
    for (at, wave) in groups.all.chunks(WAVE).enumerate() {
        context.report(at * WAVE, groups.all.len())?;
        let tasks = Vec::from_iter(wave.iter().map(|piece| {
            let corrected = rest.split_off_mut(..piece.places.len()).expect("the pieces cover the rows");
            Subtract { original, corrected, groups, frame, clusters, effects, piece }
        }));
        let tasks = tasks.into_par_iter().with_min_len(wave.len().div_ceil(TASKS));
        let parts: Vec<_> = tasks.map(|task| Arch::new().dispatch(task)).collect();
        for (piece, (moved, length)) in wave.iter().zip(parts) {
            groups.batches(piece.group).iter().for_each(|&batch| moves[batch as usize] += moved);
            lengths += length;
        }
    }
    let mean_moves =
        moves.iter().zip(&groups.sizes).map(|(moved, &size)| moved / size.max(STEADY_ROWS) as f64);
    Ok((mean_moves.fold(0.0, f64::max) * original.rows() as f64 / lengths.max(f64::MIN_POSITIVE)).sqrt())
}

/// The most scratch space that a pass over so many pieces takes.
pub fn bytes(pieces: usize, columns: usize, clusters: usize) -> usize {
    let (width, stride) = (padded(columns), padded(clusters));
    let part = 4 * (clusters.next_multiple_of(UNROLL) * width + 3 * stride) + size_of::<Subtract<'_, '_>>();
    let tile = 4 * (TILE_ROWS * (3 * width + stride) + 4 * stride);
    pieces.min(WAVE) * part + pieces.min(TASKS) * tile
}

/// Some rows of one group.
struct Tile<'a> {
    clusters: &'a Clusters,
    frame: &'a Frame,
    biases: Vec<f32>,
    rows: Vec<f32>,
    memberships: Vec<f32>,
}

impl<'a> Tile<'a> {
    fn new(clusters: &'a Clusters, frame: &'a Frame, groups: &Groups, piece: &Piece) -> Self {
        let rows = piece.places.len().min(TILE_ROWS).next_multiple_of(UNROLL);
        let (rows, memberships) = (vec![0.0; rows * frame.width()], vec![0.0; rows * clusters.stride()]);
        Self { clusters, frame, biases: clusters.biases(groups.batches(piece.group)), rows, memberships }
    }

    /// Takes rows as they are.
    #[inline(always)]
    fn copy<'r>(&mut self, rows: impl Iterator<Item = &'r [f32]>) {
        // A loop of copies alone has many rows on their way from memory at once.
        for (row, copy) in rows.zip(self.rows.chunks_exact_mut(self.frame.width())) {
            copy[..row.len()].copy_from_slice(row);
        }
    }

    /// Brings the first `count` rows into the frame.
    #[inline(always)]
    fn enter<S: Simd>(&mut self, simd: S, count: usize) {
        for row in self.rows.chunks_exact_mut(self.frame.width()).take(count) {
            self.frame.enter_in_place(simd, row);
        }
    }

    #[inline(always)]
    fn load<'r, S: Simd>(&mut self, simd: S, rows: impl ExactSizeIterator<Item = &'r [f32]>) {
        let count = rows.len();
        self.copy(rows);
        self.enter(simd, count);
    }

    /// Turns the first `count` rows into directions, and finds their memberships.
    #[inline(always)]
    fn assign<S: Simd>(&mut self, simd: S, count: usize) {
        let (width, stride) = (self.frame.width(), self.clusters.stride());
        for row in self.rows.chunks_exact_mut(width).take(count) {
            normalize(simd, row);
        }
        let memberships = &mut self.memberships[..count.next_multiple_of(UNROLL) * stride];
        for row in memberships.chunks_exact_mut(stride) {
            row.copy_from_slice(&self.biases);
        }
        add_product(simd, memberships, (&self.rows, width), (&self.clusters.slopes, stride));
        for row in memberships.chunks_exact_mut(stride) {
            softmax(simd, row);
        }
    }
}

struct Sum<'a, 'c> {
    cells: &'a Cells<'c>,
    clusters: &'a Clusters,
    summand: Summand,
    piece: &'a Piece,
}

impl WithSimd for Sum<'_, '_> {
    /// Each cluster's count and squares, and its sum.
    type Output = ([Vec<f32>; 3], Vec<f32>);

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self { cells, clusters, summand, piece } = self;
        let (width, stride) = (cells.frame.width(), clusters.stride());
        let mut tile = Tile::new(clusters, cells.frame, cells.groups, piece);
        let [mut counts, mut squares, mut lengths] = [(); 3].map(|()| vec![0.0; stride]);
        let mut sums = vec![0.0; clusters.count.next_multiple_of(UNROLL) * width];
        let order = cells.groups.order[piece.places.clone()].chunks(TILE_ROWS);
        for (corrected, order) in cells.corrected[piece.places.clone()].chunks(TILE_ROWS).zip(order) {
            tile.load(simd, corrected.iter().map(|row| &**row));
            tile.assign(simd, order.len());
            match summand {
                Summand::Directions => {}
                Summand::Original => {
                    tile.load(simd, order.iter().map(|&row| cells.original.row(row as usize)))
                }
                Summand::Corrected => tile.load(simd, corrected.iter().map(|row| &**row)),
            }
            let memberships = &tile.memberships[..order.len() * stride];
            for (shares, row) in memberships.chunks_exact(stride).zip(tile.rows.chunks_exact(width)) {
                add_scaled(simd, &mut counts, 1.0, shares);
                if summand == Summand::Original {
                    squares.iter_mut().zip(shares).for_each(|(sum, share)| *sum += share * share);
                    add_scaled(simd, &mut lengths, squared_length(simd, row), shares);
                }
            }
            add_transposed_product(simd, &mut sums, (memberships, stride), (&tile.rows, width));
        }
        ([counts, squares, lengths], sums)
    }
}

struct Subtract<'a, 'c> {
    original: MatrixView<'a>,
    corrected: &'a mut [&'c mut [f32]],
    groups: &'a Groups,
    frame: &'a Frame,
    clusters: &'a Clusters,
    effects: &'a Table,
    piece: &'a Piece,
}

impl WithSimd for Subtract<'_, '_> {
    /// The sums of the rows' squared moves and squared lengths.
    type Output = (f64, f64);

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self { original, corrected, groups, frame, clusters, effects, piece } = self;
        let (width, stride) = (frame.width(), clusters.stride());
        let mut summed = vec![0.0; clusters.count * width];
        for &batch in groups.batches(piece.group) {
            for (cluster, sum) in summed.chunks_exact_mut(width).enumerate() {
                add_scaled(simd, sum, 1.0, effects.row(cluster, batch as usize));
            }
        }
        let mut tile = Tile::new(clusters, frame, groups, piece);
        let (mut before, mut shifts, mut moved, mut length) =
            (tile.rows.clone(), tile.rows.clone(), 0.0, 0.0);
        let order = groups.order[piece.places.clone()].chunks(TILE_ROWS);
        for (corrected, order) in corrected.chunks_mut(TILE_ROWS).zip(order) {
            let (used, unrolled) = (order.len() * width, order.len().next_multiple_of(UNROLL) * width);
            tile.load(simd, corrected.iter().map(|row| &**row));
            before.copy_from_slice(&tile.rows);
            tile.assign(simd, order.len());

            shifts.fill(0.0);
            add_product(simd, &mut shifts[..unrolled], (&tile.memberships, stride), (&summed, width));
            // In the input's own frame, so that a row without an effect keeps its bits.
            tile.copy(order.iter().map(|&row| original.row(row as usize)));
            add_scaled(simd, &mut tile.rows[..used], -2.0 * frame.half_unit, &shifts);
            saturate(simd, &mut tile.rows[..used]);
            for (corrected, row) in corrected.iter_mut().zip(tile.rows.chunks_exact(width)) {
                corrected.copy_from_slice(&row[..original.columns()]);
            }

            tile.enter(simd, order.len());
            add_scaled(simd, &mut before[..used], -1.0, &tile.rows);
            moved += f64::from(squared_length(simd, &before[..used]));
            length += f64::from(squared_length(simd, &tile.rows[..used]));
        }
        (moved, length)
    }
}
