//! The engine's options from R's arguments, which have the names of its builder methods.

use nearfold::{
    ClusterOptions, CompareOptions, Engine, EvaluateOptions, KnnOptions, Landmarks, PcaOptions, Result,
    SearchOptions, TsneOptions, UmapOptions,
};

use crate::arguments::Arguments;

/// Sets each option from the argument of its name: values, and then after `;` named choices.
macro_rules! set {
    ($options:expr, $from:ident: $($value:ident),*; $($choice:ident),*) => {
        $options$(.$value($from.get(stringify!($value))?))*$(.$choice($from.choice(stringify!($choice))?))*
    };
}

pub fn engine(engine: Engine, run: Arguments<'_>) -> Result<Engine> {
    Ok(set!(engine, run: threads, memory_limit, device_memory_limit;)
        .backend(run.choice("backend")?.unwrap_or_default()))
}

/// How rows are compared, in a call that has no search.
pub fn comparison(given: Arguments<'_>) -> Result<SearchOptions> {
    Ok(set!(SearchOptions::new(), given: standardize; metric))
}

pub fn search(given: Arguments<'_>) -> Result<SearchOptions> {
    Ok(set!(comparison(given)?, given: pca, recall;).method(given.choice("search")?))
}

/// A whole number is a count, and any other a share.
pub fn landmarks(number: f64) -> Result<Landmarks> {
    number.to_string().parse()
}

pub fn tsne(given: Arguments<'_>) -> Result<TsneOptions> {
    let options = set!(TsneOptions::new(), given:
        dims, neighbors, early_iterations, early_exaggeration, early_momentum, iterations, exaggeration, momentum,
        late_iterations, late_exaggeration, dof, learning_rate, max_step, grid_spacing, theta, seed;
        affinities, init, repulsion);
    let options = match given.get::<Vec<f32>>("perplexity")? {
        Some(one) if one.len() == 1 => options.perplexity(one[0]),
        several => options.perplexities(several),
    };
    Ok(options.search(search(given)?).landmarks(given.get("landmarks")?.map(landmarks).transpose()?))
}

pub fn umap(given: Arguments<'_>) -> Result<UmapOptions> {
    let options = set!(UmapOptions::new(), given:
        dims, neighbors, min_dist, spread, a, b, epochs, learning_rate, negative_samples, repulsion_strength,
        local_connectivity, mix_ratio, label_weight, seed;
        graph, init);
    Ok(options.search(search(given)?).landmarks(given.get("landmarks")?.map(landmarks).transpose()?))
}

pub fn knn(given: Arguments<'_>) -> Result<KnnOptions> {
    Ok(set!(KnnOptions::new(), given: k, seed;).search(search(given)?))
}

pub fn pca(given: Arguments<'_>) -> Result<PcaOptions> {
    Ok(set!(PcaOptions::new(), given: dims, standardize, seed; solver))
}

pub fn graph(given: Arguments<'_>) -> Result<ClusterOptions> {
    Ok(set!(ClusterOptions::new(), given: neighbors, mutual, prune, seed; weights).search(search(given)?))
}

pub fn cluster(given: Arguments<'_>) -> Result<ClusterOptions> {
    Ok(set!(graph(given)?, given: resolution, iterations; algorithm))
}

pub fn evaluate<'a>(given: Arguments<'_>) -> Result<EvaluateOptions<'a>> {
    Ok(set!(EvaluateOptions::new(), given: standardize, neighbors, voters, sample, seed; metric))
}

pub fn compare(given: Arguments<'_>) -> Result<CompareOptions> {
    Ok(set!(CompareOptions::new(), given: neighbors, sample, seed;))
}
