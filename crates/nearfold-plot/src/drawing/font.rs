//! The embedded font, which measures all text and draws that of a PNG or PDF.

use std::sync::LazyLock;

use ab_glyph::{Font, FontRef, PxScaleFont, ScaleFont};

pub(crate) const FILE: &[u8] = include_bytes!("../../font/OpenSans-subset.ttf");

static FONT: LazyLock<FontRef<'static>> =
    LazyLock::new(|| FontRef::try_from_slice(FILE).expect("the embedded font is valid"));

/// Longer names are cut, so that one cannot push the map aside.
const LONGEST_NAME: usize = 40;

/// The font with an em of `size`.
pub(crate) fn sized(size: f32) -> PxScaleFont<&'static FontRef<'static>> {
    FONT.as_scaled(size * FONT.height_unscaled() / FONT.units_per_em().expect("the font has an em"))
}

pub(crate) fn has(character: char) -> bool {
    FONT.glyph_id(character).0 != 0
}

/// A character that the font lacks counts as an em, which is what an SVG's viewer gives to most of them.
pub(crate) fn advance(character: char, size: f32) -> f32 {
    if has(character) { sized(size).h_advance(FONT.glyph_id(character)) } else { size }
}

pub(crate) fn width(text: &str, size: f32) -> f32 {
    text.chars().map(|character| advance(character, size)).sum()
}

pub(crate) fn one_line(text: &str) -> String {
    text.chars().map(|character| if character.is_control() { ' ' } else { character }).collect()
}

/// A user's text on one line of bounded length. The middle goes, since long names often differ at the end.
pub(crate) fn shortened(name: &str) -> String {
    let mut characters: Vec<char> = one_line(name).chars().collect();
    if characters.len() > LONGEST_NAME {
        characters.splice(LONGEST_NAME / 2..=characters.len() - LONGEST_NAME / 2, ['…']);
    }
    characters.into_iter().collect()
}

/// [`shortened`], and further until it is no wider than `room`.
pub(crate) fn fitted(name: &str, size: f32, room: f32) -> String {
    let mut text = shortened(name);
    let characters = Vec::from_iter(text.chars());
    for kept in (0..characters.len().saturating_sub(1)).rev() {
        if width(&text, size) <= room {
            break;
        }
        let (start, end) = (&characters[..kept.div_ceil(2)], &characters[characters.len() - kept / 2..]);
        text = start.iter().chain(&['…']).chain(end).collect();
    }
    text
}

/// At most so many `lines` that are no wider than `room`, broken after a space or a mark where there is one.
pub(crate) fn wrapped(mut text: &str, size: f32, room: f32, lines: usize) -> Vec<String> {
    let mut done = Vec::new();
    loop {
        let mut used = 0.0;
        let overflow = text.char_indices().find(|&(_, character)| {
            used += advance(character, size);
            used > room
        });
        let Some((end, _)) = overflow else { break done.push(text.to_owned()) };
        if done.len() + 1 == lines {
            break done.push(fitted(text, size, room));
        }
        let end =
            text[..end].rfind([' ', '_', '-', '/', '.']).filter(|&at| 3 * at > end).map_or(end, |at| at + 1);
        done.push(text[..end].trim_end().to_owned());
        text = &text[end..];
    }
    done
}
