//! Which columns are embedded, and the checks on their values. Every format shares these.

pub(crate) mod annotations;
pub(crate) mod barcodes;
pub(crate) mod genes;
pub(crate) mod lookup;
pub(crate) mod missing;
pub(crate) mod selection;
pub(crate) mod stacking;
