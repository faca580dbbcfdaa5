//! A colour, the few that have a fixed meaning, and mixtures.

pub(crate) type Color = [u8; 3];

pub(crate) const UNLABELLED: Color = rgb(0x0072b2);
/// Rows without a class or a value, and noise.
pub(crate) const MISSING: Color = rgb(0xb4b4b4);
/// The rows that belong to other panels.
pub(crate) const REST: Color = rgb(0xe6e6e6);
/// Zeros that stand apart from a scale. Its tint tells it from the other two greys.
pub(super) const ZERO: Color = rgb(0xc6c9d8);

pub(crate) const fn rgb(code: u32) -> Color {
    [(code >> 16) as u8, (code >> 8) as u8, code as u8]
}

pub(crate) fn mix(from: Color, to: Color, share: f32) -> Color {
    [0, 1, 2].map(|at| (f32::from(from[at]) * (1.0 - share) + f32::from(to[at]) * share + 0.5) as u8)
}

/// The colour at `fraction` of the way along two or more evenly spaced `stops`.
pub(crate) fn along(stops: &[Color], fraction: f32) -> Color {
    let position = fraction.clamp(0.0, 1.0) * (stops.len() - 1) as f32;
    let below = (position as usize).min(stops.len() - 2);
    mix(stops[below], stops[below + 1], position - below as f32)
}
