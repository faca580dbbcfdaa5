//! Tells the slots that nearfold wrote in an AnnData file from the user's own.
//!
//! `uns["nearfold"]["digests"]` has a checksum of each group's values. It survives saving the file again, also as
//! Zarr, and fails once another program has overwritten the group.

use super::store::Store;
use crate::error::Parsed;

pub(super) const DIGESTS: &str = "uns/nearfold/digests";

pub(super) const SCORES: &str = "obsm/X_pca";
pub(super) const LOADINGS: &str = "varm/PCs";
pub(super) const PCA: &str = "uns/pca";
pub(super) const NEIGHBORS: &str = "uns/neighbors";

/// The column of `var` that marks the variable genes.
pub(super) const VARIABLE: &str = "highly_variable";

/// Slots that are written, and replaced, together.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum SlotGroup {
    Components,
    VariableGenes,
    CorrectedComponents,
    CorrectedColumns,
    Graph,
}

impl SlotGroup {
    pub(super) const ALL: [Self; 5] = [
        Self::Components,
        Self::VariableGenes,
        Self::CorrectedComponents,
        Self::CorrectedColumns,
        Self::Graph,
    ];

    /// The groups that nearfold wrote in the file, and that are unchanged.
    pub(super) fn ours(file: &dyn Store) -> Vec<Self> {
        Self::ALL.into_iter().filter(|group| group.is_ours(file, "")).collect()
    }

    /// In the AnnData object at `root`. A group that cannot be read is left to the user.
    pub(super) fn is_ours(self, file: &dyn Store, root: &str) -> bool {
        let recorded =
            file.array(&format!("{root}{DIGESTS}/{}", self.name())).and_then(|array| array.texts());
        recorded.is_ok_and(|recorded| self.digest(file, root).is_ok_and(|digest| recorded == [digest]))
    }

    /// Whether nearfold wrote the group and it is still there, changed or not. That reads none of its values.
    pub(super) fn is_written(self, file: &dyn Store) -> bool {
        file.has(&format!("{DIGESTS}/{}", self.name())) && self.paths().iter().all(|path| file.has(path))
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Components => "pca",
            Self::VariableGenes => VARIABLE,
            Self::CorrectedComponents => "X_pca_harmony",
            Self::CorrectedColumns => "X_harmony",
            Self::Graph => "neighbors",
        }
    }

    pub(super) fn paths(self) -> Vec<String> {
        match self {
            Self::Components => [SCORES, LOADINGS, PCA].map(String::from).into(),
            Self::VariableGenes => vec![format!("var/{VARIABLE}")],
            Self::CorrectedComponents | Self::CorrectedColumns => vec![format!("obsm/{}", self.name())],
            Self::Graph => ["obsp/connectivities", "obsp/distances", NEIGHBORS].map(String::from).into(),
        }
    }

    pub(super) fn digest(self, file: &dyn Store, root: &str) -> Parsed<String> {
        let paths = match self {
            // SciPy may sort the rows of distances in place.
            Self::Graph => ["connectivities/data", "connectivities/indptr", "distances/indptr"]
                .map(|part| format!("obsp/{part}"))
                .into(),
            // scanpy may mark the very same genes, but then also writes `hvg`.
            Self::VariableGenes => [self.paths(), vec!["uns/hvg".into()]].concat(),
            _ => self.paths(),
        };
        let mut sum = flate2::Crc::new();
        for path in paths.iter().map(|path| format!("{root}{path}")) {
            sum.update(&[file.is_group(&path).into(), file.is_array(&path).into()]);
            if file.is_array(&path) {
                for slab in file.array(&path)?.slabs_of_floats()? {
                    sum.update(bytemuck::cast_slice(&slab?));
                }
            }
        }
        Ok(format!("{:08x}", sum.sum()))
    }
}
