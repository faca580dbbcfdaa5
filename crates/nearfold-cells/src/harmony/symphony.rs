//! Symphony: new rows join the fitted clusters, and are regressed on their batches together with the fitted rows.
//!
//! The fitted rows have no batch there, so they hold each cluster's intercept, and only their count and mean matter.

use nearfold_core::random::Key;
use nearfold_core::{Context, Error, Matrix, MatrixView, Result};
use pulp::Scalar;

use super::cells::{Cells, Frame};
use super::clusters::Clusters;
use super::groups::{Covariate, Groups};
use super::kernels::add_scaled;
use super::passes::{self, Summand, Totals};
use super::ridge;

/// The paper has one round. The second finds the memberships from corrected rows, as the fit did, which matters where
/// a batch lies far off.
const ROUNDS: usize = 2;
/// The paper's λ.
const RIDGE: f64 = 1.0;
/// Shrinks an effect to less than the least `f32`.
const FORBIDDING_RIDGE: f64 = 1e60;

/// What new rows are corrected onto.
#[derive(Debug, Clone, PartialEq)]
pub struct Reference {
    /// The fitted rows' mean, from which directions are taken.
    pub centre: Vec<f32>,
    /// Each cluster's direction, of length 1. It is zero if the fitted rows were all equal.
    pub centroids: Matrix,
    /// Each cluster's sum of memberships.
    pub sizes: Vec<f32>,
    /// Each cluster's mean of the corrected rows.
    pub means: Matrix,
}

impl Reference {
    /// Memberships are found as for new rows, without a penalty, so that the corrected rows themselves would not move.
    pub(super) fn new(
        cells: &Cells<'_>,
        centre: Vec<f32>,
        centroids: Matrix,
        context: Context<'_>,
    ) -> Result<Self> {
        let clusters = Clusters::new(&centroids);
        let Totals { counts, sums, .. } = passes::sum(cells, &clusters, Summand::Corrected, context)?;
        let size =
            |cluster| counts[cluster..].iter().step_by(clusters.count).map(|&count| f64::from(count)).sum();
        let sizes: Vec<f64> = (0..clusters.count).map(size).collect();
        let means = Matrix::from_fn(clusters.count, centre.len(), |cluster, column| {
            cells.frame.leave(column, f64::from(sums.row(cluster, 0)[column]) / sizes[cluster])
        });
        Ok(Self { centre, centroids, sizes: sizes.iter().map(|&size| size as f32).collect(), means })
    }

    /// Moves each batch of new rows onto the fitted ones. A row that is alone in a batch is not moved for that batch.
    pub fn correct(
        &self,
        rows: MatrixView<'_>,
        covariates: &[Covariate<'_>],
        context: Context<'_>,
    ) -> Result<Matrix> {
        self.check(rows.columns())?;
        rows.check_finite("the data")?;
        let groups = Groups::new(rows.rows(), covariates, Key(0))?;
        let mut result = rows.to_matrix();
        if rows.values().is_empty() || self.sizes.is_empty() {
            return Ok(result);
        }
        let frame = Frame::new(&self.centre, &[rows, self.means.view()]);
        let (mut cells, clusters) =
            (Cells::new(rows, &mut result, &groups, &frame), Clusters::new(&self.centroids));
        let ridge = |cluster: usize, term: usize, _| match term {
            0 => f64::from(self.sizes[cluster]),
            _ if groups.sizes[term] == 1 => FORBIDDING_RIDGE,
            _ => RIDGE,
        };
        let mut mean = vec![0.0; frame.width()];
        for round in 0..ROUNDS {
            let round = context.part(round as f64 / ROUNDS as f64, (round + 1) as f64 / ROUNDS as f64);
            let Totals { counts, mut sums, .. } =
                passes::sum(&cells, &clusters, Summand::Original, round.part(0.0, 0.5))?;
            for (cluster, &size) in self.sizes.iter().enumerate() {
                frame.enter(Scalar, self.means.row(cluster), &mut mean);
                add_scaled(Scalar, sums.row_mut(cluster, 0), size, &mean);
            }
            let effects = ridge::solve(sums, &groups, &counts, ridge, round.part(0.5, 0.5))?;
            passes::subtract(&mut cells, &clusters, &effects, round.part(0.5, 1.0))?;
        }
        context.report(1, 1)?;
        Ok(result)
    }

    /// The parts may come from a file.
    fn check(&self, columns: usize) -> Result<()> {
        let fitted = self.centre.len();
        let has_shape = |part: &Matrix| (part.rows(), part.columns()) == (self.sizes.len(), fitted);
        let is_unit =
            |cluster| self.centroids.row(cluster).iter().map(|value| value * value).sum::<f32>() < 1.01;
        let is_sound = has_shape(&self.centroids)
            && has_shape(&self.means)
            && (0..self.sizes.len()).all(is_unit)
            && self.sizes.iter().all(|size| (0.0..=u64::MAX as f32).contains(size))
            && self.centre.iter().chain(self.means.values()).all(|value| value.is_finite());
        if !is_sound {
            return Err(Error::Model(
                "the model's clusters for batch correction are damaged; fit it again".into(),
            ));
        }
        if columns != fitted {
            return Err(Error::Data(format!(
                "the new rows have {columns} columns, but {fitted} were corrected"
            )));
        }
        Ok(())
    }
}
