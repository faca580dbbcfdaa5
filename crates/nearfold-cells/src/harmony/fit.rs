//! Harmony's rounds: cluster the corrected rows, and then correct the original rows anew.
//!
//! The clusters are fitted to a sample of each batch, and the regressions to all rows. The rounds end when the rows
//! stop moving; the paper watches its objective, which a correction may raise.

use nearfold_core::random::Key;
use nearfold_core::{Context, Error, Matrix, MatrixView, Result};

use super::cells::{Cells, Frame, mean};
use super::clusters::{Clusters, SEED_ROWS, seeds};
use super::groups::{Covariate, Groups, PIECE_ROWS, Piece};
use super::kernels::padded;
use super::passes::{self, Summand, Totals};
use super::ridge::{self, Table};
use super::shrinkage::Shrinkage;
use super::symphony::Reference;

const MOST_CLUSTERS: usize = 100;
const LEAST_ROWS_PER_CLUSTER: usize = 30;
/// Steps of soft k-means before there is a penalty.
const START_STEPS: usize = 4;
/// Steps of the centroids and the penalties in each round.
const CLUSTER_STEPS: usize = 4;
const MOST_ROUNDS: usize = 10;
/// The rounds end when each batch moves by less than this share of the rows' distance from the centre. Later rounds
/// mix no better, but creep towards merging the cell types that batches do not share.
const TOLERANCE: f64 = 0.04;
/// A batch's ridge in a cluster, as a share of its expected count there. With the paper's fixed ridge, a trace of
/// another batch would be enough to move a large cluster.
const RIDGE_SHARE: f64 = 0.2;
/// The paper's λ. With less, the rows of a small batch would each be moved to their cluster's mean.
const LEAST_RIDGE: f64 = 1.0;
/// That ridge leaves a sixth of the effect even where a batch has its full share, so the last correction is extended.
/// A smaller ridge would mix as well, but its errors would grow from round to round.
const EXTENSION: f32 = 0.1;
/// Groups that [`bytes`] allows for each batch.
const GROUPS_PER_BATCH: usize = 4;

/// The result of [`correct`].
pub struct Corrected {
    pub rows: Matrix,
    pub reference: Reference,
    /// Rounds of clustering and correction.
    pub iterations: usize,
}

/// Removes the batches' effects. The result is in the frame and scale of `rows`. `diversity` is the paper's θ.
pub fn correct(
    rows: MatrixView<'_>,
    covariates: &[Covariate<'_>],
    diversity: f32,
    key: Key,
    context: Context<'_>,
) -> Result<Corrected> {
    if !(0.0..=f32::MAX).contains(&diversity) {
        let requirement = "it must be a finite number, 0 or more".into();
        return Err(Error::Option { name: "diversity", value: diversity.to_string(), requirement });
    }
    rows.check_finite("the data")?;
    let (groups, centre) = (Groups::new(rows.rows(), covariates, key.child(0))?, mean(rows));
    let mut result = rows.to_matrix();
    if rows.values().is_empty() {
        let none = Matrix::from_fn(0, rows.columns(), |_, _| 0.0);
        let reference = Reference { centre, centroids: none.clone(), sizes: Vec::new(), means: none };
        return Ok(Corrected { rows: result, reference, iterations: 0 });
    }
    let frame = Frame::new(&centre, &[rows]);
    let mut centroids = seeds(rows, &frame, cluster_count(rows.rows()), key.child(1));
    let (mut cells, mut clusters) =
        (Cells::new(rows, &mut result, &groups, &frame), Clusters::new(&centroids));
    let mut iterations = 0;
    while iterations < MOST_ROUNDS {
        let done = |rounds: usize| rounds as f64 / (MOST_ROUNDS + 1) as f64;
        let round = context.part(done(iterations), done(iterations + 1));
        let unpenalized = if iterations == 0 { START_STEPS } else { 0 };
        for step in 0..unpenalized + CLUSTER_STEPS {
            let Totals { counts, sums, .. } =
                passes::sum(&cells, &clusters, Summand::Directions, round.part(0.0, 0.0))?;
            turn(&mut centroids, &sums);
            clusters.move_to(&centroids);
            if step >= unpenalized {
                clusters.penalize(&groups, &counts, diversity);
            }
        }
        let totals = passes::sum(&cells, &clusters, Summand::Original, round.part(0.0, 0.5))?;
        let shrinkage = Shrinkage::new(&totals, &groups);
        let ridge = |_, term, size: f64| match term {
            0 => 0.0,
            _ => LEAST_RIDGE.max(RIDGE_SHARE * size * groups.share(term)),
        };
        let mut effects = ridge::solve(totals.sums, &groups, &totals.counts, ridge, round.part(0.5, 0.5))?;
        shrinkage.apply(&mut effects);
        iterations += 1;
        if passes::subtract(&mut cells, &clusters, &effects, round.part(0.5, 1.0))? < TOLERANCE {
            break;
        }
    }
    cells.extend_corrections(EXTENSION);
    let last = context.part(MOST_ROUNDS as f64 / (MOST_ROUNDS + 1) as f64, 1.0);
    let reference = Reference::new(&cells, centre, centroids, last)?;
    context.report(1, 1)?;
    Ok(Corrected { rows: result, reference, iterations })
}

/// The most memory that [`correct`] takes for so many `batches` in all, with its result.
///
/// Several covariates may cross in more than four combinations for each batch. Each further one takes about
/// 1,500 bytes.
pub fn bytes(rows: usize, columns: usize, batches: usize) -> f64 {
    let (clusters, width, terms) = (cluster_count(rows), padded(columns), 1 + batches);
    let groups = rows.min(GROUPS_PER_BATCH * batches.max(1));
    let pieces = rows / PIECE_ROWS + groups;
    // Two lists of pieces, which may have grown to twice their length.
    let lists = 4 * size_of::<Piece>() * pieces + 8 * terms;
    let held = rows * (4 * columns + 4 + size_of::<&[f32]>()) + lists + 3 * 4 * padded(clusters) * width;
    let start = 4 * rows.max(SEED_ROWS * clusters * (width + 2));
    let tables = 4 * clusters * (terms * (width + 2) + 3 * groups);
    let scratch = passes::bytes(pieces, columns, clusters).max(ridge::bytes(groups, terms, width, clusters));
    (held + start.max(tables + scratch)) as f64
}

fn cluster_count(rows: usize) -> usize {
    (rows / LEAST_ROWS_PER_CLUSTER).clamp(1, MOST_CLUSTERS)
}

/// Points each centroid along its sum of directions, unless they cancel.
fn turn(centroids: &mut Matrix, sums: &Table) {
    let columns = centroids.columns();
    for (cluster, centroid) in centroids.values_mut().chunks_exact_mut(columns).enumerate() {
        let sum = sums.row(cluster, 0).iter().map(|&value| f64::from(value));
        let length = sum.clone().map(|value| value * value).sum::<f64>().sqrt();
        if length > 0.0 {
            centroid.iter_mut().zip(sum).for_each(|(value, sum)| *value = (sum / length) as f32);
        }
    }
}
