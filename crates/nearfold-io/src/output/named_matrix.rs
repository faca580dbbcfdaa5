//! What the writers of matrices are given.

use std::collections::HashSet;

use crate::data::TextColumn;

pub struct NamedMatrix<'a> {
    /// Row after row.
    pub values: &'a [f32],
    /// One for each column of `values`; at least one.
    pub names: Vec<String>,
    /// Written before the numbers in a table, and left out of NPY.
    pub text: Vec<&'a TextColumn>,
}

impl NamedMatrix<'_> {
    /// The names of the text columns, changed where they would repeat another.
    pub(super) fn text_names(&self) -> Vec<String> {
        let mut taken: HashSet<String> = self.names.iter().cloned().collect();
        let distinct = |column: &&TextColumn| {
            let mut name = column.name.clone();
            while !taken.insert(name.clone()) {
                name += "_input";
            }
            name
        };
        self.text.iter().map(distinct).collect()
    }
}

/// The value in a chunk's row and column, for the columns that are written as `f64`.
pub(super) type Doubles<'a> = &'a dyn Fn(usize, usize) -> f64;
