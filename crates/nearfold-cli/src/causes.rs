//! Names the flags behind a refusal. The engine and the readers speak of what they were given, not of flags.

use crate::failure::Failure;

/// The flags that change which columns the matrix has.
const COLUMNS: &[&str] = &["columns", "exclude", "labels", "transpose", "key", "layer", "obsm"];

/// Words of a refusal, and the flags that can lead to them.
const CAUSES: &[(&str, &[&str])] = &[
    ("the supplied lists hold", &["knn", "distances"]),
    (" landmarks, which allows", &["landmarks"]),
    ("neighbors is", &["neighbors"]),
    ("uniform affinities", &["affinities"]),
    ("late_iterations is", &["late-iterations"]),
    ("2 dimensions only", &["dims"]),
    ("only fft repulsion", &["repulsion", "dims"]),
    ("belongs to barnes-hut", &["repulsion"]),
    ("a binary graph", &["graph"]),
    ("exceed spread", &["spread", "min-dist"]),
    ("the starting layout has", &["init"]),
    ("no data to take components of", &["distances", "from-graph"]),
    ("columns have at most", COLUMNS),
    ("columns have at most", &["landmarks"]),
    ("must be square", COLUMNS),
    ("must be square", &["distances", "from-graph"]),
    ("there is no column", COLUMNS),
    ("there is no column", &["header", "arcsinh", "color"]),
    ("no column of numbers is left", COLUMNS),
    ("not piped or transposed", &["output", "transpose"]),
    ("would make sparse data dense", &["metric"]),
];

/// Adds to the help those of the `given` flags that bear on the failure, unless it names them all.
pub fn explain(mut failure: Failure, given: &[String]) -> Failure {
    let causes = CAUSES.iter().filter(|(words, _)| failure.message.contains(words)).flat_map(|cause| cause.1);
    let bears = |flag: &&String| causes.clone().any(|cause| cause == flag);
    let flags: Vec<_> = given.iter().filter(bears).map(|flag| format!("--{flag}")).collect();
    let said = format!("{} {}", failure.message, failure.help.as_deref().unwrap_or_default());
    if flags != ["--output"] && !flags.iter().all(|flag| said.contains(flag)) {
        let cause = format!("this depends on {}", flags.join(" and "));
        failure.help = Some(failure.help.map_or_else(|| cause.clone(), |help| format!("{help}; {cause}")));
    }
    failure
}
