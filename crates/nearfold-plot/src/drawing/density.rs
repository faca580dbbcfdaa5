//! Shades the points. A pixel has the mean colour of the classes that cover it, or the colour of their mean value,
//! and its opacity grows with the logarithm of their number.
//!
//! Where high values are raised, a value at `f` of the scale weighs `f² + 0.01` in the mean. A few high ones then show
//! among many low ones, whereas the maximum would turn all dense noise bright. The sums are integers, so neither the
//! order of the rows nor the number of threads can matter.

use std::mem::discriminant;
use std::ops::Range;

use rayon::prelude::*;

use super::points::{Cloud, Mark};
use super::shapes::Position;
use crate::palette::{self, Color};

/// The sums count a fully covered pixel as this much.
const FULL_COVER: f32 = 255.0;

/// Pixels at this quantile of density are opaque; a few piles of duplicates must not make the rest faint.
const OPAQUE_QUANTILE: f32 = 0.95;

/// A lone point stays visible however many there are, and a pale one needs more.
const FAINTEST_POINT: f32 = 0.35;
const FAINTEST_PALE_POINT: f32 = 0.6;
const STRONGEST_POINT: f32 = 0.85;

/// The weight of the lowest value, where the highest has 255² more.
const LEAST_WEIGHT: u64 = 650;

/// In pixels. A smaller disc could fall between them.
const MIN_RADIUS: f32 = 0.75;

/// A worker owns this many lines of pixels, whose sums stay in its cache.
const BAND: usize = 32;

/// Red, green, blue and opacity.
type Pixel = [u8; 4];

pub(crate) struct Image {
    /// Its top left among the picture's pixels, in whole numbers.
    pub corner: Position,
    pub size: [usize; 2],
    pub pixels: Vec<Pixel>,
}

#[derive(Clone, Copy, Default)]
struct Sums {
    /// Red, green and blue; or only the step on the scale.
    tone: [u64; 3],
    weight: u64,
    cover: u64,
}

struct Shader<'a> {
    cloud: &'a Cloud<'a>,
    marks: Vec<Mark>,
    stops: &'a [Color],
    scale: f32,
    /// In pixels: the points' radius, and where their box starts in the image.
    radius: f32,
    offset: Position,
    width: usize,
}

/// The cloud's part of a picture with `scale` pixels to a unit.
pub(crate) fn shade(cloud: &Cloud<'_>, stops: &[Color], scale: f32) -> Image {
    let radius = (cloud.scatter.radius * scale).max(MIN_RADIUS);
    let corner = cloud.corner.map(|part| (part * scale - radius).floor().max(0.0));
    let offset = [0, 1].map(|axis| cloud.corner[axis] * scale - corner[axis]);
    let size = [0, 1].map(|axis| (offset[axis] + cloud.scatter.extent[axis] * scale + radius) as usize + 1);
    let marks: Vec<Mark> = (0..cloud.scatter.places.len()).into_par_iter().map(&cloud.mark).collect();
    let mut layers = [None; Mark::LAYERS];
    marks.iter().for_each(|&mark| layers[mark.layer()] = Some(mark));
    let shader = Shader { cloud, marks, stops, scale, radius, offset, width: size[0] };
    // A viewer that scales the image blends in the colour of clear pixels too.
    let mut pixels = vec![[255, 255, 255, 0]; size[0] * size[1]];
    layers.into_iter().flatten().for_each(|kind| shader.layer(kind, &mut pixels));
    Image { corner, size, pixels }
}

impl Shader<'_> {
    /// Draws the marks of this `kind` over the `pixels`.
    fn layer(&self, kind: Mark, pixels: &mut [Pixel]) {
        let mut means = vec![(Color::default(), 0_u32); pixels.len()];
        let bands = means.par_chunks_mut(BAND * self.width).enumerate();
        bands.for_each(|(band, means)| self.band(kind, band * BAND, means));

        let mut covers = Vec::from_iter(means.iter().map(|mean| mean.1).filter(|&cover| cover > 0));
        let rank = ((covers.len() as f32 * OPAQUE_QUANTILE) as usize).min(covers.len() - 1);
        let opaque_depth = (*covers.select_nth_unstable(rank).1 as f32 / FULL_COVER).max(2.0);
        let faintest =
            if matches!(kind, Mark::Rest | Mark::Zero(_)) { FAINTEST_PALE_POINT } else { FAINTEST_POINT };
        let single = (STRONGEST_POINT * (2.0 / opaque_depth).sqrt()).max(faintest);
        let covered = pixels.par_iter_mut().zip(means).filter(|(_, (_, cover))| *cover > 0);
        covered.for_each(|(pixel, (color, cover))| {
            let depth = cover as f32 / FULL_COVER;
            let opacity =
                if depth <= 1.0 { single * depth } else { single + (1.0 - single) * depth.log(opaque_depth) };
            *pixel = over(*pixel, color, opacity.min(1.0));
        });
    }

    /// The colour and the cover of each pixel in the lines from `top`.
    fn band(&self, kind: Mark, top: usize, means: &mut [(Color, u32)]) {
        let (lines, all) = (top..top + means.len() / self.width, &self.cloud.scatter.by_height);
        let centre = |place: Position| [0, 1].map(|axis| place[axis] * self.scale + self.offset[axis]);
        let [first, last] = [lines.start as f32 - self.radius - 1.0, lines.end as f32 + self.radius + 1.0]
            .map(|y| all.partition_point(|&(place, _)| centre(place)[1] < y));
        let mut sums = vec![Sums::default(); means.len()];
        for &(place, row) in &all[first..last] {
            let (tone, weight) = match self.marks[row as usize] {
                mark if discriminant(&mark) != discriminant(&kind) => continue,
                Mark::Value(step) if self.cloud.raises_high => {
                    ([step, 0, 0], LEAST_WEIGHT + u64::from(step).pow(2))
                }
                Mark::Value(step) => ([step, 0, 0], 1),
                mark => (mark.color(self.stops), 1),
            };
            disc(centre(place), self.radius, self.width, &lines, |pixel, cover| {
                let (sums, cover) = (&mut sums[pixel], u64::from((cover * FULL_COVER) as u8));
                (0..3).for_each(|at| sums.tone[at] += cover * weight * u64::from(tone[at]));
                sums.weight += cover * weight;
                sums.cover += cover;
            });
        }
        for (mean, sums) in means.iter_mut().zip(sums).filter(|(_, sums)| sums.cover > 0) {
            let tone = sums.tone.map(|sum| (sum / sums.weight) as u8);
            let color = if let Mark::Value(_) = kind { Mark::Value(tone[0]).color(self.stops) } else { tone };
            *mean = (color, u32::try_from(sums.cover).unwrap_or(u32::MAX));
        }
    }
}

fn over([red, green, blue, alpha]: Pixel, color: Color, opacity: f32) -> Pixel {
    let total = opacity + f32::from(alpha) / 255.0 * (1.0 - opacity);
    let [red, green, blue] = palette::mix([red, green, blue], color, opacity / total);
    [red, green, blue, (255.0 * total).round() as u8]
}

/// Visits each pixel that a disc touches in these `lines`, by its index among them, with the share that it covers.
pub(crate) fn disc(
    [x, y]: Position,
    radius: f32,
    width: usize,
    lines: &Range<usize>,
    mut visit: impl FnMut(usize, f32),
) {
    let span = |centre: f32, within: &Range<usize>| {
        ((centre - radius) as usize).max(within.start)..((centre + radius) as usize + 1).min(within.end)
    };
    for line in span(y, lines) {
        for column in span(x, &(0..width)) {
            let (across, down) = (column as f32 + 0.5 - x, line as f32 + 0.5 - y);
            let cover = radius + 0.5 - (across * across + down * down).sqrt();
            visit((line - lines.start) * width + column, cover.clamp(0.0, 1.0));
        }
    }
}
