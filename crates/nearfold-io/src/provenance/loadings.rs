//! A digest of a principal component's gene loadings, to tell whether two files share their PCA.
//!
//! It is a few random projections and not a hash, so that rounding changes it only slightly.

/// With so many, two unrelated axes pass for one about once in a billion times.
pub(crate) const PROJECTIONS: usize = 4;
/// Axes that are this close, as a share of their length, give the same scores for all that a map shows.
const TOLERANCE: f32 = 0.01;

/// The length; projections by the genes' names, which hold for any order and without the unused genes; and
/// projections by their positions, which hold when they are renamed.
#[derive(Clone, Debug)]
pub(crate) struct Axis(pub(crate) [f32; 1 + 2 * PROJECTIONS]);

impl Axis {
    pub(crate) fn agrees(&self, other: &Self) -> bool {
        let limit = TOLERANCE * self.0[0].max(other.0[0]);
        let mut kinds = self.0[1..].chunks(PROJECTIONS).zip(other.0[1..].chunks(PROJECTIONS));
        kinds.any(|(ours, theirs)| ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() <= limit))
    }
}
