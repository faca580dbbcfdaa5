//! Finds free room on a map for a group of rows: the nearest ball that hardly any point lies in.

use nearfold_core::MatrixView;
use nearfold_core::random::Key;
use nearfold_cpu::Cpu;
use rayon::prelude::*;

use crate::layout::distance;

/// Rays from the group's anchor along which room is sought.
const DIRECTIONS: usize = 48;
/// The ball may hold this share of the group's number of rows, since a map has strays between its clusters.
const STRAYS: f64 = 0.002;

/// What a group needs.
pub struct Need<'a> {
    /// Where its old neighbours are.
    pub anchor: &'a [f32],
    pub radius: f32,
    pub rows: usize,
}

/// The centre of a free ball, among the `placed` rows of the `layout`.
pub fn find(cpu: &Cpu, (layout, placed): (MatrixView<'_>, &[bool]), need: &Need<'_>, key: Key) -> Vec<f32> {
    let points = (0..layout.rows()).filter(|&row| placed[row]).map(|row| layout.row(row));
    let distances = Vec::from_iter(points.map(|point| (distance(point, need.anchor), point)));
    // Only the points near the anchor can fill a ball near it, so the search widens until it succeeds.
    let mut reach = 2.0 * need.radius.max(f32::MIN_POSITIVE);
    loop {
        let near = Vec::from_iter(distances.iter().filter(|it| it.0 <= reach + need.radius).map(|it| it.1));
        let along_ray = |number: usize| {
            let direction = direction(layout.columns(), number, key);
            (first_free(near.iter().copied(), &direction, need), direction)
        };
        let rays: Vec<_> = cpu.install(|| (0..DIRECTIONS).into_par_iter().map(along_ray).collect());
        let (length, direction) =
            rays.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are rays");
        if length <= reach || !length.is_finite() {
            return need.anchor.iter().zip(direction).map(|(start, along)| start + length * along).collect();
        }
        reach = length.max(1.5 * reach);
    }
}

/// A unit vector. Those in a plane are evenly spaced.
fn direction(dims: usize, number: usize, key: Key) -> Vec<f32> {
    let (sine, cosine) = (std::f32::consts::TAU * (number as f32 + 0.5) / DIRECTIONS as f32).sin_cos();
    let further = (2..dims).map(|axis| key.child(number as u64).signed_unit(axis as u64));
    let vector = Vec::from_iter([cosine, sine].into_iter().chain(further).take(dims));
    let length = vector.iter().map(|along| along * along).sum::<f32>().sqrt();
    vector.into_iter().map(|along| along / length).collect()
}

/// How far along the ray the ball is first free.
fn first_free<'a>(points: impl Iterator<Item = &'a [f32]>, direction: &[f32], need: &Need<'_>) -> f32 {
    // The ball holds each point over one stretch of the ray.
    let (mut entries, mut exits) = (Vec::new(), Vec::new());
    for point in points {
        let offsets = || point.iter().zip(need.anchor).map(|(at, start)| at - start);
        let along: f32 = offsets().zip(direction).map(|(offset, unit)| offset * unit).sum();
        let half_chord = (need.radius.powi(2) + along * along
            - offsets().map(|offset| offset * offset).sum::<f32>())
        .sqrt();
        if along + half_chord > 0.0 {
            entries.push(along - half_chord);
            exits.push(along + half_chord);
        }
    }
    entries.sort_unstable_by(f32::total_cmp);
    exits.sort_unstable_by(f32::total_cmp);
    let allowed = (STRAYS * need.rows as f64) as usize;
    let is_free = |&(passed, length): &(usize, f32)| {
        entries.partition_point(|&entry| entry < length) <= passed + allowed
    };
    [0.0].into_iter().chain(exits).enumerate().find(is_free).map_or(0.0, |free| free.1)
}
