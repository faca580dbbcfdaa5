//! The text files in which Linux gives its figures. Tests read their own in place of them.

use std::path::Path;

pub(super) type Read<'a> = &'a dyn Fn(&Path) -> Option<String>;

/// The number after `name`, on the line that starts with it.
pub(super) fn field(text: &str, name: &str) -> Option<u64> {
    text.lines().map(str::split_whitespace).find_map(|mut words| {
        words.next().filter(|&word| word == name)?;
        words.next()?.parse().ok()
    })
}
