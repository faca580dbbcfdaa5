//! The small dense problems of the spectral initialisation, one for each component, solved from its block's moments.

use faer::{Mat, MatRef};

use crate::backend::Recurrence;
use crate::error::Result;
use crate::linalg::{SmallMatrix, eigen};

const MAX_DEGREE: usize = 30;
/// A round favours the slowest mode over the fastest kept one by at most this, so that `f32` holds both.
const MAX_GAIN: f64 = 300.0;
/// A mode has converged when a round changes its distance from eigenvalue 1 by less than this share.
const TOLERANCE: f64 = 0.02;
/// Directions with less than this share of their column's weight are rounding noise.
const RANK_FLOOR: f64 = 1e-6;
/// A component's centre is kept within this many standard deviations, so that outliers leave room for the rest.
const FARTHEST_CENTRE: f64 = 2.5;
/// The share of a mode that is replaced by its linear fit to the data. A mode is flat at the rim of a cloud, and draws the
/// outermost rows back inside, from where no optimiser frees them all. The fit keeps rising there.
const LINEAR_SHARE: f64 = 0.15;

/// A block's columns after the constant one, less their weighted means.
struct Centred<'a> {
    gram: MatRef<'a, f64>,
    means: Vec<f64>,
}

impl<'a> Centred<'a> {
    fn new(gram: MatRef<'a, f64>) -> Self {
        Self { gram, means: (1..gram.ncols()).map(|column| gram[(0, column)] / gram[(0, 0)]).collect() }
    }

    /// One of the block's moments, for these columns. The constant is an exact mode, so removing it from either is the
    /// same subtraction.
    fn form(&self, moment: MatRef<'_, f64>) -> SmallMatrix {
        let Self { gram, means } = self;
        Mat::from_fn(means.len(), means.len(), |a, b| {
            (moment[(a + 1, b + 1)] + moment[(b + 1, a + 1)]) / 2.0 / gram[(0, 0)] - means[a] * means[b]
        })
    }

    /// Uncorrelated mixtures of variance 1 that span the columns from `first` on.
    fn whitening(&self, first: usize) -> Result<SmallMatrix> {
        let (gram, free, covariance) = (self.gram, self.means.len(), self.form(self.gram));
        let scale = |column: usize| {
            let square = gram[(column + 1, column + 1)];
            if column >= first && square > 0.0 { (gram[(0, 0)] / square).sqrt() } else { 0.0 }
        };
        let scaled = Mat::from_fn(free, free, |a, b| covariance[(a, b)] * scale(a) * scale(b));
        let (weights, directions) = eigen(scaled.as_ref())?;
        let rank = weights.iter().take_while(|&&weight| weight > RANK_FLOOR).count();
        Ok(Mat::from_fn(free, rank, |row, column| {
            directions[(row, column)] * scale(row) / weights[column].sqrt()
        }))
    }

    /// The same `mixtures`, as ones of the block's own columns.
    fn with_constant(&self, mixtures: &SmallMatrix) -> SmallMatrix {
        Mat::from_fn(1 + mixtures.nrows(), mixtures.ncols(), |row, mode| match row {
            0 => -self
                .means
                .iter()
                .zip(mixtures.col(mode).iter())
                .map(|(mean, share)| mean * share)
                .sum::<f64>(),
            _ => mixtures[(row - 1, mode)],
        })
    }
}

/// The best estimates of one component's modes, within the span of the block.
pub(super) struct Modes {
    /// The weighted mean of each of the block's columns after the constant one.
    pub means: Vec<f64>,
    /// Eigenvalues, largest first. A small component has fewer than the block has room for.
    values: Vec<f64>,
    /// Column `c` combines the block's columns into mode `c`, of mean 0 and variance 1, or a little less once blended.
    mixtures: SmallMatrix,
}

impl Modes {
    pub fn solve(gram: MatRef<'_, f64>, walked: MatRef<'_, f64>) -> Result<Self> {
        let centred = Centred::new(gram);
        let whitening = centred.whitening(0)?;
        let (values, rotation) = match whitening.ncols() {
            0 => (Vec::new(), SmallMatrix::zeros(0, 0)),
            _ => eigen((whitening.transpose() * centred.form(walked) * &whitening).as_ref())?,
        };
        Ok(Self { mixtures: centred.with_constant(&(whitening * rotation)), means: centred.means, values })
    }

    /// For a block that holds the constant, the first `dims` modes and then the data's leading components.
    pub fn blend_with_data(&mut self, gram: MatRef<'_, f64>, dims: usize) -> Result<()> {
        let centred = Centred::new(gram);
        let whitening = centred.whitening(dims)?;
        let fits = &whitening * (whitening.transpose() * centred.form(gram).subcols(0, dims));
        let own = |row: usize, mode: usize| (1.0 - LINEAR_SHARE) * f64::from(row == mode);
        let blends =
            Mat::from_fn(fits.nrows(), dims, |row, mode| own(row, mode) + LINEAR_SHARE * fits[(row, mode)]);
        self.mixtures = centred.with_constant(&blends);
        self.values.truncate(dims);
        Ok(())
    }

    fn mixture(&self, row: usize, mode: usize) -> f64 {
        if mode < self.values.len() { self.mixtures[(row, mode)] } else { 0.0 }
    }

    /// The rotation that leaves the constant first and the modes after it.
    pub fn next_basis(&self) -> SmallMatrix {
        let width = self.mixtures.nrows();
        Mat::from_fn(width, width, |row, column| match column {
            0 => f64::from(row == 0),
            _ => self.mixture(row, column - 1),
        })
    }

    /// The rotation that puts the leading modes first, with standard deviation `spread` around `centre`.
    pub fn placement(&self, centre: &[f64], spread: f64) -> SmallMatrix {
        let width = self.mixtures.nrows();
        let shrink = (FARTHEST_CENTRE / centre.iter().map(|x| x * x).sum::<f64>().sqrt()).min(1.0);
        Mat::from_fn(width, width, |row, axis| match centre.get(axis) {
            Some(centre) => self.mixture(row, axis) * spread + f64::from(row == 0) * centre * shrink,
            None => 0.0,
        })
    }

    pub fn converged_since(&self, earlier: &Self, dims: usize) -> bool {
        let close = |(now, earlier): (&f64, &f64)| (now - earlier).abs() <= TOLERANCE * (1.0 - now) + 1e-6;
        self.values.iter().zip(&earlier.values).take(dims).all(close)
    }

    /// The Chebyshev polynomial that damps eigenvalues below the block's last, scaled to be 1 at 1.
    fn filter(&self) -> Vec<Recurrence> {
        let cut = self.values.last().map_or(0.0, |last| last.clamp(-0.5, 0.9999));
        let (middle, half) = ((cut - 1.0) / 2.0, (cut + 1.0) / 2.0);
        let top = (1.0 - middle) / half;
        let degree = ((MAX_GAIN.acosh() / top.acosh()) as usize).clamp(1, MAX_DEGREE);
        let at_top = |degree: usize| (degree as f64 * top.acosh()).cosh();
        let step = |done: usize| {
            let walk = (if done == 0 { 1.0 } else { 2.0 }) * at_top(done) / at_top(done + 1) / half;
            let previous = if done == 0 { 0.0 } else { -at_top(done - 1) / at_top(done + 1) };
            Recurrence { walk: walk as f32, current: (-walk * middle) as f32, previous: previous as f32 }
        };
        (0..degree).map(step).collect()
    }
}

/// Every component's filter, step after step. One that ends early stands still.
pub(super) fn filter_steps(modes: &[Modes]) -> Vec<Recurrence> {
    let filters: Vec<_> = modes.iter().map(Modes::filter).collect();
    let still = Recurrence { walk: 0.0, current: 1.0, previous: 0.0 };
    let degree = filters.iter().map(Vec::len).max().unwrap_or(0);
    (0..degree)
        .flat_map(|step| filters.iter().map(move |filter| *filter.get(step).unwrap_or(&still)))
        .collect()
}
