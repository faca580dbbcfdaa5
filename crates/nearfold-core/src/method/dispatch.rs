//! Lists the methods, so that a call can take any of them.

use crate::options::{SearchOptions, TsneOptions, UmapOptions};

/// A method, with its options.
#[derive(Debug, Clone, PartialEq)]
pub enum MapOptions {
    /// t-SNE.
    Tsne(TsneOptions),
    /// UMAP.
    Umap(UmapOptions),
}

/// Evaluates an expression with the [`Method`](super::Method)'s type and options, whichever these are.
#[macro_export]
#[doc(hidden)]
macro_rules! with_method {
    ($any:expr, |$method:ident, $options:ident| $body:expr) => {
        match $any {
            $crate::method::MapOptions::Tsne($options) => {
                type $method = $crate::options::TsnePlan;
                $body
            }
            $crate::method::MapOptions::Umap($options) => {
                type $method = $crate::options::UmapPlan;
                $body
            }
        }
    };
}
pub use with_method;

impl MapOptions {
    /// `tsne` or `umap`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Tsne(_) => "tsne",
            Self::Umap(_) => "umap",
        }
    }

    /// How rows are preprocessed and compared.
    pub fn search_options(&self) -> SearchOptions {
        match self {
            Self::Tsne(options) => options.search_options(),
            Self::Umap(options) => options.search_options(),
        }
    }
}

impl From<&TsneOptions> for MapOptions {
    fn from(options: &TsneOptions) -> Self {
        Self::Tsne(options.clone())
    }
}

impl From<&UmapOptions> for MapOptions {
    fn from(options: &UmapOptions) -> Self {
        Self::Umap(options.clone())
    }
}
