//! Which rows of an input are kept, and the columns that they gain from elsewhere.

pub(crate) mod added;
pub(crate) mod counts;
mod droplets;
pub(crate) mod filter;
pub(crate) mod kept;
pub(crate) mod metadata;
pub(crate) mod samples;
pub(crate) mod subsample;
pub(crate) mod unlisted;
