//! MuData: an AnnData object for each modality under `mod`, and at the top what the modalities share.

use super::anndata;
use super::frame::Frame;
use super::keys::Matrix;
use super::store::Store;
use crate::data::{ColumnType, Dataset};
use crate::error::Parsed;
use crate::options::ReadOptions;

pub(super) fn modalities(file: &dyn Store) -> Parsed<Vec<String>> {
    Ok(file.members("mod")?.into_iter().filter(|name| file.has_cells(&root(name))).collect())
}

fn root(modality: &str) -> String {
    format!("mod/{modality}/")
}

/// A modality's keys start with its name.
pub(super) fn matrices(file: &dyn Store, modalities: &[String]) -> Parsed<Vec<Matrix>> {
    let mut found = Vec::new();
    for modality in modalities {
        let own = anndata::matrices(file, &root(modality))?.into_iter();
        found.extend(own.map(|matrix| Matrix { key: format!("{modality}/{}", matrix.key), ..matrix }));
    }
    // Under a modality's name, `obsm` only says which cells it has.
    let is_mask = |matrix: &Matrix| modalities.iter().any(|name| matrix.key == format!("obsm/{name}"));
    found.extend(anndata::matrices(file, "")?.into_iter().filter(|matrix| !is_mask(matrix)));
    Ok(found)
}

/// The full key for `rna`, muon's `rna:X_pca`, or the path `mod/rna/X`.
pub(super) fn full_key(key: &str, modalities: &[String]) -> String {
    let key = key.strip_prefix("mod/").unwrap_or(key);
    let (first, rest) = key.split_once(':').unwrap_or((key, "X"));
    if modalities.iter().any(|name| name == first) { format!("{first}/{rest}") } else { key.to_owned() }
}

/// Carries the shared annotations to the cells of the modality at `root`.
pub(super) fn annotate(
    file: &dyn Store,
    root: &str,
    options: &ReadOptions,
    dataset: &mut Dataset,
) -> Parsed<()> {
    let modality = root.trim_start_matches("mod/").trim_end_matches('/');
    let (Some(shared), Ok(map)) = (Frame::open(file, "obs")?, file.array(&format!("obsmap/{modality}")))
    else {
        return Ok(());
    };
    // For each cell of the file, its row in the modality from 1, or 0.
    let rows = map.indices(0_usize)?;
    for name in &shared.columns {
        // Copies of the modalities' own columns are named as `rna:batch`.
        let is_copy = name.split_once(':').is_some_and(|(first, _)| file.is_group(&format!("mod/{first}")));
        let kind = shared.column_type(name)?;
        let is_wanted = anndata::is_named(options, name)
            || (!is_copy && (kind == ColumnType::Text || options.all_annotations));
        if !is_wanted || dataset.carried.iter().any(|own| own.name == *name) {
            continue;
        }
        let mut cells = vec![String::new(); dataset.rows];
        for (cell, row) in
            anndata::check_length(shared.cells(name)?, rows.len(), name)?.into_iter().zip(&rows)
        {
            if let Some(place) = row.checked_sub(1).and_then(|row| cells.get_mut(row)) {
                *place = cell;
            }
        }
        dataset.carry(name, cells, kind);
    }
    Ok(())
}
