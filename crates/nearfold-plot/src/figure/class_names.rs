//! Writes the classes' names on the map, so that colour is not the only cue: the largest first, and as many as fit.
//!
//! A name goes on its class. If it would hide the class or an island, or touch another name, it goes beside it.

use std::cmp::Reverse;

use super::anchors::Anchors;
use super::bounds::Bounds;
use super::islands::Islands;
use super::paint::Paint;
use crate::coloring::Role;
use crate::drawing::font;
use crate::drawing::points::Scatter;
use crate::drawing::shapes::{Anchor, HALO, Position, Shape, Text, add};
use crate::palette::{self, Color};

/// Far more than fit, so only the largest classes need be tried.
const MOST_TRIED: usize = 3000;

/// Half the height of a name with its halo, in ems.
const HALF_HEIGHT: f32 = 0.6;

/// From a class's anchor to a name beside it, in ems. The first needs no leader line.
const DISTANCES: [f32; 5] = [0.25, 0.7, 1.3, 2.1, 3.2];
const DIRECTIONS: [Position; 8] =
    [[0.0, -1.0], [0.0, 1.0], [1.0, 0.0], [-1.0, 0.0], [1.0, -1.0], [-1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]];

/// A name goes this many ems farther to lie on blank paper.
const COST_OF_COVER: f32 = 4.0;

const LEADER: Color = palette::rgb(0x595959);
const LEADER_WIDTH: f32 = 1.5;

struct Placer {
    frame: Bounds,
    size: f32,
    radius: f32,
    islands: Islands,
    names: Vec<Bounds>,
    leaders: Vec<[Position; 2]>,
}

/// From the top left of the points, and inside the `frame`.
pub(super) fn draw(scatter: &Scatter, paint: &Paint<'_>, frame: Bounds, size: f32) -> Vec<Shape> {
    let Some(classes) = paint.classes().filter(|classes| classes.names.len() > 1) else { return Vec::new() };
    let is_class = |class: usize| paint.roles[class] == Role::Class;
    let places =
        scatter.places.iter().zip(&classes.of_row).filter(|row| is_class(*row.1 as usize)).map(|row| *row.0);
    let mut anchors = Anchors::new(places.clone(), scatter.extent[0].max(scatter.extent[1]));
    let islands = Islands::new(places, scatter);
    let mut placer =
        Placer { frame, size, radius: scatter.radius, islands, names: Vec::new(), leaders: Vec::new() };

    let mut all = Vec::from_iter(classes.members().into_iter().enumerate().filter(|class| is_class(class.0)));
    all.sort_by_key(|(_, rows)| Reverse(rows.len()));
    let mut texts = Vec::new();
    for (class, rows) in all.into_iter().take(MOST_TRIED) {
        let members = Vec::from_iter(rows.iter().map(|&row| scatter.places[row as usize]));
        let text = font::fitted(&paint.label(class), size, frame.size()[0] - 2.0 * HALO);
        let half = [font::width(&text, size) / 2.0 + HALO, HALF_HEIGHT * size];
        if let Some(bounds) = placer.place(half, &anchors.of(&members), &members) {
            texts.push(Shape::Text(Text {
                size,
                has_halo: true,
                ..Text::new(text, bounds.centre(), Anchor::Middle)
            }));
        }
    }
    placer
        .leaders
        .iter()
        .map(|&[from, to]| Shape::stroke(from, to, LEADER_WIDTH, LEADER))
        .chain(texts)
        .collect()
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
            if ems >= best.0 {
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
            if cost < best.0 && !self.names.iter().any(|name| name.is_crossed(anchor, end)) {
                best = (cost, Some((bounds, (ems > DISTANCES[0]).then_some([anchor, end]))));
            }
        }
        best.1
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
