//! The range of a colour bar or an axis, and round values along it.

use crate::palette::Palette;

/// The share of the values at each end that may lie beyond a colour scale.
const TAIL: f64 = 0.01;

const MAX_STEPS: u32 = 7;

/// Steps outside these powers of ten are written with an exponent.
const PLAIN_POWERS: std::ops::RangeInclusive<i32> = -5..=6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scale {
    pub low: f64,
    pub high: f64,
    /// Whether values lie below the low end, and above the high end.
    pub is_cut: [bool; 2],
}

pub(crate) struct Tick {
    pub text: String,
    pub fraction: f32,
}

impl Scale {
    pub(crate) fn between(low: f64, high: f64) -> Self {
        Self { low, high, is_cut: [false; 2] }
    }

    /// Spans the finite values, except a tail that would take over half as much of the scale as the rest. If most
    /// values are 0, the tails are those of the others, which would otherwise all be cut off.
    pub(crate) fn of(values: &[f64]) -> Self {
        let mut present: Vec<f64> = values.iter().copied().filter(|value| value.is_finite()).collect();
        let zeros = present.iter().filter(|&&value| value == 0.0).count();
        if 2 * zeros <= present.len() || zeros == present.len() {
            return Self::without_tails(present);
        }
        present.retain(|&value| value != 0.0);
        let (least, most) =
            present.iter().fold((0.0_f64, 0.0_f64), |ends, &value| (ends.0.min(value), ends.1.max(value)));
        let others = Self::without_tails(present);
        let (low, high) = (others.low.min(0.0), others.high.max(0.0));
        Self { low, high, is_cut: [least < low, most > high] }
    }

    /// A diverging palette has 0 in its middle, if the values have both signs.
    pub(crate) fn suited_to(self, palette: &Palette) -> Self {
        let reach = self.high.max(-self.low);
        let has_both_signs = self.low < 0.0 && self.high > 0.0;
        if palette.is_diverging() && has_both_signs {
            Self { low: -reach, high: reach, ..self }
        } else {
            self
        }
    }

    fn without_tails(mut present: Vec<f64>) -> Self {
        let Some(last) = present.len().checked_sub(1) else { return Self::between(f64::NAN, f64::NAN) };
        let tail = (TAIL * present.len() as f64) as usize;
        let [least, low, high, most] =
            [0, tail, last - tail, last].map(|rank| *present.select_nth_unstable_by(rank, f64::total_cmp).1);
        let is_cut = [low - least, most - high].map(|length| high > low && length > (high - low) / 2.0);
        Self { low: if is_cut[0] { low } else { least }, high: if is_cut[1] { high } else { most }, is_cut }
    }

    /// From 0 at the low end to 1 at the high end. Halving first keeps the widest range finite.
    pub(crate) fn fraction(&self, value: f64) -> f32 {
        let length = self.high / 2.0 - self.low / 2.0;
        if length > 0.0 { ((value / 2.0 - self.low / 2.0) / length).clamp(0.0, 1.0) as f32 } else { 0.5 }
    }

    /// Multiples of 1, 2 or 5 times a power of ten.
    pub(crate) fn ticks(&self) -> Vec<Tick> {
        self.ticks_with_steps(MAX_STEPS)
    }

    /// With at `most` so many steps between them.
    pub(crate) fn ticks_with_steps(&self, most: u32) -> Vec<Tick> {
        let Self { low, high, .. } = *self;
        let tick = |value: f64, text: String| Tick {
            text: text.replace('-', "\u{2212}"),
            fraction: self.fraction(value),
        };
        if low == high {
            return vec![tick(low, format!("{low:?}"))];
        }
        let finest = high / f64::from(most) - low / f64::from(most);
        let decade = finest.log10().floor();
        let steps = [(1.0, decade), (2.0, decade), (5.0, decade), (1.0, decade + 1.0)]
            .map(|(multiple, power)| (multiple * 10_f64.powf(power), power as i32));
        let Some((step, power)) = steps.into_iter().find(|&(step, _)| step >= finest) else {
            return Vec::new();
        };
        let text = |value: f64| {
            if PLAIN_POWERS.contains(&power) {
                format!("{value:.*}", (-power).max(0) as usize)
            } else {
                format!("{value:.*e}", (value.abs().log10().floor() - f64::from(power)).max(0.0) as usize)
            }
        };
        // The slack keeps a round end, such as 0.3, that a rounding error puts just outside.
        let slack = step * 1e-6;
        (0..=most)
            .map(|count| (((low - slack) / step).ceil() + f64::from(count)) * step)
            .filter(|&value| value - slack <= high)
            .map(|value| tick(value, text(value)))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(scale: Scale) -> Vec<String> {
        scale.ticks().into_iter().map(|tick| tick.text).collect()
    }

    #[test]
    fn ticks_are_round_and_inside_the_range() {
        assert_eq!(texts(Scale::between(-0.25, 0.7)), ["−0.2", "0.0", "0.2", "0.4", "0.6"]);
        assert_eq!(texts(Scale::between(0.0, 0.6)), ["0.0", "0.1", "0.2", "0.3", "0.4", "0.5", "0.6"]);
        assert_eq!(texts(Scale::between(1901.0, 1999.0)), ["1920", "1940", "1960", "1980"]);
        assert_eq!(texts(Scale::between(0.1e9, 2.2e9)), ["5e8", "1.0e9", "1.5e9", "2.0e9"]);
    }

    #[test]
    fn only_a_long_tail_is_cut() {
        let mut values: Vec<f64> = (0..200).map(f64::from).collect();
        assert_eq!(Scale::of(&values), Scale::between(0.0, 199.0));
        values[199] = 1e9;
        assert_eq!(Scale::of(&values), Scale { low: 0.0, high: 197.0, is_cut: [false, true] });
    }

    #[test]
    fn a_scale_exists_for_one_value_for_none_and_for_the_widest_range() {
        assert_eq!(texts(Scale::of(&[2.5, 2.5, f64::NAN])), ["2.5"]);
        assert!(texts(Scale::of(&[f64::INFINITY])).is_empty());
        assert_eq!(Scale::of(&[f64::MIN, f64::MAX]).fraction(0.0), 0.5);
    }
}
