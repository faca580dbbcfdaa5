//! Continues a list of colours with others that stay apart, for colour-blind readers too.
//!
//! Each further one is the colour farthest from those taken, measured in Oklab for normal vision and for the three
//! dichromacies (Machado, Oliveira and Fernandes, 2009), whichever is worst.

use super::color::Color;

/// Beyond this many, no two new colours can be told apart, and the palette repeats.
const DISTINCT_COLORS: usize = 128;

/// Oklab lightness and chroma of colours that show on white and are neither grey nor garish.
const LIGHTNESS: std::ops::Range<f32> = 0.36..0.84;
const CHROMA: std::ops::Range<f32> = 0.07..0.17;

type Matrix = [[f32; 3]; 3];

/// On linear RGB: normal vision, protanopia, deuteranopia, tritanopia.
const VISIONS: [Matrix; 4] = [
    [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]],
    [[0.1523, 1.0526, -0.2049], [0.1145, 0.7863, 0.0992], [-0.0039, -0.0481, 1.0520]],
    [[0.3673, 0.8606, -0.2280], [0.2801, 0.6725, 0.0474], [-0.0118, 0.0429, 0.9689]],
    [[1.2555, -0.0767, -0.1788], [-0.0784, 0.9308, 0.1476], [0.0047, 0.6914, 0.3039]],
];
const RGB_TO_CONES: Matrix = [[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]];
const CONES_TO_OKLAB: Matrix =
    [[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]];

/// Distances under normal vision are halved, so colours must be twice as far apart for it.
const VISION_WEIGHTS: [f32; 4] = [0.5, 1.0, 1.0, 1.0];

/// A colour's Oklab coordinates under each vision.
type Appearance = [[f32; 3]; 4];

fn appearance(color: Color) -> Appearance {
    let apply =
        |matrix: &Matrix, v: [f32; 3]| matrix.map(|row| row[0] * v[0] + row[1] * v[1] + row[2] * v[2]);
    let linear = color.map(|channel| match f32::from(channel) / 255.0 {
        dark @ ..=0.04045 => dark / 12.92,
        light => ((light + 0.055) / 1.055).powf(2.4),
    });
    VISIONS.map(|vision| {
        let seen = apply(&vision, linear).map(|channel| channel.clamp(0.0, 1.0));
        apply(&CONES_TO_OKLAB, apply(&RGB_TO_CONES, seen).map(f32::cbrt))
    })
}

fn separation(a: &Appearance, b: &Appearance) -> f32 {
    let distance =
        |vision: usize| (0..3).map(|axis| (a[vision][axis] - b[vision][axis]).powi(2)).sum::<f32>().sqrt();
    (0..VISIONS.len()).map(|vision| VISION_WEIGHTS[vision] * distance(vision)).fold(f32::INFINITY, f32::min)
}

/// `count` colours that start with these.
pub(super) fn continued(mut colors: Vec<Color>, count: usize) -> Vec<Color> {
    if colors.len() < count {
        extend(&mut colors, count.min(DISTINCT_COLORS));
    }
    colors.into_iter().cycle().take(count).collect()
}

fn extend(colors: &mut Vec<Color>, count: usize) {
    // Every colour of three hexadecimal digits, with its separation from the nearest one taken.
    let mut candidates: Vec<_> = (0..0x1000_u32)
        .map(|code| [8, 4, 0].map(|shift| (code >> shift & 0xf) as u8 * 0x11))
        .map(|color| (color, appearance(color), f32::INFINITY))
        .filter(|(_, [[light, a, b], ..], _)| LIGHTNESS.contains(light) && CHROMA.contains(&a.hypot(*b)))
        .collect();
    for at in 0..count {
        if at == colors.len() {
            colors.extend(candidates.iter().max_by(|a, b| a.2.total_cmp(&b.2)).map(|farthest| farthest.0));
        }
        let taken = appearance(colors[at]);
        for (_, seen, nearest) in &mut candidates {
            *nearest = nearest.min(separation(seen, &taken));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::palette::Palette;

    #[test]
    fn twenty_four_classes_stay_apart_under_every_vision() {
        // Twice the smallest difference that can be seen, which is about 0.02 in Oklab.
        const CLEARLY_DIFFERENT: f32 = 0.04;
        let seen: Vec<_> = Palette::default().classes(24).into_iter().map(appearance).collect();
        for (position, a) in seen.iter().enumerate() {
            for b in &seen[..position] {
                assert!(separation(a, b) > CLEARLY_DIFFERENT, "colour {position}: {}", separation(a, b));
            }
        }
    }

    #[test]
    fn the_scale_gets_lighter_under_every_vision() {
        let seen: Vec<_> =
            (0..=16).map(|step| appearance(Palette::default().scale(step as f32 / 16.0))).collect();
        assert!((0..VISIONS.len()).all(|vision| seen.is_sorted_by(|a, b| a[vision][0] < b[vision][0])));
    }
}
