//! Options of principal component analysis.

use super::DEFAULT_SEED;
use super::declare::builder;
use super::shape::InputShape;
use crate::choice::named_choice;
use crate::context::Context;
use crate::error::{Result, require};
use crate::warning::Warning;

named_choice! {
    /// How principal components are found.
    PcaSolver("solver") {
        /// Covariance when columns are few, otherwise randomised.
        #[default]
        Auto = "auto",
        /// All eigenvectors of the covariance matrix.
        Covariance = "covariance",
        /// Block Krylov iteration from a random start, until the wanted components settle.
        Randomized = "randomized",
    }
}

builder! {
    /// Options of principal component analysis. Columns are always centred.
    PcaOptions {
        /// The number of components. Default: 2.
        dims: usize,
        /// Scale each column to unit variance. Default: no.
        standardize: bool,
        /// Default: auto.
        solver: PcaSolver,
        /// Default: 0.
        seed: u64,
    }
}

#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize)]
pub struct PcaPlan {
    pub dims: usize,
    pub standardize: bool,
    pub solver: PcaSolver,
    pub seed: u64,
}

impl PcaPlan {
    /// Of the columns as they are, by the solver that suits them.
    pub fn plain(dims: usize, seed: u64) -> Self {
        Self { dims, standardize: false, solver: PcaSolver::Auto, seed }
    }
}

/// The covariance matrix of this many columns takes 2 GiB, and its eigenvectors many minutes.
const MAX_COVARIANCE_COLUMNS: usize = 16_384;

impl PcaOptions {
    const DIMS: usize = 2;

    #[doc(hidden)]
    pub fn resolve(&self, shape: InputShape, context: Context<'_>) -> Result<PcaPlan> {
        let (rows, columns) = (shape.rows, shape.columns.unwrap_or(0));
        InputShape::data(rows, columns).check()?;
        let dims = self.dims.unwrap_or(Self::DIMS.min(rows).min(columns));
        check_components("dims", dims, rows, columns)?;
        if self.dims.is_none() && dims < Self::DIMS {
            let reason = format!("the data is {rows} x {columns}");
            context.warn(Warning::OptionLowered {
                option: "dims",
                from: Self::DIMS as f64,
                to: dims as f64,
                reason,
            });
        }
        let solver = self.solver.unwrap_or_default();
        let fits = solver != PcaSolver::Covariance || columns <= MAX_COVARIANCE_COLUMNS;
        require(
            fits,
            "solver",
            solver,
            format!("it takes at most {MAX_COVARIANCE_COLUMNS} columns, not {columns}"),
        )?;
        let standardize = self.standardize.unwrap_or(false);
        Ok(PcaPlan { dims, standardize, solver, seed: self.seed.unwrap_or(DEFAULT_SEED) })
    }
}

pub(super) fn check_components(name: &'static str, dims: usize, rows: usize, columns: usize) -> Result<()> {
    require(dims >= 1, name, dims, "it must be at least 1")?;
    let most = rows.min(columns);
    require(
        dims <= most,
        name,
        dims,
        format!("{rows} rows of {columns} columns have at most {most} components"),
    )
}
