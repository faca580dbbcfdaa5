//! Finds where a class can be named: where it is dense, and mostly alone. Mixed classes have no such place.
//!
//! Only the bins that a class occupies are visited, so the time grows with the rows and not with the classes.

use std::cmp::Reverse;

use crate::drawing::shapes::Position;

/// The bins along the map's longer side.
const BINS: usize = 65;
const GRID: usize = BINS + 1;
/// A bin has this many cells along a side, in which a small class is told from its neighbours.
const CELLS: usize = 8;
const FINE_GRID: usize = GRID * CELLS;

/// Density is counted this many bins to each side: about the size of a small cluster.
const REACH: usize = 3;

/// A place is central if much of its class is within this many bins.
const WIDE_REACH: usize = 8;

/// A class is named only where it has this share of the points.
const OWN_SHARE: f64 = 0.6;

/// A name may move off its class's peak, to a free place, down to this share of the peak's density.
const OFF_PEAK: f64 = 0.3;
const MOST_PEAKS: usize = 64;

/// The core of a small class is this share of its points.
const CORE: f64 = 0.4;

/// Fewer points are no group.
const MIN_POINTS: u64 = 5;

/// A count of points, and the sums of their cells' coordinates.
type Moments = [u64; 3];
type Cell = [usize; 2];

pub(super) struct Anchors {
    cell_size: f32,
    /// For each corner of a cell, the number of points above and to the left of it.
    totals: Vec<u32>,
    /// Of one class at a time.
    bins: Vec<Moments>,
}

impl Anchors {
    /// `places` are those of all classes, in a box whose longer side is `size`.
    pub(super) fn new(places: impl Iterator<Item = Position>, size: f32) -> Self {
        const SIDE: usize = FINE_GRID + 1;
        let cell_size = size.max(1.0) / (BINS * CELLS) as f32;
        let mut anchors = Self { cell_size, totals: vec![0; SIDE * SIDE], bins: vec![[0; 3]; GRID * GRID] };
        for place in places {
            let [x, y] = anchors.cell(place);
            anchors.totals[(y + 1) * SIDE + x + 1] += 1;
        }
        for y in 1..SIDE {
            let mut in_line = 0;
            for at in y * SIDE..(y + 1) * SIDE {
                in_line += anchors.totals[at];
                anchors.totals[at] = anchors.totals[at - SIDE] + in_line;
            }
        }
        anchors
    }

    /// The places for the name of a class with these `members`, the densest and most central first.
    pub(super) fn of(&mut self, members: &[Position]) -> Vec<Position> {
        let cells = Vec::from_iter(members.iter().map(|&place| self.cell(place)));
        let mut occupied = Vec::new();
        for &[x, y] in &cells {
            let bin = y / CELLS * GRID + x / CELLS;
            occupied.extend((self.bins[bin][0] == 0).then_some(bin));
            add(&mut self.bins[bin], [1, x as u64, y as u64]);
        }
        let mut peaks = Vec::from_iter(occupied.iter().map(|&bin| (self.around(bin, REACH), bin)));
        let densest = peaks.iter().map(|&(own, bin)| (own[0], self.bins[bin][0], bin)).max();
        let (most, _, densest) = densest.unwrap_or_default();
        let fewest = MIN_POINTS.max((OFF_PEAK * most as f64) as u64);
        peaks.retain(|&([count, ..], bin)| {
            let [low, high] =
                [0, 1].map(|end| [bin % GRID, bin / GRID].map(|at| span(at, REACH)[end] * CELLS));
            count >= fewest && count as f64 >= OWN_SHARE * f64::from(self.all_within(low, high))
        });
        peaks.sort_by_cached_key(|&(own, bin)| {
            (Reverse(own[0].isqrt() * self.around(bin, WIDE_REACH)[0]), bin)
        });
        let mut found = Vec::from_iter(peaks.iter().take(MOST_PEAKS).map(|&(own, _)| centre(own)));
        if found.is_empty() && most >= MIN_POINTS {
            let starts = [1, 0].map(|reach| centre(self.around(densest, reach)));
            found.extend(starts.into_iter().find(|&start| self.is_own_core(start, &cells)));
        }
        occupied.into_iter().for_each(|bin| self.bins[bin] = [0; 3]);
        found.into_iter().map(|cell| cell.map(|part| (part as f32 + 0.5) * self.cell_size)).collect()
    }

    /// Whether a class that is small among its neighbours has the square around its core mostly to itself.
    fn is_own_core(&self, [x, y]: Cell, cells: &[Cell]) -> bool {
        let mut distances =
            Vec::from_iter(cells.iter().map(|cell| cell[0].abs_diff(x).max(cell[1].abs_diff(y))));
        let rank = ((CORE * cells.len() as f64) as usize).max(MIN_POINTS as usize - 1);
        let reach = *distances.select_nth_unstable(rank).1;
        let own = distances.iter().filter(|&&distance| distance <= reach).count();
        let (low, high) =
            ([x, y].map(|at| at.saturating_sub(reach)), [x, y].map(|at| (at + reach + 1).min(FINE_GRID)));
        own as f64 >= OWN_SHARE * f64::from(self.all_within(low, high))
    }

    fn cell(&self, place: Position) -> Cell {
        place.map(|part| ((part / self.cell_size) as usize).min(FINE_GRID - 1))
    }

    /// The points of all classes from one corner of the cells to another.
    fn all_within(&self, [left, top]: Cell, [right, bottom]: Cell) -> u32 {
        let total = |x: usize, y: usize| self.totals[y * (FINE_GRID + 1) + x];
        (total(right, bottom) - total(left, bottom)) - (total(right, top) - total(left, top))
    }

    fn around(&self, bin: usize, reach: usize) -> Moments {
        let ([left, right], [top, bottom]) = (span(bin % GRID, reach), span(bin / GRID, reach));
        let mut total = Moments::default();
        for line in top..bottom {
            self.bins[line * GRID..][left..right].iter().for_each(|&part| add(&mut total, part));
        }
        total
    }
}

fn span(at: usize, reach: usize) -> [usize; 2] {
    [at.saturating_sub(reach), (at + reach + 1).min(GRID)]
}

fn centre([count, x, y]: Moments) -> Cell {
    [x, y].map(|sum| ((sum + count / 2) / count) as usize)
}

fn add(total: &mut Moments, part: Moments) {
    total.iter_mut().zip(part).for_each(|(total, part)| *total += part);
}
