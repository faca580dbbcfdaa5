//! What led to a result. An `.h5ad` holds it in scanpy's slots, so that scanpy can go on from there.

#[derive(Default)]
pub struct Analysis {
    pub components: Option<Components>,
    pub graph: Option<NeighborGraph>,
    /// The `a` and `b` of a UMAP's curve.
    pub umap_curve: Option<[f64; 2]>,
}

/// Matrices lie row after row, and have a column for each component.
pub struct Components {
    pub dims: usize,
    /// Before any batch correction. `None` if the data's own columns were corrected.
    pub scores: Option<Vec<f32>>,
    pub corrected: Option<Vec<f32>>,
    /// A row for each of the data's columns.
    pub loadings: Option<Vec<f32>>,
    pub variance: Vec<f64>,
    pub variance_ratio: Vec<f64>,
    /// For each of the data's columns, whether it is one of the variable genes that were used; or empty.
    pub variable: Vec<bool>,
}

pub struct NeighborGraph {
    /// The length of each row's list, which is without the row itself.
    pub k: usize,
    pub indices: Vec<u32>,
    pub distances: Vec<f32>,
    /// UMAP's fuzzy graph of those lists.
    pub connectivities: crate::data::Sparse,
    pub metric: String,
}
