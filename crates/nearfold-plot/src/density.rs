//! Shades the points. A pixel's colour is the mean of the discs that cover it, and its opacity grows with the
//! logarithm of their number. The sums are integers, so the order of the rows cannot matter.

use crate::figure::Figure;
use crate::palette;
use crate::shapes::Position;

/// The sums count a fully covered pixel as this much.
const FULL_COVER: f32 = 255.0;

/// Pixels at this quantile of density are opaque; a few piles of duplicates must not make the rest faint.
const OPAQUE_QUANTILE: f32 = 0.95;

/// A lone point stays visible however many there are.
const FAINTEST_POINT: f32 = 0.35;
const STRONGEST_POINT: f32 = 0.85;

/// In pixels. A smaller disc could fall between them.
const MIN_RADIUS: f32 = 0.75;

/// Red, green, blue and opacity.
type Pixel = [u8; 4];

/// The pixels of a picture of this size, with `scale` pixels to a unit.
pub(crate) fn shade(figure: &Figure<'_>, size: [usize; 2], scale: f32) -> Vec<Pixel> {
    let layer = |is_behind: bool| {
        let rows = (0..figure.places.len()).filter(|&row| figure.coloring.is_behind(row) == is_behind);
        rows.clone().next().map(|_| shade_rows(figure, rows, size, scale))
    };
    let over = |behind: Vec<_>, front: Vec<_>| behind.into_iter().zip(front).map(composite).collect();
    [true, false].into_iter().filter_map(layer).reduce(over).unwrap_or_default()
}

fn composite((behind, front): (Pixel, Pixel)) -> Pixel {
    let ([r0, g0, b0, back], [r1, g1, b1, fore]) = (behind, front);
    let opacity = f32::from(fore) + f32::from(back) * (1.0 - f32::from(fore) / 255.0);
    let [red, green, blue] = palette::mix([r0, g0, b0], [r1, g1, b1], f32::from(fore) / opacity.max(1.0));
    [red, green, blue, opacity.round() as u8]
}

fn shade_rows(
    figure: &Figure<'_>,
    rows: impl Iterator<Item = usize>,
    size: [usize; 2],
    scale: f32,
) -> Vec<Pixel> {
    let radius = (figure.radius * scale).max(MIN_RADIUS);
    // Red, green and blue weighted by cover, and the cover itself.
    let mut sums = vec![[0_u64; 4]; size[0] * size[1]];
    for row in rows {
        let [red, green, blue] = figure.coloring.color(row).map(u64::from);
        disc(figure.places[row].map(|part| part * scale), radius, size, |pixel, cover| {
            let weight = u64::from((cover * FULL_COVER) as u8);
            for (sum, channel) in sums[pixel].iter_mut().zip([red, green, blue, 1]) {
                *sum += weight * channel;
            }
        });
    }

    let mut covers: Vec<u64> = sums.iter().map(|sum| sum[3]).filter(|&cover| cover > 0).collect();
    let rank = (covers.len() as f32 * OPAQUE_QUANTILE) as usize;
    let opaque_depth = (*covers.select_nth_unstable(rank).1 as f32 / FULL_COVER).max(2.0);
    let single = (STRONGEST_POINT * (2.0 / opaque_depth).sqrt()).max(FAINTEST_POINT);
    let pixel = |&[red, green, blue, cover]: &[u64; 4]| {
        if cover == 0 {
            return [0; 4];
        }
        let depth = cover as f32 / FULL_COVER;
        let opacity =
            if depth <= 1.0 { single * depth } else { single + (1.0 - single) * depth.log(opaque_depth) };
        let [red, green, blue] = [red, green, blue].map(|sum| (sum / cover) as u8);
        [red, green, blue, (255.0 * opacity).round() as u8]
    };
    sums.iter().map(pixel).collect()
}

/// Visits the index of each pixel that a disc touches, with the share of it that the disc covers.
pub(crate) fn disc(
    [x, y]: Position,
    radius: f32,
    [width, height]: [usize; 2],
    mut visit: impl FnMut(usize, f32),
) {
    let span =
        |centre: f32, end: usize| (centre - radius) as usize..((centre + radius) as usize + 1).min(end);
    for row in span(y, height) {
        for column in span(x, width) {
            let (across, down) = (column as f32 + 0.5 - x, row as f32 + 0.5 - y);
            let cover = radius + 0.5 - (across * across + down * down).sqrt();
            visit(row * width + column, cover.clamp(0.0, 1.0));
        }
    }
}
