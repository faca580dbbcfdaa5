//! The tables of markers, words and shares. Each starts with the group, in a column that is named as the input's.

use std::path::Path;

use nearfold_cells::markers::{Groups, Marker, Word};
use nearfold_io::{ColumnType, Dataset, LayoutFile, ReadOptions, TextColumn};

use crate::failure::{FAILED, Failure, Result};
use crate::interrupt;
use crate::job::Job;

/// More pairs of a group and a sample mean that the samples are ids.
const MOST_SHARES: usize = 10_000_000;

pub(super) struct Tables<'a> {
    job: &'a Job<'a>,
    by: &'a TextColumn,
    groups: &'a Groups,
}

/// A column of text, with the type that Parquet gives it.
type Heading<'a> = (&'a str, ColumnType);

impl<'a> Tables<'a> {
    pub(super) fn new(job: &'a Job<'a>, by: &'a TextColumn, groups: &'a Groups) -> Self {
        Self { job, by, groups }
    }

    /// With the `best` of each group.
    pub(super) fn write_markers<'n>(
        &self,
        path: &Path,
        best: impl Fn(usize) -> Vec<(&'n str, Marker)>,
    ) -> Result<()> {
        let numbers = ["mean", "median", "share", "log_fold_change", "auc"];
        self.write(path, [("feature", ColumnType::Text)], numbers, |group| {
            best(group).into_iter().map(|(name, Marker { mean, median, share, log_fold_change, auc })| {
                ([name.to_owned()], [mean, median, share, log_fold_change, auc as f32])
            })
        })
    }

    pub(super) fn write_words(&self, path: &Path, words: &[Vec<Word>]) -> Result<()> {
        let numbers = ["share", "rest_share", "log_fold_change", "score"];
        self.write(path, [("word", ColumnType::Text)], numbers, |group| {
            words[group].iter().map(|word| {
                let values = [word.share, word.rest_share, word.log_fold_change, word.score];
                ([word.text.clone()], values.map(|value| value as f32))
            })
        })
    }

    /// With the `samples` of this `column`.
    pub(super) fn write_shares(&self, path: &Path, column: &TextColumn, samples: &Groups) -> Result<()> {
        if self.groups.count() * samples.count() > MOST_SHARES {
            let cause = format!(
                "the column {:?} has {} samples, too many for --shares",
                column.name,
                samples.count()
            );
            return Err(Failure::new(FAILED, cause).with_help("give another column to --sample-column"));
        }
        let counts = self.groups.cross_table(samples);
        let totals: Vec<usize> =
            (0..samples.count()).map(|sample| counts.iter().map(|of_group| of_group[sample]).sum()).collect();
        self.write(path, [self.heading(column), ("rows", ColumnType::Integer)], ["share"], |group| {
            let pairs = samples.names().iter().zip(&counts[group]).zip(&totals);
            pairs.filter(|&(_, &total)| total > 0).map(|((name, &rows), &total)| {
                ([name.clone(), rows.to_string()], [(rows as f64 / total as f64) as f32])
            })
        })
    }

    /// An input's column keeps its type, so that the table joins with the map.
    fn heading<'c>(&self, column: &'c TextColumn) -> Heading<'c> {
        (&column.name, self.job.data.types.get(&column.name).copied().unwrap_or(ColumnType::Text))
    }

    /// Stages a table with columns of `text` and then of `numbers`, and with each group's `rows`.
    fn write<const TEXT: usize, const NUMBERS: usize, Rows>(
        &self,
        path: &Path,
        text: [Heading<'_>; TEXT],
        numbers: [&str; NUMBERS],
        rows: impl Fn(usize) -> Rows,
    ) -> Result<()>
    where
        Rows: Iterator<Item = ([String; TEXT], [f32; NUMBERS])>,
    {
        let (mut table, mut values) = (Dataset::default(), Vec::new());
        // From the last, so that it is an input's column that gives way if a name is taken.
        for (name, kind) in [self.heading(self.by)].into_iter().chain(text).rev() {
            let mut name = name.to_owned();
            while table.types.contains_key(&name) || numbers.contains(&&*name) {
                name += "_input";
            }
            table.types.insert(name.clone(), kind);
            table.carried.insert(0, TextColumn { name, cells: Vec::new() });
        }
        for (group, name) in self.groups.names().iter().enumerate() {
            interrupt::check()?;
            self.job.console.progress("writing", group as f64 / self.groups.count() as f64);
            for (cells, own) in rows(group) {
                let cells = std::iter::once(name.clone()).chain(cells);
                table.carried.iter_mut().zip(cells).for_each(|(column, cell)| column.cells.push(cell));
                values.extend(own);
            }
        }
        let mut file = LayoutFile::new(path, &[], &ReadOptions::default())?;
        file.write(&self.job.outputs, &table, &values, &numbers.map(String::from))?;
        Ok(file.finish(&self.job.outputs).map(drop)?)
    }
}
