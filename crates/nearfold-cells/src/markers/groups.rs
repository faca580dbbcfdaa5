//! A division of the rows into named groups, such as clusters or samples.

use std::cmp::Ordering;
use std::collections::HashMap;

const NO_GROUP: u32 = u32::MAX;

/// How R and pandas write a missing number. Among names they may be meant, as `NA` is for North America.
const MISSING_NUMBERS: [&str; 4] = ["NA", "NaN", "nan", "<NA>"];

/// Every group has a row, but a row may have no group.
#[derive(Debug, Clone)]
pub struct Groups {
    names: Vec<String>,
    sizes: Vec<usize>,
    of_row: Vec<u32>,
}

impl Groups {
    /// A group for each distinct label, in natural order. A blank label is none, and nor is `NA` among numbers.
    pub fn of_labels(labels: &[String]) -> Self {
        let mut seen = HashMap::new();
        let in_order_seen = labels.iter().map(|label| {
            let next = seen.len() as u32;
            *seen.entry(label.trim()).or_insert(next)
        });
        let mut of_row: Vec<_> = in_order_seen.collect();
        let mut numbers = vec![NO_GROUP; seen.len()];

        seen.remove("");
        if seen.keys().all(|name| MISSING_NUMBERS.contains(name) || number(name).is_some()) {
            seen.retain(|name, _| !MISSING_NUMBERS.contains(name));
        }
        let mut names: Vec<_> = seen.into_iter().collect();
        names.sort_unstable_by(|a, b| natural_order(a.0, b.0));
        names.iter().zip(0..).for_each(|(&(_, first), group)| numbers[first as usize] = group);

        let mut sizes = vec![0; names.len()];
        for group in &mut of_row {
            *group = numbers[*group as usize];
            sizes.get_mut(*group as usize).into_iter().for_each(|size| *size += 1);
        }
        Self { names: names.into_iter().map(|(name, _)| name.to_owned()).collect(), sizes, of_row }
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The number of rows in each group.
    pub fn sizes(&self) -> &[usize] {
        &self.sizes
    }

    /// The number of groups.
    pub fn count(&self) -> usize {
        self.names.len()
    }

    /// The number of rows, with those that have no group.
    pub fn rows(&self) -> usize {
        self.of_row.len()
    }

    /// The number of rows that have a group.
    pub fn members(&self) -> usize {
        self.sizes.iter().sum()
    }

    #[inline]
    pub fn of_row(&self, row: usize) -> Option<usize> {
        Some(self.of_row[row]).filter(|&group| group != NO_GROUP).map(|group| group as usize)
    }

    /// For each of these groups, the number of its rows in each of the `other` groups.
    pub fn cross_table(&self, other: &Self) -> Vec<Vec<usize>> {
        assert_eq!(self.rows(), other.rows(), "both must divide the same rows");
        let mut table = vec![vec![0; other.count()]; self.count()];
        let pairs = (0..self.rows()).filter_map(|row| self.of_row(row).zip(other.of_row(row)));
        pairs.for_each(|(ours, theirs)| table[ours][theirs] += 1);
        table
    }
}

fn number(name: &str) -> Option<f64> {
    name.parse().ok().filter(|value: &f64| value.is_finite())
}

/// Numbers by value, and then names, in any case, with `c2` before `c10`.
fn natural_order(a: &str, b: &str) -> Ordering {
    fn pieces(name: &str) -> impl Iterator<Item = Result<u128, Vec<u8>>> {
        let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        runs.map(|run| String::from_utf8_lossy(run).parse().map_err(|_| run.to_ascii_lowercase()))
    }
    let value = |name| number(name).unwrap_or(f64::INFINITY);
    value(a).total_cmp(&value(b)).then_with(|| pieces(a).cmp(pieces(b))).then_with(|| a.cmp(b))
}
