//! Named columns of classes: batches, a model's labels, and its predictions.

use nearfold::{Labels, Prediction};
use pyo3::prelude::*;

use crate::arrays::{self, Array, Buffer};

/// A name, the classes, and each row's place among them, which is negative if it has none.
#[derive(FromPyObject)]
pub struct Column(String, Vec<String>, Buffer<i64>);

pub fn labels(columns: &[Column]) -> Vec<Labels> {
    let convert = |Column(name, classes, codes): &Column| {
        let class = |&code: &i64| usize::try_from(code).map_or("", |at| &classes[at]);
        Labels::new(name, codes.values().iter().map(class))
    };
    columns.iter().map(convert).collect()
}

/// A name, the classes, each row's place among them or beyond them, and its confidence.
pub type Predicted<'py> = (String, Vec<String>, Array<'py>, Array<'py>);

pub fn predicted<'py>(py: Python<'py>, prediction: &Prediction) -> PyResult<Predicted<'py>> {
    let labels = prediction.labels();
    let codes = arrays::vector(py, labels.codes().to_vec())?;
    let confidence = arrays::vector(py, prediction.confidence().to_vec())?;
    Ok((labels.name().into(), labels.classes().to_vec(), codes, confidence))
}
