//! The columns of a result: coordinates, and what else a command says of each row.

use crate::map_record::MapRecord;

/// What a column's values stand for. NPY holds floats whatever they are.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Numbers {
    Real,
    /// Real, with more digits than `f32` has.
    Double,
    /// Such as the numbers of clusters.
    Whole,
    /// Positions in this list, or NaN for none.
    Classes(Vec<String>),
}

/// The class that a value of [`Numbers::Classes`] stands for.
pub(crate) fn class_of<T>(classes: &[T], value: f32) -> Option<&T> {
    classes.get(value as usize).filter(|_| value >= 0.0)
}

#[derive(Default)]
pub(crate) struct ResultTable {
    pub(crate) names: Vec<String>,
    /// One for each name.
    pub(crate) kinds: Vec<Numbers>,
    /// Row after row.
    pub(crate) values: Vec<f32>,
    /// If it has coordinates.
    pub(crate) record: Option<MapRecord>,
    /// Whether it is of compensated events.
    pub(crate) is_compensated: bool,
}

impl ResultTable {
    pub(crate) fn rows(&self) -> std::slice::ChunksExact<'_, f32> {
        self.values.chunks_exact(self.names.len())
    }

    pub(crate) fn column(&self, column: usize) -> impl Iterator<Item = f32> + Clone {
        self.rows().map(move |row| row[column])
    }

    /// The stem and the number of the leading columns that are named as `umap1` and `umap2` are.
    pub(crate) fn coordinates(&self) -> (&str, usize) {
        let stem = self.names[0].trim_end_matches('1');
        let is_axis = |(name, axis): &(&String, usize)| **name == format!("{stem}{axis}");
        (stem, self.names.iter().zip(1..).take_while(is_axis).count())
    }
}

/// Rows of `width` items, with a row of `gap` put in at each of the sorted places that were `dropped`.
pub(crate) fn with_gaps<T: Clone>(items: Vec<T>, width: usize, dropped: &[usize], gap: T) -> Vec<T> {
    if dropped.is_empty() {
        return items;
    }
    let (mut all, mut rest) = (Vec::with_capacity(items.len() + dropped.len() * width), items.into_iter());
    for row in dropped {
        all.extend(rest.by_ref().take(row * width - all.len()));
        all.resize((row + 1) * width, gap.clone());
    }
    all.extend(rest);
    all
}

/// The places of so many `kept` rows among all, of which the sorted ones were `dropped`.
pub(crate) fn kept_rows(kept: usize, dropped: &[usize]) -> impl Iterator<Item = usize> {
    let mut gaps = dropped.iter().peekable();
    (0..kept + dropped.len()).filter(move |row| gaps.next_if_eq(&row).is_none())
}
