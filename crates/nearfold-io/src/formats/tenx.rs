//! Cell Ranger's counts, as a folder or as HDF5: features x cells, transposed so that the cells are the rows.

use std::path::{Path, PathBuf};

use super::market;
use crate::columns::selection;
use crate::data::{Assay, Dataset, TextColumn};
use crate::error::{Error, Result, choices, counted, quoted, unreadable};
use crate::paths::uncompressed;
use crate::request::Request;
use crate::rows::filter;
use crate::source::Stream;
use crate::text::TextStream;

const MATRIX: &str = "matrix.mtx";
const GENES: &str = "Gene Expression";

/// Archives such as GEO put the sample's name in front of each file's.
pub(crate) fn matrices_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = folder.read_dir().map_err(|cause| unreadable(folder, cause))?;
    let mut found: Vec<_> =
        entries.flatten().map(|entry| entry.path()).filter(|path| prefix(path).is_some()).collect();
    found.sort();
    found.dedup_by_key(|path| prefix(path));
    Ok(found)
}

fn prefix(matrix: &Path) -> Option<String> {
    let name = uncompressed(matrix).file_name()?.to_str()?.to_owned();
    name.strip_suffix(MATRIX).filter(|prefix| !prefix.starts_with('.')).map(str::to_owned)
}

fn beside(matrix: &Path, names: &[&str]) -> Option<PathBuf> {
    let prefix = prefix(matrix)?;
    let spellings = names.iter().flat_map(|name| ["", ".gz"].map(|end| format!("{prefix}{name}{end}")));
    spellings.map(|name| matrix.with_file_name(name)).find(|path| path.is_file())
}

/// The files that reading a 10x folder may open.
pub(crate) fn files_in(folder: &Path) -> Vec<PathBuf> {
    let matrices = matrices_in(folder).unwrap_or_default();
    let lists = ["barcodes.tsv", "features.tsv", "genes.tsv"];
    let lists = matrices.iter().flat_map(|matrix| lists.map(|name| beside(matrix, &[name])));
    lists.flatten().chain(matrices.clone()).collect()
}

/// A Matrix Market file that is named by itself, and may be a part of a 10x folder.
pub(crate) fn read_market(request: &Request, stream: Stream) -> Result<Dataset> {
    let mut dataset = market::parse_market(stream, &request.options, false)?;
    dataset.notes.push("Matrix Market".into());
    if !request.options.transpose && beside(&request.path, &["barcodes.tsv"]).is_some() {
        dataset.warnings.push(format!(
            "{} is from 10x, so its rows are genes; to embed the cells, name its folder or pass --transpose",
            request.path.display()
        ));
    }
    selection::apply(request, dataset, &[])
}

pub(crate) fn read_folder(request: &Request) -> Result<Dataset> {
    let [matrix] = &matrices_in(&request.path)?[..] else {
        return Err(request
            .error("the folder has several 10x matrices")
            .with_help("give each sample a folder"));
    };
    if request.options.compensate {
        return Err(request.error("--compensate is for FCS files, and this is a 10x folder").usage());
    }
    let lines = |names: &[&str]| {
        let path =
            beside(matrix, names).ok_or_else(|| request.error(format!("the folder has no {}", names[0])))?;
        let text = TextStream::new(Stream::open(&path)?, request.options.encoding).read_all()?;
        Ok::<Vec<String>, Error>(text.trim_end().lines().map(str::to_owned).collect())
    };
    let field = |lines: &[String], position| -> Option<Vec<String>> {
        lines.iter().map(|line| Some(line.split('\t').nth(position)?.to_owned())).collect()
    };
    let (barcodes, features) = (lines(&["barcodes.tsv"])?, lines(&["features.tsv", "genes.tsv"])?);
    let mut counts = market::parse_market(Stream::open(matrix)?, &request.options, true)?;
    counts.notes.push("a 10x folder, with a row for each cell".into());
    counts.aliases = field(&features, 0).unwrap_or_default();
    counts.names = field(&features, 1).or_else(|| Some(counts.aliases.clone()));
    let (barcodes, kinds) =
        (field(&barcodes, 0).unwrap_or_default(), field(&features, 2).unwrap_or_default());
    annotate(request, counts, barcodes, kinds, request.options.key.as_deref())
}

/// Names the cells of `counts`, and keeps the features of one `kind`: genes, unless it is given. `counts` has the
/// features' names, and their ids as aliases. `kinds` is empty for runs that only have genes.
pub(crate) fn annotate(
    request: &Request,
    mut counts: Dataset,
    barcodes: Vec<String>,
    mut kinds: Vec<String>,
    kind: Option<&str>,
) -> Result<Dataset> {
    let (ids, names) = (&counts.aliases, counts.names().unwrap_or_default());
    if kinds.is_empty() {
        kinds = vec![GENES.into(); ids.len()];
    }
    if barcodes.len() != counts.rows || [ids.len(), names.len(), kinds.len()] != [counts.columns; 3] {
        return Err(request.error(format!(
            "the matrix has {} and {}, but {} and {} are listed",
            counted(counts.columns, "feature"),
            counted(counts.rows, "cell"),
            counted(names.len(), "feature"),
            counted(barcodes.len(), "barcode"),
        )));
    }
    let mut present = kinds.clone();
    present.sort();
    present.dedup();
    let wanted = kind.unwrap_or(if present.len() == 1 { &present[0] } else { GENES });
    let is_wanted = |&feature: &usize| wanted == "all" || kinds[feature].eq_ignore_ascii_case(wanted);
    let kept: Vec<_> = (0..kinds.len()).filter(is_wanted).collect();
    if kept.is_empty() {
        return Err(request
            .error(format!("there are no features of the type {}", quoted(wanted)))
            .with_help(format!("pass --key with all, or one of {}", choices(&present)))
            .usage());
    }
    if kept.len() < kinds.len() && kind.is_none() {
        let text = format!("only the genes are read; --key takes all, or one of {}", choices(&present));
        counts.warnings.push(request.warning(text));
    }
    counts.carried.push(TextColumn { name: "barcode".into(), cells: barcodes });
    filter::copy_other_features(request, &mut counts, &kept)?;
    counts.keep_columns(&kept)?;
    let has_genes = kept.iter().any(|&feature| kinds[feature] == GENES);
    counts.assay = if has_genes { Assay::Genes } else { Assay::Unknown };
    selection::apply(request, counts, &[])
}
