//! Takes one input down every path of every call, and demands finite results.

use nearfold::{
    Init, KnnOptions, Matrix, PcaOptions, PcaSolver, RepulsionMethod, Result, SearchMethod, SearchOptions,
};
use nearfold_core::random::Key;

use crate::common::{METRICS, is_finite, searching};
use crate::harness::{Both, On, is_sound};

/// In the input's units, distances and scores may not fit where a map does.
const OVERFLOW: &str = "overflow 32-bit floats; scale the data down";

#[track_caller]
pub fn assert_all_finite(on: &On, data: &Matrix) {
    let failures = failures(on, data);
    assert!(failures.is_empty(), "{} x {}: {failures:#?}", data.rows(), data.columns());
}

#[track_caller]
pub fn assert_only_distances_and_scores_overflow(on: &On, data: &Matrix) {
    let mut failures = failures(on, data);
    failures.retain(|failure| {
        !((failure.starts_with("knn") || failure.starts_with("pca")) && failure.ends_with(OVERFLOW))
    });
    assert!(failures.is_empty(), "{failures:#?}");
}

fn searches() -> Vec<SearchOptions> {
    let methods = [SearchMethod::Exact, SearchMethod::Approximate].into_iter();
    let measured = methods.flat_map(|method| METRICS.map(|metric| searching(method).metric(metric)));
    measured.chain([SearchOptions::new().standardize(true), SearchOptions::new().pca(1)]).collect()
}

/// A GPU in software takes every seventh path, from one that depends on the input.
fn failures(on: &On, data: &Matrix) -> Vec<String> {
    let hash = data.values().iter().fold(Key(0), |key, value| key.child(value.to_bits().into()));
    let stride = on.size(7, 1, 1);
    let (mut failures, mut turn) = (Vec::new(), hash.below(0, stride));
    let mut check = |name: String, finite: &dyn Fn() -> Result<bool>| {
        turn += 1;
        match (turn % stride == 0).then(finite) {
            None | Some(Ok(true)) => {}
            Some(Ok(false)) => failures.push(format!("{name}: not finite")),
            Some(Err(error)) => failures.push(format!("{name}: {error}")),
        }
    };

    let short = Both::steps(on.size(2, 12, 30));
    let mut fits: Vec<_> = searches().into_iter().map(|search| short.clone().search(search)).collect();
    for (repulsion, dims) in
        [(RepulsionMethod::Exact, 2), (RepulsionMethod::Fft, 5), (RepulsionMethod::BarnesHut, 1)]
    {
        let options =
            short.clone().with_tsne(|tsne| tsne.repulsion(repulsion)).with_umap(|umap| umap.dims(dims));
        fits.extend([Init::Pca, Init::Spectral, Init::Random].map(|init| options.clone().init(init)));
    }
    for fit in fits {
        check(format!("{:?}", fit.tsne), &|| on.engine().tsne(data, &fit.tsne).map(|map| is_sound(&map)));
        check(format!("{:?}", fit.umap), &|| on.engine().umap(data, &fit.umap).map(|map| is_sound(&map)));
    }
    for search in searches() {
        check(format!("knn {search:?}"), &|| {
            let knn = on.engine().knn(data, &KnnOptions::new().search(search.clone()))?;
            Ok(knn.neighbors().all_distances().iter().all(|distance| distance.is_finite()))
        });
    }
    for solver in [PcaSolver::Covariance, PcaSolver::Randomized] {
        for standardize in [false, true] {
            check(format!("pca {solver} {standardize}"), &|| {
                let pca =
                    on.engine().pca(data, &PcaOptions::new().solver(solver).standardize(standardize))?;
                let mut variances = pca.explained_variance().iter().chain(pca.explained_variance_ratio());
                Ok(pca.scores().rows() == data.rows()
                    && is_finite(pca.scores())
                    && is_finite(pca.loadings())
                    && variances.all(|value| value.is_finite()))
            });
        }
    }
    failures
}
