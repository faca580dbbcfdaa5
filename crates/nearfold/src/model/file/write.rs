//! Writes a model's file.

use std::path::Path;

use nearfold_core::{Error, Result, RowsView, write_whole};
use safetensors::Dtype;

use super::format::{CHECKSUM_DIGITS, Description, KEY, VERSION, checksum};
use super::parts::{write_labels, write_preprocessor, write_reducer};
use crate::model::fitted::{FittedRows, Model};
use crate::preprocess::tensors::Writer;

impl Model {
    /// Writes the model under a temporary name and then renames it, so that `path` is never half written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        write_whole(path, |out| out.write_all(&self.to_bytes()))
            .map_err(|cause| Error::Model(format!("{} cannot be written: {cause}", path.display())))
    }

    /// The content of the model's file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let offsets: Vec<u64>;
        let mut file = Writer::default();
        file.matrix("layout", self.layout());
        match self.fitted_rows() {
            Some(RowsView::Dense(rows)) => {
                file.add("reference", Dtype::F32, &[rows.rows(), rows.columns()], rows.values())
            }
            Some(RowsView::Sparse(rows)) => {
                offsets = rows.offsets().collect();
                file.add("reference.offsets", Dtype::U64, &[offsets.len()], &offsets);
                file.indices("reference.indices", rows.indices());
                file.vector("reference.values", rows.values());
            }
            None => {}
        }
        if let Some(duplicates) = self.duplicates() {
            file.indices("distinct", &duplicates.distinct);
            file.indices("groups", &duplicates.groups);
        }
        if !self.disconnected.is_empty() {
            file.indices("disconnected", &self.disconnected);
        }
        if let Some(lengths) = &self.lengths {
            file.matrix("lengths", lengths);
        }
        if let Some(lists) = self.lists.as_ref().filter(|lists| lists.k() > 0) {
            file.add("neighbors.indices", Dtype::U32, &[lists.rows(), lists.k()], lists.all_indices());
            file.add("neighbors.distances", Dtype::F32, &[lists.rows(), lists.k()], lists.all_distances());
        }
        let description = Description {
            version: VERSION,
            checksum: "0".repeat(CHECKSUM_DIGITS),
            written_by: format!("nearfold {}", env!("CARGO_PKG_VERSION")),
            column_names: self.column_names.clone(),
            reduction: self.reducer.as_ref().map(|reducer| write_reducer(reducer, &mut file)),
            preprocessor: write_preprocessor(&self.preprocessor, "", &mut file),
            labels: write_labels(&self.labels, &mut file),
            typical_distance: if let FittedRows::Distances(typical) = *self.rows {
                Some(typical)
            } else {
                None
            },
            scale: Some(self.map.scale()).filter(|&scale| scale != 1.0),
            graph: self.graph_source,
            search: self.search.clone(),
            placing: self.placing.clone(),
            seed: self.seed,
            options: self.options.clone(),
            metadata: self.metadata.clone(),
        };
        let metadata =
            [(KEY.to_owned(), serde_json::to_string(&description).expect("it has only text keys"))];
        let mut bytes =
            safetensors::serialize(file.tensors, Some(metadata.into())).expect("the tensors are valid");
        let (at, sum) = checksum(&bytes).expect("the description holds a checksum");
        bytes[at..at + CHECKSUM_DIGITS].copy_from_slice(sum.as_bytes());
        bytes
    }
}
