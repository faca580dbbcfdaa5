//! AnnData: one of its matrices, with the names of its columns and the annotations of its rows.

use super::assay;
use super::frame::Frame;
use super::keys::Matrix;
use super::store::{Attributes, Store, text_attribute};
use super::written::{SlotGroup, VARIABLE};
use super::{loadings, sparse};
use crate::data::{Assay, ColumnType, Dataset, Residuals, Values};
use crate::error::{Loaded, Parsed, Result, quoted};
use crate::options::ReadOptions;
use crate::provenance::LoadingDigest;
use crate::request::Request;

/// Columns of `var` that name the genes in another way, as scanpy's 10x readers, CELLxGENE and Loom have them.
pub(super) const GENE_ALIASES: [&str; 8] = [
    "gene_ids",
    "gene_id",
    "ensembl_id",
    "Accession",
    "gene_symbols",
    "gene_symbol",
    "feature_name",
    "gene_name",
];

/// Where scanpy looks for the layout whose columns are named for `stem`.
pub(super) fn layout_key(stem: &str) -> String {
    format!("obsm/X_{}", if stem == "pc" { "pca" } else { stem })
}

/// Each matrix that has a row for every cell of the object at `root`. Old files have other paths.
pub(super) fn matrices(file: &dyn Store, root: &str) -> Parsed<Vec<Matrix>> {
    let entry =
        |key: &str, path: &str| Matrix { key: key.into(), path: format!("{root}{path}"), root: root.into() };
    let elsewhere = [
        ("X", "X"),
        ("raw/X", "raw/X"),
        ("raw/X", "raw.X"),
        ("obsp/connectivities", "uns/neighbors/connectivities"),
        ("obsp/distances", "uns/neighbors/distances"),
    ];
    let mut found = Vec::from(elsewhere.map(|(key, path)| entry(key, path)));
    found.retain(|matrix| file.is_array(&matrix.path) || file.is_group(&matrix.path));
    for group in ["layers", "obsm", "obsp"] {
        let keys = file.members(&format!("{root}{group}"))?.into_iter().map(|name| format!("{group}/{name}"));
        found.extend(keys.map(|key| entry(&key, &key)));
    }
    Ok(found)
}

/// The `raw/X` to read in place of the `chosen` matrix, whose genes may have been scaled.
pub(super) fn preferred_raw<'a>(
    request: &Request,
    file: &dyn Store,
    matrices: &'a [Matrix],
    chosen: &Matrix,
) -> Result<Option<&'a Matrix>> {
    let (options, root) = (&request.options, &chosen.root);
    let is_named =
        options.key.as_ref().is_some_and(|key| key.trim_matches('/').rsplit('/').next() == Some("X"));
    if !options.prefers_raw || is_named || chosen.path[root.len()..] != *"X" {
        return Ok(None);
    }
    let raw = matrices.iter().rfind(|matrix| matrix.root == *root && matrix.key.ends_with("raw/X"));
    let raw = raw.filter(|_| assay::recorded(file, root) == Ok(Assay::Genes));
    if *request.pool.takes_raw.get_or_init(|| raw.is_some()) != raw.is_some() {
        let error = request.error("only some of the inputs have raw/X, which is read by default");
        return Err(error
            .with_help(format!("choose a matrix that all have, as with --key {}", chosen.key))
            .usage());
    }
    Ok(raw)
}

/// The frame that describes the matrix's columns, if they are genes.
fn genes(matrix: &Matrix) -> Option<&'static str> {
    match &matrix.path[matrix.root.len()..] {
        "raw/X" => Some("raw/var"),
        "raw.X" => Some("raw.var"),
        path => (path == "X" || path.starts_with("layers/")).then_some("var"),
    }
}

/// One of an AnnData object's matrices, with its annotations.
pub(super) fn read(request: &Request, file: &dyn Store, entry: &Matrix) -> Loaded<Dataset> {
    check_shapes(file, entry)?;
    let is_dense = genes(entry).is_some() && file.is_array(&entry.path);
    let counts = match is_dense {
        true => {
            sparse::of_dense_counts(request, &file.array(&entry.path)?, assay::recorded(file, &entry.root)?)?
        }
        false => None,
    };
    let mut dataset = match counts {
        Some(counts) => Dataset::of_sparse(counts),
        None => matrix(request, file, &entry.path)?,
    };
    annotate(file, entry, &request.options, &mut dataset)?;
    dataset.provenance.loadings = loadings(file, entry)?;
    if request.options.all_annotations {
        dataset.provenance.unread = other_entries(file, entry)?.into_iter().collect();
    }
    Ok(dataset)
}

/// Compares the shapes that the metadata claim, before any memory is taken for them.
fn check_shapes(file: &dyn Store, matrix: &Matrix) -> Parsed<()> {
    let shape = match file.is_group(&matrix.path) {
        true => sparse_shape(&file.attributes(&matrix.path)?),
        false => file.array(&matrix.path)?.shape,
    };
    for (name, &expected) in ["obs"].into_iter().chain(genes(matrix)).zip(&shape) {
        if let Some(frame) = Frame::open(file, &format!("{}{name}", matrix.root))? {
            check_count(frame.rows()?, expected, name)?;
        }
    }
    Ok(())
}

/// Empty if the group has none.
fn sparse_shape(attributes: &Attributes) -> Vec<usize> {
    let shape =
        attributes.get("shape").or(attributes.get("h5sparse_shape")).and_then(|shape| shape.to_u64s());
    shape.into_iter().flatten().map(|side| side as usize).collect()
}

/// The paths of all that the object has beside the `matrix` and `obs`.
fn other_entries(file: &dyn Store, Matrix { path, root, .. }: &Matrix) -> Parsed<Vec<String>> {
    let has = |name: &str| file.has(&format!("{root}{name}")) && path[root.len()..] != *name;
    let mut paths = Vec::from_iter(["X", "raw/X"].into_iter().filter(|name| has(name)).map(String::from));
    for group in ["layers", "obsm", "obsp", "uns", "var", "varm", "varp"] {
        let own = format!("{root}{group}");
        let names = match group {
            "var" => Frame::open(file, &own)?.map(|frame| frame.columns).unwrap_or_default(),
            _ => file.members(&own)?,
        };
        paths.extend(
            names.iter().map(|name| format!("{group}/{name}")).filter(|other| *other != path[root.len()..]),
        );
    }
    Ok(paths)
}

/// A dense array, a sparse matrix or a data frame.
pub(super) fn matrix(request: &Request, file: &dyn Store, path: &str) -> Loaded<Dataset> {
    let options = &request.options;
    if !file.is_group(path) {
        let array = file.array(path)?;
        let (rows, columns) = match array.shape[..] {
            [rows] if rows > 0 => (rows, 1),
            [rows, columns] if rows > 0 && columns > 0 => (rows, columns),
            _ => return Err(format!("{} has the shape {:?}: not a matrix", quoted(path), array.shape).into()),
        };
        if let Some(bytes) = array.mapped() {
            return Ok(Dataset {
                budget: options.budget.clone(),
                ..Dataset::new(Values::InFile(bytes, None), rows, columns)
            });
        }
        return array.matrix(columns, options);
    }
    if let Some(frame) = Frame::open(file, path)? {
        return numeric_columns(&frame, path, options);
    }
    let attributes = file.attributes(path)?;
    let layout = text_attribute(&attributes, "encoding-type")
        .or_else(|| text_attribute(&attributes, "h5sparse_format"));
    match (layout.as_deref().map(|layout| layout.trim_end_matches("_matrix")), &sparse_shape(&attributes)[..])
    {
        (Some(layout @ ("csr" | "csc")), &[rows, columns]) => {
            Ok(sparse::compressed(request, file, path, [rows, columns], layout == "csc")?)
        }
        _ => Err(format!("{} is not a matrix", quoted(path)).into()),
    }
}

fn numeric_columns(frame: &Frame<'_>, path: &str, options: &ReadOptions) -> Loaded<Dataset> {
    let (rows, mut values, mut names, mut left_out) =
        (frame.index()?.cells.len(), Vec::new(), Vec::new(), Vec::new());
    let mut residuals = Residuals::default();
    for name in &frame.columns {
        if frame.column_type(name)? == ColumnType::Text {
            left_out.push(name.clone());
            continue;
        }
        let cells = check_length(frame.cells(name)?, rows, name)?;
        values.extend(cells.iter().map(|cell| cell.parse().unwrap_or(f32::NAN)));
        let read = |row: usize, _: &[usize]| vec![cells[row].parse().unwrap_or(f64::NAN)];
        residuals.put_beside(names.len(), Residuals::of(&values[names.len() * rows..], 1, options, read));
        names.push(name.clone());
    }
    if values.is_empty() {
        return Err(format!("{} has no column of numbers", quoted(path)).into());
    }
    let mut by_columns = Dataset::new(Values::Owned(values), names.len(), rows);
    by_columns.transpose()?;
    Ok(Dataset { names: Some(names), residuals, left_out, notes: Vec::new(), ..by_columns })
}

pub(super) fn check_length(cells: Vec<String>, expected: usize, name: &str) -> Parsed<Vec<String>> {
    check_count(cells.len(), expected, name).map(|()| cells)
}

fn check_count(count: usize, expected: usize, name: &str) -> Parsed<()> {
    if count != expected {
        return Err(format!("{} has {count} entries where the matrix has {expected}", quoted(name)));
    }
    Ok(())
}

/// The loadings of an entry of `obsm`, if the file has them.
fn loadings(file: &dyn Store, Matrix { path, root, .. }: &Matrix) -> Parsed<Vec<LoadingDigest>> {
    let Some(name) = path[root.len()..].strip_prefix("obsm/") else { return Ok(Vec::new()) };
    let genes = Frame::open(file, &format!("{root}var"))?.and_then(|frame| frame.index().ok());
    loadings::read(file, &format!("{root}varm"), name, &genes.map(|index| index.cells).unwrap_or_default())
}

/// Whether the options name this annotation.
pub(super) fn is_named(options: &ReadOptions, name: &str) -> bool {
    options.labels.iter().chain(&options.carry).any(|wanted| wanted.trim().eq_ignore_ascii_case(name))
}

/// Booleans, whether stored as such, as text or as numbers. Empty if none is true.
pub(super) fn marks(cells: &[String]) -> Vec<bool> {
    let marks = Vec::from_iter(cells.iter().map(|cell| cell.eq_ignore_ascii_case("true") || cell == "1"));
    if marks.contains(&true) { marks } else { Vec::new() }
}

fn annotate_genes(genes: &Frame<'_>, path: &str, dataset: &mut Dataset) -> Parsed<()> {
    let names = check_length(genes.index()?.cells, dataset.columns, path)?;
    let column = |name: &str| {
        let is_there = genes.columns.iter().any(|own| own == name);
        is_there.then(|| check_length(genes.cells(name)?, names.len(), name))
    };
    dataset.variable = marks(&column(VARIABLE).transpose()?.unwrap_or_default());
    let mut aliases = GENE_ALIASES.into_iter().filter_map(|name| Some((name, column(name)?.ok()?)));
    if let Some((name, aliases)) = aliases.find(|(_, aliases)| *aliases != names) {
        (dataset.provenance.alias_column, dataset.aliases) = (Some(name), aliases);
    }
    dataset.names = Some(names);
    Ok(())
}

/// Names the genes, and carries the cells' names and text. A column of numbers is read only if the options ask.
fn annotate(file: &dyn Store, matrix: &Matrix, options: &ReadOptions, dataset: &mut Dataset) -> Parsed<()> {
    let root = &matrix.root;
    if let Some(genes) = genes(matrix) {
        dataset.assay = assay::recorded(file, root)?;
        if let Some(frame) = Frame::open(file, &format!("{root}{genes}"))? {
            annotate_genes(&frame, genes, dataset)?;
        }
        // An earlier run chose them for its own cells and options.
        if genes == "var" && !options.earlier_genes && SlotGroup::VariableGenes.is_ours(file, root) {
            dataset.variable.clear();
        }
    }
    let Some(cells) = Frame::open(file, &format!("{root}obs"))? else { return Ok(()) };
    let index = cells.index()?;
    dataset.has_row_names = cells.has_unnamed_index();
    dataset.carry(&index.name, check_length(index.cells, dataset.rows, "obs")?, ColumnType::Text);
    for name in cells.columns.iter().filter(|name| **name != index.name) {
        let kind = cells.column_type(name)?;
        if kind == ColumnType::Text || options.all_annotations || is_named(options, name) {
            dataset.carry(name, check_length(cells.cells(name)?, dataset.rows, name)?, kind);
        }
    }
    Ok(())
}
