//! Finds where to write each class's name, so that nothing rests on colour alone: where it is densest.

use std::cmp::Reverse;

use crate::coloring::Coloring;
use crate::font;
use crate::shapes::{HALO, Place, TEXT_SIZE};
use crate::view::MAP_SIZE;

/// With more classes, the names would hide the map.
const MOST_NAMES: usize = 40;

const CELL: usize = 20;
const GRID: usize = MAP_SIZE as usize / CELL + 1;

/// Density is counted this many cells to each side: about the size of a small cluster.
const REACH: usize = 3;

/// A place is central if much of its class is within this many cells.
const WIDE_REACH: usize = 8;

/// A class is named only where it has this share of the points; mixed classes have no place of their own.
const OWN_SHARE: f64 = 0.6;

/// A name may move off its class's peak, to a free place, down to this share of the peak's density.
const OFF_PEAK: f64 = 0.3;

/// A name would hide a smaller group.
const FEWEST_POINTS: u64 = 5;

/// Names this far apart in height do not touch.
const LINE: f32 = 1.3 * TEXT_SIZE;

/// The number of points, and the sums of their coordinates.
type Tally = [u64; 3];

/// A class's name, centred on one of its rows, which it can follow when the page's view changes.
pub(crate) struct Name {
    pub text: String,
    pub row: usize,
    /// Lines down from that row, or up: not 0 if the name would otherwise hide most of its class.
    pub shift: i8,
}

impl Name {
    pub(crate) fn place(&self, places: &[Place]) -> Place {
        [places[self.row][0], places[self.row][1] + f32::from(self.shift) * LINE]
    }
}

/// `places` are fitted to [`MAP_SIZE`].
pub(crate) fn place(places: &[Place], coloring: &Coloring<'_>) -> Vec<Name> {
    let Coloring::Classes { classes, .. } = coloring else { return Vec::new() };
    if !(2..=MOST_NAMES).contains(&classes.names.len()) {
        return Vec::new();
    }
    let mut grids = vec![vec![Tally::default(); GRID * GRID]; classes.names.len()];
    let mut everyone = vec![Tally::default(); GRID * GRID];
    let mut members = vec![Vec::new(); classes.names.len()];
    for (row, (&[x, y], &class)) in places.iter().zip(&classes.of_row).enumerate() {
        let (cell, tally) = (y as usize / CELL * GRID + x as usize / CELL, [1, x as u64, y as u64]);
        add(&mut grids[class as usize][cell], tally);
        add(&mut everyone[cell], tally);
        members[class as usize].push(row);
    }
    let mut names: Vec<Name> = Vec::new();
    for (class, name) in classes.names.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
        let text = font::shortened(name);
        let half = |text: &str| font::width(text, TEXT_SIZE) / 2.0 + 2.0 * HALO;
        let taken: Vec<_> =
            names.iter().map(|name| (name.place(places), half(&name.text) + half(&text))).collect();
        let is_free = |&[x, y]: &Place| {
            taken.iter().all(|(at, reach)| (at[0] - x).abs() > *reach || (at[1] - y).abs() > LINE)
        };
        let Some([x, y]) = peaks(&grids[class], &everyone).find(is_free) else { continue };
        // Ties go by place, so that the order of the rows changes nothing.
        let key = |&&row: &&usize| {
            let [across, down] = [places[row][0] - x, places[row][1] - y];
            [across * across + down * down, across, down].map(f32::to_bits)
        };
        let nearest = members[class].iter().filter(|&&row| is_free(&places[row])).min_by_key(key);
        let Some(&row) = nearest else { continue };
        let ([x, y], reach) = (places[row], half(&text));
        let is_under =
            |&&row: &&usize| (places[row][0] - x).abs() < reach && (places[row][1] - y).abs() < LINE / 2.0;
        let hides = 2 * members[class].iter().filter(is_under).count() > members[class].len();
        let beside = Name { text, row, shift: if y > LINE { -1 } else { 1 } };
        names.push(if hides && is_free(&beside.place(places)) {
            beside
        } else {
            Name { shift: 0, ..beside }
        });
    }
    names
}

/// Where a class is dense and mostly alone, the densest and most central first.
fn peaks(class: &[Tally], everyone: &[Tally]) -> impl Iterator<Item = Place> + use<> {
    let mut tallies: Vec<_> = (0..GRID * GRID).map(|cell| (around(class, cell, REACH), cell)).collect();
    let most = tallies.iter().map(|(own, _)| own[0]).max().unwrap_or(0);
    let fewest = FEWEST_POINTS.max((OFF_PEAK * most as f64) as u64);
    tallies.retain(|&([count, ..], cell)| {
        count >= fewest && count as f64 >= OWN_SHARE * around(everyone, cell, REACH)[0] as f64
    });
    tallies.sort_by_cached_key(|&(own, cell)| Reverse(own[0].isqrt() * around(class, cell, WIDE_REACH)[0]));
    tallies.into_iter().map(|([count, x, y], _)| [(x / count) as f32, (y / count) as f32])
}

fn add(total: &mut Tally, part: Tally) {
    total.iter_mut().zip(part).for_each(|(total, part)| *total += part);
}

fn around(grid: &[Tally], cell: usize, reach: usize) -> Tally {
    let span = |at: usize| at.saturating_sub(reach)..(at + reach + 1).min(GRID);
    let mut total = Tally::default();
    for row in span(cell / GRID) {
        span(cell % GRID).for_each(|column| add(&mut total, grid[row * GRID + column]));
    }
    total
}
