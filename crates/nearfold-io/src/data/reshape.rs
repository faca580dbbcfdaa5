//! Stacks, filters, reorders and transposes a [`Dataset`], dense or sparse.

use std::collections::{HashMap, VecDeque};

use rayon::prelude::*;

use super::dataset::{ColumnType, Dataset, TextColumn, Values};
use super::sparse::Sparse;
use crate::error::Parsed;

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
    pub(crate) fn append(&mut self, other: Self) {
        if self.sparse().is_none() && other.sparse().is_some() {
            self.values = Values::Sparse(Sparse::of_dense(self.values(), self.columns));
        }
        match (&mut self.values, other.sparse()) {
            (Values::Sparse(ours), Some(theirs)) => ours.append(theirs),
            (Values::Sparse(ours), None) => ours.append(&Sparse::of_dense(other.values(), other.columns)),
            _ => self.values_mut().extend_from_slice(other.values()),
        }
        self.residuals.append(self.rows, other.residuals);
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
        self.types.retain(|name, ours| *ours == ColumnType::Text || other.types.get(name) == Some(ours));
        self.provenance.merge(&other.provenance);
        self.names = self.names.take().or(other.names);
        self.excluded.extend(other.excluded);
        for (ours, theirs) in [(&mut self.notes, other.notes), (&mut self.warnings, other.warnings)] {
            let new: Vec<_> = theirs.into_iter().filter(|line| !ours.contains(line)).collect();
            ours.extend(new);
        }
    }

    /// Keeps these columns, in this order.
    pub(crate) fn keep_columns(&mut self, kept: &[usize]) {
        if kept.iter().copied().eq(0..self.columns) {
            return;
        }
        match &mut self.values {
            Values::Sparse(sparse) => *sparse = sparse.with_columns(kept),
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
        self.names = self.names().map(|names| kept.iter().map(|&column| names[column].clone()).collect());
    }

    /// Gives the matrix these columns, each of which is one of its own or else zeros. It is then sparse.
    pub(crate) fn take_columns(&mut self, names: &[String], own: &[Option<usize>]) {
        self.keep_columns(&Vec::from_iter(own.iter().flatten().copied()));
        let places = Vec::from_iter((0..).zip(own).filter_map(|(place, own)| own.map(|_| place as u32)));
        if self.sparse().is_none() {
            self.values = Values::Sparse(Sparse::of_dense(self.values(), self.columns));
        }
        if let Values::Sparse(sparse) = &mut self.values {
            sparse.indices.iter_mut().for_each(|index| *index = places[*index as usize]);
            sparse.columns = names.len();
        }
        (self.columns, self.names) = (names.len(), Some(names.to_vec()));
        (self.aliases, self.variable, self.residuals) = Default::default();
    }

    /// Puts the columns in the order of `wanted`, if they have those names.
    pub(crate) fn order_columns(&mut self, wanted: &[String]) {
        if let Some(Ok(order)) = self.names().map(|names| positions(names, wanted))
            && !order.is_empty()
        {
            self.keep_columns(&order);
        }
    }

    /// Removes these rows, which must be sorted.
    pub(crate) fn drop_rows(&mut self, dropped: Vec<usize>) {
        if dropped.is_empty() {
            return;
        }
        let columns = self.columns;
        match &self.values {
            Values::Sparse(sparse) => self.values = Values::Sparse(sparse.without_rows(&dropped)),
            _ => remove_rows(self.values_mut(), columns, &dropped),
        }
        for column in self.carried.iter_mut().chain(&mut self.labels) {
            remove_rows(&mut column.cells, 1, &dropped);
        }
        self.residuals.drop_rows(&dropped);
        self.rows -= dropped.len();
        self.dropped = dropped;
    }

    /// The columns' names become ids, and the first carried column names the new columns.
    pub(crate) fn transpose(&mut self) -> Parsed<()> {
        let (rows, columns) = (self.rows, self.columns);
        self.values = match self.sparse() {
            Some(sparse) => Values::Sparse(sparse.transposed()?),
            None => {
                let (old, mut values) = (self.values(), vec![0.0; rows * columns]);
                values.par_chunks_mut(TRANSPOSE_ROWS * rows).enumerate().for_each(|(task, new)| {
                    for (row, old) in old.chunks_exact(columns).enumerate() {
                        let cells = new[row..].iter_mut().step_by(rows);
                        cells.zip(&old[task * TRANSPOSE_ROWS..]).for_each(|(new, old)| *new = *old);
                    }
                });
                Values::Owned(values)
            }
        };
        (self.rows, self.columns) = (columns, rows);
        self.residuals.transpose();
        let ids = self.names.take().map(|cells| TextColumn { name: "id".into(), cells });
        let carried = std::mem::replace(&mut self.carried, ids.into_iter().collect());
        self.names = carried.into_iter().next().map(|column| column.cells);
        self.aliases.clear();
        self.types.clear();
        self.notes.push("transposed: each column of the file is a point".into());
        Ok(())
    }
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
