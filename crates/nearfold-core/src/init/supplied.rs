//! Decides whether a caller's starting layout can be used as it is.
//!
//! A point moves a bounded distance in each step, so a start much wider than a map never comes together. And no force
//! leads off a line or a point.

use faer::Mat;

use crate::data::{Matrix, MatrixView};
use crate::error::Result;
use crate::linalg::{column_medians, eigen};
use crate::table::outliers::{clamp_radius, dense_radii};

/// The squares of smaller differences underflow.
const LEAST_SPREAD: f64 = 1e-12;
/// The optimisers square distances in `f32`, which holds no square of much more than this.
pub(crate) const MOST_SPREAD: f64 = 1e13;
/// A map has no point, and no centre, beyond this many times its greatest spread.
const FARTHEST: f64 = 10.0;
/// An axis with less than this share of the first one's variance holds only rounding errors.
const FLAT: f64 = 1e-10;

pub enum Supplied {
    /// A map, or a layout that can grow into one.
    Usable,
    /// Its shape, centred and with a spread of 1, to be scaled as a computed start is.
    NeedsRescaling(Matrix),
    /// All points are in one place.
    Collapsed,
}

/// The values must be finite.
pub fn check_supplied(start: MatrixView<'_>, spread_limit: f64) -> Result<Supplied> {
    let (rows, dims) = (start.rows(), start.columns());
    // Halved, so that centring cannot overflow.
    let mut shape = Matrix::from_fn(rows, dims, |row, axis| start.row(row)[axis] / 2.0);
    let (centre, mut radii) = (column_medians(&shape), dense_radii(&shape));
    radii.retain(|&radius| radius > 0.0);
    radii.sort_unstable_by(f64::total_cmp);
    let Some(&farthest) = radii.last() else {
        return Ok(if rows == 1 { Supplied::Usable } else { Supplied::Collapsed });
    };
    // In a map, 95% of the points lie within about two standard deviations, which is one of the halved layout's radii.
    let spread = radii[(radii.len() - 1) * 95 / 100];
    for place in shape.values_mut().chunks_exact_mut(dims) {
        place.iter_mut().zip(&centre).for_each(|(value, centre)| *value -= centre);
    }
    clamp_radius(&mut shape, spread / 2.0);
    let reach = 2.0 * centre.iter().fold(farthest, |reach, &centre| reach.max(f64::from(centre).abs()));
    let on_scale = (LEAST_SPREAD..=spread_limit).contains(&spread) && reach <= FARTHEST * spread_limit;
    Ok(if on_scale && !is_flat(&shape)? { Supplied::Usable } else { Supplied::NeedsRescaling(shape) })
}

fn is_flat(shape: &Matrix) -> Result<bool> {
    let (rows, dims) = (shape.rows(), shape.columns());
    let mut scatter = Mat::<f64>::zeros(dims, dims);
    // Differences from one of the points span the same space as those from the mean.
    for row in 1..rows {
        let difference = |axis: usize| f64::from(shape.row(row)[axis]) - f64::from(shape.row(0)[axis]);
        for axis in 0..dims {
            (0..=axis).for_each(|other| scatter[(axis, other)] += difference(axis) * difference(other));
        }
    }
    let variances = eigen(scatter.as_ref())?.0;
    Ok(rows > dims && variances[dims - 1] < FLAT * variances[0])
}
