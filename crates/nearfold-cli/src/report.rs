//! The line that ends a run.

use nearfold::{Report, SearchMethod};

pub fn summary(report: &Report, seconds: f64) -> String {
    let kl = report.tsne.map(|tsne| format!("KL {:.3}", tsne.kl_divergence));
    let recall = report.search.as_ref().map(|search| match search.method {
        SearchMethod::Exact => "exact neighbours".to_owned(),
        _ => format!("recall {:.3}", search.recall),
    });
    let variance = report.pca.as_ref().map(|pca| {
        let (count, share) =
            (pca.explained_variance_ratio.len(), pca.explained_variance_ratio.iter().sum::<f64>());
        format!(
            "{:.1}% of the variance in {count} component{}",
            100.0 * share,
            if count == 1 { "" } else { "s" }
        )
    });
    let clusters = report
        .cluster
        .map(|found| format!("{} clusters, modularity {:.4}", found.clusters, found.modularity));
    let facts: Vec<_> =
        [kl, clusters, recall, variance, Some(format!("{seconds:.2} s"))].into_iter().flatten().collect();
    format!("{} on {}: {}", report.method, report.device, facts.join(", "))
}
