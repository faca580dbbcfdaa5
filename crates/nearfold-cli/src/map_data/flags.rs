//! Which of the input's flags are for a map's data.

use std::path::PathBuf;

use nearfold_io::{Columns, Counts, ReadOptions};

use crate::arguments::InputArgs;

/// A pipe cannot.
pub fn can_be_read_twice(paths: &[PathBuf]) -> bool {
    paths.iter().all(|path| path.is_file() || path.is_dir())
}

#[derive(Clone, Copy)]
pub struct DataFlags<'a> {
    pub input: &'a InputArgs,
    /// The data's files, unless it is in the input.
    pub data: &'a [PathBuf],
    pub counts: Counts,
}

impl DataFlags<'_> {
    /// `--layer`, unless the points are columns or rows of that layer. With `--data`, it may be `--key` too.
    pub fn key(&self) -> Option<String> {
        let ReadOptions { key, columns, transpose, .. } = self.input.options();
        if !self.data.is_empty() {
            return self.input.layer_key().or(self.input.key.clone());
        }
        let is_drawn = transpose || columns != Columns::Numeric;
        self.input.layer_key().filter(|layer| !(is_drawn && key.as_ref() == Some(layer)))
    }

    /// The `options` without those that are for the data.
    pub fn for_layout(&self, mut options: ReadOptions) -> ReadOptions {
        options.key.take_if(|key| Some(&*key) == self.key().as_ref());
        let is_own = self.data.is_empty();
        ReadOptions {
            transpose: options.transpose && is_own,
            compensate: options.compensate && is_own,
            ..options
        }
    }

    /// How to read all rows and columns of the data. Without a flag for them, `counts` are as given.
    pub(super) fn for_data(&self, counts: Counts) -> ReadOptions {
        let ReadOptions { transpose, compensate, .. } = self.input.options();
        let counts = match self.counts {
            Counts::Detect if !self.input.arcsinh.is_empty() => Counts::Never,
            Counts::Detect => counts,
            asked => asked,
        };
        let (key, streamed) = (self.key(), counts != Counts::Never);
        ReadOptions {
            key,
            transpose,
            compensate,
            compensate_as_recorded: true,
            counts,
            streamed,
            sparse: true,
            earlier_genes: true,
            ..Default::default()
        }
    }
}
