//! Makes an AnnData file of any dataset: its matrix is `X`, its columns are `var`, and its text is `obs`.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::io;
use std::path::Path;

use nearfold_annotations::is_id;

use super::carried::{Carried, Column, UNNAMED_INDEX, legal_name};
use super::element::{Edits, Element};
use super::matrix::MatrixStream;
use crate::columns::genes::made_unique;
use crate::data::{Assay, ColumnType, Dataset};
use crate::formats::hdf5::assay;
use crate::formats::hdf5::written::VARIABLE;
use crate::options::{FILE_COLUMN, SAMPLE_COLUMN};
use crate::result::{ResultTable, kept_rows};

pub(super) struct Fresh {
    matrix: MatrixStream,
    /// The columns and entries of the inputs that were not read.
    pub(super) left_out: BTreeSet<String>,
    var: Element,
    assay: Assay,
    has_row_names: bool,
}

impl Fresh {
    /// Starts the empty `file` at `path`, for chunks with the columns of the `first`.
    pub(super) fn new(file: File, path: &Path, first: &Dataset) -> io::Result<Self> {
        let matrix = MatrixStream::new(file, path.parent().unwrap_or(path), first)?;
        let assay = if first.is_counts { Assay::Genes } else { first.assay };
        Ok(Self {
            matrix,
            left_out: BTreeSet::new(),
            var: var(first),
            assay,
            has_row_names: first.has_row_names,
        })
    }

    pub(super) fn write(&mut self, data: &Dataset) -> io::Result<()> {
        self.left_out.extend(data.left_out.iter().chain(&data.provenance.unread).cloned());
        self.matrix.write(data)
    }

    /// Ends the matrix, and gives the edits that complete the file.
    pub(super) fn finish(
        self,
        mut carried: Carried,
        dropped: &[usize],
        result: &ResultTable,
    ) -> io::Result<Edits> {
        let numbered = |rows| {
            (UNNAMED_INDEX.into(), kept_rows(rows, dropped).map(|row| (row + 1).to_string()).collect())
        };
        let index =
            take_index(&mut carried, self.has_row_names, result).unwrap_or_else(|| numbered(carried.rows));
        let columns = carried.elements(result, &index.0, &[]);
        let mut added = vec![("", Element::group("anndata", [])), ("X", self.matrix.finish()?)];
        added.extend([("obs", Element::frame(index, columns)), ("var", self.var)]);
        added.extend(
            ["layers", "obsm", "obsp", "uns", "varm", "varp"].map(|path| (path, Element::dictionary([]))),
        );
        let (group, name) = assay::PATH.rsplit_once('/').unwrap_or_default();
        added.push((group, Element::dictionary([(name, Element::text(assay::name(self.assay)))])));
        let added = added.into_iter().map(|(path, element)| (path.into(), element)).collect();
        Ok(Edits { added, removed: Vec::new() })
    }
}

fn var(data: &Dataset) -> Element {
    let numbered = || (0..data.columns()).map(|column| column.to_string()).collect();
    let mut columns = Vec::new();
    if data.aliases.len() == data.columns() && data.aliases.iter().any(|alias| !alias.is_empty()) {
        let is_cytometry = matches!(data.assay, Assay::MassCytometry | Assay::Fluorescence);
        let name = data.provenance.alias_column.unwrap_or(if is_cytometry { "channel" } else { "gene_ids" });
        columns.push((name.into(), Element::texts(data.aliases.clone())));
    }
    if !data.variable.is_empty() {
        columns.push((VARIABLE.into(), Element::column(&data.variable)));
    }
    if !data.absent.is_empty() {
        let is_absent = (0..data.columns()).map(|column| data.absent.binary_search(&column).is_ok());
        columns.push(("absent".into(), Element::column(&Vec::from_iter(is_absent))));
    }
    Element::frame((UNNAMED_INDEX.into(), data.names().map_or_else(numbered, made_unique)), columns)
}

/// The index's name and cells, from the first column of ids that tells the rows apart, alone or with their samples.
/// The column is taken out, unless the index loses something of it.
fn take_index(
    carried: &mut Carried,
    has_row_names: bool,
    result: &ResultTable,
) -> Option<(String, Vec<String>)> {
    let named = |name: &str| carried.columns.iter().find(|column| column.name.eq_ignore_ascii_case(name));
    let samples = named(SAMPLE_COLUMN).or(named(FILE_COLUMN));
    let if_distinct =
        |ids: Vec<String>| (HashSet::<&String>::from_iter(&ids).len() == ids.len()).then_some(ids);
    let index = |(place, column): (usize, &Column)| {
        let is_first_text = place == 0 && (has_row_names || column.kind == ColumnType::Text);
        let is_named_as_ids = is_id(&column.name) || column.name.to_lowercase().starts_with("barcode");
        if !(is_first_text || is_named_as_ids) || column.cells().any(str::is_empty) {
            return None;
        }
        let pooled = || {
            let pairs = column.cells().zip(samples?.cells());
            if_distinct(pairs.map(|(id, sample)| format!("{id}-{sample}")).collect())
        };
        match if_distinct(column.cells().map(String::from).collect()) {
            Some(ids) => {
                let is_row_names = place == 0 && has_row_names;
                Some((ids, (is_row_names || column.kind == ColumnType::Text).then_some(place)))
            }
            None => pooled().map(|ids| (ids, None)),
        }
    };
    let (ids, taken) = carried.columns.iter().enumerate().find_map(index)?;
    let name = taken.map(|place| (place, legal_name(&carried.columns.remove(place).name)));
    let name = name.filter(|(place, name)| !(*place == 0 && has_row_names || result.names.contains(name)));
    Some((name.map_or(UNNAMED_INDEX.into(), |(_, name)| name), ids))
}
