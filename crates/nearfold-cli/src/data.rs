//! Converts between what the readers and writers have and what the engine has.

use std::fmt;
use std::ops::{Deref, DerefMut, Range};
use std::panic::RefUnwindSafe;

use nearfold::{Error, Graph, Input, Mapping, MatrixView, RowBlocks, SparseView};
use nearfold_io::{Dataset, Sparse, SparseRows};

use crate::arguments::Cofactor;
use crate::failure::Result;

/// What was read, as the engine can borrow it even from a mapped file.
pub struct ReadData(pub Dataset);

impl Deref for ReadData {
    type Target = Dataset;

    fn deref(&self) -> &Dataset {
        &self.0
    }
}

impl DerefMut for ReadData {
    fn deref_mut(&mut self) -> &mut Dataset {
        &mut self.0
    }
}

impl Mapping for ReadData {
    fn release(&self, values: &[f32]) {
        self.0.release(values);
    }
}

/// Releasing pages changes no state that a panic could leave half done.
impl RefUnwindSafe for ReadData {}

impl fmt::Debug for ReadData {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.describe())
    }
}

pub fn matrix(data: &ReadData) -> Result<Input<'_>> {
    Ok(match data.sparse() {
        Some(Sparse { offsets, indices, values, columns }) => {
            let rows = SparseView::new(offsets, indices, values, *columns)?;
            data.origin().map_or(Ok(rows), |origin| rows.with_origin(origin))?.into()
        }
        None if data.is_mapped() => dense(data)?.mapped(data).into(),
        None => dense(data)?.into(),
    })
}

pub fn dense(data: &Dataset) -> Result<MatrixView<'_>> {
    let rows = MatrixView::new(data.values(), data.rows(), data.columns())?;
    Ok(data.origin().map_or(Ok(rows), |origin| rows.with_origin(origin))?)
}

/// The data a block at a time, from wherever it lies.
pub struct Blocks<'a>(pub &'a Dataset);

impl RowBlocks for Blocks<'_> {
    fn rows(&self) -> usize {
        self.0.rows()
    }

    fn columns(&self) -> usize {
        self.0.columns()
    }

    fn read(&self, rows: Range<usize>, visit: &mut dyn FnMut(SparseView<'_>)) -> nearfold::Result<()> {
        let view = |SparseRows { offsets, indices, values }: SparseRows<'_>| {
            SparseView::new(offsets, indices, values, self.columns()).map(visit)
        };
        self.0.with_sparse_rows(rows, view).map_err(|cause| Error::Data(cause.to_string()))?
    }
}

/// The data as edge weights.
pub fn graph(data: &ReadData) -> Result<Graph> {
    Ok(match matrix(data)? {
        Input::Sparse(weights) => Graph::from_matrix(weights),
        _ => data.with_sparse_rows(0..data.rows(), |SparseRows { offsets, indices, values }| {
            Graph::from_matrix(SparseView::new(offsets, indices, values, data.columns())?)
        })?,
    }?)
}

/// As the writers take it.
pub fn sparse(matrix: SparseView<'_>) -> Sparse {
    let (indices, values) = (matrix.indices().to_vec(), matrix.values().to_vec());
    Sparse { offsets: matrix.offsets().collect(), indices, values, columns: matrix.columns() }
}

/// The same for a graph's weights.
pub fn weights(graph: &Graph) -> Sparse {
    let (indices, values) = (graph.columns().to_vec(), graph.weights().to_vec());
    Sparse { offsets: graph.offsets().to_vec(), indices, values, columns: graph.rows() }
}

/// Each column's cofactor, if `--arcsinh` is `given`. A column without one stays as it is.
pub fn cofactors(data: &Dataset, given: &[Cofactor]) -> Result<Option<Vec<f32>>> {
    (!given.is_empty()).then(|| cofactors_or(data, given, 0.0)).transpose()
}

/// The same, where such a column gets the `usual` one.
pub fn cofactors_or(data: &Dataset, given: &[Cofactor], usual: f32) -> Result<Vec<f32>> {
    let common =
        given.iter().rfind(|cofactor| cofactor.column.is_none()).map_or(usual, |cofactor| cofactor.value);
    let mut cofactors = vec![common; data.columns()];
    for cofactor in given {
        if let Some(column) = &cofactor.column {
            cofactors[data.find_column(column)?] = cofactor.value;
        }
    }
    Ok(cofactors)
}
