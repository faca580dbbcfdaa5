//! What a matrix measures, in an AnnData file that nearfold made from another format.
//!
//! Without it, events that are read again would lose their arcsinh, and whole numbers would pass for counts.

use super::store::Store;
use crate::data::Assay;
use crate::error::Parsed;

/// The path of one text.
pub(super) const PATH: &str = "uns/nearfold/assay";

const NAMES: [(Assay, &str); 4] = [
    (Assay::Unknown, "unknown"),
    (Assay::Genes, "genes"),
    (Assay::MassCytometry, "mass cytometry"),
    (Assay::Fluorescence, "fluorescence"),
];

pub(super) fn name(assay: Assay) -> &'static str {
    NAMES.iter().find(|known| known.0 == assay).unwrap_or(&NAMES[0]).1
}

/// Of the AnnData object at `root`. One from elsewhere holds genes.
pub(super) fn recorded(file: &dyn Store, root: &str) -> Parsed<Assay> {
    let path = format!("{root}{PATH}");
    let texts = if file.is_array(&path) { file.array(&path)?.texts()? } else { Vec::new() };
    Ok(NAMES.iter().find(|known| texts == [known.1]).map_or(Assay::Genes, |known| known.0))
}
