//! Colours that stay apart for colour-blind readers.
//!
//! Classes start with Okabe and Ito's colours. Each further one is the colour farthest from those taken,
//! measured in Oklab for normal vision and for the three dichromacies (Machado, Oliveira and Fernandes,
//! 2009), whichever is worst. Values use viridis.

pub(crate) type Color = [u8; 3];

/// The colours of classes, and of values.
#[derive(Clone, Debug, Default)]
pub struct Palette {}

impl std::str::FromStr for Palette {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == "viridis" { Ok(Self {}) } else { Err(format!("there is no palette {text:?}")) }
    }
}

impl Palette {
    pub(crate) fn classes(&self, count: usize) -> Vec<Color> {
        classes(count)
    }

    pub(crate) fn scale(&self, fraction: f32) -> Color {
        scale(fraction)
    }
}

pub(crate) const UNLABELLED: Color = rgb(0x0072b2);
pub(crate) const MISSING: Color = rgb(0xb4b4b4);

/// Without its yellow, which is lost on white, and its black, which is the text's.
const OKABE_ITO: [Color; 6] =
    [rgb(0x0072b2), rgb(0xe69f00), rgb(0x009e73), rgb(0xd55e00), rgb(0x56b4e9), rgb(0xcc79a7)];

pub(crate) const VIRIDIS: [u32; 9] =
    [0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c, 0x28ae80, 0x5ec962, 0xaddc30, 0xfde725];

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

pub(crate) const fn rgb(code: u32) -> Color {
    [(code >> 16) as u8, (code >> 8) as u8, code as u8]
}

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

/// One colour for each of `count` classes. A longer palette starts with every shorter one.
pub(crate) fn classes(count: usize) -> Vec<Color> {
    // Every colour of three hexadecimal digits, with its separation from the nearest one taken.
    let mut candidates: Vec<_> = (0..0x1000_u32)
        .map(|code| [8, 4, 0].map(|shift| (code >> shift & 0xf) as u8 * 0x11))
        .map(|color| (color, appearance(color), f32::INFINITY))
        .filter(|(_, [[light, a, b], ..], _)| LIGHTNESS.contains(light) && CHROMA.contains(&a.hypot(*b)))
        .collect();
    let mut colors = Vec::new();
    while colors.len() < count.min(DISTINCT_COLORS) {
        let farthest =
            || candidates.iter().max_by(|a, b| a.2.total_cmp(&b.2)).map_or(UNLABELLED, |best| best.0);
        let color = OKABE_ITO.get(colors.len()).copied().unwrap_or_else(farthest);
        let taken = appearance(color);
        for (_, seen, nearest) in &mut candidates {
            *nearest = nearest.min(separation(seen, &taken));
        }
        colors.push(color);
    }
    colors.into_iter().cycle().take(count).collect()
}

/// The colour at `fraction` of the way from the lowest value to the highest.
pub(crate) fn scale(fraction: f32) -> Color {
    let position = fraction.clamp(0.0, 1.0) * (VIRIDIS.len() - 1) as f32;
    let below = (position as usize).min(VIRIDIS.len() - 2);
    mix(rgb(VIRIDIS[below]), rgb(VIRIDIS[below + 1]), position - below as f32)
}

pub(crate) fn mix(from: Color, to: Color, share: f32) -> Color {
    [0, 1, 2].map(|at| (f32::from(from[at]) * (1.0 - share) + f32::from(to[at]) * share + 0.5) as u8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn twenty_four_classes_stay_apart_under_every_vision() {
        // Twice the smallest difference that can be seen, which is about 0.02 in Oklab.
        const CLEARLY_DIFFERENT: f32 = 0.04;
        let seen: Vec<_> = classes(24).into_iter().map(appearance).collect();
        for (position, a) in seen.iter().enumerate() {
            for b in &seen[..position] {
                assert!(separation(a, b) > CLEARLY_DIFFERENT, "colour {position}: {}", separation(a, b));
            }
        }
    }

    #[test]
    fn the_scale_gets_lighter_under_every_vision() {
        let seen: Vec<_> = (0..=16).map(|step| appearance(scale(step as f32 / 16.0))).collect();
        assert!((0..VISIONS.len()).all(|vision| seen.is_sorted_by(|a, b| a[vision][0] < b[vision][0])));
    }
}
