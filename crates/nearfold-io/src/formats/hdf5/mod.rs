//! HDF5 files: AnnData, MuData, Loom, Cell Ranger's counts, or any array that the user names.
//!
//! These conventions are read from any [`Store`], and so from Zarr too.

mod anndata;
mod array;
mod assay;
mod convention;
mod dataset;
mod file;
mod frame;
mod keys;
mod layout;
mod loadings;
mod loom;
mod mudata;
mod share_flags;
mod sparse;
mod store;
mod window;
pub(crate) mod write;
mod written;

use super::tenx;
use crate::columns::selection;
use crate::data::{Assay, Dataset, Spillover};
use crate::error::{Parsed, Result, choices, quoted};
use crate::map_record::{FeatureRecord, MapRecord};
use crate::options::Columns;
use crate::request::Request;
use crate::source::Source;
use convention::Convention;
use file::Hdf5;
use written::SlotGroup;

pub(super) use array::{Array, Storage};
pub(super) use store::{Attributes, Store};

pub(crate) fn read(request: &Request, source: Source) -> Result<Dataset> {
    read_store(request, &Hdf5::open(source).map_err(|cause| request.error(cause))?)
}

pub(super) fn read_store(request: &Request, file: &dyn Store) -> Result<Dataset> {
    let read = by_convention(request, file);
    // A part that is damaged looks absent, so that the result, or the error, would mislead.
    file.damage().map_or(read, |damage| Err(request.error(damage)))
}

fn by_convention(request: &Request, file: &dyn Store) -> Result<Dataset> {
    let (fail, options) = (|cause| request.error(cause), &request.options);
    let convention = Convention::of(file).map_err(fail)?;
    if let Convention::TenX(runs) = &convention {
        return read_10x(request, file, runs);
    }
    let given = options.key.as_deref().map(|key| key.trim_matches('/'));
    let matrices = convention.matrices(file, given).map_err(fail)?;
    if matrices.is_empty() {
        return Err(match convention {
            Convention::Plain => {
                request.error("no matrix was found").with_help("give its path in the file with --key")
            }
            _ => request.error(format!("the {} file holds no matrix", convention.name(file))),
        });
    }
    // The map of a modality may be among the shared entries.
    let modalities = if let Convention::MuData(all) = &convention { &all[..] } else { &[] };
    let is_modality = |key: &&str| modalities.iter().any(|name| name == key);
    let modality = given.filter(is_modality).filter(|_| matches!(options.columns, Columns::Numbered(_)));
    let given = given.filter(|_| modality.is_none());
    let layout_key = |stem: &str| {
        let own = modality.map(|modality| format!("{modality}/{}", anndata::layout_key(stem)));
        own.filter(|own| matrices.iter().any(|matrix| matrix.key == *own))
            .unwrap_or_else(|| anndata::layout_key(stem))
    };
    // A layout is wanted, and the input's copy holds it beside the data.
    let stems = match options.columns {
        Columns::Numbered(stems) if convention != Convention::Plain && given.is_none() => stems,
        _ => &[],
    };
    let is_stored = |stem: &&&str| {
        let key = convention.key(request, Some(&layout_key(stem)));
        key.is_ok_and(|key| key.is_some_and(|key| !keys::matching(&matrices, &key).is_empty()))
    };
    let mut record = layout::record(file);
    let latest = stems.iter().filter(|&&stem| record.map.as_deref() == Some(stem)).find(is_stored);
    let stem = latest.or_else(|| stems.iter().find(is_stored)).or(stems.first());
    let key = stem.map(|stem| layout_key(stem));
    let matrix =
        keys::choose(request, &matrices, convention.key(request, key.as_deref().or(given))?.as_deref())?;
    let raw = anndata::preferred_raw(request, file, &matrices, matrix)?;
    let matrix = raw.unwrap_or(matrix);

    let mut dataset =
        convention.read(request, file, matrix).map_err(|stopped| stopped.in_file(&request.path))?;
    dataset.changes.extend(raw.map(|raw| {
        format!(
            "the genes are taken from {}, as in scanpy; --key {} changes that",
            raw.key,
            raw.key.replace("raw/X", "X")
        )
    }));
    recall_map(&mut dataset, file, matrix, &record);
    let mut request = request.clone();
    let is_beside_data = matrix.key.contains("obsm/") || matrix.key.starts_with("col_attrs/");
    if is_beside_data {
        // A modality's map goes with that modality's data.
        let own = matrix.key.split_once("/obsm/").map(|(modality, _)| modality);
        record.modality = own.or(modality).or(Some("rna").filter(is_modality)).map(str::to_owned);
        dataset.map = Some(record);
    }
    if is_beside_data && matches!(options.columns, Columns::Numbered(_)) {
        layout::complete(&mut dataset, matrix, options)?;
        layout::without_genes(file, matrix, &mut request.options.exclude, &dataset);
    }
    if stem.is_some() {
        let choice = format!("the layout is taken from {}", matrix.key);
        match latest.is_some() || stems.iter().filter(|stem| **stem != "pc").filter(is_stored).count() == 1 {
            true => dataset.changes.push(choice),
            false => dataset.warnings.push(request.warning(choice)),
        }
    }
    let request = &request;
    let transposed = if convention == Convention::Loom { ", with a row for each cell" } else { "" };
    dataset.notes.push(format!("{}, matrix {}{transposed}", convention.name(file), quoted(&matrix.key)));
    dataset.notes.extend(
        (matrices.len() > 1).then(|| format!("--key chooses among {}", choices(&keys::listed(&matrices)))),
    );
    let loadings = std::mem::take(&mut dataset.provenance.loadings);
    // Layouts from several files are drawn together as they are.
    if loadings.is_empty() || matches!(options.columns, Columns::Numbered(_)) || options.transpose {
        return selection::apply(request, dataset, &[]);
    }
    // With their numbers as aliases, the columns that the selection keeps can be traced.
    dataset.aliases.extend((1..=dataset.columns).map(|number| number.to_string()));
    let mut dataset = selection::apply(request, dataset, &[])?;
    let digest = |number: &String| loadings.get(number.parse::<usize>().ok()? - 1).cloned();
    dataset.provenance.loadings = std::mem::take(&mut dataset.aliases).iter().map_while(digest).collect();
    dataset.provenance.source = request.path.display().to_string();
    Ok(dataset)
}

/// Notes how the file's latest map was made from this `matrix`.
fn recall_map(dataset: &mut Dataset, file: &dyn Store, matrix: &keys::Matrix, record: &MapRecord) {
    if dataset.assay != Assay::Unknown || matrix.key == written::SCORES {
        // `cluster` leaves corrected rows, but no record of their batches.
        let is_corrected = [SlotGroup::CorrectedComponents, SlotGroup::CorrectedColumns]
            .iter()
            .any(|group| group.is_written(file));
        dataset.earlier_batches =
            (is_corrected || !record.batches.is_empty()).then(|| record.batches.clone());
    }
    let is_of_matrix = |features: &&FeatureRecord| features.key.as_deref().unwrap_or("X") == matrix.key;
    if let Some(features) = record.latest_features().filter(is_of_matrix).filter(|_| dataset.is_events()) {
        // Unlike FCS, such a file holds the values after their compensation.
        if features.is_compensated {
            dataset.scale.spillover = Spillover::Compensated;
        }
        dataset.scale.record = Some(features.clone());
    }
}

/// Cell Ranger 3 and later have one group, `matrix`; earlier versions have one for each genome.
fn read_10x(request: &Request, file: &dyn Store, runs: &[String]) -> Result<Dataset> {
    let key = request.options.key.as_deref();
    let (run, kind) = match (runs.iter().find(|run| Some(run.as_str()) == key), runs) {
        (Some(run), _) => (run, None),
        (None, [only]) => (only, key),
        _ => return Err(request.error("the file has several genomes").choose_with("--key", runs)),
    };
    let (mut counts, barcodes, kinds) = counts(request, file, run).map_err(|cause| request.error(cause))?;
    counts.notes.push("10x HDF5, with a row for each cell".into());
    tenx::annotate(request, counts, barcodes, kinds, kind)
}

/// The matrix with its features' names and ids, the barcodes, and each feature's kind.
fn counts(request: &Request, file: &dyn Store, run: &str) -> Parsed<(Dataset, Vec<String>, Vec<String>)> {
    let array = |name: &str| file.array(&format!("{run}/{name}"));
    let texts = |name: &str| array(name)?.texts();
    let [features, cells] = array("shape")?.indices(0)?[..] else {
        return Err("the matrix has no shape".into());
    };
    // Compressed columns of features x cells are compressed rows of cells x features.
    let counts = sparse::compressed(request, file, run, [cells, features], false)?;
    let (aliases, names, kinds) = if file.is_group(&format!("{run}/features")) {
        (texts("features/id")?, texts("features/name")?, texts("features/feature_type")?)
    } else {
        (texts("genes")?, texts("gene_names")?, Vec::new())
    };
    Ok((Dataset { aliases, names: Some(names), assay: Assay::Genes, ..counts }, texts("barcodes")?, kinds))
}
