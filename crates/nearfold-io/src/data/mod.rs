//! The matrix that was read, dense or sparse, and what can be done to it.

pub(crate) mod dataset;
pub(crate) mod origin;
pub(crate) mod reshape;
pub(crate) mod residuals;
pub(crate) mod sparse;
