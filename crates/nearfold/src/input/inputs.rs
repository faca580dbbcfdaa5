//! What a map or a clustering is made from.

use nearfold_core::options::{InputShape, SearchOptions};
use nearfold_core::table::sparse_rows::used_columns;
use nearfold_core::{
    DeviceView, Error, Graph, Input, Matrix, MatrixView, Neighbors, Result, SparseMatrix, SparseView,
};

use super::distances::longest_list;

/// The stage at which the pipeline is entered. Data beside lists or a graph serves the initialisation and the model.
#[derive(Debug, Clone, Copy)]
pub enum Source<'a> {
    Data(Input<'a>),
    Distances(Input<'a>),
    Neighbors(&'a Neighbors, Option<Input<'a>>),
    Graph(&'a Graph, Option<Input<'a>>),
}

impl<'a> Source<'a> {
    pub fn data(self) -> Option<Input<'a>> {
        match self {
            Self::Data(data) => Some(data),
            Self::Distances(_) => None,
            Self::Neighbors(_, data) | Self::Graph(_, data) => data,
        }
    }

    /// What an error calls it, and its number of rows.
    fn rows(self) -> (&'static str, usize) {
        match self {
            Self::Data(matrix) | Self::Distances(matrix) => ("the data has", matrix.rows()),
            Self::Neighbors(lists, _) => ("the neighbour lists have", lists.rows()),
            Self::Graph(graph, _) => ("the graph has", graph.rows()),
        }
    }
}

/// The data, its distances, its neighbours or its graph, and perhaps a starting layout, and labels or targets.
///
/// A matrix converts to this by itself, so `engine.tsne(&matrix, ..)` works.
#[derive(Debug, Clone, Copy)]
pub struct Inputs<'a> {
    pub(crate) source: Source<'a>,
    pub(crate) start: Option<MatrixView<'a>>,
    pub(crate) scores: Option<MatrixView<'a>>,
    pub(crate) labels: Option<&'a [i64]>,
    pub(crate) targets: Option<MatrixView<'a>>,
    pub(crate) are_landmarks: bool,
    /// Whether more than one of distances, neighbours and a graph was given.
    conflict: bool,
}

impl<'a> Inputs<'a> {
    /// Data, one row for each point.
    pub fn new(data: impl Into<Input<'a>>) -> Self {
        Self::of(Source::Data(data.into()))
    }

    /// Neighbour lists alone. The options' metric says what their distances mean.
    pub fn from_neighbors(neighbors: &'a Neighbors) -> Self {
        Self::of(Source::Neighbors(neighbors, None))
    }

    /// A square matrix of distances, whose diagonal is ignored. A sparse one holds each row's distances to its
    /// neighbours, and a stored 0 is a distance. If only one triangle is filled, it stands for both.
    pub fn from_distances(distances: impl Into<Input<'a>>) -> Self {
        Self::of(Source::Distances(distances.into()))
    }

    /// A weighted graph alone; see [`graph`](Self::graph).
    pub fn from_graph(graph: &'a Graph) -> Self {
        Self::of(Source::Graph(graph, None))
    }

    pub(crate) fn of(source: Source<'a>) -> Self {
        Self {
            source,
            start: None,
            scores: None,
            labels: None,
            targets: None,
            are_landmarks: false,
            conflict: false,
        }
    }

    /// Lays this graph out, in place of one made from neighbours. Its weights are scaled to a sum of 1 for
    /// t-SNE, and to a largest of 1 for UMAP.
    #[must_use]
    pub fn graph(self, graph: &'a Graph) -> Self {
        let conflict = self.conflict || !matches!(self.source, Source::Data(_) | Source::Graph(..));
        Self { source: Source::Graph(graph, self.source.data()), conflict, ..self }
    }

    /// Uses these lists in place of the search. Lists longer than needed are cut.
    #[must_use]
    pub fn neighbors(self, neighbors: &'a Neighbors) -> Self {
        let conflict = self.conflict || !matches!(self.source, Source::Data(_) | Source::Neighbors(..));
        Self { source: Source::Neighbors(neighbors, self.source.data()), conflict, ..self }
    }

    /// Supervises UMAP with a class for each row. A negative one is unknown.
    #[must_use]
    pub fn labels(self, labels: &'a [i64]) -> Self {
        Self { labels: Some(labels), ..self }
    }

    /// Supervises UMAP with one or more numbers for each row, which the option `target_metric` compares.
    #[must_use]
    pub fn targets(self, targets: impl Into<MatrixView<'a>>) -> Self {
        Self { targets: Some(targets.into()), ..self }
    }

    /// Starts from this layout. One that is much wider than a map, or flat, is first scaled as a computed start is.
    #[must_use]
    pub fn start(self, layout: impl Into<MatrixView<'a>>) -> Self {
        Self { start: Some(layout.into()), ..self }
    }

    /// The leading principal components of data that is elsewhere. The initialisation takes them in its place.
    #[doc(hidden)]
    #[must_use]
    pub fn scores(self, scores: MatrixView<'a>) -> Self {
        Self { scores: Some(scores), ..self }
    }

    /// The [`shape`](Self::shape) for this search, in which dense rows count as sparse if they will be made so. Those
    /// on a GPU cannot be counted yet.
    pub(crate) fn shape_for(&self, search: &SearchOptions) -> Result<InputShape> {
        let mut shape = self.shape()?;
        if let Some(data) = self.source.data().filter(|_| search.chosen_metric().compares_sets()) {
            shape.entries = Some(data.on_host("").map_or(0, |rows| rows.entries_as_sparse()));
        }
        Ok(shape)
    }

    /// Checks that the parts belong together.
    pub(crate) fn shape(&self) -> Result<InputShape> {
        if self.conflict {
            return Err(Error::Data("only one of neighbours, distances and a graph can be supplied".into()));
        }
        if self.labels.is_some() && self.targets.is_some() {
            return Err(Error::Data(
                "either labels or numeric targets can supervise a map, but not both".into(),
            ));
        }
        if self.targets.is_some_and(|targets| targets.columns() == 0) {
            return Err(Error::Data("the targets have no columns".into()));
        }
        let data = self.source.data();
        let rows = data.map_or(self.source.rows().1, |data| data.rows());
        let parts = [
            Some(self.source.rows()),
            self.start.map(|start| ("the starting layout has", start.rows())),
            self.scores.map(|scores| ("the scores have", scores.rows())),
            self.labels.map(|labels| ("the labels have", labels.len())),
            self.targets.map(|targets| ("the targets have", targets.rows())),
        ];
        if let Some((part, found)) = parts.into_iter().flatten().find(|part| part.1 != rows) {
            return Err(Error::Data(format!("{part} {found} rows, but there are {rows} to embed")));
        }
        self.start.map_or(Ok(()), |start| start.check_finite("the starting layout"))?;
        self.targets.map_or(Ok(()), |targets| targets.check_finite("the table of targets"))?;
        let mut shape = InputShape {
            rows,
            columns: data.map(|data| data.columns()),
            start: self.start.map(|start| start.columns()),
            labels: self.labels.is_some() || self.targets.is_some(),
            targets: self.targets.map(|targets| targets.columns()),
            scores: self.scores.is_some(),
            landmarks: self.are_landmarks,
            ..InputShape::default()
        };
        match self.source {
            Source::Data(_) => {}
            Source::Distances(matrix) => shape.neighbors = longest_list(matrix)?,
            Source::Neighbors(lists, _) => shape.neighbors = Some(lists.k()),
            Source::Graph(graph, _) => shape.edges = Some(graph.weights().len()),
        }
        match data {
            Some(Input::Sparse(data)) => {
                (shape.entries, shape.used_columns) =
                    (Some(data.entries()), used_columns(data).map(|used| used.len()));
            }
            Some(Input::Device(data)) => shape.gpu = Some(data.gpu()),
            Some(Input::Dense(data)) => shape.mapped = data.is_mapped(),
            _ => {}
        }
        Ok(shape)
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
from_data!(Input<'a>, MatrixView<'a>, &'a Matrix, SparseView<'a>, &'a SparseMatrix, DeviceView<'a>);
