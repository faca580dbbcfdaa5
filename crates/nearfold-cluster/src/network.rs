//! The graph at one level of Leiden or Louvain, and the first level, which is the input.

use nearfold_core::Graph;

/// The number of a vertex or group that has none yet.
pub(crate) const UNNUMBERED: u32 = u32::MAX;

/// A symmetric graph without loops. A vertex's strength also counts the edges that were joined into it.
pub(crate) trait Network: Sync {
    /// The summed weight of each vertex's edges.
    fn strengths(&self) -> &[f64];

    /// A vertex's neighbours, and the positive weights of the edges to them.
    fn edges(&self, vertex: u32) -> impl Iterator<Item = (u32, f64)>;

    fn vertices(&self) -> usize {
        self.strengths().len()
    }
}

/// The input graph, with its vertices in breadth-first order.
///
/// Neighbours then lie near each other in memory, at every level. Cache misses would otherwise be most of the work.
pub(crate) struct InputNetwork {
    /// Each input vertex's index in this order.
    pub new_index: Vec<u32>,
    offsets: Vec<usize>,
    edges: Vec<(u32, f32)>,
    strengths: Vec<f64>,
}

impl InputNetwork {
    pub fn new(graph: &Graph) -> Self {
        let (mut new_index, mut order) = (vec![UNNUMBERED; graph.rows()], Vec::with_capacity(graph.rows()));
        let (mut offsets, mut edges) = (vec![0], Vec::with_capacity(graph.columns().len()));
        let (mut roots, mut strengths) = (0..graph.rows() as u32, Vec::with_capacity(graph.rows()));
        for at in 0..graph.rows() {
            if at == order.len() {
                let root =
                    roots.find(|&root| new_index[root as usize] == UNNUMBERED).expect("a vertex is left");
                new_index[root as usize] = at as u32;
                order.push(root);
            }
            let (others, weights) = graph.row(order[at] as usize);
            for (&other, &weight) in others.iter().zip(weights) {
                if new_index[other as usize] == UNNUMBERED {
                    new_index[other as usize] = order.len() as u32;
                    order.push(other);
                }
                edges.push((new_index[other as usize], weight));
            }
            offsets.push(edges.len());
            strengths.push(weights.iter().copied().map(f64::from).sum());
        }
        Self { new_index, offsets, edges, strengths }
    }
}

impl Network for InputNetwork {
    fn strengths(&self) -> &[f64] {
        &self.strengths
    }

    #[inline]
    fn edges(&self, vertex: u32) -> impl Iterator<Item = (u32, f64)> {
        let edges = &self.edges[self.offsets[vertex as usize]..self.offsets[vertex as usize + 1]];
        edges.iter().map(|&(other, weight)| (other, weight.into()))
    }
}
