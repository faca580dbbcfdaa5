//! t-SNE's repulsion from a mesh, with the convolution summed node by node instead of transformed.

use std::collections::{BTreeMap, BTreeSet};

use nearfold_core::backend::Grid;

use super::{Rows, from_fn};

/// The filter that undoes two splines falls by 2 − √3 a node, so it is below 1e-8 beyond this many.
const REACH: isize = 18;

/// `Σ_j q_ij² (y_i − y_j)` for each row, and `Z`.
pub fn repulsion(layout: &Rows, grid: &Grid) -> (Rows, f64) {
    let stencils: Vec<_> = layout.iter().map(|point| stencil(point, grid)).collect();
    let mut charges = BTreeMap::new();
    for (node, [weight, ..]) in stencils.iter().flatten() {
        *charges.entry(*node).or_insert(0.0) += weight;
    }
    let charges: Vec<([usize; 2], f64)> = charges.into_iter().collect();
    let kernel = kernel(grid, &charges);
    let potential_at = |at: [usize; 2]| -> f64 {
        charges
            .iter()
            .map(|(node, charge)| charge * kernel[at[0].abs_diff(node[0])][at[1].abs_diff(node[1])])
            .sum()
    };
    let potentials: BTreeMap<_, _> = charges.iter().map(|&(node, _)| (node, potential_at(node))).collect();
    let read = |row: usize, part: usize| -> f64 {
        stencils[row].iter().map(|(node, weights)| weights[part] * potentials[node]).sum()
    };
    let normalizer = (0..layout.len()).map(|row| read(row, 0) - 1.0).sum();
    (from_fn(layout.len(), 2, |row, axis| -read(row, 1 + axis) / 2.0), normalizer)
}

/// A point's 16 nodes, each with its weight and that weight's derivatives along the two axes.
fn stencil(point: &[f64], grid: &Grid) -> Vec<([usize; 2], [f64; 3])> {
    let spacing = f64::from(grid.spacing);
    let [across, up] = [0, 1].map(|axis| {
        let last = (grid.nodes - 2) as f64 - 1.0 / 1024.0;
        let u = ((point[axis] - f64::from(grid.origin[axis])) / spacing).clamp(1.0, last);
        (u as usize - 1..=u as usize + 2).map(move |node| (node, spline(u - node as f64)))
    });
    let mut nodes = Vec::new();
    for (a, (x, slope_x)) in across {
        for (b, (y, slope_y)) in up.clone() {
            nodes.push(([a, b], [x * y, slope_x * y / spacing, x * slope_y / spacing]));
        }
    }
    nodes
}

/// The cubic B-spline and its derivative.
fn spline(x: f64) -> (f64, f64) {
    let (outer, inner) = ((2.0 - x.abs()).max(0.0), (1.0 - x.abs()).max(0.0));
    ((outer.powi(3) - 4.0 * inner.powi(3)) / 6.0, -x.signum() * (outer.powi(2) - 4.0 * inner.powi(2)) / 2.0)
}

/// `1 / (1 + r²)` on the torus of side `2 · nodes`, deconvolved by both splines, by offset in nodes.
fn kernel(grid: &Grid, charges: &[([usize; 2], f64)]) -> Rows {
    let side = 2 * grid.nodes as isize;
    let filter: Vec<f64> = (-REACH..=REACH).map(sharpening).collect();
    let sharpened = |centre: usize, value: &dyn Fn(usize) -> f64| -> f64 {
        let folded = |offset: isize| offset.abs().min(side - offset.abs()).unsigned_abs();
        (-REACH..=REACH).zip(&filter).map(|(shift, tap)| tap * value(folded(centre as isize + shift))).sum()
    };
    // Only offsets between charged nodes are filled in, since the largest meshes have millions of others.
    let [across, up] = [0, 1].map(|axis| {
        let lines: BTreeSet<usize> = charges.iter().map(|(node, _)| node[axis]).collect();
        lines.iter().flat_map(|&a| lines.iter().map(move |&b| a.abs_diff(b))).collect::<BTreeSet<_>>()
    });
    let plain = |a: usize, b: usize| 1.0 / (1.0 + (a * a + b * b) as f64 * f64::from(grid.spacing).powi(2));
    let mut kernel = vec![Vec::new(); grid.nodes];
    for &a in &across {
        let half_done: Vec<f64> = (0..=grid.nodes).map(|b| sharpened(a, &|a| plain(a, b))).collect();
        kernel[a] = vec![f64::NAN; grid.nodes];
        up.iter().for_each(|&b| kernel[a][b] = sharpened(b, &|b| half_done[b]));
    }
    kernel
}

/// One tap of the inverse transform of one over the square of the spline's spectrum.
fn sharpening(shift: isize) -> f64 {
    const FREQUENCIES: usize = 256;
    let term = |frequency: usize| {
        let angle = std::f64::consts::TAU * frequency as f64 / FREQUENCIES as f64;
        (angle * shift as f64).cos() / ((2.0 + angle.cos()) / 3.0).powi(2)
    };
    (0..FREQUENCIES).map(term).sum::<f64>() / FREQUENCIES as f64
}
