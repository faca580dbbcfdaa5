//! Loom: matrices of genes x cells, transposed so that the cells are the rows, and the attributes of both.

use super::anndata::{self, check_length};
use super::array::Array;
use super::keys::Matrix;
use super::loadings;
use super::sparse::SPARSE_FROM;
use super::store::Store;
use super::written;
use crate::budget::Budget;
use crate::data::{Assay, Dataset, Sparse};
use crate::error::{Loaded, Parsed, quoted};
use crate::request::Request;

pub(super) const MAIN: &str = "matrix";
const CELLS: &str = "col_attrs";
const GENES: &str = "row_attrs";

/// The format leaves these names to convention. They are those of loompy, anndata, Seurat and the atlases.
const CELL_IDS: [&str; 7] =
    ["CellID", "obs_names", "cell_names", "cell_id", "CellName", "colnames", "Barcode"];
const GENE_NAMES: [&str; 6] = ["Gene", "var_names", "gene_names", "gene_name", "GeneName", "rownames"];
const GENE_IDS: [&str; 4] = ["Accession", "gene_ids", "gene_id", "ensembl_ids"];

pub(super) fn is_loom(file: &dyn Store) -> bool {
    file.is_array(MAIN) && (file.is_group(CELLS) || file.is_group(GENES))
}

pub(super) fn matrices(file: &dyn Store) -> Parsed<Vec<Matrix>> {
    let mut paths = vec![MAIN.to_owned()];
    for group in ["layers", CELLS] {
        paths.extend(file.members(group)?.iter().map(|name| format!("{group}/{name}")));
    }
    Ok(paths.into_iter().filter(|path| file.is_matrix(path)).map(Matrix::at).collect())
}

/// Loom's key for one of AnnData's, which `--obsm` gives.
pub(super) fn full_key(key: &str) -> String {
    match key.strip_prefix("obsm/") {
        Some(name) => format!("{CELLS}/{name}"),
        None => if key == "X" { MAIN } else { key }.to_owned(),
    }
}

/// The matrix with its cells' attributes; the genes' ids if its columns are genes; and their loadings if they are
/// components.
pub(super) fn read(request: &Request, file: &dyn Store, path: &str) -> Loaded<Dataset> {
    let ids = attribute(file, GENES, &GENE_IDS)?;
    let names = attribute(file, GENES, &GENE_NAMES)?.or_else(|| ids.clone());
    let mut dataset;
    if let Some(name) = path.strip_prefix(&format!("{CELLS}/")) {
        dataset = anndata::matrix(request, file, path)?;
        dataset.provenance.loadings = loadings::read(file, GENES, name, &names.unwrap_or_default())?;
    } else {
        dataset = read_transposed(&file.array(path)?, path, &request.options.budget)?;
        let checked = |list| check_length(list, dataset.columns, GENES);
        dataset.names = names.map(checked).transpose()?;
        dataset.aliases = ids.map(checked).transpose()?.unwrap_or_default();
        let marks = attribute(file, GENES, &[written::VARIABLE])?.map(checked).transpose()?;
        (dataset.assay, dataset.variable) = (Assay::Genes, anndata::marks(&marks.unwrap_or_default()));
    }
    let mut attributes = file.members(CELLS)?;
    attributes.sort_by_key(|name| rank(name, &CELL_IDS).unwrap_or(CELL_IDS.len()));
    for name in attributes {
        let path = format!("{CELLS}/{name}");
        let Some(array) = file.array(&path).ok().filter(Array::is_column) else { continue };
        dataset.carry(&name, check_length(texts(&array)?, dataset.rows, &path)?, array.column_type());
    }
    Ok(dataset)
}

fn rank(name: &str, known: &[&str]) -> Option<usize> {
    known.iter().position(|known| known.eq_ignore_ascii_case(name))
}

/// The attribute that has the first of these names.
fn attribute(file: &dyn Store, group: &str, known: &[&str]) -> Parsed<Option<Vec<String>>> {
    let found = file.members(group)?.into_iter().filter_map(|name| Some((rank(&name, known)?, name))).min();
    found.map(|(_, name)| texts(&file.array(&format!("{group}/{name}"))?)).transpose()
}

/// Reads a few genes at a time, so that the zeros of a matrix of counts are never held.
fn read_transposed(array: &Array, path: &str, budget: &Budget) -> Loaded<Dataset> {
    let [genes @ (1..), cells @ (1..)] = array.shape[..] else {
        return Err(format!("{} is empty", quoted(path)).into());
    };
    let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
    for slab in array.slabs_of_floats()? {
        for gene in slab?.chunks_exact(cells) {
            for (cell, &value) in (0_u32..).zip(gene).filter(|(_, value)| **value != 0.0) {
                indices.push(cell);
                values.push(value);
            }
            offsets.push(values.len() as u64);
        }
        budget.require(
            values.len() * size_of::<(u32, f32)>(),
            "Loom has a row for each gene, and turning those",
        )?;
    }
    let is_dense = values.len() * SPARSE_FROM > genes * cells;
    let mut dataset = Dataset::of_sparse(Sparse::compressed([cells, genes], true, offsets, indices, values)?);
    dataset.budget = budget.clone();
    if is_dense {
        dataset.make_dense()?;
    }
    Ok(dataset)
}

/// Loom writes what is not ASCII as XML does: `&#233;`.
fn texts(array: &Array) -> Parsed<Vec<String>> {
    let unescape = |cell: String| {
        let mut parts = cell.split("&#");
        let mut text = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let decoded = part
                .split_once(';')
                .and_then(|(code, rest)| Some((char::from_u32(code.parse().ok()?)?, rest)));
            text += &decoded.map_or_else(|| format!("&#{part}"), |(letter, rest)| format!("{letter}{rest}"));
        }
        text
    };
    // Numbers hold no `&#`, so they pass unchanged.
    Ok(array.texts()?.into_iter().map(unescape).collect())
}
