//! A digest of a principal component's gene loadings, to tell whether two files share their PCA.
//!
//! It is a few random projections and not a hash, so that rounding changes it only slightly.

/// With this many, two unrelated components look the same about once in a billion times.
pub(crate) const PROJECTIONS: usize = 4;
/// Loadings that are this close, as a share of their length, give the same scores for all that a map shows.
const TOLERANCE: f32 = 0.01;

/// The norm; projections keyed by gene name, which survive reordering and dropping unused genes; and projections
/// keyed by position, which survive renaming.
#[derive(Clone, Debug)]
pub(crate) struct LoadingDigest(pub(crate) [f32; 1 + 2 * PROJECTIONS]);

impl LoadingDigest {
    pub(crate) fn agrees(&self, other: &Self) -> bool {
        let limit = TOLERANCE * self.0[0].max(other.0[0]);
        let mut kinds = self.0[1..].chunks(PROJECTIONS).zip(other.0[1..].chunks(PROJECTIONS));
        kinds.any(|(ours, theirs)| ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() <= limit))
    }
}
