//! The genes that vary most for their level (Satija et al. 2015; scanpy's flavour `seurat`).
//!
//! A gene's dispersion is `log(variance / mean)` of its normalised counts. Genes are put in bins by `log1p(mean)`, and
//! ranked by the z-score of their dispersion within the bin.

use super::moments::GeneMoments;

const BINS: usize = 20;

/// The `count` most variable genes, in rising order; or all that vary, if they are fewer.
pub fn variable_genes(moments: &GeneMoments, count: usize) -> Vec<u32> {
    let varying = Vec::from_iter((0..moments.genes()).filter(|&gene| moments.varies(gene)));
    let (levels, dispersions): (Vec<f64>, Vec<f64>) =
        (varying.iter().map(|&gene| moments.of_normalized(gene)))
            .map(|(mean, variance)| (mean.ln_1p(), (variance / mean).ln()))
            .unzip();
    let bins = bins(&levels);
    let scales: [_; BINS] = std::array::from_fn(|bin| {
        let members = dispersions.iter().zip(&bins).filter(|member| *member.1 == bin);
        centre_and_spread(&Vec::from_iter(members.map(|member| *member.0)))
    });
    let score = |at: usize| (dispersions[at] - scales[bins[at]].0) / scales[bins[at]].1;
    let mut ranked = Vec::from_iter(0..varying.len());
    ranked.sort_by(|&a, &b| score(b).total_cmp(&score(a)));
    ranked.truncate(count);
    ranked.sort_unstable();
    ranked.into_iter().map(|at| varying[at] as u32).collect()
}

/// Bins of equal width, each of which includes its upper end.
fn bins(levels: &[f64]) -> Vec<usize> {
    let low = levels.iter().copied().fold(f64::INFINITY, f64::min);
    let width = (levels.iter().copied().fold(low, f64::max) - low) / BINS as f64;
    levels.iter().map(|level| (((level - low) / width).ceil() as usize).clamp(1, BINS) - 1).collect()
}

/// A gene that is alone in its bin gets a score of 1, and equal ones get 0.
fn centre_and_spread(dispersions: &[f64]) -> (f64, f64) {
    if let [only] = dispersions {
        return (only - 1.0, 1.0);
    }
    let count = dispersions.len() as f64;
    let mean = dispersions.iter().sum::<f64>() / count;
    let spread = (dispersions.iter().map(|each| (each - mean).powi(2)).sum::<f64>() / (count - 1.0)).sqrt();
    (mean, if spread > 0.0 { spread } else { 1.0 })
}
