//! Finds the inliers of a table whose variance comes from a few far rows.
//!
//! Such rows set the mean and the principal axes. Subtracting that mean in `f32` rounds the other rows' differences
//! away, so whatever centres or projects the table is fitted to the inliers.

use super::dense::DenseTable;
use super::operator::LinearOperator;
use super::pca::{self, Components};
use super::scaling::centring_map;
use super::sparse_rows::map_columns;
use crate::backend::{ColumnMap, ColumnStats, Tables};
use crate::context::Context;
use crate::data::{Matrix, Rows, SparseView};
use crate::error::Result;
use crate::linalg::column_medians;
use crate::options::PcaPlan;
use crate::random::{Key, Purpose};

/// A row is far at this many times the radius that holds 99% of the rows.
const FAR: f64 = 100.0;
/// Enough to see that most tables have no far rows.
const FIRST_SAMPLE_ROWS: usize = 15;
/// Among fewer rows, none is an exception.
const LEAST_ROWS: usize = 20;
/// A far row starts at this many of the inliers' standard deviations.
pub(crate) const MOST_DEVIATIONS: f64 = 5.0;

/// A sample of the rows without the far ones, in rising order; `None` for an ordinary table. `fetch` copies rows to
/// the host.
pub fn inliers(
    rows: usize,
    stats: &ColumnStats,
    seed: u64,
    fetch: impl Fn(&[u32]) -> Result<Rows>,
) -> Result<Option<Vec<u32>>> {
    if rows < LEAST_ROWS {
        return Ok(None);
    }
    let measured = |count| -> Result<Vec<(f64, u32)>> {
        let chosen = Key::new(seed, Purpose::PcaRows).sample(rows, count);
        let radii = match fetch(&chosen)? {
            Rows::Dense(sample) => dense_radii(&sample),
            Rows::Sparse(sample) => sparse_radii(sample.view()),
        };
        let mut radii: Vec<_> = radii.into_iter().zip(chosen).collect();
        radii.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(radii)
    };
    let spread = stats.variance.iter().sum::<f64>().sqrt();
    if spread <= FAR * measured(FIRST_SAMPLE_ROWS)?[FIRST_SAMPLE_ROWS / 2].0 {
        return Ok(None);
    }
    let radii = measured(pca::SKETCH_ROWS)?;
    let limit = FAR * radii[radii.len() - 1 - radii.len().div_ceil(100)].0;
    let mut near: Vec<u32> = radii.iter().filter(|row| row.0 <= limit).map(|row| row.1).collect();
    near.sort_unstable();
    Ok((limit > 0.0 && spread > limit).then_some(near))
}

/// The components of the `inliers`, on a scale at which the far rows of the `whole` table still have finite scores.
pub fn components<B: Tables>(
    backend: &B,
    inliers: &dyn LinearOperator<B>,
    whole: &ColumnStats,
    plan: &PcaPlan,
    context: Context<'_>,
) -> Result<Components> {
    let own = pca::fit(backend, inliers, plan, context)?;
    let scale = centring_map(whole).scale;
    let shrink = f64::from(scale[0]) / f64::from(own.map.scale[0]);
    Ok(Components {
        map: ColumnMap { offset: own.map.offset, scale },
        unit: own.unit / shrink,
        variances: own.variances.iter().map(|variance| variance * shrink * shrink).collect(),
        total_variance: own.total_variance * shrink * shrink,
        ..own
    })
}

/// PCA scores for an initialisation, if there are outliers. The inliers' first score has standard deviation 1, and the
/// outliers are drawn in to a sphere around them.
pub(crate) fn init_scores<B: Tables>(
    backend: &B,
    data: &DenseTable<'_, B>,
    width: usize,
    seed: u64,
    context: Context<'_>,
) -> Result<Option<B::Dense>> {
    let fetch = |rows: &[u32]| backend.to_host(backend.select_rows(&data.table, rows)?).map(Rows::Dense);
    let Some(near) = inliers(data.rows(backend), &data.stats, seed, fetch)? else { return Ok(None) };
    let plan = PcaPlan::plain(width.min(data.stats.mean.len()), seed);
    let components = components(backend, &data.select(backend, &near)?, &data.stats, &plan, context)?;
    let mut scores = backend.download(&components.scores(backend, data, 1.0, width)?)?;
    clamp_radius(&mut scores, components.variances[0].sqrt());
    backend.upload(scores.view()).map(Some)
}

/// Divides centred points by `spread`, and draws the farthest in to [`MOST_DEVIATIONS`].
pub(crate) fn clamp_radius(points: &mut Matrix, spread: f64) {
    let dims = points.columns();
    for place in points.values_mut().chunks_exact_mut(dims) {
        let divisor =
            spread.max(f64::MIN_POSITIVE).max(length(place.iter().copied().map(f64::from)) / MOST_DEVIATIONS);
        place.iter_mut().for_each(|value| *value = (f64::from(*value) / divisor) as f32);
    }
}

fn length(values: impl Iterator<Item = f64>) -> f64 {
    values.map(|value| value * value).sum::<f64>().sqrt()
}

/// Each row's distance from the median.
pub(crate) fn dense_radii(sample: &Matrix) -> Vec<f64> {
    let centre = column_medians(sample);
    let radius =
        |row| length(sample.row(row).iter().zip(&centre).map(|(&x, &c)| f64::from(x) - f64::from(c)));
    (0..sample.rows()).map(radius).collect()
}

fn sparse_radii(sample: SparseView<'_>) -> Vec<f64> {
    let (rows, columns) = (sample.rows(), sample.transposed());
    let median = |column| {
        let stored = columns.view().row(column).1;
        if 2 * stored.len() < rows {
            return 0.0;
        }
        let mut all = stored.to_vec();
        all.resize(rows, 0.0);
        *all.select_nth_unstable_by(rows / 2, f32::total_cmp).1
    };
    let offset = (0..sample.columns()).map(median).collect();
    let centred = map_columns(sample, &ColumnMap { offset, scale: vec![1.0; sample.columns()] });
    (0..rows).map(|row| length(centred.view().row(row).1.iter().copied().map(f64::from))).collect()
}
