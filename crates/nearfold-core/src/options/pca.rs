//! Options of principal component analysis.

use super::by_name::Options;
use super::checks::{at_least_one, check_cofactors, check_components};
use super::declare::{DEFAULT_SEED, options};
use super::search::SearchOptions;
use super::shape::InputShape;
use super::value::choice_options;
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
choice_options!(PcaSolver);

options! {
    /// Options of principal component analysis. Columns are always centred.
    PcaOptions {
        /// Replace each value x by asinh(x / cofactor). Give one cofactor, or one for each column; 0 leaves a column
        /// as it is.
        arcsinh: Vec<f32> => Option<Vec<f32>>, serde(skip_serializing_if = "Option::is_none");
        /// The number of components.
        dims: usize = 2, check: at_least_one, value_name: "D";
        /// Scale each column to unit variance. Columns are always centred.
        standardize: bool = false;
        /// How components are found. Auto is covariance when there are few columns.
        solver: PcaSolver = PcaSolver::Auto, value_name: "SOLVER";
        /// The random seed. The same seed gives the same result, at any number of threads.
        seed: u64 = DEFAULT_SEED;
    }
    plan PcaPlan {}
}

impl PcaPlan {
    /// Without preprocessing, and with the solver chosen automatically.
    pub fn plain(dims: usize, seed: u64) -> Self {
        Self { dims, seed, ..PcaOptions::new().declared_plan() }
    }
}

/// The covariance matrix of this many columns takes 2 GiB, and its eigenvectors many minutes.
const MAX_COVARIANCE_COLUMNS: usize = 16_384;

/// With the preprocessing that comes before a search's own PCA.
impl From<&SearchOptions> for PcaOptions {
    fn from(search: &SearchOptions) -> Self {
        Self::new().arcsinh(search.arcsinh.clone()).standardize(search.standardize)
    }
}

impl PcaOptions {
    #[doc(hidden)]
    pub fn resolve(&self, shape: InputShape, context: Context<'_>) -> Result<PcaPlan> {
        let (rows, columns) = (shape.rows, shape.columns.unwrap_or(0));
        InputShape::data(rows, columns).check()?;
        self.check()?;
        check_cofactors(self.arcsinh.as_deref(), columns)?;
        let plan = self.declared_plan();
        let dims = self.dims.unwrap_or(plan.dims.min(rows).min(columns));
        check_components("dims", dims, rows, columns)?;
        if dims < plan.dims {
            let (from, reason) = (plan.dims as f64, format!("the data is {rows} x {columns}"));
            context.warn(Warning::OptionLowered { option: "dims", from, to: dims as f64, reason });
        }
        let fits = plan.solver != PcaSolver::Covariance || columns <= MAX_COVARIANCE_COLUMNS;
        let limit = format!("it takes at most {MAX_COVARIANCE_COLUMNS} columns, not {columns}");
        require(fits, "solver", plan.solver, limit)?;
        Ok(PcaPlan { dims, ..plan })
    }
}
