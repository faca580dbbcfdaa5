//! Finds and adds the columns that a [`Dataset`] carries beside its matrix.

use super::dataset::{ColumnType, Dataset, TextColumn};

impl Dataset {
    /// The labels or the carried column with this name, else with this name in another case.
    pub fn find_text(&self, wanted: &str) -> Option<&TextColumn> {
        let columns = || self.labels.iter().chain(&self.carried);
        columns().nth(position(columns(), wanted)?)
    }

    /// The place of such a column among the carried ones.
    pub(crate) fn find_carried(&self, wanted: &str) -> Option<usize> {
        position(self.carried.iter(), wanted)
    }

    /// The carried columns that are from the rows' own file.
    pub(crate) fn own_text(&self) -> impl Iterator<Item = &TextColumn> {
        self.carried.iter().filter(|column| !self.added.contains(&column.name))
    }

    /// Adds a carried column that is not from the rows' own file.
    pub(crate) fn add_column(&mut self, name: &str, cells: Vec<String>, kind: ColumnType) {
        self.carry(name, cells, kind);
        self.added.insert(name.into());
    }

    /// Excludes the columns that were renamed beside an excluded one, since they may hold the same.
    pub fn exclude_namesakes(&mut self) {
        for TextColumn { name, .. } in &self.carried {
            let earlier = |name: &&str| {
                ["_metadata", "_input"].iter().find_map(|end| name.strip_suffix(end)).map(str::len)
            };
            let mut names = std::iter::successors(Some(&name[..]), |own| Some(&name[..earlier(own)?]));
            if names.any(|name| self.excluded.contains(name)) {
                self.excluded.insert(name.clone());
            }
        }
    }

    /// Whether a column has this name, whatever its role.
    pub(crate) fn has_column(&self, name: &str) -> bool {
        let text = self.text().into_iter().map(|column| &column.name);
        text.chain(self.names().unwrap_or_default()).any(|own| own == name)
    }
}

fn position<'a>(mut columns: impl Iterator<Item = &'a TextColumn> + Clone, wanted: &str) -> Option<usize> {
    let lower = wanted.trim().to_lowercase();
    let exact = columns.clone().position(|column| column.name == wanted || column.name == wanted.trim());
    exact.or_else(|| columns.position(|column| column.name.to_lowercase() == lower))
}
