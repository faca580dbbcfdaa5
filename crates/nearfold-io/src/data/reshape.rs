//! Stacks, filters, reorders and transposes a [`Dataset`], dense, sparse or streamed.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;

use rayon::prelude::*;

use super::dataset::{Assay, ColumnType, Dataset, TextColumn};
use super::residuals::Residuals;
use super::sparse::Sparse;
use super::values::Values;
use crate::error::{Error, Loaded, Result};

/// The rows of the result that one task of a transposition fills: a cache line of each row that it reads.
const TRANSPOSE_ROWS: usize = 16;

impl Dataset {
    /// Makes room before parts are appended. Untouched pages cost nothing, and allocators grow a block this large in
    /// place, whereas a smaller one is copied at each step.
    pub(crate) fn reserve_for_parts(&mut self) {
        const LARGE_BYTES: usize = 64 << 20;
        if let Values::Owned(values) = &mut self.values {
            values.reserve((LARGE_BYTES / size_of::<f32>()).saturating_sub(values.len()));
        }
    }

    /// Puts the rows of `other`, which has the same numeric columns, below these.
    pub(crate) fn append(&mut self, mut other: Self) -> Result<()> {
        self.append_values(&mut other)?;
        self.append_types(&other);
        self.residuals.append(self.rows, other.residuals);
        let input_rows = self.rows + self.dropped.len();
        self.dropped.extend(other.dropped.iter().map(|row| input_rows + row));
        for column in other.carried {
            // The length test keeps two columns of one name apart.
            let continues = |ours: &TextColumn| ours.name == column.name && ours.cells.len() == self.rows;
            let position = self.carried.iter().position(continues).unwrap_or_else(|| {
                self.carried.push(TextColumn { name: column.name, cells: vec![String::new(); self.rows] });
                self.carried.len() - 1
            });
            self.carried[position].cells.extend(column.cells);
        }
        self.rows += other.rows;
        for column in &mut self.carried {
            column.cells.resize(self.rows, String::new());
        }
        if let (Some(ours), Some(theirs)) = (&mut self.labels, other.labels) {
            ours.cells.extend(theirs.cells);
        }
        if self.assay != other.assay {
            self.assay = Assay::Unknown;
        }
        self.map = self.map.take().map(|ours| ours.shared_with(&other.map.unwrap_or_default()));
        self.scale.merge(other.scale);
        self.decimal = self.decimal.or(other.decimal);
        if self.variable != other.variable {
            self.variable.clear();
        }
        self.is_counts &= other.is_counts;
        if self.vector_columns.is_empty() {
            self.vector_columns = other.vector_columns;
        }
        self.absent.extend(other.absent);
        self.absent.sort_unstable();
        self.absent.dedup();
        self.added.extend(other.added);
        self.provenance.merge(&other.provenance);
        self.names = self.names.take().or(other.names);
        self.excluded.extend(other.excluded);
        let lists = [&mut self.notes, &mut self.warnings, &mut self.changes];
        for (ours, theirs) in lists.into_iter().zip([other.notes, other.warnings, other.changes]) {
            let new: Vec<_> = theirs.into_iter().filter(|line| !ours.contains(line)).collect();
            ours.extend(new);
        }
        Ok(())
    }

    fn append_values(&mut self, other: &mut Self) -> Result<()> {
        if !self.is_sparse() && !other.is_sparse() {
            return self.push_rows(other);
        }
        self.make_sparse()?;
        other.make_sparse()?;
        match (&mut self.values, std::mem::take(&mut other.values)) {
            (Values::Sparse(ours), Values::Sparse(theirs)) => ours.append(theirs.view()),
            (Values::Streamed(ours), Values::Sparse(theirs)) => ours.put_below(theirs),
            (Values::Streamed(ours), Values::Streamed(theirs)) => ours.append(theirs),
            (Values::Sparse(ours), Values::Streamed(mut theirs)) => {
                theirs.put_above(std::mem::replace(ours, Sparse::empty(0)));
                self.values = Values::Streamed(theirs);
            }
            _ => unreachable!("both were just made sparse"),
        }
        Ok(())
    }

    fn make_sparse(&mut self) -> Result<()> {
        if self.is_large() {
            let mut entries = 0;
            self.each_run(|_, run| entries += run.iter().filter(|&&value| value != 0.0).count());
            let what = "a dense matrix that is pooled with a sparse one, or lacks some of a model's genes,";
            let fits = self.budget.require(entries * size_of::<(u32, f32)>(), what);
            fits.map_err(|cause| Error::new("the input".as_ref(), cause))?;
        }
        if !self.is_sparse() {
            self.values = Values::Sparse(self.without_zeros(0..self.rows));
        }
        Ok(())
    }

    /// Gives the matrix, which is then sparse, these distinct columns of its own, and zeros for `None`.
    fn move_sparse_columns(&mut self, own: impl ExactSizeIterator<Item = Option<usize>>) -> Result<()> {
        let (mut places, columns) = (vec![None; self.columns], own.len());
        for (place, column) in (0..).zip(own).filter_map(|(place, column)| Some((place, column?))) {
            places[column] = Some(place);
        }
        self.make_sparse()?;
        match &mut self.values {
            Values::Sparse(matrix) => *matrix = matrix.with_columns_moved(&places, columns),
            Values::Streamed(matrix) => matrix.move_columns(&places, columns),
            _ => unreachable!("it was just made sparse"),
        }
        Ok(())
    }

    /// A column keeps a numeric type that it has in every part that has the column.
    fn append_types(&mut self, other: &Self) {
        let has = |data: &Self, name: &str| data.text().iter().any(|column| column.name == name);
        let new = Vec::from_iter(other.types.iter().filter(|(name, _)| !has(self, name)));
        self.types.retain(|name, ours| {
            *ours == ColumnType::Text || other.types.get(name) == Some(ours) || !has(other, name)
        });
        self.types.extend(new.into_iter().map(|(name, kind)| (name.clone(), *kind)));
    }

    /// Keeps these columns, in this order.
    pub(crate) fn keep_columns(&mut self, kept: &[usize]) -> Result<()> {
        if kept.iter().copied().eq(0..self.columns) {
            return Ok(());
        }
        let is_large = self.is_large();
        match &mut self.values {
            Values::Sparse(_) | Values::Streamed(_) => {
                self.move_sparse_columns(kept.iter().copied().map(Some))?
            }
            _ if is_large => {
                self.values = self.rewritten(self.rows * kept.len(), |_, block, made| {
                    for row in block.chunks_exact(self.columns) {
                        made.extend(kept.iter().map(|&column| row[column]));
                    }
                })?;
            }
            // In place, so that the matrix is not held twice for the sake of a few columns.
            Values::Owned(values) if kept.is_sorted() && 2 * kept.len() > self.columns => {
                let places = (0..self.rows).flat_map(|row| kept.iter().map(move |column| (row, column)));
                places
                    .enumerate()
                    .for_each(|(at, (row, column))| values[at] = values[row * self.columns + column]);
                values.truncate(self.rows * kept.len());
            }
            _ => {
                let mut values = vec![0.0; self.rows * kept.len()];
                values.par_chunks_mut(kept.len()).zip(self.values().par_chunks(self.columns)).for_each(
                    |(new, old)| new.iter_mut().zip(kept).for_each(|(value, &column)| *value = old[column]),
                );
                self.values = Values::Owned(values);
            }
        }
        self.columns = kept.len();
        self.residuals.keep_columns(kept);
        self.aliases = kept.iter().filter_map(|&column| self.aliases.get(column).cloned()).collect();
        self.variable = kept.iter().filter_map(|&column| self.variable.get(column).copied()).collect();
        self.absent = (0..kept.len()).filter(|&at| self.absent.binary_search(&kept[at]).is_ok()).collect();
        self.names = self.names().map(|names| kept.iter().map(|&column| names[column].clone()).collect());
        Ok(())
    }

    /// Gives the matrix these columns, each of which is one of its own or else zeros. It is then sparse.
    pub(crate) fn take_columns(&mut self, names: &[String], own: &[Option<usize>]) -> Result<()> {
        let is_absent = |&at: &usize| own[at].is_none_or(|column| self.absent.binary_search(&column).is_ok());
        let absent = (0..own.len()).filter(is_absent).collect();
        let alias = |(own, name): (&Option<usize>, &String)| own.map_or(name, |at| &self.aliases[at]).clone();
        let aliases = (!self.aliases.is_empty()).then(|| own.iter().zip(names).map(alias).collect());
        let mark = |own: &Option<usize>| own.is_some_and(|column| self.variable[column]);
        let variable = (!self.variable.is_empty()).then(|| own.iter().map(mark).collect());
        self.move_sparse_columns(own.iter().copied())?;
        (self.columns, self.names) = (names.len(), Some(names.to_vec()));
        (self.aliases, self.variable) = (aliases.unwrap_or_default(), variable.unwrap_or_default());
        (self.absent, self.residuals) = (absent, Residuals::default());
        Ok(())
    }

    /// Puts the columns in the order of `wanted`, if they have those names.
    pub(crate) fn order_columns(&mut self, wanted: &[String]) -> Result<()> {
        if let Some(Ok(order)) = self.names().map(|names| positions(names, wanted))
            && !order.is_empty()
        {
            self.keep_columns(&order)?;
        }
        Ok(())
    }

    /// Removes these rows, which must be sorted, and counted among those that are left.
    pub(crate) fn drop_rows(&mut self, dropped: Vec<usize>) -> Result<()> {
        if dropped.is_empty() {
            return Ok(());
        }
        let (columns, is_large) = (self.columns, self.is_large());
        match &mut self.values {
            Values::Sparse(matrix) => *matrix = matrix.without_rows(&dropped),
            Values::Streamed(matrix) => matrix.drop_rows(&dropped),
            _ if is_large => {
                let mut gone = dropped.iter().peekable();
                self.values =
                    self.rewritten((self.rows - dropped.len()) * columns, |first, block, made| {
                        let rows = (first..).zip(block.chunks_exact(columns));
                        rows.filter(|(row, _)| gone.next_if_eq(&row).is_none())
                            .for_each(|(_, values)| made.extend_from_slice(values));
                    })?;
            }
            _ => remove_rows(self.values_mut(), columns, &dropped),
        }
        for column in self.carried.iter_mut().chain(&mut self.labels) {
            remove_rows(&mut column.cells, 1, &dropped);
        }
        self.residuals.drop_rows(&dropped);
        self.rows -= dropped.len();
        self.dropped = all_dropped(&self.dropped, &dropped);
        Ok(())
    }

    /// The columns' names become ids, and the first carried column names the new columns.
    pub(crate) fn transpose(&mut self) -> Loaded<()> {
        let (rows, columns) = (self.rows, self.columns);
        self.values = match self.sparse() {
            Some(sparse) => Values::Sparse(sparse.transposed()?),
            None if self.is_large() => {
                // Each pass over the file makes as many new rows as the budget holds.
                let step = (self.budget.share() / size_of::<f32>() / rows).max(TRANSPOSE_ROWS);
                let mut values = Values::with_capacity(rows * columns, &self.budget)?;
                for first in (0..columns).step_by(step) {
                    values.push(&self.transposed_columns(first..columns.min(first + step)), &self.budget)?;
                }
                values
            }
            None => Values::Owned(self.transposed_columns(0..columns)),
        };
        (self.rows, self.columns) = (columns, rows);
        self.residuals.transpose();
        let ids = self.names.take().map(|cells| TextColumn { name: "id".into(), cells });
        let carried = std::mem::replace(&mut self.carried, ids.into_iter().collect());
        self.names = carried.into_iter().next().map(|column| column.cells);
        (self.aliases, self.types, self.added, self.scale, self.decimal) = Default::default();
        (self.assay, self.is_counts, self.variable, self.absent) = Default::default();
        self.notes.push("transposed: each column of the file is a point".into());
        Ok(())
    }

    /// These dense `columns`, one after another.
    fn transposed_columns(&self, columns: Range<usize>) -> Vec<f32> {
        let mut values = vec![0.0; self.rows * columns.len()];
        self.each_run(|first, run| {
            values.par_chunks_mut(TRANSPOSE_ROWS * self.rows).enumerate().for_each(|(task, new)| {
                for (row, old) in (first / self.columns..).zip(run.chunks_exact(self.columns)) {
                    let cells = new[row..].iter_mut().step_by(self.rows);
                    cells
                        .zip(&old[columns.start + task * TRANSPOSE_ROWS..])
                        .for_each(|(new, old)| *new = *old);
                }
            });
        });
        values
    }
}

/// The input's rows that are gone once the rows `more`, counted among those that `earlier` has left, are dropped too.
fn all_dropped(earlier: &[usize], more: &[usize]) -> Vec<usize> {
    let (mut all, mut earlier, mut passed) = (Vec::new(), earlier.iter().peekable(), 0);
    for &row in more {
        while let Some(&gone) = earlier.next_if(|&&gone| gone <= row + passed) {
            all.push(gone);
            passed += 1;
        }
        all.push(row + passed);
    }
    all.extend(earlier);
    all
}

/// Removes rows of `width` items; `dropped` is sorted.
pub(crate) fn remove_rows<T>(items: &mut Vec<T>, width: usize, dropped: &[usize]) {
    let (mut dropped, mut kept) = (dropped.iter().peekable(), 0);
    for row in 0..items.len() / width {
        if dropped.next_if_eq(&&row).is_none() {
            (0..width).for_each(|column| items.swap(kept * width + column, row * width + column));
            kept += 1;
        }
    }
    items.truncate(kept * width);
}

/// Where each of `wanted` stands in `names`, or the first that does not. Duplicates are matched in order.
pub(crate) fn positions<'a>(
    names: &[String],
    wanted: &'a [String],
) -> std::result::Result<Vec<usize>, &'a str> {
    let mut unused: HashMap<&str, VecDeque<usize>> = HashMap::new();
    for (position, name) in names.iter().enumerate() {
        unused.entry(name).or_default().push_back(position);
    }
    let take =
        |name: &'a String| unused.get_mut(name.as_str()).and_then(VecDeque::pop_front).ok_or(&name[..]);
    wanted.iter().map(take).collect()
}
