//! What an embedding is made from: data, and any stages that the caller has already computed.

use nearfold_core::options::InputShape;
use nearfold_core::sparse::used_columns;

use crate::{
    Error, Graph, Input, Matrix, MatrixView, Neighbors, Result, SparseMatrix, SparseView, distances,
};

/// The data, its distances, its neighbours or its graph, and perhaps a starting layout and labels.
///
/// A matrix converts to this by itself, so `engine.tsne(&matrix, ..)` works.
#[derive(Debug, Clone, Copy)]
pub struct Inputs<'a> {
    pub(crate) data: Option<Input<'a>>,
    pub(crate) neighbors: Option<&'a Neighbors>,
    pub(crate) distances: Option<Input<'a>>,
    pub(crate) graph: Option<&'a Graph>,
    pub(crate) start: Option<MatrixView<'a>>,
    pub(crate) labels: Option<&'a [i64]>,
    pub(crate) are_landmarks: bool,
    rows: usize,
}

impl<'a> Inputs<'a> {
    /// Data, one row for each point.
    pub fn new(data: impl Into<Input<'a>>) -> Self {
        let data = data.into();
        Self { data: Some(data), ..Self::none(data.rows()) }
    }

    /// Neighbour lists alone. The options' metric says what their distances mean.
    pub fn from_neighbors(neighbors: &'a Neighbors) -> Self {
        Self::none(neighbors.rows()).neighbors(neighbors)
    }

    /// A square matrix of distances, whose diagonal is ignored. A sparse one holds each row's distances to its
    /// neighbours, and a stored 0 is a distance. If only one triangle is filled, it stands for both.
    pub fn from_distances(distances: impl Into<Input<'a>>) -> Self {
        let distances = distances.into();
        Self { distances: Some(distances), ..Self::none(distances.rows()) }
    }

    /// A weighted graph alone; see [`graph`](Self::graph).
    pub fn from_graph(graph: &'a Graph) -> Self {
        Self::none(graph.rows()).graph(graph)
    }

    fn none(rows: usize) -> Self {
        Self {
            data: None,
            neighbors: None,
            distances: None,
            graph: None,
            start: None,
            labels: None,
            are_landmarks: false,
            rows,
        }
    }

    /// Lays this graph out, in place of one made from neighbours. Its weights are scaled to a sum of 1 for
    /// t-SNE, and to a largest of 1 for UMAP.
    #[must_use]
    pub fn graph(self, graph: &'a Graph) -> Self {
        Self { graph: Some(graph), ..self }
    }

    /// Supervises UMAP with a class for each row. A negative one is unknown.
    #[must_use]
    pub fn labels(self, labels: &'a [i64]) -> Self {
        Self { labels: Some(labels), ..self }
    }

    /// Uses these lists in place of the search. Lists longer than needed are cut.
    #[must_use]
    pub fn neighbors(self, neighbors: &'a Neighbors) -> Self {
        Self { neighbors: Some(neighbors), ..self }
    }

    /// Starts from this layout. One that is much wider than a map, or flat, is first scaled as a computed start is.
    #[must_use]
    pub fn start(self, layout: impl Into<MatrixView<'a>>) -> Self {
        Self { start: Some(layout.into()), ..self }
    }

    /// Checks that the parts belong together.
    pub(crate) fn given(&self) -> Result<InputShape> {
        let parts = [
            ("the neighbour lists have", self.neighbors.map(Neighbors::rows)),
            ("the starting layout has", self.start.map(|start| start.rows())),
            ("the graph has", self.graph.map(Graph::rows)),
            ("the labels have", self.labels.map(<[i64]>::len)),
        ];
        if [self.neighbors.is_some(), self.distances.is_some(), self.graph.is_some()]
            .into_iter()
            .filter(|&set| set)
            .count()
            > 1
        {
            return Err(Error::Data("only one of neighbours, distances and a graph can be supplied".into()));
        }
        for (part, rows) in parts {
            if let Some(rows) = rows.filter(|&rows| rows != self.rows) {
                return Err(Error::Data(format!("{part} {rows} rows, but there are {} to embed", self.rows)));
            }
        }
        self.start.map_or(Ok(()), |start| start.check_finite("the starting layout"))?;
        let sparse = if let Some(Input::Sparse(data)) = self.data { Some(data) } else { None };
        Ok(InputShape {
            rows: self.rows,
            columns: self.data.map(|data| data.columns()),
            neighbors: self
                .distances
                .map_or(Ok(self.neighbors.map(Neighbors::k)), distances::longest_list)?,
            entries: sparse.map(|data| data.entries()),
            used_columns: sparse.and_then(used_columns).map(|used| used.len()),
            distinct: false,
            edges: self.graph.map(|graph| graph.weights().len()),
            labels: self.labels.is_some(),
            landmarks: self.are_landmarks,
            gpu: if let Some(Input::Device(data)) = self.data { Some(data.gpu()) } else { None },
            start: self.start.map(|start| start.columns()),
        })
    }
}

macro_rules! from_data {
    ($($data:ty),*) => {$(
        impl<'a> From<$data> for Inputs<'a> {
            fn from(data: $data) -> Self {
                Self::new(data)
            }
        }
    )*};
}
from_data!(Input<'a>, MatrixView<'a>, &'a Matrix, SparseView<'a>, &'a SparseMatrix);
