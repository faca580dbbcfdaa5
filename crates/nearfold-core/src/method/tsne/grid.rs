//! Fits the repulsion's mesh to a layout. Sizes and spacings come in steps, so that a spectrum lasts.

use crate::backend::{Bounds, Grid};

/// A spline reaches one node below a point and two above.
const BORDER_NODES: usize = 4;
/// While the layout is tiny, a finer mesh than this loses its forces to cancellation in `f32`.
const FINEST_SPACING: f32 = 0.1;
/// Room for an edge that was standing still to start moving.
const SLACK: f32 = 1.0;
/// How much the spacing grows at a time once the largest mesh is too small.
const COARSENING: f32 = 1.2;

/// Where the layout may reach by the next reading. `earlier` is the last reading under the same forces, and the ratio of
/// the iterations ahead to those since then. Without it, the layout may double.
pub(super) fn forecast(now: Bounds, earlier: Option<(Bounds, f32)>) -> Bounds {
    let mut room = now;
    for axis in 0..2 {
        let half = (now.max[axis] - now.min[axis]) / 2.0;
        let growth = |moved: Option<f32>| SLACK + moved.map_or(half, |moved| 1.5 * moved.max(0.0));
        room.min[axis] -= growth(earlier.map(|(earlier, times)| times * (earlier.min[axis] - now.min[axis])));
        room.max[axis] += growth(earlier.map(|(earlier, times)| times * (now.max[axis] - earlier.max[axis])));
    }
    room
}

/// The smallest mesh, among `sizes`, that covers `room` at `spacing` or finer; or else the largest, coarsened.
pub fn fit_grid(room: Bounds, mut spacing: f32, sizes: &[usize]) -> Grid {
    let extent = (room.max[0] - room.min[0]).max(room.max[1] - room.min[1]);
    let covers = |nodes: usize, spacing: f32| (nodes - BORDER_NODES) as f32 * spacing >= extent;
    let nodes = sizes.iter().copied().find(|&nodes| covers(nodes, spacing)).unwrap_or(sizes[sizes.len() - 1]);
    while spacing / 2.0 >= FINEST_SPACING && covers(nodes, spacing / 2.0) {
        spacing /= 2.0;
    }
    while !covers(nodes, spacing) {
        spacing *= COARSENING;
    }
    let origin = [0, 1].map(|axis| (room.min[axis] + room.max[axis] - (nodes - 1) as f32 * spacing) / 2.0);
    Grid { nodes, spacing, origin }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mesh_holds_every_spline_at_any_extent() {
        for (extent, nodes, spacing) in
            [(1e-4, 64, 0.1), (20.0, 64, 0.4), (30.0, 128, 0.4), (55.0, 128, 0.48)]
        {
            let room = Bounds { min: [3.0, -1.0], max: [3.0 + extent, -1.0 + extent / 2.0] };
            let grid = fit_grid(room, 0.4, &[64, 128]);
            assert!(grid.nodes == nodes && (grid.spacing - spacing).abs() < 1e-6, "{grid:?}");
            for axis in 0..2 {
                let node = |edge: f32| (edge - grid.origin[axis]) / grid.spacing;
                assert!(node(room.min[axis]) >= 1.0 && node(room.max[axis]) < (grid.nodes - 2) as f32);
            }
        }
    }
}
