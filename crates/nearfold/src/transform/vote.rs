//! Predicts the classes of new rows by a vote of their nearest fitted rows, in the data and not on the map.

use nearfold_core::Neighbors;
use rayon::prelude::*;

use crate::input::Labels;
use crate::model::Model;

/// More would outvote a small class.
const VOTERS: usize = 15;

/// One of a model's columns of [labels](crate::Model::with_labels), for new rows.
#[derive(Debug, Clone, PartialEq)]
pub struct Prediction {
    labels: Labels,
    confidence: Vec<f32>,
}

impl Prediction {
    /// The commonest class among each row's 15 nearest fitted rows, or all of its neighbours if the model lists fewer.
    /// The nearest decides a tie. It is unknown if none of them has a class.
    pub fn labels(&self) -> &Labels {
        &self.labels
    }

    /// The share of those rows that have this class.
    pub fn confidence(&self) -> &[f32] {
        &self.confidence
    }

    /// One for each of the model's columns, without rows.
    pub(super) fn empty(model: &Model) -> Vec<Self> {
        let empty = |Labels { name, classes, .. }: &Labels| Self {
            labels: Labels { name: name.clone(), classes: classes.clone(), codes: Vec::new() },
            confidence: Vec::new(),
        };
        model.labels().iter().map(empty).collect()
    }

    /// Adds the rows that have these `lists`, which count the `distinct` rows if there are any.
    pub(super) fn extend(&mut self, fitted: &Labels, distinct: Option<&[u32]>, lists: &Neighbors) {
        let class = |&row: &u32| fitted.codes[distinct.map_or(row, |rows| rows[row as usize]) as usize];
        let of_row = |classes: &mut Vec<u32>, row: usize| {
            classes.clear();
            classes.extend(
                lists.indices(row).iter().take(VOTERS).filter(|&&row| row != Neighbors::MISSING).map(class),
            );
            winner(classes)
        };
        let votes: Vec<_> = (0..lists.rows()).into_par_iter().map_init(Vec::new, of_row).collect();
        self.labels.codes.extend(votes.iter().map(|vote| vote.0));
        self.confidence.extend(votes.iter().map(|vote| vote.1));
    }
}

/// The `classes` are those of the voters, nearest first.
fn winner(classes: &[u32]) -> (u32, f32) {
    let known = classes.iter().filter(|&&class| class != Labels::UNKNOWN);
    let tallies = known.map(|&class| (class, classes.iter().filter(|&&other| other == class).count()));
    // Of equal tallies, `max_by_key` gives the last.
    let (class, votes) = tallies.rev().max_by_key(|tally| tally.1).unwrap_or((Labels::UNKNOWN, 0));
    (class, votes as f32 / classes.len().max(1) as f32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_breaks_a_tie_and_unknown_rows_lower_the_confidence() {
        const NONE: u32 = Labels::UNKNOWN;
        assert_eq!(winner(&[7, 2, 2, 7]), (7, 0.5));
        assert_eq!(winner(&[7, 2, 2, 3]), (2, 0.5));
        assert_eq!(winner(&[NONE, NONE, NONE, 4]), (4, 0.25));
        assert_eq!(winner(&[NONE]), (NONE, 0.0));
    }
}
