//! What the engine's calls return.

use crate::model::Recipe;
use crate::{DeviceMatrix, Graph, Matrix, Neighbors, Report};

/// Declares a result that holds one main value and its report.
macro_rules! result {
    ($(#[$doc:meta])* $type:ident { $(#[$meta:meta])* $field:ident: $kind:ty, $take:ident $(, $more:ident: $more_kind:ty)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq)]
        pub struct $type {
            pub(crate) $field: $kind,
            $(pub(crate) $more: $more_kind,)*
            pub(crate) report: Report,
        }

        impl $type {
            $(#[$meta])*
            pub fn $field(&self) -> &$kind {
                &self.$field
            }

            $(#[$meta])*
            pub fn $take(self) -> $kind {
                self.$field
            }

            /// The account of the call.
            pub fn report(&self) -> &Report {
                &self.report
            }
        }
    };
}

result! {
    /// A t-SNE or UMAP map.
    Embedding {
        /// The coordinates of each row, in the input's order. It has no rows if they stayed on a GPU.
        layout: Matrix, into_layout, resident: Option<DeviceMatrix>, recipe: Recipe, landmarks: Option<Vec<u32>>,
        neighbors: Option<Neighbors>
    }
}

impl Embedding {
    /// The layout, if the data was [on a GPU](crate::Input::Device).
    pub fn device_layout(&self) -> Option<&DeviceMatrix> {
        self.resident.as_ref()
    }

    /// The rows that were fitted, in rising order, if the others were only placed.
    pub fn landmarks(&self) -> Option<&[u32]> {
        self.landmarks.as_deref()
    }

    /// The lists that [`Engine::keep_neighbors`](crate::Engine::keep_neighbors) asked for, if all rows were searched.
    pub fn neighbors(&self) -> Option<&Neighbors> {
        self.neighbors.as_ref()
    }
}

result! {
    /// New rows on a fixed map.
    Placement {
        /// The coordinates of each row, in the input's order.
        layout: Matrix, into_layout, novelty: Vec<f32>
    }
}

impl Placement {
    /// Each row's mean distance to its neighbours among the fitted rows, over the median of the same for the fitted
    /// rows themselves. It is about 1 for a row like those; a much larger one marks a row whose place means little.
    /// It is also high for a row that differs greatly in what standardising or a reduction discards.
    pub fn novelty(&self) -> &[f32] {
        &self.novelty
    }
}

result! {
    /// The landmarks of a data set.
    Selection {
        /// Their rows, in rising order.
        rows: Vec<u32>, into_rows
    }
}

result! {
    /// The result of a neighbour search.
    Knn {
        /// Each row's nearest other rows.
        neighbors: Neighbors, into_neighbors
    }
}

result! {
    /// The weighted graph that an optimiser would lay out.
    NeighborGraph {
        /// The graph.
        graph: Graph, into_graph
    }
}

result! {
    /// Principal components: `scores = (data − mean) / scale · loadings`.
    Pca {
        /// Each row's coordinates on the components. It has no rows if they stayed on a GPU.
        scores: Matrix, into_scores, resident: Option<DeviceMatrix>, loadings: Matrix, mean: Vec<f64>, scale: Vec<f64>
    }
}

impl Pca {
    /// The scores, if the data was [on a GPU](crate::Input::Device).
    pub fn device_scores(&self) -> Option<&DeviceMatrix> {
        self.resident.as_ref()
    }

    /// A row for each of the data's columns, and a unit column for each component, whose entry of largest
    /// size is positive.
    pub fn loadings(&self) -> &Matrix {
        &self.loadings
    }

    /// The mean of each of the data's columns.
    pub fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// What each column was divided by: its standard deviation if it was standardised and varies, otherwise 1.
    pub fn scale(&self) -> &[f64] {
        &self.scale
    }

    /// The variance along each component, over `rows − 1`.
    pub fn explained_variance(&self) -> &[f64] {
        self.report.pca.as_ref().map_or(&[], |pca| &pca.explained_variance)
    }

    /// The same, as shares of the total variance.
    pub fn explained_variance_ratio(&self) -> &[f64] {
        self.report.pca.as_ref().map_or(&[], |pca| &pca.explained_variance_ratio)
    }
}
