//! Which rows of an input are kept, and the columns that they gain from elsewhere.

pub(crate) mod added;
pub(crate) mod counts;
mod droplets;
mod kept;
pub(crate) mod samples;
