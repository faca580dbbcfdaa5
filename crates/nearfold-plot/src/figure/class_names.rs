//! Writes the classes' names on the map, so that colour is not the only cue: the largest first, and as many as fit.
//!
//! A name goes on its class. If it would hide the class or an island, or touch another name, it goes beside it.

use std::cmp::Reverse;

use super::anchors::Anchors;
use super::bounds::Bounds;
use super::islands::Islands;
use super::paint::Paint;
use crate::coloring::{Coloring, Role};
use crate::drawing::font;
use crate::drawing::points::Scatter;
use crate::drawing::shapes::{Anchor, HALO, INK, Position, SMALL_TEXT, Shape, Text, add};
use crate::palette::{self, Color};

/// Far more than fit, so only the largest classes need be tried.
const MOST_TRIED: usize = 3000;

/// With more, the names are smaller, and have their classes' colours to tell which of several near them is meant.
const FEW_CLASSES: usize = 40;
/// Of 255.
const LIGHTEST_TEXT: f32 = 95.0;

/// Half the height of a name with its halo, in ems.
const HALF_HEIGHT: f32 = 0.6;

/// From a class's anchor to a name beside it, in ems. The first needs no leader line.
const DISTANCES: [f32; 5] = [0.25, 0.7, 1.3, 2.1, 3.2];
const DIRECTIONS: [Position; 8] =
    [[0.0, -1.0], [0.0, 1.0], [1.0, 0.0], [-1.0, 0.0], [1.0, -1.0], [-1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]];

/// A name goes this many ems farther to lie on blank paper.
const COST_OF_COVER: f32 = 4.0;

/// As a share of the map's size.
const LONGEST_LEADER: f32 = 0.08;
const LEADER: Color = palette::rgb(0x595959);
const LEADER_WIDTH: f32 = 1.5;

struct Placer {
    frame: Bounds,
    size: f32,
    radius: f32,
    /// From an anchor to its name, in ems.
    farthest: f32,
    islands: Islands,
    names: Vec<Bounds>,
    leaders: Vec<[Position; 2]>,
}

/// From the top left of the points, and inside the `frame`.
pub(super) fn draw(scatter: &Scatter, paint: &Paint<'_>, frame: Bounds, size: f32) -> Vec<Shape> {
    let Coloring::Classes { classes, colors, .. } = &paint.coloring else { return Vec::new() };
    if classes.names.len() < 2 {
        return Vec::new();
    }
    let places = |rows: Vec<u32>| Vec::from_iter(rows.into_iter().map(|row| scatter.places[row as usize]));
    let mut all = Vec::from_iter(classes.members().into_iter().map(places).enumerate());
    all.retain(|&(class, _)| paint.roles[class] == Role::Class);
    all.sort_by_key(|(_, members)| Reverse(members.len()));
    let (members, map_size) =
        (all.iter().map(|class| &class.1[..]), scatter.extent[0].max(scatter.extent[1]));
    let mut anchors = Anchors::new(members.clone().flatten().copied(), map_size);

    let is_crowded = all.len() > FEW_CLASSES;
    let size = if is_crowded { SMALL_TEXT } else { size };
    let mut placer = Placer {
        frame,
        size,
        radius: scatter.radius,
        farthest: (LONGEST_LEADER * map_size / size).max(DISTANCES[2]),
        islands: Islands::new(members, scatter),
        names: Vec::new(),
        leaders: Vec::new(),
    };
    let mut texts = Vec::new();
    for (class, members) in all.iter().take(MOST_TRIED) {
        let (peaks, mut labels) =
            (anchors.of(members), vec![paint.label(*class), paint.label_with(*class, 1)]);
        labels.dedup();
        texts.extend(labels.iter().find_map(|label| {
            let text = font::fitted(label, size, frame.size()[0] - 2.0 * HALO);
            let bounds =
                placer.place([font::width(&text, size) / 2.0 + HALO, HALF_HEIGHT * size], &peaks, members)?;
            let color = if is_crowded { legible(colors[*class]) } else { INK };
            Some(Shape::Text(Text {
                size,
                color,
                has_halo: true,
                ..Text::new(text, bounds.centre(), Anchor::Middle)
            }))
        }));
    }
    let leaders = placer.leaders.iter().map(|&[from, to]| Shape::stroke(from, to, LEADER_WIDTH, LEADER));
    leaders.chain(texts).collect()
}

/// The colour, darkened until it can be read on white.
fn legible(color: Color) -> Color {
    let [red, green, blue] = color.map(f32::from);
    let luma = 0.299 * red + 0.587 * green + 0.114 * blue;
    palette::mix(color, [0; 3], (1.0 - LIGHTEST_TEXT / luma).max(0.0))
}

impl Placer {
    /// Takes room for a name that reaches `half` to each side.
    fn place(&mut self, half: [f32; 2], peaks: &[Position], members: &[Position]) -> Option<Bounds> {
        let on_class = |&peak: &Position| {
            let bounds = self.frame.holding(peak, half);
            let is_open = self.is_free(bounds) && self.islands.cover(bounds).is_some();
            let under =
                if is_open { members.iter().filter(|&&member| bounds.contains(member)).count() } else { 0 };
            (under > 0).then_some((bounds, 2 * under > members.len()))
        };
        let (bounds, leader) = match peaks.iter().find_map(on_class) {
            Some((bounds, false)) => (bounds, None),
            // On other classes, it would hide as much and say less.
            Some((bounds, true)) => self.beside(half, peaks[0], members, 0.25).unwrap_or((bounds, None)),
            None => self.beside(half, *peaks.first()?, members, 1.0)?,
        };
        self.islands.hide(bounds);
        self.names.push(bounds);
        self.leaders.extend(leader);
        Some(bounds)
    }

    /// The best box near the `peak` of which at most a share lies on points, with its leader line.
    fn beside(
        &self,
        half: [f32; 2],
        peak: Position,
        members: &[Position],
        most_cover: f32,
    ) -> Option<(Bounds, Option<[Position; 2]>)> {
        // Ties are broken by position, so that the order of the rows changes nothing.
        let key = |&&member: &&Position| (distance(member, peak).to_bits(), member.map(f32::to_bits));
        let anchor = *members.iter().min_by_key(key)?;
        if self.names.iter().any(|name| name.contains(anchor)) {
            return None;
        }
        let mut best = (f32::INFINITY, None);
        for (ems, direction) in
            DISTANCES.into_iter().flat_map(|ems| DIRECTIONS.map(|direction| (ems, direction)))
        {
            if ems >= best.0 || ems > self.farthest {
                break;
            }
            let gap = (self.radius + ems * self.size) / direction[0].hypot(direction[1]);
            let centre = add(anchor, [0, 1].map(|axis| direction[axis] * (half[axis] + gap)));
            let bounds = self.frame.holding(centre, half);
            let end = bounds.nearest(anchor);
            if distance(anchor, end) <= self.radius || !self.is_free(bounds) {
                continue;
            }
            let Some(cover) = self.islands.cover(bounds).filter(|&cover| cover <= most_cover) else {
                continue;
            };
            let cost = ems + COST_OF_COVER * cover;
            if cost < best.0 && self.is_clear([anchor, end]) {
                best = (cost, Some((bounds, (ems > DISTANCES[0]).then_some([anchor, end]))));
            }
        }
        best.1
    }

    fn is_clear(&self, leader: [Position; 2]) -> bool {
        !self.names.iter().any(|name| name.is_crossed(leader[0], leader[1]))
            && !self.leaders.iter().any(|&other| parts(leader, other) && parts(other, leader))
    }

    fn is_free(&self, bounds: Bounds) -> bool {
        // Names on one line need a space between them.
        let spaced = Bounds { low: add(bounds.low, [-HALO, 0.0]), high: add(bounds.high, [HALO, 0.0]) };
        !self.names.iter().any(|name| name.overlaps(spaced))
            && !self.leaders.iter().any(|&[from, to]| bounds.is_crossed(from, to))
    }
}

fn distance(a: Position, b: Position) -> f32 {
    (a[0] - b[0]).hypot(a[1] - b[1])
}

/// Whether the `ends` lie on either side of the line through two places.
fn parts([from, to]: [Position; 2], ends: [Position; 2]) -> bool {
    let side = |[x, y]: Position| (to[0] - from[0]) * (y - from[1]) - (to[1] - from[1]) * (x - from[0]);
    side(ends[0]) * side(ends[1]) < 0.0
}
