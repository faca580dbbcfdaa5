//! What is known about each row.

use std::collections::HashMap;
use std::fmt::Display;
use std::hash::Hash;

use crate::scale::Scale;

/// A named column with one value for each row of a layout.
pub struct Column<'a> {
    pub(crate) name: String,
    pub(crate) note: String,
    /// What was done to the values, such as `asinh(x / 5)`; or empty.
    pub(crate) unit: String,
    /// The feature that the values are of, with its scale.
    pub(crate) feature: Option<(usize, Scale)>,
    pub(crate) cells: Cells<'a>,
}

pub(crate) enum Cells<'a> {
    Text(Vec<&'a str>),
    Classes(Classes),
    Values(Vec<f64>),
    WholeNumbers(Vec<i64>),
}

/// Names in the legend's order, and each row's position among them. The empty name is no class.
#[derive(Clone)]
pub(crate) struct Classes {
    pub names: Vec<String>,
    pub of_row: Vec<u32>,
}

impl<'a> Column<'a> {
    /// Cells as a table holds them. Many distinct numbers colour as values, unless they are the ids of clusters, and
    /// anything else as classes. The first such column in which no cell repeats names the rows on the page.
    pub fn text(name: &str, cells: &'a [impl AsRef<str>]) -> Self {
        Self::new(name, Cells::Text(cells.iter().map(AsRef::as_ref).collect()))
    }

    /// Classes if they are few or are the ids of clusters, and otherwise values, as if they were text.
    pub fn whole_numbers(name: &str, numbers: &[i64]) -> Self {
        Self::new(name, Cells::WholeNumbers(numbers.to_vec()))
    }

    /// Classes, however many and even if they are numbers, in natural order. Empty text is no class.
    pub fn classes(name: &str, labels: &[impl Display + Eq + Hash]) -> Self {
        Self::new(name, Cells::Classes(Classes::of(labels)))
    }

    /// Classes in the order of `levels`, as in a factor. A code out of range means no class.
    pub fn levels(name: &str, levels: &[impl AsRef<str>], codes: &[impl Copy + TryInto<usize>]) -> Self {
        let mut names: Vec<_> = levels.iter().map(|level| level.as_ref().to_owned()).collect();
        let of_row: Vec<_> = (codes.iter())
            .map(|&code| code.try_into().map_or(levels.len(), |code: usize| code.min(levels.len())) as u32)
            .collect();
        if of_row.contains(&(levels.len() as u32)) {
            names.push(String::new());
        }
        Self::new(name, Cells::Classes(Classes { names, of_row }))
    }

    /// Values on a colour scale. One that is not finite counts as missing.
    pub fn values(name: &str, values: &[impl Copy + Into<f64>]) -> Self {
        Self::new(name, Cells::Values(values.iter().map(|&value| value.into()).collect()))
    }

    /// A sentence that the page shows under this column's legend.
    #[must_use]
    pub fn note(self, note: &str) -> Self {
        Self { note: note.to_owned(), ..self }
    }

    /// What was done to the values, which the legend says.
    #[must_use]
    pub fn unit(self, unit: &str) -> Self {
        Self { unit: unit.to_owned(), ..self }
    }

    pub(crate) fn new(name: &str, cells: Cells<'a>) -> Self {
        Self { name: name.to_owned(), note: String::new(), unit: String::new(), feature: None, cells }
    }

    pub(crate) fn rows(&self) -> usize {
        match &self.cells {
            Cells::Text(cells) => cells.len(),
            Cells::Classes(classes) => classes.of_row.len(),
            Cells::Values(values) => values.len(),
            Cells::WholeNumbers(numbers) => numbers.len(),
        }
    }
}

impl Classes {
    pub(crate) fn of<T: Display + Eq + Hash>(labels: &[T]) -> Self {
        let mut seen: HashMap<&T, u32> = HashMap::new();
        let mut of_row = Vec::with_capacity(labels.len());
        for label in labels {
            let next = seen.len() as u32;
            of_row.push(*seen.entry(label).or_insert(next));
        }
        let mut names: Vec<_> = seen.into_iter().map(|(label, first)| (label.to_string(), first)).collect();
        names.sort_by_cached_key(|(name, first)| (natural_key(name), *first));
        let mut positions = vec![0; names.len()];
        names.iter().zip(0..).for_each(|((_, first), position)| positions[*first as usize] = position);
        of_row.iter_mut().for_each(|class| *class = positions[*class as usize]);
        Self { names: names.into_iter().map(|(name, _)| name).collect(), of_row }
    }

    /// The number of rows in each class.
    pub(crate) fn sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.names.len()];
        self.of_row.iter().for_each(|&class| sizes[class as usize] += 1);
        sizes
    }

    /// The rows of each class.
    pub(crate) fn members(&self) -> Vec<Vec<u32>> {
        let mut members = Vec::from_iter(self.sizes().into_iter().map(Vec::with_capacity));
        self.of_row.iter().zip(0..).for_each(|(&class, row)| members[class as usize].push(row));
        members
    }
}

/// A cell's number, which is NaN if it is missing.
pub(crate) fn number(cell: &str) -> Option<f64> {
    match cell {
        "" | "NA" | "N/A" => Some(f64::NAN),
        _ => cell.parse().ok(),
    }
}

/// Numbers by value, then words with their digits read as numbers (`c2` before `c10`), then the blank.
fn natural_key(name: &str) -> impl Ord + use<> {
    let value = name.parse().ok().filter(|value: &f64| value.is_finite()).unwrap_or(f64::INFINITY);
    let ordered_bits = if value.is_sign_negative() { !value.to_bits() } else { value.to_bits() | 1 << 63 };
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(|run| {
        let digits = &run[run.iter().take_while(|&&byte| byte == b'0').count()..];
        if run[0].is_ascii_digit() {
            (digits.len(), digits.to_vec())
        } else {
            (usize::MAX, run.to_ascii_lowercase())
        }
    });
    (name.is_empty(), ordered_bits, runs.collect::<Vec<_>>(), name.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_are_in_natural_order() {
        let classes = Classes::of(&["c10", "", "10", "B", "c2", "-1", "a", "2", "c2", "-3"]);
        assert_eq!(classes.names, ["-3", "-1", "2", "10", "a", "B", "c2", "c10", ""]);
        assert_eq!(classes.of_row, [7, 8, 3, 5, 6, 1, 4, 2, 6, 0]);
    }

    #[test]
    fn levels_keep_their_order_and_other_codes_are_no_class() {
        let Cells::Classes(classes) = Column::levels("", &["low", "high"], &[1, -1, 0, i32::MAX]).cells
        else {
            panic!("levels are classes");
        };
        assert_eq!(classes.names, ["low", "high", ""]);
        assert_eq!(classes.of_row, [1, 2, 0, 2]);
    }
}
