//! The distances that users choose, and the four that kernels compute.

use crate::choice::named_choice;

named_choice! {
    /// How far apart two rows are.
    Metric("metric") {
        /// `‖x − y‖`.
        #[default]
        Euclidean = "euclidean",
        /// `1 − cos(x, y)`. An all-zero row is at 0 from its like and at 1 from every other row.
        Cosine = "cosine",
        /// Cosine distance after subtracting each row's mean. Constant rows count as all-zero.
        Correlation = "correlation",
        /// `Σ |x − y|`.
        Manhattan = "manhattan",
        /// `−x · y`, which may be negative.
        InnerProduct = "inner-product",
    }
}

/// A distance between prepared rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    /// `√Σ (x − y)²`.
    Euclidean,
    /// `Σ (x − y)² / 2`: between unit rows this is cosine distance, without its cancellation.
    HalfSquared,
    /// `Σ |x − y|`.
    Manhattan,
    /// `−Σ x y`.
    NegativeDot,
}

impl Measure {
    /// The measure that gives `metric` on rows prepared for it.
    pub fn of(metric: Metric) -> Self {
        match metric {
            Metric::Euclidean => Self::Euclidean,
            Metric::Cosine | Metric::Correlation => Self::HalfSquared,
            Metric::Manhattan => Self::Manhattan,
            Metric::InnerProduct => Self::NegativeDot,
        }
    }

    /// Whether it ranks rows as Euclidean distance does, so that centring and projecting apply.
    pub fn is_euclidean(self) -> bool {
        matches!(self, Self::Euclidean | Self::HalfSquared)
    }

    /// Whether distances grow as lengths do. The others grow as their squares.
    pub fn is_length(self) -> bool {
        matches!(self, Self::Euclidean | Self::Manhattan)
    }
}
