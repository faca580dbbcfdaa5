//! The forces on a block of vertices. Vector lanes take one vertex's edges, or its negatives.
//!
//! A force is a long chain of dependent steps, and vertices have few vectors each. So the block's vectors form
//! one list, taken in batches, and each step runs over a whole batch: gaps, then powers, then sums.

use nearfold_core::backend::{UmapEpoch, UmapForces};
use nearfold_core::{Graph, Matrix};

use crate::simd::{Aligned, Lanes, Vector, prefetch};

pub(super) const BLOCK_ROWS: usize = 128;
/// Vectors in a batch.
const BATCH: usize = 32;
/// Powers whose steps are interleaved.
const ABREAST: usize = 4;

/// What every vertex reads in one epoch.
pub(super) struct Scene<'a> {
    pub forces: UmapForces,
    pub epoch: UmapEpoch,
    pub points: &'a Matrix,
    pub pool: &'a [f32],
}

pub(super) struct Block {
    /// In the graph's numbering.
    rows: Vec<u32>,
    /// The vertex of each vector of edges. A vertex's last one is padded with weights of 0.
    owners: Vec<u8>,
    targets: Vec<u32>,
    weights: Vec<f32>,
    /// For each group of negatives: its vertex, and its place among that vertex's groups.
    draws: Vec<[u8; 2]>,
    /// The weight of each vertex's negatives.
    pushes: Vec<f32>,
    /// Adam's running mean and mean square of each coordinate's force.
    means: Vec<f32>,
    squares: Vec<f32>,
}

pub(super) struct Scratch {
    gaps: Aligned,
    squares: Aligned,
    powers: Aligned,
    /// A vector for each coordinate of the block.
    sums: Aligned,
    /// The block's points, each coordinate in every lane.
    own: Aligned,
}

impl Scratch {
    pub fn new(lanes: usize, dims: usize) -> Self {
        let sizes = [BATCH * dims, BATCH, BATCH, BLOCK_ROWS * dims, BLOCK_ROWS * dims];
        let [gaps, squares, powers, sums, own] = sizes.map(|vectors| Aligned::zeroed(vectors * lanes));
        Self { gaps, squares, powers, sums, own }
    }
}

impl Block {
    pub fn new(
        graph: &Graph,
        rows: &[u32],
        ranks: &[u32],
        lanes: usize,
        dims: usize,
        forces: &UmapForces,
    ) -> Self {
        let padded = rows.iter().map(|&row| graph.row(row as usize).0.len().next_multiple_of(lanes)).sum();
        let (mut targets, mut weights) = (Vec::with_capacity(padded), Vec::with_capacity(padded));
        let (mut owners, mut draws, mut pushes) =
            (Vec::with_capacity(padded / lanes), Vec::new(), Vec::new());
        for (&row, vertex) in rows.iter().zip(0..) {
            let (columns, strengths) = graph.row(row as usize);
            targets.extend(columns.iter().map(|&column| ranks[column as usize]));
            weights.extend(strengths);
            targets.resize(targets.len().next_multiple_of(lanes), ranks[row as usize]);
            weights.resize(targets.len(), 0.0);
            owners.resize(targets.len() / lanes, vertex);
            let degree: f32 = strengths.iter().sum();
            let negatives = forces.negatives(degree);
            draws.extend((0..negatives / UmapForces::GROUP).map(|place| [vertex, place as u8]));
            pushes.push(forces.negative_rate * degree / negatives as f32);
        }
        let zeros = || vec![0.0; rows.len() * dims];
        Self {
            rows: rows.to_vec(),
            owners,
            targets,
            weights,
            draws,
            pushes,
            means: zeros(),
            squares: zeros(),
        }
    }

    /// Writes each vertex's `g` to `out`.
    #[inline(always)]
    pub fn write_forces<S: Lanes>(
        &self,
        simd: S,
        dims: usize,
        scene: &Scene<'_>,
        own: &[f32],
        scratch: &mut Scratch,
        out: &mut [f32],
    ) {
        let mut batch = Batch {
            simd,
            dims,
            own: &mut scratch.own.vectors(simd)[..BLOCK_ROWS * dims],
            gaps: &mut scratch.gaps.vectors(simd)[..BATCH * dims],
            squares: &mut scratch.squares.vectors(simd)[..BATCH],
            powers: &mut scratch.powers.vectors(simd)[..BATCH],
            sums: &mut scratch.sums.vectors(simd)[..BLOCK_ROWS * dims],
        };
        batch.own.iter_mut().zip(own).for_each(|(lanes, &along)| *lanes = Vector::splat(simd, along));
        batch.sums.fill(Vector::splat(simd, 0.0));
        // Pushes come first, since their sum is weighed as a whole.
        let windows = self.windows(scene);
        self.add_pushes(scene, &windows, &mut batch);
        let strength = 2.0 * scene.forces.b * scene.forces.repulsion * scene.epoch.push_share;
        for (sums, push) in batch.sums.chunks_exact_mut(dims).zip(&self.pushes) {
            sums.iter_mut().for_each(|sum| *sum = *sum * Vector::splat(simd, push * strength));
        }
        self.add_pulls(scene, &mut batch);
        out.iter_mut().zip(batch.sums).for_each(|(out, sums)| *out = sums.sum());
    }

    /// Where each vertex's negatives start in the pool.
    #[inline(always)]
    fn windows(&self, scene: &Scene<'_>) -> [usize; BLOCK_ROWS] {
        let mut windows = [0; BLOCK_ROWS];
        for (window, &row) in windows.iter_mut().zip(&self.rows) {
            *window = scene.epoch.window(row, scene.points.rows());
        }
        windows
    }

    #[inline(always)]
    fn add_pulls<S: Lanes>(&self, scene: &Scene<'_>, batch: &mut Batch<'_, S>) {
        let (simd, lanes, dims, points) = (batch.simd, S::F32_LANES, batch.dims, scene.points.values());
        let edges = self.targets.chunks(BATCH * lanes).zip(self.weights.chunks(BATCH * lanes));
        for (owners, (targets, weights)) in self.owners.chunks(BATCH).zip(edges) {
            for ((at, &owner), targets) in (0..BATCH).zip(owners).zip(targets.chunks_exact(lanes)) {
                prefetch(targets.as_ptr().wrapping_add(BATCH * lanes));
                prefetch(weights.as_ptr().wrapping_add(at * lanes));
                if dims == 2 {
                    let others = Vector::gather_pairs(
                        simd,
                        #[inline(always)]
                        |lane| {
                            // SAFETY: every target is a vertex, and there are as many points.
                            unsafe { *points.as_chunks().0.get_unchecked(targets[lane] as usize) }
                        },
                    );
                    batch.measure(
                        at,
                        owner,
                        #[inline(always)]
                        |axis| others[axis],
                    );
                } else {
                    batch.measure(
                        at,
                        owner,
                        #[inline(always)]
                        |axis| Vector::from_fn(simd, |lane| points[targets[lane] as usize * dims + axis]),
                    );
                }
            }
            batch.raise(owners.len(), scene.forces.b);
            let (a, strength) =
                (Vector::splat(simd, scene.forces.a), Vector::splat(simd, -4.0 * scene.forces.b));
            for ((at, &owner), weights) in (0..BATCH).zip(owners).zip(weights.chunks_exact(lanes)) {
                let (square, t) = (batch.squares[at], a * batch.powers[at]);
                let pull = Vector::load(simd, weights) * strength * t / t.mul_add(square, square);
                for axis in 0..dims {
                    let sum = &mut batch.sums[usize::from(owner) % BLOCK_ROWS * dims + axis];
                    *sum = pull.mul_add(batch.gaps[at * dims + axis], *sum);
                }
            }
        }
    }

    /// In units of `2b · repulsion`.
    #[inline(always)]
    fn add_pushes<S: Lanes>(
        &self,
        scene: &Scene<'_>,
        windows: &[usize; BLOCK_ROWS],
        batch: &mut Batch<'_, S>,
    ) {
        let (simd, dims, forces) = (batch.simd, batch.dims, &scene.forces);
        let (length, vectors) = (scene.pool.len() / dims, UmapForces::GROUP / S::F32_LANES);
        let first_entry = |&[owner, place]: &[u8; 2]| {
            windows[usize::from(owner) % BLOCK_ROWS] + usize::from(place) * UmapForces::GROUP
        };
        let [a, one, softening, clip] =
            [forces.a, 1.0, UmapForces::SOFTENING, UmapForces::CLIP / (2.0 * forces.b * forces.repulsion)]
                .map(|value| Vector::splat(simd, value));
        let mut coming = self.draws.iter().skip(BATCH / vectors);
        for draws in self.draws.chunks(BATCH / vectors) {
            for (first, draw) in (0..BATCH / vectors).map(|group| group * vectors).zip(draws) {
                let entry = first_entry(draw);
                assert!(entry + UmapForces::GROUP <= length);
                for vector in 0..vectors {
                    batch.measure(
                        first + vector,
                        draw[0],
                        #[inline(always)]
                        |axis| {
                            let from = axis * length + entry + vector * S::F32_LANES;
                            // SAFETY: each axis is `length` long, and the group ends within it.
                            Vector::load(simd, unsafe { scene.pool.get_unchecked(from..from + S::F32_LANES) })
                        },
                    );
                }
            }
            batch.raise(draws.len() * vectors, forces.b);
            for (first, &[owner, _]) in (0..BATCH / vectors).map(|group| group * vectors).zip(draws) {
                if let Some(last) = coming.next().map(|draw| first_entry(draw) + UmapForces::GROUP - 1) {
                    for axis in 0..dims {
                        prefetch(scene.pool.as_ptr().wrapping_add(axis * length + last));
                        prefetch(
                            scene.pool.as_ptr().wrapping_add(axis * length + last + 1 - UmapForces::GROUP),
                        );
                    }
                }
                let (squares, powers) =
                    (&batch.squares[first..][..vectors], &batch.powers[first..][..vectors]);
                let (gaps, mut pushes) =
                    (&batch.gaps[first * dims..][..vectors * dims], [one; UmapForces::GROUP]);
                for at in 0..vectors {
                    pushes[at] = one / ((squares[at] + softening) * a.mul_add(powers[at], one));
                }
                for (axis, sum) in
                    batch.sums[usize::from(owner) % BLOCK_ROWS * dims..][..dims].iter_mut().enumerate()
                {
                    let mut total = (pushes[0] * gaps[axis]).max(-clip).min(clip);
                    for at in 1..vectors {
                        total = total + (pushes[at] * gaps[at * dims + axis]).max(-clip).min(clip);
                    }
                    *sum = *sum + total;
                }
            }
        }
    }

    /// Replaces the forces in `next` by the moved points.
    #[inline(always)]
    pub fn descend(&mut self, step: f32, own: &[f32], next: &mut [f32]) {
        for (((next, own), mean), square) in
            next.iter_mut().zip(own).zip(&mut self.means).zip(&mut self.squares)
        {
            *mean = UmapForces::BETA_1 * *mean + (1.0 - UmapForces::BETA_1) * *next;
            *square = UmapForces::BETA_2 * *square + (1.0 - UmapForces::BETA_2) * *next * *next;
            *next = own + step * *mean / (square.sqrt() + UmapForces::EPSILON);
        }
    }
}

/// A block's scratch space, in use.
struct Batch<'a, S: Lanes> {
    simd: S,
    dims: usize,
    own: &'a mut [Vector<S>],
    gaps: &'a mut [Vector<S>],
    squares: &'a mut [Vector<S>],
    powers: &'a mut [Vector<S>],
    sums: &'a mut [Vector<S>],
}

impl<S: Lanes> Batch<'_, S> {
    /// Stores `δ` and `s = ‖δ‖² + TINY`, from the other points' coordinates on each axis.
    #[inline(always)]
    fn measure(&mut self, at: usize, owner: u8, others: impl Fn(usize) -> Vector<S>) {
        let mut square = Vector::splat(self.simd, UmapForces::TINY);
        for axis in 0..self.dims {
            let gap = self.own[usize::from(owner) % BLOCK_ROWS * self.dims + axis] - others(axis);
            self.gaps[at * self.dims + axis] = gap;
            square = gap.mul_add(gap, square);
        }
        self.squares[at] = square;
    }

    /// Finds `sᵇ` for at least the first `count` vectors.
    #[inline(always)]
    fn raise(&mut self, count: usize, b: f32) {
        let groups = self.squares.as_chunks::<ABREAST>().0.iter().zip(self.powers.as_chunks_mut().0);
        for (&squares, powers) in groups.take(count.div_ceil(ABREAST)) {
            *powers = Vector::rough_powers(squares, b);
        }
    }
}
