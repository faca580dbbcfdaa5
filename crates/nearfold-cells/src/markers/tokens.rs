//! Cuts text into words, in lower case and without a dictionary.
//!
//! A word is a run of two or more letters, digits and marks, with at least one letter. Chinese and Japanese have no
//! spaces, so there each pair of neighbouring characters stands for a word.

use std::collections::HashSet;

/// Enough rows to judge a column by.
const SAMPLED_ROWS: usize = 200;
const COMPARED_ROWS: usize = 20_000;
/// A title has this many words or more, and an id or a name has fewer.
const FEWEST_WORDS: usize = 3;

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Gap,
    Letter,
    Unspaced,
}

fn class(character: char) -> Class {
    match character {
        // The dot that parts names in katakana.
        '\u{30FB}' => Class::Gap,
        // Kana and ideographs.
        '\u{3005}' | '\u{3040}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' => {
            Class::Unspaced
        }
        '\u{20000}'..='\u{3FFFF}' => Class::Unspaced,
        // Marks that Unicode does not count as letters: accents that are stored apart, and Persian's non-joiner;
        // the Indian scripts', but for their full stops; and the tones of Thai.
        '\u{300}'..='\u{36F}' | '\u{200C}' => Class::Letter,
        '\u{900}'..='\u{963}' | '\u{971}'..='\u{DF3}' | '\u{E47}'..='\u{E4E}' => Class::Letter,
        _ if character.is_alphanumeric() => Class::Letter,
        _ => Class::Gap,
    }
}

pub(super) fn for_each_word(text: &str, mut visit: impl FnMut(&str)) {
    let lower = text.to_lowercase();
    let mut rest = &lower[..];
    while let Some(kind) = rest.chars().next().map(class) {
        let run;
        (run, rest) = rest.split_at(rest.find(|next| class(next) != kind).unwrap_or(rest.len()));
        let is_single = run.chars().nth(1).is_none();
        match kind {
            Class::Letter if !is_single && run.contains(char::is_alphabetic) => visit(run),
            Class::Unspaced if is_single => visit(run),
            Class::Unspaced => {
                let pairs = run.char_indices().zip(run.char_indices().skip(1));
                pairs.for_each(|((start, _), (at, second))| visit(&run[start..at + second.len_utf8()]));
            }
            _ => {}
        }
    }
}

/// Whether a column holds free text, such as titles, and not ids, paths, dates, people's addresses or the names of
/// classes.
pub fn is_prose(cells: &[impl AsRef<str>]) -> bool {
    let filled = || cells.iter().map(AsRef::as_ref).filter(|cell| !cell.is_empty());
    let sample: Vec<_> = filled().step_by(filled().count().div_ceil(SAMPLED_ROWS).max(1)).collect();
    let words = |cell: &&str| {
        let spaced = cell.split_whitespace().filter(|word| word.contains(char::is_alphabetic)).count();
        spaced + cell.chars().filter(|&character| class(character) == Class::Unspaced).count() / 2
    };
    let is_address =
        |cell: &&&str| cell.split_whitespace().next_back().is_some_and(|last| last.contains('@'));
    // In so small a sample, a few hundred classes would seem varied too.
    let many = || filled().step_by(filled().count().div_ceil(COMPARED_ROWS).max(1));
    sample.iter().filter(|cell| !is_address(cell)).map(words).sum::<usize>() >= FEWEST_WORDS * sample.len()
        && 2 * HashSet::<&str>::from_iter(many()).len() > many().count()
}

#[cfg(test)]
mod tests {
    #[test]
    fn words_of_many_scripts_stay_whole() {
        let cases = [
            ("L'été, COVID-19 & CD4+ in 2020!", "été covid cd4 in"),
            ("Cafe\u{301} STRAẞE—ΟΔΟΣ «Москва»", "cafe\u{301} straße οδος москва"),
            ("हिन्दी भाषा। 한국어 😀😀", "हिन्दी भाषा 한국어"),
            ("机器学习与GPU。猫", "机器 器学 学习 习与 gpu 猫"),
        ];
        for (text, expected) in cases {
            let mut words = Vec::new();
            super::for_each_word(text, |word| words.push(word.to_owned()));
            assert_eq!(words.join(" "), expected);
        }
    }
}
