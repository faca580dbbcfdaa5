//! Writes a model's file.

use std::io::Write;
use std::path::Path;

use nearfold_core::Rows;
use nearfold_core::step::Step;
use safetensors::Dtype;
use safetensors::tensor::TensorView;

use super::{CHECKSUM_DIGITS, Description, KEY, StepDescription, StepKind, VERSION, checksum};
use crate::model::Reference;
use crate::{Error, Matrix, Model, Result};

/// A tensor's name, type, shape and bytes.
type Tensor<'a> = (String, Dtype, Vec<usize>, &'a [u8]);

fn vector(name: String, values: &[f32]) -> Tensor<'_> {
    (name, Dtype::F32, vec![values.len()], bytemuck::cast_slice(values))
}

fn numbers(name: String, values: &[u32]) -> Tensor<'_> {
    (name, Dtype::U32, vec![values.len()], bytemuck::cast_slice(values))
}

fn matrix(name: String, matrix: &Matrix) -> Tensor<'_> {
    (name, Dtype::F32, vec![matrix.rows(), matrix.columns()], bytemuck::cast_slice(matrix.values()))
}

impl Model {
    /// Writes the model under a temporary name and then renames it, so that `path` is never half written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let write = || -> std::io::Result<()> {
            #[cfg_attr(not(unix), expect(unused_mut))]
            let mut builder = tempfile::Builder::new();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
            let mut file =
                builder.tempfile_in(std::path::absolute(path)?.parent().unwrap_or(Path::new(".")))?;
            file.write_all(&self.to_bytes())?;
            file.as_file().sync_all()?;
            Ok(file.persist(path).map(drop)?)
        };
        write().map_err(|cause| Error::Model(format!("{} cannot be written: {cause}", path.display())))
    }

    /// The content of the model's file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (mut tensors, offsets): (_, Vec<u64>) =
            (vec![matrix("layout".into(), &self.layout)], self.sparse_offsets());
        match &self.reference {
            Reference::Rows(Rows::Dense(rows)) => tensors.push(matrix("reference".into(), rows)),
            Reference::Rows(Rows::Sparse(rows)) => tensors.extend([
                ("reference.offsets".into(), Dtype::U64, vec![offsets.len()], bytemuck::cast_slice(&offsets)),
                numbers("reference.indices".into(), rows.view().indices()),
                vector("reference.values".into(), rows.view().values()),
            ]),
            Reference::Distances(_) => {}
        }
        tensors.extend(self.distinct.as_ref().map(|distinct| numbers("distinct".into(), &distinct.1)));
        if let Some(origin) = self.origin() {
            tensors.push(("origin".into(), Dtype::F64, vec![origin.len()], bytemuck::cast_slice(origin)));
        }
        let steps = self.preprocessor.steps.iter().enumerate().map(|(at, fitted)| StepDescription {
            kind: describe(at, &fitted.step, &mut tensors),
            radius: fitted.radius,
        });
        let steps = steps.collect();
        let description = Description {
            version: VERSION,
            checksum: "0".repeat(CHECKSUM_DIGITS),
            written_by: format!("nearfold {}", env!("CARGO_PKG_VERSION")),
            columns: self.preprocessor.columns,
            column_names: self.column_names.clone(),
            sparse: self.preprocessor.sparse,
            steps,
            typical_distance: if let Reference::Distances(typical) = self.reference {
                Some(typical)
            } else {
                None
            },
            search: self.search,
            placing: self.placing.clone(),
            seed: self.seed,
            options: self.options.clone(),
            metadata: self.metadata.clone(),
        };
        let metadata =
            [(KEY.to_owned(), serde_json::to_string(&description).expect("it has only text keys"))];
        let view = |(name, dtype, shape, bytes)| {
            (name, TensorView::new(dtype, shape, bytes).expect("the shape matches"))
        };
        let mut bytes = safetensors::serialize(tensors.into_iter().map(view), Some(metadata.into()))
            .expect("the tensors are valid");
        let (at, sum) = checksum(&bytes).expect("the description holds a checksum");
        bytes[at..at + CHECKSUM_DIGITS].copy_from_slice(sum.as_bytes());
        bytes
    }

    fn sparse_offsets(&self) -> Vec<u64> {
        if let Reference::Rows(Rows::Sparse(rows)) = &self.reference {
            rows.view().offsets().collect()
        } else {
            Vec::new()
        }
    }
}

fn describe<'a>(at: usize, step: &'a Step, tensors: &mut Vec<Tensor<'a>>) -> StepKind {
    let name = |part: &str| format!("steps.{at}.{part}");
    if let Step::Columns(map) | Step::Project { map, .. } = step {
        tensors.extend([vector(name("offset"), &map.offset), vector(name("scale"), &map.scale)]);
    }
    match step {
        Step::Arcsinh(cofactors) => {
            tensors.push(vector(name("cofactors"), cofactors));
            StepKind::Arcsinh
        }
        Step::Columns(_) => StepKind::Columns,
        Step::Project { basis, .. } => {
            tensors.push(matrix(name("basis"), basis));
            StepKind::Project
        }
        &Step::SelectColumns { ref kept, manhattan } => {
            tensors.push(numbers(name("kept"), kept));
            StepKind::SelectColumns { manhattan }
        }
        &Step::UnitRows { centre } => StepKind::UnitRows { centre },
    }
}
