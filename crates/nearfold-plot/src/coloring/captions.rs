//! Says what each numbered cluster is about, in the words that most set its texts apart.

use std::cmp::Reverse;

use nearfold_cells::markers::{Groups, Word, is_prose, marker_words};
use nearfold_core::{Log, Stage};

use super::cluster_ids::{Role, lot};
use crate::column::{Cells, Classes};
use crate::picture::Picture;

/// The classes share this many texts, but each gets a few. Only the largest classes get any.
const SAMPLED_TEXTS: usize = 40_000;
const MOST_CLASSES: usize = 4000;
/// Only the start of a longer text is read.
const TEXT_BYTES: usize = 600;

const CANDIDATES: usize = 12;
const MOST_WORDS: usize = 3;
/// A third word is added only within this many characters.
const SHORT_CAPTION: usize = 20;
/// A further word must be in this share of as many rows as the best one, or it would name only a corner of its class.
const RAREST_WORD: f64 = 0.2;

/// These may well mark a cluster, as in "implementation of", but say nothing by themselves.
const FUNCTION_WORDS: &str =
    "an and are as at be by for from in is it of on or that the this to was were with";

/// The picture's column of free text; of several, the longest.
pub(super) fn prose<'a>(picture: &'a Picture<'_>) -> Option<&'a [&'a str]> {
    let texts = picture.columns.iter().filter_map(|column| match &column.cells {
        Cells::Text(cells) if is_prose(cells) => Some(&cells[..]),
        _ => None,
    });
    texts.max_by_key(|cells| cells.iter().map(|cell| cell.len()).sum::<usize>())
}

/// One for each class, which may be empty.
pub(super) fn of(picture: &Picture<'_>, texts: &[&str], classes: &Classes, roles: &[Role]) -> Vec<String> {
    let mut members = Vec::from_iter(classes.members().into_iter().enumerate());
    members.sort_by_key(|(_, rows)| Reverse(rows.len()));
    members.truncate(MOST_CLASSES);
    let (each, mut labels, mut sample) = (SAMPLED_TEXTS / members.len(), Vec::new(), Vec::new());
    for (class, rows) in members {
        let mut lots =
            Vec::from_iter(rows.iter().map(|&row| (lot(picture, row as usize), texts[row as usize])));
        if lots.len() > each {
            lots.select_nth_unstable(each);
        }
        for (_, text) in lots.into_iter().take(each) {
            labels.push(class.to_string());
            sample.push(&text[..text.floor_char_boundary(TEXT_BYTES)]);
        }
    }
    let (groups, log) = (Groups::of_labels(&labels), Log::new(None));
    let words = marker_words(&sample, &groups, CANDIDATES, log.context(Stage::default()))
        .expect("nothing can cancel the count");
    let mut captions = vec![String::new(); classes.names.len()];
    for (name, words) in groups.names().iter().zip(words) {
        let class: usize = name.parse().expect("a group is named by its class's place");
        if roles[class] == Role::Class {
            captions[class] = caption(&words);
        }
    }
    captions
}

fn caption(words: &[Word]) -> String {
    let mut chosen: Vec<&str> = Vec::new();
    let words = Vec::from_iter(
        words.iter().filter(|word| !FUNCTION_WORDS.split(' ').any(|other| other == word.text)),
    );
    for Word { text, .. } in words.iter().filter(|word| word.share >= RAREST_WORD * words[0].share) {
        if chosen.len() < MOST_WORDS && !chosen.iter().any(|earlier| share_a_stem(earlier, text)) {
            chosen.push(text);
        }
    }
    if chosen.len() == MOST_WORDS && chosen.join(", ").chars().count() > SHORT_CAPTION {
        chosen.pop();
    }
    chosen.join(", ")
}

/// As `library` and `libraries` do, or `font` and `fonts`.
fn share_a_stem(a: &str, b: &str) -> bool {
    let shared = a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count();
    let shorter = a.chars().count().min(b.chars().count());
    (shared >= 3 && shared == shorter) || (shared >= 4 && shared + 2 >= shorter)
}
