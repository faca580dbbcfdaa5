//! Whether a column's name says that its whole numbers name groups.

use crate::names::{AMOUNTS, is_listed, words};

const CLUSTERS: &str = "cluster clusters clustering community dbscan flowsom hdbscan kmeans leiden louvain metacluster \
    metaclusters phenograph snn subcluster topic";

const LABELS: &str = "class label labels";

/// What may follow such a word, beside digits, as in `cluster_id` or `leiden_res0.5`. `cluster_size` is an amount.
const SUFFIXES: &str =
    "assignment coarse fine id ids idx index k label labels no nr num number r res resolution";

/// As `leiden_0.5`, `seurat_clusters` and `Topic` do, but not `n_clusters` or `cluster_size`.
pub fn names_clusters(name: &str) -> bool {
    has_head(name, CLUSTERS)
}

/// As `label` and `true_class` do. Their numbers may also be two sides, or what is to be predicted.
pub fn names_labels(name: &str) -> bool {
    has_head(name, LABELS)
}

fn has_head(name: &str, heads: &str) -> bool {
    let words = words(name);
    let stems =
        Vec::from_iter(words.iter().map(|word| word.trim_end_matches(|digit: char| digit.is_ascii_digit())));
    stems.iter().rposition(|stem| is_listed(stem, heads)).is_some_and(|head| {
        !stems[..head].iter().any(|stem| is_listed(stem, AMOUNTS))
            && stems[head + 1..].iter().all(|stem| stem.is_empty() || is_listed(stem, SUFFIXES))
    })
}
