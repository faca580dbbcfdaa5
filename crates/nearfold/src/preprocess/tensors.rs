//! Named arrays in a model's file. The steps store their own, so this lies before the model.

use nearfold_core::Matrix;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

/// An error says what is wrong with the file.
pub type Parsed<T> = Result<T, String>;

#[derive(Default)]
pub struct Writer<'a> {
    /// Goes before each name.
    pub prefix: String,
    pub tensors: Vec<(String, TensorView<'a>)>,
}

impl<'a> Writer<'a> {
    pub fn add<T: bytemuck::Pod>(&mut self, name: &str, dtype: Dtype, shape: &[usize], values: &'a [T]) {
        let view =
            TensorView::new(dtype, shape.to_vec(), bytemuck::cast_slice(values)).expect("the shape matches");
        self.tensors.push((format!("{}{name}", self.prefix), view));
    }

    pub fn vector(&mut self, name: &str, values: &'a [f32]) {
        self.add(name, Dtype::F32, &[values.len()], values);
    }

    pub fn indices(&mut self, name: &str, values: &'a [u32]) {
        self.add(name, Dtype::U32, &[values.len()], values);
    }

    pub fn matrix(&mut self, name: &str, matrix: &'a Matrix) {
        self.add(name, Dtype::F32, &[matrix.rows(), matrix.columns()], matrix.values());
    }
}

/// It trusts nothing that it reads.
pub struct Reader<'a> {
    /// Goes before each name.
    pub prefix: String,
    pub tensors: &'a SafeTensors<'a>,
}

impl Reader<'_> {
    pub fn has(&self, name: &str) -> bool {
        self.tensors.tensor(&format!("{}{name}", self.prefix)).is_ok()
    }

    /// The shape and the values.
    pub fn values<T: bytemuck::Pod>(&self, name: &str, dtype: Dtype) -> Parsed<(Vec<usize>, Vec<T>)> {
        let name = format!("{}{name}", self.prefix);
        let tensor = self.tensors.tensor(&name).ok().filter(|tensor| tensor.dtype() == dtype);
        let tensor = tensor.ok_or_else(|| format!("{name} is missing or of the wrong type"))?;
        let values = tensor.data().chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned);
        Ok((tensor.shape().to_vec(), values.collect()))
    }

    /// A finite matrix that is not empty, with so many `rows` if that is given. A vector is a matrix of one column.
    pub fn matrix(&self, name: &str, rows: Option<usize>) -> Parsed<Matrix> {
        let (shape, values) = self.values(name, Dtype::F32)?;
        let (found, columns) = (shape.first().copied().unwrap_or(0), shape.get(1).copied().unwrap_or(1));
        let fits = rows.is_none_or(|rows| rows == found) && !values.is_empty();
        let matrix = Matrix::new(values, found, columns).ok();
        let matrix = matrix.filter(|matrix| fits && matrix.view().check_finite("").is_ok());
        matrix.ok_or_else(|| format!("{}{name} has the wrong shape or is not finite", self.prefix))
    }

    pub fn vector(&self, name: &str, length: usize) -> Parsed<Vec<f32>> {
        match self.matrix(name, Some(length))? {
            values if values.columns() == 1 => Ok(values.into_values()),
            _ => Err(format!("{}{name} has the wrong shape", self.prefix)),
        }
    }

    /// At least one index, all rising and below `end`.
    pub fn indices(&self, name: &str, end: usize) -> Parsed<Vec<u32>> {
        let indices: Vec<u32> = self.values(name, Dtype::U32)?.1;
        let valid =
            indices.is_sorted_by(|a, b| a < b) && indices.last().is_some_and(|&last| (last as usize) < end);
        valid
            .then_some(indices)
            .ok_or_else(|| format!("{}{name} does not rise within its range", self.prefix))
    }
}
