//! Compensation. Row `i` of the spillover matrix `S` is what dye `i` adds to each detector, so an event's
//! true values are its measured ones times `S⁻¹`.

use super::events::Events;
use super::keywords::COMPENSATED;
use crate::data::positions;
use crate::error::{Parsed, quoted};

/// The standard's keyword, and those of earlier instruments.
pub(super) const KEYWORDS: [&str; 4] = ["$SPILLOVER", "SPILLOVER", "SPILL", "$SPILL"];

/// A pivot below this share of the largest entry would blow rounding up beyond all the digits of `f32`.
const SMALLEST_PIVOT: f64 = 1e-9;

/// An event is overcompensated if its detector saw less than this share of the light that is taken off it.
/// A slightly wrong matrix stays far above it; events that are compensated twice fall to about 0.
const MIN_SEEN: f64 = 0.25;

/// Compensation is refused if it does that to this share of the events, and to this many, in one channel.
const OVERCOMPENSATED_SHARE: f64 = 0.1;
const OVERCOMPENSATED_EVENTS: usize = 10;

pub(super) fn recorded(events: &Events) -> Option<&str> {
    KEYWORDS.iter().find_map(|keyword| events.keywords.get(keyword))
}

pub(super) fn is_stored_compensated(events: &Events) -> bool {
    events.keywords.get(COMPENSATED).is_some()
}

pub(super) struct Compensation {
    channels: Vec<usize>,
    /// `S⁻¹`, row after row.
    inverse: Vec<Vec<f64>>,
}

impl Compensation {
    /// The keyword lists a count, that many channels, and the matrix row after row.
    pub(super) fn of(events: &Events) -> Parsed<Self> {
        let text = recorded(events).ok_or("the file records no spillover matrix to compensate with")?;
        let words: Vec<_> =
            text.trim_end_matches(',').split(',').map(|word| word.trim().to_owned()).collect();
        let damaged =
            || "the spillover matrix is not a count, that many channels and their square of numbers";
        let is_size = |&size: &usize| {
            (1..=events.channels.len()).contains(&size) && words.len() == 1 + size + size * size
        };
        let size = words[0].parse().ok().filter(is_size).ok_or_else(damaged)?;
        let (names, entries) = words[1..].split_at(size);
        let number = |word: &String| word.parse().ok().filter(|value: &f64| value.is_finite());
        let entries = entries.iter().map(number).collect::<Option<Vec<_>>>().ok_or_else(damaged)?;
        // Some instruments give the channels' numbers.
        let numbers: Vec<_> = (1..=events.channels.len()).map(|number| number.to_string()).collect();
        let channels = positions(&events.names(), names)
            .or_else(|absent| positions(&numbers, names).map_err(|_| absent));
        let channels = channels.map_err(|absent| {
            format!("the spillover matrix names {}, which is not a channel in the file", quoted(absent))
        })?;
        let inverse = invert(&entries, size)
            .ok_or("the spillover matrix is singular, so the events cannot be compensated")?;
        Ok(Self { channels, inverse })
    }

    pub(super) fn channels(&self) -> usize {
        self.channels.len()
    }

    pub(super) fn changes(&self, channel: usize) -> bool {
        self.channels.contains(&channel)
    }

    /// The channel `among` these that is most overcompensated, if any, and the share of its events.
    ///
    /// Negative values alone prove nothing: right compensation spreads unstained events widely about zero.
    pub(super) fn worst_overcompensation(&self, events: &Events, among: &[usize]) -> Option<(usize, f64)> {
        let both = |event: &[u8]| {
            let measured: Vec<_> = events.channels.iter().map(|channel| channel.measured(event)).collect();
            let mut compensated = vec![0.0; measured.len()];
            self.apply(&measured, &mut compensated);
            (measured, compensated)
        };
        let sample: Vec<_> = events.sample().map(both).collect();
        let overcompensated = |&channel: &usize| {
            let noise = noise(sample.iter().map(|(measured, _)| measured[channel]).collect());
            let pairs = sample.iter().map(|(before, after)| (before[channel], f64::from(after[channel])));
            let is_lost = |&(before, after): &(f64, f64)| {
                after < before.min(0.0) - noise && before < MIN_SEEN * (before - after)
            };
            (pairs.filter(is_lost).count(), channel)
        };
        let (count, channel) =
            self.channels.iter().filter(|at| among.contains(at)).map(overcompensated).max()?;
        let share = count as f64 / sample.len() as f64;
        (count >= OVERCOMPENSATED_EVENTS && share >= OVERCOMPENSATED_SHARE).then_some((channel, share))
    }

    /// Overwrites the compensated channels of `event`, given all that were `measured`.
    pub(super) fn apply(&self, measured: &[f64], event: &mut [f32]) {
        for (column, &channel) in self.channels.iter().enumerate() {
            let terms =
                self.channels.iter().zip(&self.inverse).map(|(&source, row)| measured[source] * row[column]);
            event[channel] = terms.sum::<f64>() as f32;
        }
    }
}

/// About three standard deviations of a detector's noise about zero, or 0 if the noise does not reach there.
fn noise(mut values: Vec<f64>) -> f64 {
    values.retain(|value| value.is_finite());
    values.sort_by(f64::total_cmp);
    let negative = values.partition_point(|&value| value < 0.0);
    let lowest = values.partition_point(|&value| value <= values[0]);
    let is_common = |count: usize| count > 1 && count * 100 >= values.len();
    // The median of a half-normal distribution is 0.67 deviations, and its lower quartile 0.32.
    if is_common(negative) {
        -4.5 * values[negative / 2]
    } else if is_common(lowest) {
        // The instrument clips the noise's lower half.
        values.get(lowest + (values.len() - lowest) / 4).map_or(0.0, |quartile| 9.5 * quartile.abs())
    } else {
        0.0
    }
}

/// Gauss-Jordan elimination with partial pivoting.
fn invert(entries: &[f64], size: usize) -> Option<Vec<Vec<f64>>> {
    let largest = entries.iter().fold(0.0, |largest: f64, entry| largest.max(entry.abs()));
    let beside_identity = |(index, row): (usize, &[f64])| {
        row.iter().copied().chain((0..size).map(|at| f64::from(at == index))).collect()
    };
    let mut rows: Vec<Vec<f64>> = entries.chunks_exact(size).enumerate().map(beside_identity).collect();
    for column in 0..size {
        let best = (column..size).max_by(|&a, &b| rows[a][column].abs().total_cmp(&rows[b][column].abs()))?;
        rows.swap(column, best);
        let lead = Some(rows[column][column]).filter(|lead| lead.abs() > SMALLEST_PIVOT * largest)?;
        let pivot: Vec<_> = rows[column].iter().map(|entry| entry / lead).collect();
        for row in &mut rows {
            let multiple = row[column];
            row.iter_mut().zip(&pivot).for_each(|(entry, pivot)| *entry -= multiple * pivot);
        }
        rows[column] = pivot;
    }
    Some(rows.into_iter().map(|row| row[size..].to_vec()).collect())
}
