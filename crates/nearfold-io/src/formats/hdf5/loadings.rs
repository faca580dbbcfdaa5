//! Reads a file's gene loadings, as one digest for each principal component.

use twox_hash::XxHash3_64;

use super::store::Store;
use crate::error::Parsed;
use crate::provenance::{LoadingDigest, PROJECTIONS};

/// The loadings of the scores called `name`, if they are in `group`.
pub(super) fn read(
    file: &dyn Store,
    group: &str,
    name: &str,
    genes: &[String],
) -> Parsed<Vec<LoadingDigest>> {
    let loadings = match name {
        "X_pca" | "X_pca_harmony" => "PCs",
        "X_lsi" => "LSI",
        // As scanpy's `key_added` has it.
        other => other,
    };
    let Ok(array) = file.array(&format!("{group}/{loadings}")) else { return Ok(Vec::new()) };
    let (&[_, count @ (1..)], true) = (&array.shape[..], array.is_numeric()) else { return Ok(Vec::new()) };
    let mut sums = vec![[0.0_f64; 1 + 2 * PROJECTIONS]; count];
    for (gene, row) in array.floats()?.chunks_exact(count).enumerate() {
        let position = (gene as u64).to_le_bytes();
        let keys = [genes.get(gene).map_or(&position[..], String::as_bytes), &position];
        let weights: [f64; 2 * PROJECTIONS] = std::array::from_fn(|at| {
            XxHash3_64::oneshot_with_seed(at as u64, keys[at / PROJECTIONS]) as i64 as f64 / i64::MAX as f64
        });
        // Genes that took no part have zeros or NaN.
        for (sums, &loading) in sums.iter_mut().zip(row).filter(|(_, loading)| loading.is_normal()) {
            let loading = f64::from(loading);
            sums[0] += loading * loading;
            sums[1..].iter_mut().zip(weights).for_each(|(sum, weight)| *sum += weight * loading);
        }
    }
    let digest = |mut sums: [f64; 1 + 2 * PROJECTIONS]| {
        sums[0] = sums[0].sqrt();
        Some(LoadingDigest(sums.map(|sum| sum as f32)))
            .filter(|digest| digest.0[0] > 0.0 && digest.0.iter().all(|sum| sum.is_finite()))
    };
    Ok(sums.into_iter().map_while(digest).collect())
}
