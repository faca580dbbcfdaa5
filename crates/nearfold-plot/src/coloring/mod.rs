//! What a column's colours mean: classes, or places on a scale.

mod captions;
mod choice;
mod cluster_ids;
mod emphasis;

pub(crate) use choice::{Coloring, NO_CLASS, NO_VALUE, measurements};
pub(crate) use cluster_ids::{Role, roles};
pub(crate) use emphasis::Emphasis;
