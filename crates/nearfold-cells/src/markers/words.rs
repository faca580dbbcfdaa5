//! The words that mark each group: `score = (p − q) log2(p / q)`, a word's term in Jeffreys' divergence.
//!
//! `p` and `q` are the shares of the group's rows and of the rest's that have the word. Both factors are small for a
//! word that is common everywhere, so no list of stop words is needed. A row counts once, however often it repeats a
//! word. In the ratio, half a row with the word and half a row without it are added to each side.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use nearfold_core::{Context, Result};
use rayon::prelude::*;

use super::groups::Groups;
use super::tokens::for_each_word;

/// A word of one row says nothing about a larger group.
const FEWEST_ROWS: usize = 2;
const ROWS_PER_REPORT: usize = 256;

/// One word in one group.
#[derive(Debug, Clone, PartialEq)]
pub struct Word {
    pub text: String,
    /// Of the group's rows, those that have it.
    pub share: f64,
    /// The same of all other rows that have a group.
    pub rest_share: f64,
    /// In base 2.
    pub log_fold_change: f64,
    pub score: f64,
}

#[derive(Clone, Copy)]
struct Seen {
    rows: usize,
    last_row: usize,
}

/// For each group, so many of its words at `most`, best first. Each is more common in the group than in the rest.
pub fn marker_words(
    texts: &[impl AsRef<str> + Sync],
    groups: &Groups,
    most: usize,
    context: Context<'_>,
) -> Result<Vec<Vec<Word>>> {
    assert_eq!(texts.len(), groups.rows(), "each row must have a text");
    let mut rows = vec![Vec::new(); groups.count()];
    (0..texts.len()).for_each(|row| groups.of_row(row).into_iter().for_each(|group| rows[group].push(row)));

    let (members, done) = (groups.members(), AtomicUsize::new(0));
    let count = |rows: &Vec<usize>| {
        let mut words = HashMap::new();
        for some in rows.chunks(ROWS_PER_REPORT) {
            context.report(done.fetch_add(some.len(), Ordering::Relaxed), members)?;
            some.iter().for_each(|&row| add_row(&mut words, texts[row].as_ref(), row));
        }
        Ok(words)
    };
    let counted: Vec<_> = rows.par_iter().map(count).collect::<Result<_>>()?;
    let mut in_all = HashMap::<&str, usize>::new();
    for words in &counted {
        context.report(members, members)?;
        words.iter().for_each(|(word, seen)| *in_all.entry(word).or_default() += seen.rows);
    }

    let best = |(words, &size): (&HashMap<String, Seen>, &usize)| {
        let repeated = words.iter().filter(|(_, seen)| seen.rows >= FEWEST_ROWS.min(size));
        let mut found: Vec<_> = repeated
            .map(|(word, seen)| {
                compare(word, [seen.rows, size], [in_all[&**word] - seen.rows, members - size])
            })
            .filter(|word| word.share > word.rest_share && word.log_fold_change > 0.0)
            .collect();
        found.sort_unstable_by(|a, b| b.score.total_cmp(&a.score).then_with(|| a.text.cmp(&b.text)));
        found.truncate(most);
        found
    };
    Ok(counted.par_iter().zip(groups.sizes()).map(best).collect())
}

fn add_row(words: &mut HashMap<String, Seen>, text: &str, row: usize) {
    for_each_word(text, |word| match words.get_mut(word) {
        Some(seen) => *seen = Seen { rows: seen.rows + usize::from(seen.last_row != row), last_row: row },
        None => drop(words.insert(word.to_owned(), Seen { rows: 1, last_row: row })),
    });
}

/// Each side is its rows with the word, and all its rows.
fn compare(word: &str, group: [usize; 2], rest: [usize; 2]) -> Word {
    let [share, rest_share] = [group, rest].map(|[with, all]| with as f64 / all as f64);
    let [ours, theirs] = [group, rest].map(|[with, all]| (with as f64 + 0.5) / (all as f64 + 1.0));
    let log_fold_change = (ours / theirs).log2();
    let score = (share - rest_share) * log_fold_change;
    Word { text: word.to_owned(), share, rest_share, log_fold_change, score }
}
