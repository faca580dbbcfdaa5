//! The lines that a run prints: each group's size, and its first few markers or words.

use nearfold_cells::markers::{Groups, Marker, Word};
use nearfold_io::TextColumn;

const SHOWN: usize = 5;
/// More groups would push the run's messages off the screen.
const MOST_GROUPS: usize = 50;
const LONGEST_NAME: usize = 40;
/// The AUC of a feature that says nothing.
const CHANCE: f64 = 0.5;

pub(super) struct Overview<'a> {
    groups: &'a Groups,
    /// Each has a heading, and then a cell for each group that is shown.
    columns: Vec<Vec<String>>,
}

impl<'a> Overview<'a> {
    pub(super) fn new(by: &TextColumn, groups: &'a Groups) -> Self {
        let mut overview = Self { groups, columns: Vec::new() };
        overview.add(printable(&by.name), |group| printable(&groups.names()[group]));
        overview.add("rows".into(), |group| groups.sizes()[group].to_string());
        overview
    }

    /// `best` takes a group, and how many are wanted.
    pub(super) fn add_markers<'n>(&mut self, best: impl Fn(usize, usize) -> Vec<(&'n str, Marker)>) {
        self.add("markers".into(), |group| {
            listed(
                best(group, SHOWN)
                    .into_iter()
                    .filter(|(_, marker)| marker.auc > CHANCE)
                    .map(|(name, _)| name),
            )
        });
    }

    pub(super) fn add_words(&mut self, text: &TextColumn, words: &[Vec<Word>]) {
        let heading = format!("words of {}", printable(&text.name));
        self.add(heading, |group| listed(words[group].iter().take(SHOWN).map(|word| &*word.text)));
    }

    fn add(&mut self, heading: String, cell: impl Fn(usize) -> String) {
        let cells = (0..self.groups.count().min(MOST_GROUPS)).map(cell);
        self.columns.push(std::iter::once(heading).chain(cells).collect());
    }

    pub(super) fn lines(&self) -> Vec<String> {
        let mut lines = vec![String::new(); self.columns[0].len()];
        for column in &self.columns {
            let width = column.iter().map(|cell| cell.chars().count()).max().unwrap_or_default();
            lines.iter_mut().zip(column).for_each(|(line, cell)| *line += &format!("{cell:width$}  "));
        }
        lines.iter_mut().for_each(|line| line.truncate(line.trim_end().len()));
        if self.groups.count() > MOST_GROUPS {
            lines.push(format!("and {} more", self.groups.count() - MOST_GROUPS));
        }
        lines
    }
}

fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let names: Vec<_> = names.map(printable).collect();
    if names.is_empty() { "(none)".into() } else { names.join(", ") }
}

/// Cut if long, and without the control characters that a terminal would act on.
fn printable(text: &str) -> String {
    let shown = text.chars().take(LONGEST_NAME).map(|one| if one.is_control() { ' ' } else { one });
    shown.chain(text.chars().nth(LONGEST_NAME).map(|_| '…')).collect()
}
