//! Names the flags behind a refusal. The engine and the readers speak of what they were given, not of flags.

use crate::failure::Failure;

/// The flags that change which columns the matrix has.
const COLUMNS: &[&str] = &["columns", "exclude", "labels", "transpose", "key", "layer", "obsm"];

/// The flags that limit which values an option of the engine can have.
fn limiting(option: &str, is_pca: bool) -> Vec<&'static str> {
    match option {
        "neighbors" | "perplexity" | "perplexities" => {
            vec!["knn", "distances", "landmarks", "neighbors", "affinities"]
        }
        "pca" => [COLUMNS, &["landmarks", "genes", "where", "subsample"]].concat(),
        "dims" if is_pca => [COLUMNS, &["genes", "where", "subsample"]].concat(),
        "dims" => vec!["init"],
        "arcsinh" => vec!["counts"],
        "solver" => vec!["counts", "batch"],
        "init" => vec!["distances", "from-graph"],
        "late_exaggeration" => vec!["late-iterations"],
        "repulsion" => vec!["dims"],
        "grid_spacing" => vec!["repulsion", "dims"],
        "theta" => vec!["repulsion"],
        "local_connectivity" => vec!["graph"],
        "density" => vec!["metric"],
        "min_grad_norm" | "iterations_without_progress" => vec!["density"],
        "target_neighbors" => vec!["target-metric", "landmarks"],
        "steps" => vec!["algorithm"],
        "iterations" => vec!["algorithm", "steps"],
        "min_dist" => vec!["spread", "min-dist"],
        _ => Vec::new(),
    }
}

/// Errors about data have no type of their own, so these go by words of the message.
const DATA_CAUSES: &[(&str, &[&str])] = &[
    ("must be square", COLUMNS),
    ("must be square", &["distances", "from-graph"]),
    ("there is no column", COLUMNS),
    ("there is no column", &["header", "arcsinh", "color"]),
    ("no column of numbers is left", COLUMNS),
    ("not piped or transposed", &["output", "transpose"]),
];

/// Adds to the help those of the `given` flags that bear on the failure, unless it names them all.
pub fn explain(mut failure: Failure, given: &[String], is_pca: bool) -> Failure {
    if failure.option.is_some() && failure.message.contains("not taken as counts") {
        let others = if failure.option == Some("genes") {
            "choose genes with --columns @FILE"
        } else {
            "leave the flag out"
        };
        failure.help = Some(format!(
            "read raw counts with --layer counts or --key raw/X, or pass --counts for a table of them; for normalised \
             values, {others}"
        ));
    }
    let by_words = DATA_CAUSES.iter().filter(|(words, _)| failure.message.contains(words));
    let mut causes = match failure.option {
        Some(option) => limiting(option, is_pca),
        None => by_words.flat_map(|cause| cause.1).copied().collect(),
    };
    causes.extend(failure.option.filter(|_| failure.message.contains("the metric ")).map(|_| "metric"));
    let bearing = given.iter().filter(|flag| causes.contains(&flag.as_str()));
    let flags: Vec<_> = bearing.map(|flag| format!("--{flag}")).collect();
    let said = format!("{} {}", failure.message, failure.help.as_deref().unwrap_or_default());
    if flags != ["--output"] && !flags.iter().all(|flag| said.contains(flag)) {
        let cause = format!("this may be due to {}", flags.join(" and "));
        failure.help = Some(failure.help.map_or_else(|| cause.clone(), |help| format!("{help}; {cause}")));
    }
    failure
}
