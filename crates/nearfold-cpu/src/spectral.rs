//! The random walk on a graph, and blocks of vectors over it.
//!
//! Vertices are renumbered breadth first, which makes each component one range and keeps neighbours close. An order
//! grown in balls or patches is no faster.

use std::ops::Range;

use nearfold_core::backend::{Recurrence, Spectral, bytes_of};
use nearfold_core::{Context, Graph, Matrix, Result, pages};
use rayon::prelude::*;

use crate::device::Cpu;
use crate::locality::ranks;
use crate::parallel::{Disjoint, add_sums, reduce};
use crate::pool::{Team, pieces};
use crate::simd::{prefetch, with_simd};

/// Columns are handled in groups that the compiler keeps in vectors.
const GROUP: usize = 8;
type Group = [f32; GROUP];

const TASK_ROWS: usize = 1024;
const LEVEL_ROWS: usize = 256;
/// Edges come in bundles, which are summed apart, so that no addition waits for the one before.
const BUNDLE: usize = 4;
/// How many bundles ahead the neighbours' values are fetched.
const LOOK_AHEAD: usize = 12;

pub struct Walk {
    /// The graph's row for each vertex.
    order: Vec<u32>,
    /// Each component's first vertex, and the end of the last.
    starts: Vec<usize>,
    offsets: Vec<usize>,
    /// (vertex, probability). Each vertex's are padded to whole bundles, and the last by [`LOOK_AHEAD`].
    edges: Vec<(u32, f32)>,
    degrees: Vec<f32>,
}

impl Walk {
    fn new(graph: &Graph) -> Self {
        let (mut order, mut starts) = (Vec::with_capacity(graph.rows()), Vec::new());
        let mut seen = vec![false; graph.rows()];
        for root in 0..graph.rows() {
            if std::mem::replace(&mut seen[root], true) {
                continue;
            }
            let mut next = order.len();
            starts.push(next);
            order.push(root as u32);
            while next < order.len() {
                let level = std::mem::replace(&mut next, order.len())..order.len();
                let unseen = |rows: &[u32]| {
                    let columns = rows.iter().flat_map(|&row| graph.row(row as usize).0);
                    Vec::from_iter(columns.copied().filter(|&column| !seen[column as usize]))
                };
                // Fetching the rows takes the time, and threads can share that. The order is still that of a serial
                // search.
                let reached: Vec<_> = order[level].par_chunks(LEVEL_ROWS).map(unseen).collect();
                let is_new = |&row: &u32| !std::mem::replace(&mut seen[row as usize], true);
                order.extend(reached.into_iter().flatten().filter(is_new));
            }
        }
        starts.push(order.len());

        let ranks = ranks(&order);
        let bundles = |&row: &u32| graph.row(row as usize).0.len().div_ceil(BUNDLE).max(1);
        let mut offsets: Vec<usize> = [0].into_par_iter().chain(order.par_iter().map(bundles)).collect();
        (1..offsets.len()).for_each(|vertex| offsets[vertex] += offsets[vertex - 1]);
        let mut edges = vec![(0, 0.0); (offsets[order.len()] + LOOK_AHEAD) * BUNDLE];
        let shared = Disjoint::new(&mut edges);
        let fill = |(vertex, &row): (usize, &u32)| {
            let (columns, weights) = graph.row(row as usize);
            // SAFETY: the vertices' bundles were laid end to end.
            let edges = unsafe { shared.slice(offsets[vertex] * BUNDLE, bundles(&row) * BUNDLE) };
            edges.fill((vertex as u32, 0.0));
            edges[0].1 = 1.0;
            let degree = if columns.is_empty() { 1.0 } else { weights.iter().sum() };
            for ((edge, &column), weight) in edges.iter_mut().zip(columns).zip(weights) {
                *edge = (ranks[column as usize], weight / degree);
            }
            degree
        };
        let degrees = order.par_iter().enumerate().with_min_len(TASK_ROWS).map(fill).collect();
        Self { order, starts, offsets, edges, degrees }
    }

    /// One group of columns of `P · block`, at one vertex.
    #[inline(always)]
    fn step(&self, block: &[Group], groups: usize, vertex: usize, group: usize) -> Group {
        let (bundles, own) =
            (self.edges.as_chunks::<BUNDLE>().0, self.offsets[vertex]..self.offsets[vertex + 1]);
        assert!(group < groups && block.len() == self.order.len() * groups);
        let mut sums = [[0.0; GROUP]; 2];
        for (bundle, ahead) in bundles[own.clone()].iter().zip(&bundles[own.start + LOOK_AHEAD..]) {
            for (at, &(other, probability)) in bundle.iter().enumerate() {
                prefetch(block.as_ptr().wrapping_add(ahead[at].0 as usize * groups + group));
                // SAFETY: every edge ends at a vertex, and the block has `groups` for each.
                let values = unsafe { block.get_unchecked(other as usize * groups + group) };
                (0..GROUP).for_each(|column| sums[at % 2][column] += probability * values[column]);
            }
        }
        std::array::from_fn(|column| sums[0][column] + sums[1][column])
    }

    /// Replaces the vertices' `previous` rows by their next.
    #[inline(always)]
    fn recur(
        &self,
        step: Recurrence,
        current: &[Group],
        groups: usize,
        vertices: Range<usize>,
        previous: &mut [Group],
    ) {
        for (vertex, row) in vertices.zip(previous.chunks_exact_mut(groups)) {
            for (group, out) in row.iter_mut().enumerate() {
                let (walked, own) =
                    (self.step(current, groups, vertex, group), current[vertex * groups + group]);
                *out = std::array::from_fn(|at| {
                    step.walk * walked[at] + step.current * own[at] + step.previous * out[at]
                });
            }
        }
    }

    /// Calls `work(component, vertices, their rows)` over all of a block, in parallel.
    fn for_each_range(
        &self,
        team: &mut Team<'_>,
        block: &mut Matrix,
        work: impl Fn(usize, Range<usize>, &mut [f32]) + Sync,
    ) {
        let width = block.columns();
        team.for_each(pieces(block.values_mut(), TASK_ROWS * width), |task, rows| {
            let (first, end) = (task * TASK_ROWS, task * TASK_ROWS + rows.len() / width);
            let from = self.starts.partition_point(|&start| start <= first) - 1;
            for (component, ends) in
                (from..).zip(self.starts[from..].windows(2)).take_while(|(_, ends)| ends[0] < end)
            {
                let vertices = ends[0].max(first)..ends[1].min(end);
                work(
                    component,
                    vertices.clone(),
                    &mut rows[(vertices.start - first) * width..(vertices.end - first) * width],
                );
            }
        });
    }

    /// `XᵀDX` beside `XᵀDPX`, row after row.
    #[inline(always)]
    fn moments(&self, block: &Matrix, vertices: Range<usize>) -> Vec<f64> {
        let (width, groups) = (block.columns(), block.columns() / GROUP);
        let (mut sums, mut both) = (vec![0.0; 2 * width * width], vec![0.0; 2 * width]);
        for vertex in vertices {
            both.iter_mut().zip(block.row(vertex)).for_each(|(out, &value)| *out = f64::from(value));
            for (group, out) in both[width..].as_chunks_mut::<GROUP>().0.iter_mut().enumerate() {
                *out = self.step(block.values().as_chunks().0, groups, vertex, group).map(f64::from);
            }
            for (sums, &value) in sums.chunks_exact_mut(2 * width).zip(block.row(vertex)) {
                let weight = f64::from(value) * f64::from(self.degrees[vertex]);
                sums.iter_mut().zip(&both).for_each(|(sum, value)| *sum += weight * value);
            }
        }
        sums
    }
}

impl Spectral for Cpu {
    type Walk = Walk;
    type Block = Matrix;

    fn walk(&self, graph: &Graph) -> Result<Walk> {
        self.install(|| Ok(Walk::new(graph)))
    }

    fn component_sizes(&self, walk: &Walk) -> Vec<usize> {
        walk.starts.windows(2).map(|ends| ends[1] - ends[0]).collect()
    }

    fn pack_block(&self, walk: &Walk, matrix: &Matrix) -> Result<Matrix> {
        let mut block = pages::matrix(matrix.rows(), matrix.columns() + 1);
        self.refill_block(walk, &mut block, 1, matrix).map(|()| block)
    }

    fn refill_block(&self, walk: &Walk, block: &mut Matrix, first: usize, matrix: &Matrix) -> Result<()> {
        let width = block.columns();
        let rows = block.values_mut().par_chunks_mut(width).zip(&walk.order).with_min_len(TASK_ROWS);
        self.install(|| {
            rows.for_each(|(out, &row)| {
                out[0] = 1.0;
                out[first..].copy_from_slice(&matrix.row(row as usize)[..width - first]);
            });
        });
        Ok(())
    }

    fn unpack_block(&self, walk: &Walk, block: &Matrix, columns: usize) -> Result<Matrix> {
        let (ranks, mut layout) = (ranks(&walk.order), vec![0.0; block.rows() * columns]);
        let rows = layout.par_chunks_mut(columns).zip(ranks).with_min_len(TASK_ROWS);
        self.install(|| {
            rows.for_each(|(out, vertex)| out.copy_from_slice(&block.row(vertex as usize)[..columns]))
        });
        Matrix::new(layout, block.rows(), columns)
    }

    fn filter(&self, walk: &Walk, block: &mut Matrix, steps: &[Recurrence], _: Context<'_>) -> Result<()> {
        let groups = block.columns() / GROUP;
        let mut previous = pages::matrix(block.rows(), block.columns());
        self.with_team(block.rows(), |team| {
            for step in steps.chunks_exact(walk.starts.len() - 1) {
                let current: &[Group] = block.values().as_chunks().0;
                walk.for_each_range(team, &mut previous, |component, vertices, rows| {
                    let (step, rows) = (step[component], rows.as_chunks_mut().0);
                    // With a constant, an edge's address needs no product.
                    with_simd!(self.simd, |_simd| match groups {
                        1 => walk.recur(step, current, 1, vertices, rows),
                        _ => walk.recur(step, current, groups, vertices, rows),
                    });
                });
                std::mem::swap(block, &mut previous);
            }
        });
        Ok(())
    }

    fn moments(&self, walk: &Walk, block: &Matrix) -> Result<(Vec<f64>, Vec<f64>)> {
        let leaf =
            |vertices: Range<usize>| with_simd!(self.simd, |_simd| walk.moments(block, vertices.clone()));
        let components =
            walk.starts.par_windows(2).map(|ends| reduce(ends[0]..ends[1], TASK_ROWS, &leaf, &add_sums));
        let sums: Vec<Vec<f64>> = self.install(|| components.collect());
        let half = |side: usize| {
            let rows = sums.iter().flat_map(|sums| sums.chunks_exact(block.columns()).skip(side).step_by(2));
            rows.flatten().copied().collect()
        };
        Ok((half(0), half(1)))
    }

    fn rotate(&self, walk: &Walk, block: &mut Matrix, rotations: &[f32]) -> Result<()> {
        let width = block.columns();
        self.with_team(block.rows(), |team| {
            walk.for_each_range(team, block, |component, _, rows| {
                let rotation = &rotations[component * width * width..][..width * width];
                let mut before = vec![0.0; width];
                for row in rows.chunks_exact_mut(width) {
                    before.copy_from_slice(row);
                    for (group, out) in row.as_chunks_mut::<GROUP>().0.iter_mut().enumerate() {
                        let mut sum = [0.0; GROUP];
                        for (value, factors) in before.iter().zip(rotation.chunks_exact(width)) {
                            let factors: &Group = &factors.as_chunks().0[group];
                            (0..GROUP).for_each(|column| sum[column] += value * factors[column]);
                        }
                        *out = sum;
                    }
                }
            });
        });
        Ok(())
    }

    /// The walk, and the two blocks of `width` columns that a filter alternates between.
    fn spectral_bytes(&self, rows: usize, k: usize, width: usize) -> f64 {
        let edges = bytes_of::<(u32, f32)>((2 * k + BUNDLE - 1) as f64);
        // Its place in `order`, its rank, its offset and its degree.
        let vertex = size_of::<u32>() + size_of::<u32>() + size_of::<usize>() + size_of::<f32>();
        rows as f64 * (edges + vertex as f64 + 2.0 * bytes_of::<f32>(width as f64))
    }
}
