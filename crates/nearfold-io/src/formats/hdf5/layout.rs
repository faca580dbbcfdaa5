//! Finds the map in a file that holds it beside its data.

use super::anndata::GENE_ALIASES;
use super::frame::Frame;
use super::keys::Matrix;
use super::store::Store;
use crate::columns::lookup::matching;
use crate::data::Dataset;
use crate::error::{Result, counted};
use crate::map_record::MapRecord;
use crate::options::{Missing, ReadOptions};

/// The path of a [`MapRecord`].
pub(super) const RECORD: &str = "uns/nearfold/map";

pub(super) fn record(file: &dyn Store) -> MapRecord {
    let texts =
        file.is_array(RECORD).then(|| file.array(RECORD).and_then(|array| array.texts()).ok()).flatten();
    MapRecord::parse(texts.as_ref().and_then(|texts| texts.first()).map(String::as_str))
}

/// Names the axes, and drops the rows that have no place, as a copy of the input has for those that were left out.
pub(super) fn complete(dataset: &mut Dataset, matrix: &Matrix, options: &ReadOptions) -> Result<()> {
    let name = matrix.key.rsplit('/').next().unwrap_or_default();
    let stem = match name.strip_prefix("X_").unwrap_or(name) {
        "pca" => "pc".to_owned(),
        stem if stem.ends_with(|last: char| last.is_ascii_digit()) => format!("{stem}_"),
        stem => stem.to_owned(),
    };
    let dims = dataset.columns;
    dataset.names.get_or_insert_with(|| (1..=dims).map(|axis| format!("{stem}{axis}")).collect());
    if options.missing == Missing::Error && !dataset.is_sparse() {
        let mut is_placed = Vec::new();
        dataset.each_run(|_, run| {
            is_placed.extend(run.chunks(dims).map(|row| !row.iter().all(|at| at.is_nan())))
        });
        if is_placed.contains(&true) && is_placed.contains(&false) {
            let count = counted(dataset.keep_rows(|row| is_placed[row])?, "row");
            dataset.changes.push(format!("left out {count} without a place in {}", matrix.key));
        }
    }
    Ok(())
}

/// Takes the genes out of `--exclude`, since they are no columns of the layout.
pub(super) fn without_genes(file: &dyn Store, matrix: &Matrix, exclude: &mut Vec<String>, dataset: &Dataset) {
    let frame =
        Frame::open(file, &format!("{}var", matrix.root)).ok().flatten().filter(|_| !exclude.is_empty());
    let of = |frame: Frame<'_>| {
        let aliases = GENE_ALIASES.iter().filter(|&name| frame.columns.iter().any(|own| own == name));
        let aliases = aliases.filter_map(|name| frame.cells(name).ok()).flatten();
        Some(frame.index().ok()?.cells.into_iter().chain(aliases).collect())
    };
    let genes: Vec<String> = frame.and_then(of).unwrap_or_default();
    let text = Vec::from_iter(dataset.carried.iter().map(|column| column.name.clone()));
    let is_among = |names: &[String], wanted: &String| {
        names.iter().any(|name| name.eq_ignore_ascii_case(wanted.trim()))
            || !matching(std::slice::from_ref(wanted), names).is_empty()
    };
    exclude.retain(|wanted| is_among(&text, wanted) || !is_among(&genes, wanted));
}
