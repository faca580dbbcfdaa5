//! How a layout's columns are named, and found again in a file.

use std::path::{Path, PathBuf};

use nearfold::Matrix;
use nearfold_annotations::is_suggested;
use nearfold_io::{Columns, Dataset, ReadOptions, RowIds};

use crate::console::Console;
use crate::failure::Result;

/// The stem of the names of principal components; a map's columns are named for its method.
pub const COMPONENT: &str = "pc";
pub const COORDINATE_STEMS: &[&str] = &["tsne", "umap", COMPONENT];

/// The name of the column of clusters.
pub const CLUSTER: &str = "cluster";

/// The same, and what scanpy and Seurat call theirs.
pub const CLUSTERINGS: [&str; 4] = [CLUSTER, "leiden", "louvain", "seurat_clusters"];

/// The name of the column that says how unlike the fitted rows a placed one is.
pub const NOVELTY: &str = "novelty";

pub fn numbered(stem: &str, count: usize) -> Vec<String> {
    (1..=count).map(|number| format!("{stem}{number}")).collect()
}

/// The stem of a name such as `umap2`, if it is a coordinate's.
pub fn coordinate_stem(name: &str) -> Option<&str> {
    let stem = name.trim_end_matches(|digit: char| digit.is_ascii_digit());
    (stem.len() < name.len() && COORDINATE_STEMS.contains(&stem)).then_some(stem)
}

/// A table's coordinates, without the labels and ids beside them.
pub fn read_layout(path: &Path, threads: Option<usize>) -> Result<Dataset> {
    let options = ReadOptions { columns: Columns::Numbered(COORDINATE_STEMS), threads, ..Default::default() };
    Ok(nearfold_io::read(path, &[] as &[PathBuf], &options)?)
}

/// The coordinates of the rows with these `ids`, in their order; or as they stand, if the layout has no such ids.
pub fn in_order(
    ids: Option<RowIds<'_>>,
    (path, layout): (&Path, &Dataset),
    console: &Console,
) -> Result<Matrix> {
    let found = ids.map(|ids| ids.find_in(&RowIds::of(path, layout), 0)).transpose()?.flatten();
    found.iter().flat_map(|found| &found.note).for_each(|note| console.note(note));
    let rows = found.map_or_else(|| (0..layout.rows()).collect(), |found| found.rows);
    let (values, dims) = (layout.values(), layout.columns());
    Ok(Matrix::from_fn(rows.len(), dims, |row, axis| values[rows[row] * dims + axis]))
}

/// Whether an FCS file's channel of this name says something of an event, and measures nothing.
pub fn is_annotation(name: &str) -> bool {
    is_suggested(name) || name.starts_with("predicted_") || name == NOVELTY
}
