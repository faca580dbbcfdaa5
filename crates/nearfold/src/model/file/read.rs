//! Reads a model's file, and trusts none of it.

use std::path::Path;

use nearfold_core::Rows;
use nearfold_core::backend::ColumnMap;
use nearfold_core::step::Step;
use safetensors::{Dtype, SafeTensors};

use super::{Description, KEY, StepDescription, StepKind, VERSION, checksum};
use crate::model::Reference;
use crate::preprocess::{FittedStep, Preprocessor};
use crate::{Error, Input, Matrix, Model, Result, SparseMatrix};

impl Model {
    /// Reads what [`save`](Self::save) wrote.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref().display();
        let bytes =
            std::fs::read(&path).map_err(|cause| Error::Model(format!("{name} cannot be read: {cause}")))?;
        parse(&bytes).map_err(|cause| Error::Model(format!("{name} {cause}")))
    }

    /// Reads the content of a model file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        parse(bytes).map_err(|cause| Error::Model(format!("the model {cause}")))
    }
}

/// An error finishes a sentence about the file.
type Parsed<T> = std::result::Result<T, String>;

fn parse(bytes: &[u8]) -> Parsed<Model> {
    const FOREIGN: &str = "is not a nearfold model";
    let broken = |cause| match bytes.get(8) {
        Some(b'{') => format!("is cut short or damaged: {cause}"),
        _ => FOREIGN.to_owned(),
    };
    let (_, header) = SafeTensors::read_metadata(bytes).map_err(broken)?;
    let text = header.metadata().as_ref().and_then(|entries| entries.get(KEY)).ok_or(FOREIGN)?;
    let damaged = |cause| format!("is damaged: {cause}");
    let version = serde_json::from_str::<serde_json::Value>(text).map_err(damaged)?["version"].as_u64();
    if let Some(newer) = version.filter(|&version| version > VERSION) {
        return Err(format!(
            "has format version {newer}, and this nearfold reads up to {VERSION}; install a newer one"
        ));
    }
    if checksum(bytes).is_none_or(|(at, sum)| !bytes[at..].starts_with(sum.as_bytes())) {
        return Err("was altered or damaged: its checksum does not match".into());
    }
    let description = serde_json::from_str(text).map_err(damaged)?;
    Tensors(SafeTensors::deserialize(bytes).map_err(broken)?)
        .model(description)
        .map_err(|cause| format!("is damaged: {cause}"))
}

struct Tensors<'a>(SafeTensors<'a>);

impl Tensors<'_> {
    fn model(&self, description: Description) -> Parsed<Model> {
        let Description { columns, column_names, sparse, search, placing, seed, options, metadata, .. } =
            description;
        let layout = self.matrix("layout", None)?;
        let (mut width, mut is_sparse, mut steps) = (columns, sparse, Vec::new());
        for (at, StepDescription { kind, radius }) in description.steps.into_iter().enumerate() {
            let step = self.step(at, kind, width)?;
            match &step {
                Step::Project { basis, .. } => (width, is_sparse) = (basis.columns(), false),
                Step::UnitRows { .. } => width = width.saturating_add(if is_sparse { 2 } else { 1 }),
                Step::SelectColumns { kept, .. } if is_sparse => width = kept.len() + 1,
                Step::SelectColumns { .. } => return Err(format!("step {at} needs sparse rows")),
                _ => {}
            }
            steps.push(FittedStep { step, radius });
        }
        let has = |name: &str| self.0.tensor(name).is_ok();
        let origin = has("origin").then(|| self.origin(columns)).transpose()?;
        let distinct = has("distinct").then(|| self.rising("distinct", layout.rows())).transpose()?;
        let distinct = distinct.map(|rows| (layout.view().select(&rows), rows));
        let compared = distinct.as_ref().map_or(layout.rows(), |distinct| distinct.1.len());
        let reference = match description.typical_distance {
            Some(typical) => Reference::Distances(typical),
            None if is_sparse => Reference::Rows(Rows::Sparse(self.sparse(width)?)),
            None => Reference::Rows(Rows::Dense(self.matrix("reference", None)?)),
        };
        let shape = match &reference {
            Reference::Rows(rows) => (rows.view().rows(), rows.view().columns()),
            Reference::Distances(_) => (compared, layout.rows()),
        };
        let named = column_names.as_ref().is_none_or(|names| names.len() == columns);
        if shape != (compared, width) || columns == 0 || !named || !placing.is_sound(layout.columns()) {
            return Err("its parts do not belong together".into());
        }
        let preprocessor = Preprocessor { columns, sparse, origin, steps };
        Ok(Model {
            preprocessor,
            reference,
            layout,
            distinct,
            search,
            placing,
            seed,
            options,
            column_names,
            metadata,
            kept: Default::default(),
        })
    }

    fn step(&self, at: usize, kind: StepKind, width: usize) -> Parsed<Step> {
        let part = |part: &str| self.matrix(&format!("steps.{at}.{part}"), Some(width));
        let vector = |name: &str| match part(name)? {
            values if values.columns() == 1 => Ok(values.into_values()),
            _ => Err(format!("steps.{at}.{name} has the wrong shape")),
        };
        let map = || Parsed::Ok(ColumnMap { offset: vector("offset")?, scale: vector("scale")? });
        Ok(match kind {
            StepKind::Arcsinh => Step::Arcsinh(vector("cofactors")?),
            StepKind::Columns => Step::Columns(map()?),
            StepKind::Project => Step::Project { map: map()?, basis: part("basis")? },
            StepKind::UnitRows { centre } => Step::UnitRows { centre },
            StepKind::SelectColumns { manhattan } => {
                Step::SelectColumns { kept: self.rising(&format!("steps.{at}.kept"), width)?, manhattan }
            }
        })
    }

    /// At least one number, all rising and below `end`.
    fn rising(&self, name: &str, end: usize) -> Parsed<Vec<u32>> {
        let numbers = self.values(name, Dtype::U32, u32::from_le_bytes)?.1;
        let sound =
            numbers.is_sorted_by(|a, b| a < b) && numbers.last().is_some_and(|&last| (last as usize) < end);
        sound.then_some(numbers).ok_or_else(|| format!("{name} does not rise within its range"))
    }

    fn origin(&self, columns: usize) -> Parsed<Vec<f64>> {
        let origin = self.values("origin", Dtype::F64, f64::from_le_bytes)?.1;
        let sound = origin.len() == columns && origin.iter().all(|value| value.is_finite());
        sound.then_some(origin).ok_or_else(|| "origin has the wrong shape or is not finite".into())
    }

    /// A finite matrix that is not empty. A vector is a matrix of one column.
    fn matrix(&self, name: &str, wanted_rows: Option<usize>) -> Parsed<Matrix> {
        let (shape, values) = self.values(name, Dtype::F32, f32::from_le_bytes)?;
        let (rows, columns) = (shape.first().copied().unwrap_or(0), shape.get(1).copied().unwrap_or(1));
        let fits = wanted_rows.is_none_or(|wanted| wanted == rows) && !values.is_empty();
        let matrix = Matrix::new(values, rows, columns)
            .ok()
            .filter(|matrix| fits && matrix.view().check_finite("").is_ok());
        matrix.ok_or_else(|| format!("{name} has the wrong shape or is not finite"))
    }

    fn sparse(&self, columns: usize) -> Parsed<SparseMatrix> {
        let offsets = self.values("reference.offsets", Dtype::U64, u64::from_le_bytes)?.1;
        let indices = self.values("reference.indices", Dtype::U32, u32::from_le_bytes)?.1;
        let values = self.values("reference.values", Dtype::F32, f32::from_le_bytes)?.1;
        let matrix =
            SparseMatrix::new(offsets, indices, values, columns).map_err(|cause| cause.to_string())?;
        Input::from(&matrix).check_finite("the reference").map_err(|cause| cause.to_string()).map(|()| matrix)
    }

    fn values<T, const N: usize>(
        &self,
        name: &str,
        dtype: Dtype,
        read: impl Fn([u8; N]) -> T,
    ) -> Parsed<(Vec<usize>, Vec<T>)> {
        let tensor = self.0.tensor(name).ok().filter(|tensor| tensor.dtype() == dtype);
        let tensor = tensor.ok_or_else(|| format!("{name} is missing or of the wrong type"))?;
        Ok((tensor.shape().to_vec(), tensor.data().as_chunks().0.iter().copied().map(read).collect()))
    }
}
