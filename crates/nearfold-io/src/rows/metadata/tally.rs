//! Counts the rows that found an entry in the metadata, and describes those that did not.

use super::keys::Table;
use crate::data::TextColumn;
use crate::error::{choices, quoted};

/// How many ids or samples of each side a message shows.
const EXAMPLES: usize = 3;

/// How many classes it shows, such as clusters, which the user will want to complete.
const CLASSES: usize = 40;

pub(super) struct Tally {
    /// The input that first took each of the table's rows.
    pub(super) taken_by: Vec<Option<usize>>,
    pub(super) joined: usize,
    pub(super) unjoined: usize,
    /// Some samples and ids of the rows that have no entry.
    examples: Vec<(String, Option<String>)>,
    /// Or their classes.
    classes: Vec<String>,
}

impl Tally {
    pub(super) fn new(table: &Table) -> Self {
        let taken_by = vec![None; table.rows()];
        Self { taken_by, joined: 0, unjoined: 0, examples: Vec::new(), classes: Vec::new() }
    }

    /// Returns the input that first took the `entry`.
    pub(super) fn take(&mut self, entry: usize, input: usize) -> usize {
        self.joined += 1;
        *self.taken_by[entry].get_or_insert(input)
    }

    pub(super) fn miss(&mut self, sample: &str, id: Option<&String>) {
        self.unjoined += 1;
        if self.examples.len() < EXAMPLES {
            let example = (sample.to_owned(), id.cloned());
            self.examples.extend((!self.examples.contains(&example)).then_some(example));
        }
    }

    pub(super) fn miss_class(&mut self, class: &String) {
        self.unjoined += 1;
        if self.classes.len() <= CLASSES && !self.classes.contains(class) {
            self.classes.push(class.clone());
        }
    }

    pub(super) fn unused(&self) -> impl Iterator<Item = usize> {
        (0..self.taken_by.len()).filter(|&entry| self.taken_by[entry].is_none())
    }

    /// Some keys of the data that the table lacks, and some of the table's `keys` that no row has taken.
    pub(super) fn both_sides(&self, keys: &[&TextColumn]) -> String {
        let in_sample = |id: &str, sample: &str| format!("{} in the sample {}", quoted(id), quoted(sample));
        let mut ours = Vec::from_iter(self.examples.iter().map(|(sample, id)| match id {
            Some(id) => in_sample(id, sample),
            None => format!("the sample {}", quoted(sample)),
        }));
        if !self.classes.is_empty() {
            let mut classes = self.classes[..self.classes.len().min(CLASSES)].to_vec();
            classes.sort_by_cached_key(|class| (class.parse::<i64>().ok(), class.clone()));
            let more = if self.classes.len() > CLASSES { " and others" } else { "" };
            ours.push(format!("{}{more} in {}", choices(&classes), quoted(&keys[0].name)));
        }
        let ours = format!("the data has {}", ours.join(", "));
        let theirs = Vec::from_iter(self.unused().take(EXAMPLES).map(|entry| match keys {
            [ids, samples] => in_sample(&ids.cells[entry], &samples.cells[entry]),
            _ => quoted(&keys[0].cells[entry]),
        }));
        if theirs.is_empty() { ours } else { format!("{ours}; the metadata has {}", theirs.join(", ")) }
    }
}
