//! Finds where to write each class's name, so that colour is not the only cue. It goes where the class is densest.

use std::cmp::Reverse;

use crate::coloring::Coloring;
use crate::font;
use crate::shapes::{HALO, Position, TEXT_SIZE};
use crate::view::MAP_SIZE;

/// With more classes, the names would hide the map.
const MAX_NAMES: usize = 40;

const BIN: usize = 20;
const GRID: usize = MAP_SIZE as usize / BIN + 1;

/// Density is counted this many bins to each side: about the size of a small cluster.
const REACH: usize = 3;

/// A place is central if much of its class is within this many bins.
const WIDE_REACH: usize = 8;

/// A class is named only where it has this share of the points; mixed classes have no place of their own.
const OWN_SHARE: f64 = 0.6;

/// A name may move off its class's peak, to a free place, down to this share of the peak's density.
const OFF_PEAK: f64 = 0.3;

/// A name would hide a smaller group.
const MIN_POINTS: u64 = 5;

/// Names this far apart in height do not touch.
const LINE: f32 = 1.3 * TEXT_SIZE;

/// The number of points, and the sums of their coordinates.
type Moments = [u64; 3];

/// A class's name, centred on one of its rows, which it can follow when the page's view changes.
pub(crate) struct Name {
    pub text: String,
    pub row: usize,
    /// Lines down from that row, or up: not 0 if the name would otherwise hide most of its class.
    pub shift: i8,
}

impl Name {
    pub(crate) fn place(&self, places: &[Position]) -> Position {
        [places[self.row][0], places[self.row][1] + f32::from(self.shift) * LINE]
    }
}

/// `places` are fitted to [`MAP_SIZE`].
pub(crate) fn place(places: &[Position], coloring: &Coloring<'_>) -> Vec<Name> {
    let Coloring::Classes { classes, .. } = coloring else { return Vec::new() };
    if !(2..=MAX_NAMES).contains(&classes.names.len()) {
        return Vec::new();
    }
    let mut grids = vec![vec![Moments::default(); GRID * GRID]; classes.names.len()];
    let mut all_classes = vec![Moments::default(); GRID * GRID];
    let mut members = vec![Vec::new(); classes.names.len()];
    for (row, (&[x, y], &class)) in places.iter().zip(&classes.of_row).enumerate() {
        let (bin, moments) = (y as usize / BIN * GRID + x as usize / BIN, [1, x as u64, y as u64]);
        add(&mut grids[class as usize][bin], moments);
        add(&mut all_classes[bin], moments);
        members[class as usize].push(row);
    }
    let mut names: Vec<Name> = Vec::new();
    for (class, name) in classes.names.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
        let text = font::shortened(name);
        let half = |text: &str| font::width(text, TEXT_SIZE) / 2.0 + 2.0 * HALO;
        let taken: Vec<_> =
            names.iter().map(|name| (name.place(places), half(&name.text) + half(&text))).collect();
        let is_free = |&[x, y]: &Position| {
            taken.iter().all(|(at, reach)| (at[0] - x).abs() > *reach || (at[1] - y).abs() > LINE)
        };
        let Some([x, y]) = peaks(&grids[class], &all_classes).find(is_free) else { continue };
        // Ties are broken by position, so that the order of the rows changes nothing.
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
fn peaks(class: &[Moments], all_classes: &[Moments]) -> impl Iterator<Item = Position> + use<> {
    let mut candidates: Vec<_> = (0..GRID * GRID).map(|bin| (around(class, bin, REACH), bin)).collect();
    let most = candidates.iter().map(|(own, _)| own[0]).max().unwrap_or(0);
    let fewest = MIN_POINTS.max((OFF_PEAK * most as f64) as u64);
    candidates.retain(|&([count, ..], bin)| {
        count >= fewest && count as f64 >= OWN_SHARE * around(all_classes, bin, REACH)[0] as f64
    });
    candidates.sort_by_cached_key(|&(own, bin)| Reverse(own[0].isqrt() * around(class, bin, WIDE_REACH)[0]));
    candidates.into_iter().map(|([count, x, y], _)| [(x / count) as f32, (y / count) as f32])
}

fn add(total: &mut Moments, part: Moments) {
    total.iter_mut().zip(part).for_each(|(total, part)| *total += part);
}

fn around(grid: &[Moments], bin: usize, reach: usize) -> Moments {
    let span = |at: usize| at.saturating_sub(reach)..(at + reach + 1).min(GRID);
    let mut total = Moments::default();
    for row in span(bin / GRID) {
        span(bin % GRID).for_each(|column| add(&mut total, grid[row * GRID + column]));
    }
    total
}
