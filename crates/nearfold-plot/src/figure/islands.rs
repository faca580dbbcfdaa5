//! The islands of a map, and how much of each its names have hidden. An island is a group of touching cells with points.

use super::bounds::Bounds;
use crate::drawing::points::Scatter;
use crate::drawing::shapes::Position;

/// A cell's side, unless the points are larger.
const CELL: f32 = 6.0;

/// Names may hide this share of an island's points.
const MOST_HIDDEN: f32 = 0.35;

/// A name may lie on a speck: fewer points than this share of all, within these limits.
const SPECK_SHARE: f32 = 1.0 / 1500.0;
const SPECK_POINTS: [u32; 2] = [3, 20];
/// It is no speck if it holds one in so many of a class's rows.
const PART_OF_A_CLASS: usize = 4;

/// A cell with less than this share of the usual count is sea, or the strays of a large map would join every island.
const SEA_LEVEL: f32 = 0.03;
const HIGHEST_SEA: u32 = 2;

const SEA: usize = usize::MAX;

pub(super) struct Islands {
    cell_size: f32,
    grid: [usize; 2],
    /// For each cell, its points that are still in view, and its island.
    counts: Vec<u32>,
    of_cell: Vec<usize>,
    /// For each island, how many more of its points may be hidden.
    spare: Vec<u32>,
}

impl Islands {
    /// `classes` has the places of each class's rows, which are among the scatter's.
    pub(super) fn new<'a>(classes: impl Iterator<Item = &'a [Position]> + Clone, scatter: &Scatter) -> Self {
        let cell_size = CELL.max(1.5 * scatter.radius).min(3.0 * CELL);
        let grid = scatter.extent.map(|side| (side / cell_size) as usize + 1);
        let cell = |place: &Position| {
            let [x, y] = [0, 1].map(|axis| ((place[axis] / cell_size) as usize).min(grid[axis] - 1));
            y * grid[0] + x
        };
        let mut counts = vec![0_u32; grid[0] * grid[1]];
        classes.clone().flatten().for_each(|place| counts[cell(place)] += 1);
        let points = counts.iter().sum::<u32>() as f32;
        let usual = points / counts.iter().filter(|&&count| count > 0).count() as f32;
        let sea_level = ((SEA_LEVEL * usual) as u32).min(HIGHEST_SEA);
        let mut islands =
            Self { cell_size, grid, of_cell: vec![SEA; counts.len()], counts, spare: Vec::new() };
        for start in 0..islands.counts.len() {
            if islands.counts[start] > sea_level && islands.of_cell[start] == SEA {
                islands.flood(start, sea_level);
            }
        }

        let speck = ((SPECK_SHARE * points) as u32).clamp(SPECK_POINTS[0], SPECK_POINTS[1]);
        let mut is_kept = Vec::from_iter(islands.spare.iter().map(|&points| points >= speck));
        for members in classes.filter(|members| members.len() < PART_OF_A_CLASS * speck as usize) {
            let mut homes = Vec::from_iter(members.iter().map(|place| islands.of_cell[cell(place)]));
            homes.sort_unstable();
            for part in homes.chunk_by(|a, b| a == b).filter(|part| part[0] != SEA) {
                is_kept[part[0]] |= PART_OF_A_CLASS * part.len() >= members.len();
            }
        }
        for (spare, _) in islands.spare.iter_mut().zip(is_kept).filter(|island| island.1) {
            *spare = (MOST_HIDDEN * *spare as f32) as u32;
        }
        islands
    }

    /// Adds the island that has this cell, with all its points to spare.
    fn flood(&mut self, start: usize, sea_level: u32) {
        let (island, [width, height], mut pending, mut points) =
            (self.spare.len(), self.grid, vec![start], 0);
        self.of_cell[start] = island;
        while let Some(cell) = pending.pop() {
            points += self.counts[cell];
            let near = |at: usize, end: usize| at.saturating_sub(1)..(at + 2).min(end);
            for next in
                near(cell / width, height).flat_map(|y| near(cell % width, width).map(move |x| y * width + x))
            {
                if self.counts[next] > sea_level && self.of_cell[next] == SEA {
                    self.of_cell[next] = island;
                    pending.push(next);
                }
            }
        }
        self.spare.push(points);
    }

    /// The share of the box that lies on points, unless it would hide too much of an island.
    pub(super) fn cover(&self, bounds: Bounds) -> Option<f32> {
        let (mut hidden, mut cells) = (Vec::<(usize, u32)>::new(), 0.0);
        for cell in self.cells(bounds).filter(|&cell| self.of_cell[cell] != SEA) {
            let island = self.of_cell[cell];
            let at = hidden.iter().position(|earlier| earlier.0 == island).unwrap_or_else(|| {
                hidden.push((island, 0));
                hidden.len() - 1
            });
            hidden[at].1 += self.counts[cell];
            if hidden[at].1 > self.spare[island] {
                return None;
            }
            cells += 1.0;
        }
        let [width, height] = bounds.size();
        Some((cells * self.cell_size.powi(2) / (width * height)).min(1.0))
    }

    pub(super) fn hide(&mut self, bounds: Bounds) {
        for cell in self.cells(bounds) {
            if let Some(spare) = self.spare.get_mut(self.of_cell[cell]) {
                *spare = spare.saturating_sub(std::mem::take(&mut self.counts[cell]));
            }
        }
    }

    /// Those that the box touches.
    fn cells(&self, Bounds { low, high }: Bounds) -> impl Iterator<Item = usize> + use<> {
        let [across, down] = [0, 1].map(|axis| {
            (low[axis] / self.cell_size) as usize
                ..((high[axis] / self.cell_size).ceil() as usize).min(self.grid[axis])
        });
        let width = self.grid[0];
        down.flat_map(move |y| across.clone().map(move |x| y * width + x))
    }
}
