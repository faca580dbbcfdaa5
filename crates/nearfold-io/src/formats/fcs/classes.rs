//! The channels whose numbers stand for classes. A keyword such as `PREDICTED_TYPE_1` names each.

use std::collections::BTreeMap;

use super::events::Events;
use crate::data::Dataset;
use crate::provenance::channel_names::is_bookkeeping;

pub(super) fn keyword(channel: &str, number: &str) -> String {
    format!(
        "{}_{number}",
        channel.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_").to_uppercase()
    )
}

/// The names of a channel's classes, by their numbers. Empty if it has none.
pub(super) fn of_channel<'a>(events: &'a Events, channel: &str) -> BTreeMap<&'a str, &'a str> {
    let stem = keyword(channel, "");
    let class = |(name, class): &'a (String, String)| {
        let number = name.strip_prefix(&stem).filter(|number| number.parse::<i32>().is_ok())?;
        Some((number, class.as_str()))
    };
    if is_bookkeeping(channel) {
        events.keywords.pairs.iter().filter_map(class).collect()
    } else {
        BTreeMap::new()
    }
}

/// Gives the text columns that were copied from such channels the names, and no text for no class.
pub(super) fn restore_names(events: &Events, dataset: &mut Dataset) {
    for column in dataset.carried.iter_mut().chain(&mut dataset.labels) {
        // A column that only `--where` needs has a mark in front.
        let name = column.name.trim_start_matches(char::is_control).trim();
        let channel = events.channels.iter().find(|channel| channel.name.eq_ignore_ascii_case(name));
        let classes = channel.map(|channel| of_channel(events, &channel.name)).unwrap_or_default();
        if !classes.is_empty() {
            for cell in &mut column.cells {
                *cell = classes.get(cell.as_str()).copied().unwrap_or_default().into();
            }
        }
    }
}
