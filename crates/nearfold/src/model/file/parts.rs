//! How a model's preprocessor, reduction and labels are written and read. Reading trusts nothing.

use nearfold_cells::harmony::Reference;
use safetensors::{Dtype, SafeTensors};

use super::format::{LabelsDescription, PreprocessorDescription, ReducerDescription};
use crate::input::Labels;
use crate::preprocess::Preprocessor;
use crate::preprocess::steps::{AnyStep, RowShape};
use crate::preprocess::tensors::{Parsed, Reader, Writer};
use crate::reduce::{Correction, Reducer};

const REDUCTION: &str = "reduction.";
const HARMONY: &str = "reduction.harmony.";

/// The tensors' names begin with `prefix`.
pub fn write_preprocessor<'a>(
    Preprocessor { input, origin, steps }: &'a Preprocessor,
    prefix: &str,
    file: &mut Writer<'a>,
) -> PreprocessorDescription {
    if let Some(origin) = origin {
        file.prefix = prefix.into();
        file.add("origin", Dtype::F64, &[origin.len()], origin);
    }
    let steps = Vec::from_iter(steps.iter().enumerate().map(|(at, step)| {
        file.prefix = format!("{prefix}steps.{at}.");
        step.write(file)
    }));
    PreprocessorDescription { columns: input.columns, sparse: input.sparse, steps }
}

pub fn read_preprocessor(
    &PreprocessorDescription { columns, sparse, ref steps }: &PreprocessorDescription,
    prefix: &str,
    tensors: &SafeTensors<'_>,
) -> Parsed<Preprocessor> {
    let (file, input) = (Reader { prefix: prefix.into(), tensors }, RowShape { columns, sparse });
    let origin = file.has("origin").then(|| origin(&file, columns)).transpose()?;
    let mut preprocessor = Preprocessor { input, origin, steps: Vec::new() };
    let mut output = input;
    for (at, step) in steps.iter().enumerate() {
        let step = AnyStep::read(step, &Reader { prefix: format!("{prefix}steps.{at}."), tensors }, output)?;
        output = step.output(output);
        preprocessor.steps.push(step);
    }
    if columns == 0 { Err("it has no columns".into()) } else { Ok(preprocessor) }
}

fn origin(file: &Reader<'_>, columns: usize) -> Parsed<Vec<f64>> {
    let origin: Vec<f64> = file.values("origin", Dtype::F64)?.1;
    let valid = origin.len() == columns && origin.iter().all(|value| value.is_finite());
    valid.then_some(origin).ok_or_else(|| "origin has the wrong shape or is not finite".into())
}

pub fn write_reducer<'a>(reducer: &'a Reducer, file: &mut Writer<'a>) -> ReducerDescription {
    let batches = reducer.correction.as_ref().map(|Correction { columns, reference }| {
        file.prefix = HARMONY.into();
        file.vector("centre", &reference.centre);
        file.matrix("centroids", &reference.centroids);
        file.vector("sizes", &reference.sizes);
        file.matrix("means", &reference.means);
        columns.clone()
    });
    ReducerDescription { preprocessor: write_preprocessor(&reducer.preprocessor, REDUCTION, file), batches }
}

/// Its rows must be `dims` wide. The `options` are the model's record of it.
pub fn read_reducer(
    ReducerDescription { preprocessor, batches }: ReducerDescription,
    dims: usize,
    options: serde_json::Value,
    tensors: &SafeTensors<'_>,
) -> Parsed<Reducer> {
    let preprocessor = read_preprocessor(&preprocessor, REDUCTION, tensors)?;
    if preprocessor.output() != (RowShape { columns: dims, sparse: false }) {
        return Err("its reduction does not lead to its map".into());
    }
    let file = Reader { prefix: HARMONY.into(), tensors };
    let correction =
        batches.map(|columns| Parsed::Ok(Correction { columns, reference: reference(&file, dims)? }));
    Ok(Reducer { preprocessor, correction: correction.transpose()?, options })
}

fn reference(file: &Reader<'_>, dims: usize) -> Parsed<Reference> {
    let centroids = file.matrix("centroids", None)?;
    let (sizes, means) =
        (file.vector("sizes", centroids.rows())?, file.matrix("means", Some(centroids.rows()))?);
    if centroids.columns() != dims || means.columns() != dims || sizes.iter().any(|&size| size < 0.0) {
        return Err("its batch correction does not fit its components".into());
    }
    Ok(Reference { centre: file.vector("centre", dims)?, centroids, sizes, means })
}

pub fn write_labels<'a>(labels: &'a [Labels], file: &mut Writer<'a>) -> Vec<LabelsDescription> {
    file.prefix = "labels.".into();
    let write = |(at, Labels { name, classes, codes }): (usize, &'a Labels)| {
        file.indices(&at.to_string(), codes);
        LabelsDescription { name: name.clone(), classes: classes.clone() }
    };
    labels.iter().enumerate().map(write).collect()
}

pub fn read_labels(labels: Vec<LabelsDescription>, rows: usize, file: &Reader<'_>) -> Parsed<Vec<Labels>> {
    let read = |(at, LabelsDescription { name, classes })| {
        let codes: Vec<u32> = file.values(&format!("labels.{at}"), Dtype::U32)?.1;
        let is_class = |&code: &u32| code == Labels::UNKNOWN || (code as usize) < classes.len();
        if codes.len() != rows || !codes.iter().all(is_class) {
            return Err(format!("its labels {name:?} do not fit its rows"));
        }
        Ok(Labels { name, classes, codes })
    };
    labels.into_iter().enumerate().map(read).collect()
}
