//! Tables of word counts or TF-IDF weights, in which `cluster`, `label` and `patient` are words like any other.
//!
//! Such a table may have real labels too, so each column is compared with the words whose names suggest nothing.

use crate::names;
use crate::values::{are_whole, count};

const MIN_WORDS: usize = 20;

/// Enough words to judge the others by.
const SAMPLED_WORDS: usize = 50;

/// What the plain words of a table have in common.
pub struct Vocabulary {
    are_counts: bool,
    /// Whether the values are only 0 and 1.
    are_binary: bool,
    largest_mean: f64,
}

impl Vocabulary {
    /// `None` unless nearly all columns are named as words and are 0 in some rows.
    pub fn of(columns: &[String], sample: impl Fn(usize) -> Vec<f64>) -> Option<Self> {
        let mut words: Vec<_> = (0..columns.len()).filter(|&column| is_word(&columns[column])).collect();
        if words.len() < MIN_WORDS || !is_most(words.len(), columns.len()) {
            return None;
        }
        words.retain(|&column| names::hint(&columns[column]).is_none());
        let step = words.len().div_ceil(SAMPLED_WORDS).max(1);
        let mut samples: Vec<_> = words.iter().step_by(step).map(|&column| sample(column)).collect();
        let sampled = samples.len();
        samples.retain(|values| starts_at_zero(values));
        let holds = |test: fn(&[f64]) -> bool| {
            is_most(samples.iter().filter(|values| test(values)).count(), samples.len())
        };
        (!samples.is_empty() && is_most(samples.len(), sampled)).then(|| Self {
            are_counts: holds(are_whole),
            are_binary: holds(|values| are_whole(values) && largest(values) <= 1.0),
            largest_mean: samples.iter().map(|values| mean(values)).fold(0.0, f64::max),
        })
    }

    /// Whether a column is one of the words. `is_outermost` says that it is the table's first or last.
    pub fn has(&self, name: &str, values: &[f64], is_outermost: bool) -> bool {
        if !is_word(name) || !starts_at_zero(values) || mean(values) > 2.0 * self.largest_mean {
            return false;
        }
        let top = largest(values);
        if top == 0.0 || !are_whole(values) {
            return top == 0.0 || !self.are_counts;
        }
        // A word's highest count occurs in few rows, whereas the highest class number occurs in many.
        let mut sorted = values.to_vec();
        sorted.sort_by(f64::total_cmp);
        let commonest = sorted.chunk_by(|a, b| a == b).map(<[f64]>::len).max().unwrap_or(0);
        // Of two classes, one is often small.
        let rarity = if top == 1.0 { 10 } else { 4 };
        let has_rare_maximum = commonest > 1 && rarity * (count(values, top) - 1) <= commonest;
        self.are_counts && (has_rare_maximum || (self.are_binary && top == 1.0 && !is_outermost))
    }
}

/// Also a pair of words, as a table of bigrams has.
fn is_word(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|letter| letter.is_lowercase() || letter == ' ')
}

fn is_most(part: usize, whole: usize) -> bool {
    4 * part >= 3 * whole
}

/// False with a missing value.
fn starts_at_zero(values: &[f64]) -> bool {
    values.contains(&0.0) && values.iter().all(|&value| value >= 0.0)
}

fn largest(values: &[f64]) -> f64 {
    values.iter().copied().fold(0.0, f64::max)
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}
