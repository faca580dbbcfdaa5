//! Decides when to read the layout's bounds, and fits a mesh that lasts until the next reading.
//!
//! A GPU idles during a reading. So while the forces stay the same, one reading may serve several recentrings.

use super::grid::{fit_grid, forecast};
use super::schedule::RECENTRING_INTERVAL;
use crate::backend::{Bounds, Grid};

/// The most iterations that a reading serves.
const MAX_REACH: usize = 5 * RECENTRING_INTERVAL;
/// A narrower map is still collapsed, and may grow many times over.
const MIN_EXTENT: f32 = 4.0;
/// Where readings are worth skipping, a mesh of up to so many nodes a side takes no longer than a smaller one.
const FREE_NODES: usize = 256;

/// The meshes to choose from.
#[derive(Clone, Copy)]
pub(super) struct Meshes {
    pub spacing: f32,
    pub sizes: &'static [usize],
}

pub(super) struct Readings {
    /// `None` if the repulsion needs no mesh.
    meshes: Option<Meshes>,
    may_skip: bool,
    /// The last reading under the present forces, and its iteration.
    last: Option<(Bounds, usize)>,
    /// The iteration of the first such.
    first: usize,
    /// The last reading serves the iterations before this one.
    end: usize,
}

impl Readings {
    pub fn new(meshes: Option<Meshes>, may_skip: bool) -> Self {
        Self { meshes, may_skip, last: None, first: 0, end: 0 }
    }

    /// From now on, every recentring has a reading.
    pub fn stop_skipping(&mut self) {
        (self.may_skip, self.end) = (false, 0);
    }

    /// The forces jump, so the map's growth so far says nothing.
    pub fn forget(&mut self) {
        (self.last, self.end) = (None, 0);
    }

    pub fn is_due(&self, done: usize) -> bool {
        done >= self.end
    }

    /// Takes the `bounds` after so many iterations are `done`. The forces stay the same until `steady_until`.
    pub fn take(&mut self, bounds: Bounds, done: usize, steady_until: usize) -> Option<Grid> {
        let earlier = self.last.replace((bounds, done));
        self.first = if earlier.is_some() { self.first } else { done };
        let grid_for = |Meshes { spacing, sizes }, reach: usize| {
            let earlier =
                earlier.map(|(earlier, then)| (earlier, reach as f32 / (done - then).max(1) as f32));
            fit_grid(forecast(bounds, earlier), spacing, sizes)
        };
        let is_spread = (0..2).any(|axis| bounds.max[axis] - bounds.min[axis] >= MIN_EXTENT);
        // Growth speeds up at first, so a forecast reaches no further than half the time that it rests on.
        let longest = MAX_REACH.min((done - self.first) / 2).min(steady_until.saturating_sub(done));
        let longest = if self.may_skip && is_spread { longest / RECENTRING_INTERVAL } else { 0 };
        let mut reaches = (2..=longest).rev().map(|intervals| intervals * RECENTRING_INTERVAL);
        let Some(meshes) = self.meshes else {
            self.end = done + reaches.next().unwrap_or(0);
            return None;
        };
        let next = grid_for(meshes, RECENTRING_INTERVAL);
        let costs_no_more = |(_, far): &(usize, Grid)| {
            far.nodes <= next.nodes.max(FREE_NODES) && far.spacing <= next.spacing.max(meshes.spacing)
        };
        // With twice the room, since it is further ahead.
        let mut longer = reaches.map(|reach| (reach, grid_for(meshes, 2 * reach)));
        let (reach, grid) = longer.find(costs_no_more).unwrap_or((0, next));
        self.end = done + reach;
        Some(grid)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MESHES: Meshes =
        Meshes { spacing: 0.4, sizes: &[64, 128, 192, 256, 320, 384, 512, 640, 768, 1024] };

    /// Follows a map of this `radius` through 500 iterations. Returns the readings and the largest mesh.
    fn follow(radius: fn(f32) -> f32, may_skip: bool) -> (usize, usize) {
        let (mut readings, mut grids) = (Readings::new(Some(MESHES), may_skip), Vec::new());
        for done in 0..500_usize {
            let now = radius(done as f32);
            if done.is_multiple_of(RECENTRING_INTERVAL) && readings.is_due(done) {
                grids.extend(readings.take(Bounds { min: [-now; 2], max: [now; 2] }, done, 500));
            }
            let Grid { nodes, spacing, origin } = grids[grids.len() - 1];
            let node = |edge: f32| (edge - origin[0]) / spacing;
            assert!(node(-now) >= 1.0 && node(now) < (nodes - 2) as f32, "outside after {done} iterations");
        }
        (grids.len(), grids.iter().map(|grid| grid.nodes).max().unwrap())
    }

    #[test]
    fn fewer_readings_keep_a_growing_map_inside_no_larger_a_mesh() {
        let growths: [fn(f32) -> f32; 3] = [
            |done| 20.0 + 4.0 * done.sqrt(),
            |done| 10.0 + done * done / 2000.0,
            // Collapsed for long, as weak structure is under exaggeration.
            |done| 12.0 / (1.0 + ((260.0 - done) / 20.0).exp()),
        ];
        for radius in growths {
            let ((all, usual), (few, largest)) = (follow(radius, false), follow(radius, true));
            assert!(
                all == 50 && few < 40 && largest <= usual.max(FREE_NODES),
                "{few} readings, {largest} nodes"
            );
        }
    }

    #[test]
    fn no_reading_serves_beyond_a_change_of_forces() {
        let (mut readings, bounds) =
            (Readings::new(Some(MESHES), true), Bounds { min: [-9.0; 2], max: [9.0; 2] });
        readings.take(bounds, 0, 235);
        readings.take(bounds, 200, 235);
        assert!(!readings.is_due(220) && readings.is_due(230));
        readings.stop_skipping();
        readings.take(bounds, 210, 900);
        assert!(readings.is_due(220));
    }
}
