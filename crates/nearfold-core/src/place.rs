//! The schedules by which new rows settle on a fixed map, and what they need of the map, which is found once.

use serde::{Deserialize, Serialize};

use crate::backend::{Anchors, Bytes, Lattice, Placing, Tree, TsnePlacing, UmapForces, UmapPlacing};
use crate::options::{GraphKind, TsnePlan, UmapPlan};
use crate::random::{Key, Purpose};
use crate::{Matrix, MatrixView, Result, umap};

/// As in openTSNE: a new row should follow its few nearest rows, not average over many.
const TSNE_PERPLEXITY: f32 = 5.0;
const TSNE_NEIGHBORS: usize = 15;
/// As in openTSNE, times the fit's last exaggeration.
const TSNE_EXAGGERATION: f32 = 1.5;
/// The attraction's curvature is at most the exaggeration, so this step over it is stable.
const TSNE_STEP: f32 = 0.4;
const TSNE_ITERATIONS: u32 = 80;
const FIELD_THETA: f32 = 0.5;
/// The field's nodes are this far apart, unless there would be too many.
const FIELD_SPACING: f32 = 0.35;
const MOST_FIELD_NODES: f64 = (1 << 20) as f64;
/// How far the lattice reaches beyond the map.
const FIELD_MARGIN: f32 = 3.0;
/// As in umap-learn: a share of the fit's epochs, within these bounds, at a share of its learning rate.
const UMAP_EPOCHS: std::ops::RangeInclusive<usize> = 30..=100;
const UMAP_EPOCH_DIVISOR: usize = 6;
const UMAP_RATE_DIVISOR: f32 = 4.0;

/// How a model places rows. It is stored with the model, so a later release's defaults cannot move them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "method", rename_all = "lowercase")]
pub enum PlacePlan {
    Tsne {
        neighbors: usize,
        perplexity: f32,
        dof: f32,
        exaggeration: f32,
        learning_rate: f32,
        momentum: f32,
        iterations: u32,
    },
    Umap {
        /// Not counting the new row.
        neighbors: usize,
        graph: GraphKind,
        local_connectivity: f32,
        a: f32,
        b: f32,
        repulsion_strength: f32,
        negative_samples: u32,
        learning_rate: f32,
        epochs: u32,
    },
}

impl PlacePlan {
    pub fn after_tsne(fit: &TsnePlan) -> Self {
        let last = if fit.late.iterations > 0 { fit.late } else { fit.main };
        let exaggeration = TSNE_EXAGGERATION * last.exaggeration.max(1.0);
        Self::Tsne {
            neighbors: TSNE_NEIGHBORS,
            perplexity: TSNE_PERPLEXITY,
            dof: fit.dof,
            exaggeration,
            learning_rate: TSNE_STEP / exaggeration,
            momentum: 0.8,
            iterations: TSNE_ITERATIONS,
        }
    }

    pub fn after_umap(fit: &UmapPlan) -> Self {
        Self::Umap {
            neighbors: (fit.neighbors - 1).max(1),
            graph: fit.graph,
            local_connectivity: fit.local_connectivity,
            a: fit.a,
            b: fit.b,
            repulsion_strength: fit.repulsion_strength,
            negative_samples: fit.negative_samples as u32,
            learning_rate: fit.learning_rate / UMAP_RATE_DIVISOR,
            epochs: (fit.epochs / UMAP_EPOCH_DIVISOR).clamp(*UMAP_EPOCHS.start(), *UMAP_EPOCHS.end()) as u32,
        }
    }

    pub fn neighbors(&self) -> usize {
        let (Self::Tsne { neighbors, .. } | Self::Umap { neighbors, .. }) = *self;
        neighbors
    }

    /// Whether a plan that was read from a file can run on a map of `dims` dimensions.
    pub fn is_sound(&self, dims: usize) -> bool {
        let sound = |values: &[f32]| values.iter().all(|value| value.is_finite() && *value >= 0.0);
        self.neighbors() >= 1
            && match *self {
                Self::Tsne { perplexity, dof, exaggeration, learning_rate, momentum, iterations, .. } => {
                    (1..=3).contains(&dims)
                        && sound(&[perplexity - 1.0, dof - 0.01, exaggeration, learning_rate, momentum])
                        && iterations <= 100_000
                }
                Self::Umap {
                    local_connectivity, a, b, repulsion_strength, learning_rate, epochs, ..
                } => {
                    (1..=100).contains(&dims)
                        && sound(&[local_connectivity, a, b, repulsion_strength, learning_rate])
                        && epochs <= 100_000
                }
            }
    }
}

/// What repels new rows from a map, in host memory.
pub struct Terrain {
    /// t-SNE's field, or UMAP's pool.
    values: Matrix,
    descent: Descent,
}

enum Descent {
    Tsne(TsnePlacing),
    Umap(UmapPlacing),
}

impl Terrain {
    pub fn new<B: Placing>(backend: &B, map: MatrixView<'_>, plan: &PlacePlan, seed: u64) -> Result<Self> {
        match *plan {
            PlacePlan::Tsne { dof, exaggeration, learning_rate, momentum, iterations, .. } => {
                let lattice = fit_lattice(map, dof);
                let spec = TsnePlacing { lattice, dof, exaggeration, learning_rate, momentum, iterations };
                Ok(Self { values: field(backend, map, &lattice, dof)?, descent: Descent::Tsne(spec) })
            }
            PlacePlan::Umap { a, b, repulsion_strength, negative_samples, learning_rate, epochs, .. } => {
                let forces = UmapForces {
                    a,
                    b,
                    repulsion: repulsion_strength,
                    negative_rate: negative_samples as f32,
                };
                let steps =
                    (0..epochs as usize).map(|at| umap::step(learning_rate, at, epochs as usize)).collect();
                let (key, length) =
                    (Key::new(seed, Purpose::Negatives), UmapPlacing::WINDOWS + UmapForces::MAX_NEGATIVES);
                let entry = |axis: usize, at: usize| map.row(key.below(at as u64, map.rows()))[axis];
                let values = Matrix::from_fn(map.columns(), length, entry);
                Ok(Self { values, descent: Descent::Umap(UmapPlacing { forces, steps }) })
            }
        }
    }

    /// What [`new`](Self::new) takes, on the host or on a back end that computes there.
    pub fn bytes(map: MatrixView<'_>, plan: &PlacePlan) -> Bytes {
        let point = 4.0 * map.columns() as f64;
        let &PlacePlan::Tsne { dof, .. } = plan else {
            let pool = point * (UmapPlacing::WINDOWS + UmapForces::MAX_NEGATIVES) as f64;
            return Bytes { peak: pool, kept: pool };
        };
        let nodes: f64 = fit_lattice(map, dof).nodes.map(f64::from).iter().product();
        // The targets and their forces, each in the kernel's layout too, and the map's tree.
        Bytes { peak: nodes * (8.0 + 5.0 * point) + 96.0 * map.rows() as f64, kept: nodes * point }
    }

    pub fn place<B: Placing>(&self, backend: &B, map: MatrixView<'_>, anchors: &Anchors) -> Result<Matrix> {
        let (map, values) = (backend.load(map)?, backend.load(self.values.view())?);
        match &self.descent {
            Descent::Tsne(spec) => backend.place_tsne(&map, &values, anchors, spec),
            Descent::Umap(spec) => backend.place_umap(&map, &values, anchors, spec),
        }
    }
}

fn fit_lattice(map: MatrixView<'_>, dof: f32) -> Lattice {
    let (mut origin, mut extent) = ([0.0; 3], [0.0; 3]);
    for axis in 0..map.columns() {
        let values = || map.values().iter().skip(axis).step_by(map.columns()).copied();
        origin[axis] = values().fold(f32::INFINITY, f32::min) - FIELD_MARGIN;
        extent[axis] = values().fold(f32::NEG_INFINITY, f32::max) + FIELD_MARGIN - origin[axis];
    }
    let along = |axis: usize, spacing: f32| {
        if axis < map.columns() { (f64::from(extent[axis] / spacing).ceil() + 1.0).max(2.0) } else { 1.0 }
    };
    let mut spacing = FIELD_SPACING * dof.min(1.0).sqrt();
    while (0..3).map(|axis| along(axis, spacing)).product::<f64>() > MOST_FIELD_NODES {
        spacing *= 1.05;
    }
    Lattice { nodes: [0, 1, 2].map(|axis| along(axis, spacing) as u32), origin, spacing }
}

/// The tree takes its targets in compact groups, so the lattice is cut into bricks of that many nodes.
fn field<B: Placing>(backend: &B, map: MatrixView<'_>, lattice: &Lattice, dof: f32) -> Result<Matrix> {
    let (dims, nodes) = (map.columns(), lattice.nodes.map(|count| count as usize));
    let brick: [usize; 3] = [[32, 1, 1], [8, 4, 1], [4, 4, 2]][dims - 1];
    let bricks = [0, 1, 2].map(|axis| nodes[axis].div_ceil(brick[axis]));
    let unravel =
        |at: usize, shape: [usize; 3]| [at % shape[0], at / shape[0] % shape[1], at / shape[0] / shape[1]];
    let mut slots = vec![0; nodes.iter().product()];
    let mut targets = Matrix::from_fn(bricks.iter().product::<usize>() * Tree::GROUP, dims, |_, _| 0.0);
    for (slot, target) in targets.values_mut().chunks_exact_mut(dims).enumerate() {
        let (outer, inner) = (unravel(slot / Tree::GROUP, bricks), unravel(slot % Tree::GROUP, brick));
        let node = [0, 1, 2].map(|axis| (outer[axis] * brick[axis] + inner[axis]).min(nodes[axis] - 1));
        slots[node[0] + nodes[0] * (node[1] + nodes[1] * node[2])] = slot;
        (0..dims).for_each(|axis| target[axis] = lattice.origin[axis] + lattice.spacing * node[axis] as f32);
    }
    let (map, targets) = (backend.load(map)?, backend.load(targets.view())?);
    let forces = backend.repulsion_at(&map, &targets, dof, Tree { theta: FIELD_THETA })?;
    Ok(Matrix::from_fn(slots.len(), dims, |node, axis| forces.row(slots[node])[axis]))
}
