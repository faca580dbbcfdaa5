//! Values for each flag, and what else it needs on its line.

use clap::Arg;

use super::inputs::{ANNDATA, COUNTS, FCS, SUMMARY, TABLE};

/// A flag, or a command and its flag, and values that work for it alone.
const VALUES: &[(&str, &[&str])] = &[
    ("knn output", &["out.npz"]),
    ("combine output", &["out.npz"]),
    ("inverse output", &["out.csv", "out.npy"]),
    ("update output", &["out.csv", "out.npy", "out.parquet"]),
    ("old-map", &["fit.npy"]),
    ("new-output", &["new.csv"]),
    ("transform graph", &["edges.npz"]),
    ("pin", &["1-5,9", "all"]),
    ("max-move", &["0", "0.1"]),
    ("effort", &["2"]),
    ("plot output", &["out.svg", "out.html"]),
    ("inspect output", &["out.csv", "out.npy"]),
    ("summarize output", &["markers.csv", "markers.parquet"]),
    ("output", &["out.csv", "out.npy", "out.parquet", "out.h5ad", "out.fcs"]),
    ("summarize labels", &["labels.txt"]),
    ("labels", &["labels.txt", "3"]),
    ("columns", &["1-12"]),
    ("exclude", &["2"]),
    ("metadata", &["metadata.csv"]),
    // These keep every row, so that the files of labels, lists and layouts still fit.
    ("where", &["id!=none"]),
    ("subsample", &["18"]),
    ("batch", &["plate", "plate,group"]),
    ("diversity", &["1"]),
    ("target-sum", &["1000"]),
    ("genes", &["16"]),
    ("clip", &["5"]),
    ("by", &["group"]),
    ("top", &["2"]),
    ("shares", &["shares.csv"]),
    ("sample-column", &["plate"]),
    ("words", &["words.csv"]),
    ("text", &["note"]),
    ("key", &["layers/counts"]),
    ("layer", &["counts"]),
    ("obsm", &["X_pca"]),
    ("plot arcsinh", &["5"]),
    ("arcsinh", &["5", "150,4=5"]),
    ("header", &["yes"]),
    ("delimiter", &["comma"]),
    ("decimal", &["point"]),
    ("encoding", &["utf-8"]),
    ("summarize plot", &["picture.svg"]),
    ("plot", &["picture.svg", "picture.html"]),
    ("dims", &["1", "2", "3"]),
    ("init", &["pca", "spectral", "random", "layout.npy"]),
    ("knn", &["lists.npz"]),
    ("landmarks", &["12", "0.5"]),
    ("save-model", &["saved.model"]),
    ("snapshots", &["2"]),
    ("perplexity", &["3", "4,15"]),
    ("evaluate neighbors", &["3,5"]),
    ("neighbors", &["5", "16"]),
    ("early-iterations", &["0", "2"]),
    ("early-exaggeration", &["6"]),
    ("early-momentum", &["0.5"]),
    ("iterations", &["3"]),
    ("exaggeration", &["2"]),
    ("momentum", &["0.6"]),
    ("late-iterations", &["0", "2"]),
    ("late-exaggeration", &["3"]),
    ("dof", &["0.5"]),
    ("learning-rate", &["2"]),
    ("max-step", &["1", "inf"]),
    ("grid-spacing", &["0.5"]),
    ("theta", &["0.3"]),
    ("min-dist", &["0", "0.8"]),
    ("spread", &["0.5", "2"]),
    ("a", &["1.5"]),
    ("b", &["0.9"]),
    ("epochs", &["0", "4"]),
    ("negative-samples", &["2"]),
    ("repulsion-strength", &["0.5"]),
    ("local-connectivity", &["2"]),
    ("mix-ratio", &["0.5"]),
    ("label-weight", &["0.3", "1"]),
    ("target-metric", &["euclidean", "ordinal"]),
    ("target-neighbors", &["4"]),
    ("disconnection-distance", &["500"]),
    ("density-weight", &["1"]),
    ("density-share", &["0.5"]),
    ("density-shift", &["0.2"]),
    ("min-grad-norm", &["0.01"]),
    ("iterations-without-progress", &["50"]),
    ("pca", &["3", "14"]),
    ("recall", &["0.9"]),
    ("resolution", &["0.5"]),
    ("steps", &["2"]),
    // A companion takes its first value.
    ("algorithm", &["walktrap", "leiden", "louvain"]),
    ("prune", &["0.1"]),
    ("backend", &["cpu"]),
    ("gpu", &["0"]),
    ("threads", &["1", "2"]),
    ("memory-limit", &["8G"]),
    ("device-memory-limit", &["1G"]),
    ("shard-rows", &["100000"]),
    ("temp-dir", &["."]),
    ("seed", &["7"]),
    ("report", &["report.json"]),
    ("loadings", &["loadings.csv"]),
    ("variance", &["variance.csv"]),
    ("voters", &["3"]),
    ("per-row", &["rows.csv"]),
    ("sample", &["10", "all"]),
    ("scores", &["scores.csv"]),
    ("color", &["5"]),
    ("data", &["counts.csv"]),
    ("split", &["plate"]),
    ("palette", &["tab10,magma"]),
    ("feature-size", &["0", "1M"]),
    ("features", &["CD2,CD1"]),
    ("axes", &["2,1"]),
    ("title", &["Title"]),
    ("point-size", &["2"]),
    ("dpi", &["60"]),
    ("transform missing", &["error", "drop"]),
    ("update missing", &["error", "drop"]),
];

/// Flags that a command shares with others but refuses by name, whatever comes with them.
const REFUSED: &[&str] = &[
    "transform seed",
    "transform device-memory-limit",
    "update seed",
    "update device-memory-limit",
    "inverse device-memory-limit",
    "combine device-memory-limit",
    "landmarks device-memory-limit",
    "transform shard-rows",
    "update shard-rows",
    "inverse shard-rows",
    "combine shard-rows",
    "landmarks shard-rows",
];

/// Flags that need others.
const COMPANIONS: &[(&str, &[&str])] = &[
    ("supervise", &["labels"]),
    ("label-weight", &["supervise", "labels"]),
    ("target-metric", &["supervise", "labels"]),
    ("target-neighbors", &["target-metric", "supervise", "labels"]),
    ("density-weight", &["density"]),
    ("density-share", &["density"]),
    ("density-shift", &["density"]),
    ("voters", &["labels"]),
    ("a", &["b"]),
    ("b", &["a"]),
    ("steps", &["algorithm"]),
    ("tsne resolution", &["cluster"]),
    ("umap resolution", &["cluster"]),
    ("plot arcsinh", &["color"]),
    ("plot counts", &["data"]),
    ("split", &["metadata"]),
    ("batch", &["metadata"]),
    ("diversity", &["batch", "metadata"]),
    ("target-sum", &["counts"]),
    ("genes", &["counts"]),
    ("clip", &["counts"]),
    ("by", &["metadata"]),
    ("shares", &["sample-column", "metadata"]),
    ("sample-column", &["shares", "metadata"]),
    ("words", &["text", "metadata"]),
    ("text", &["words", "metadata"]),
];

/// The flags whose value is a file that the command writes.
pub const WRITTEN: &[&str] = &[
    "output",
    "new-output",
    "plot",
    "save-model",
    "report",
    "loadings",
    "variance",
    "per-row",
    "shares",
    "words",
];

fn lookup<'a>(table: &[(&str, &'a [&'a str])], command: &str, flag: &str) -> Option<&'a [&'a str]> {
    let entry = |key: &str| table.iter().find(|entry| entry.0 == key).map(|entry| entry.1);
    entry(&format!("{command} {flag}")).or(entry(flag))
}

/// A switch has one value, which is empty. A choice has all that the help lists.
pub fn values(command: &str, flag: &Arg) -> Vec<String> {
    let name = flag.get_long().unwrap();
    let listed = flag.get_possible_values().into_iter().map(|value| value.get_name().to_owned());
    let values = match lookup(VALUES, command, name) {
        _ if !flag.get_action().takes_values() => vec![String::new()],
        Some(values) => values.iter().map(|&value| value.into()).collect(),
        None => Vec::from_iter(listed),
    };
    assert!(!values.is_empty(), "`{command} --{name}` needs a sample value in {}", file!());
    values
}

pub fn companions(command: &str, flag: &str) -> &'static [&'static str] {
    lookup(COMPANIONS, command, flag).unwrap_or_default()
}

/// The step that a flag only tunes, by whose flag a refusal may name it; or else the flag itself.
pub fn step(flag: &str) -> &str {
    match flag {
        "target-sum" | "genes" | "clip" => "counts",
        "diversity" => "batch",
        "density-weight" | "density-share" | "density-shift" => "density",
        "target-neighbors" => "target-metric",
        _ => flag,
    }
}

pub fn is_refused(command: &str, flag: &str) -> bool {
    // The tests see no GPU.
    flag == "gpu" || REFUSED.contains(&format!("{command} {flag}").as_str())
}

/// The inputs on which a flag with this value works alone.
pub fn inputs(command: &str, flag: &str, value: &str) -> &'static [&'static str] {
    match (flag, value) {
        ("kind" | "top" | "features" | "unscaled", _) if command == "plot" => &[SUMMARY],
        ("data", _) => &[TABLE, COUNTS],
        ("key" | "layer" | "obsm", _) | ("output", "out.h5ad") => &[ANNDATA],
        ("compensate", _) | ("output", "out.fcs") => &[FCS],
        // It takes no sparse rows.
        ("search", "approximate") => &[TABLE, COUNTS, FCS],
        ("counts" | "target-sum" | "genes" | "clip", _) => &[COUNTS],
        // They need ids, which an FCS file lacks.
        (
            "metadata" | "where" | "batch" | "diversity" | "by" | "shares" | "sample-column" | "words"
            | "text" | "split",
            _,
        ) => &[TABLE, COUNTS, ANNDATA],
        _ => &[TABLE, COUNTS, ANNDATA, FCS],
    }
}
