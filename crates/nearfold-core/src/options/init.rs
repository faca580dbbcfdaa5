//! The initialisations that t-SNE and UMAP share.

use super::value::choice_options;
use crate::choice::named_choice;

named_choice! {
    /// Where the optimiser starts.
    Init("init") {
        /// The leading principal components.
        #[default]
        Pca = "pca",
        /// The graph's smoothest eigenvectors.
        Spectral = "spectral",
        /// Uniform noise.
        Random = "random",
    }
}
choice_options!(Init);
