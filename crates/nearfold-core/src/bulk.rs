//! Finds the bulk of a table whose variance comes from a few far rows.
//!
//! Such rows set the mean and the principal axes. Subtracting that mean in `f32` rounds the other rows' differences
//! away, so whatever centres or projects the table takes its frame from the bulk.

use crate::backend::{ColumnMap, ColumnStats, Tables};
use crate::options::PcaPlan;
use crate::pca::{self, Components};
use crate::prepare::{Prepared, centring_map};
use crate::random::{Key, Purpose};
use crate::search::column_medians;
use crate::{Matrix, Result, Watch};

/// A row is far at this many times the radius that holds 99% of the rows.
const FAR: f64 = 100.0;
/// Enough to see that most tables have no far rows.
const GLANCE_ROWS: usize = 15;
/// Among fewer rows, none is an exception.
const LEAST_ROWS: usize = 20;
/// A far row starts at this many of the bulk's standard deviations.
const RIM: f64 = 5.0;

/// A sample of the rows, without the far ones.
pub struct Bulk<B: Tables> {
    sample: Prepared<'static, B>,
}

impl<B: Tables> Bulk<B> {
    /// `None` for an ordinary table.
    pub fn of(backend: &B, data: &Prepared<'_, B>, seed: u64) -> Result<Option<Self>> {
        let (rows, spread) = (backend.shape(&data.table).0, spread(data));
        if rows < LEAST_ROWS {
            return Ok(None);
        }
        let measured = |count| -> Result<Vec<(f64, u32)>> {
            let chosen = Key::new(seed, Purpose::PcaRows).sample(rows, count);
            let sample = backend.download(&backend.select_rows(&data.table, &chosen)?)?;
            let mut radii: Vec<_> = radii(&sample).zip(chosen).collect();
            radii.sort_by(|a, b| a.0.total_cmp(&b.0));
            Ok(radii)
        };
        if spread <= FAR * measured(GLANCE_ROWS)?[GLANCE_ROWS / 2].0 {
            return Ok(None);
        }
        let radii = measured(pca::SKETCH_ROWS)?;
        let reach = FAR * radii[radii.len() - 1 - radii.len().div_ceil(100)].0;
        if reach == 0.0 || spread <= reach {
            return Ok(None);
        }
        let near: Vec<u32> = radii.iter().filter(|row| row.0 <= reach).map(|row| row.1).collect();
        Ok(Some(Self {
            sample: Prepared::adopt(backend, backend.select_rows(&data.table, &near)?, data.unit)?,
        }))
    }

    /// The bulk's mean.
    pub fn centre(&self) -> Vec<f32> {
        centring_map(&self.sample.stats).offset
    }

    /// The bulk's components, on a scale at which the far rows of the `whole` table still have finite scores.
    pub fn components(
        &self,
        backend: &B,
        whole: &ColumnStats,
        plan: &PcaPlan,
        watch: Watch<'_>,
    ) -> Result<Components> {
        let own = pca::fit(backend, &self.sample, plan, watch, &mut Vec::new())?;
        let scale = centring_map(whole).scale;
        let shrink = f64::from(scale[0]) / f64::from(own.map.scale[0]);
        Ok(Components {
            map: ColumnMap { offset: self.centre(), scale },
            unit: own.unit / shrink,
            variances: own.variances.iter().map(|variance| variance * shrink * shrink).collect(),
            total_variance: own.total_variance * shrink * shrink,
            ..own
        })
    }

    /// Scores of all rows for a start. The bulk's first has standard deviation 1, and far rows lie on a rim around it.
    pub fn start(
        &self,
        backend: &B,
        data: &Prepared<'_, B>,
        width: usize,
        seed: u64,
        watch: Watch<'_>,
    ) -> Result<B::Dense> {
        let plan = PcaPlan::plain(width.min(data.stats.mean.len()), seed);
        let components = self.components(backend, &data.stats, &plan, watch)?;
        let mut scores = backend.download(&components.scores(backend, data, 1.0, width)?)?;
        let spread = components.variances[0].sqrt().max(f64::MIN_POSITIVE);
        for place in scores.values_mut().chunks_exact_mut(width) {
            let length = place.iter().map(|&score| f64::from(score).powi(2)).sum::<f64>().sqrt();
            let divisor = spread.max(length / RIM);
            place.iter_mut().for_each(|score| *score = (f64::from(*score) / divisor) as f32);
        }
        backend.upload(scores.view())
    }
}

fn spread<B: Tables>(data: &Prepared<'_, B>) -> f64 {
    data.stats.variance.iter().sum::<f64>().sqrt()
}

/// Each row's distance from the median.
fn radii(sample: &Matrix) -> impl Iterator<Item = f64> {
    let centre = column_medians(sample);
    (0..sample.rows()).map(move |row| {
        let differences = sample.row(row).iter().zip(&centre).map(|(&x, &c)| f64::from(x) - f64::from(c));
        differences.map(|difference| difference * difference).sum::<f64>().sqrt()
    })
}
