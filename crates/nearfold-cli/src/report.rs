//! What a run says of itself: the JSON of `--report`, and its last line.

use nearfold::{Report, SearchMethod, Warning};
use nearfold_io::{Dataset, counted};
use serde::Serialize;
use serde_json::{Value, json};

use crate::arguments::InputArgs;

/// How the input was read.
pub fn input(input: &InputArgs, data: &Dataset, cofactors: Option<&[f32]>) -> Value {
    json!({
        "files": input.inputs.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>(),
        "read_as": data.notes,
        "embedded": data.names(),
        "carried": data.carried.iter().map(|column| &column.name).collect::<Vec<_>>(),
        "labels": data.labels.as_ref().map(|column| &column.name),
        "left_out": data.left_out,
        "changes": data.changes,
        "arcsinh": cofactors,
        "held_bytes": data.held_bytes(),
    })
}

/// The engine's `result`, with the readers' warnings before its own.
pub fn to_json(result: &impl Serialize, read_warnings: &[String]) -> Value {
    let mut json = json!(result);
    if let Value::Array(warnings) = &mut json["warnings"] {
        warnings.splice(..0, read_warnings.iter().map(|warning| json!(warning)));
    }
    json
}

/// A line on the shards or blocks of the run, if it had any and no warning says so.
pub fn sharding(report: &Report) -> Option<String> {
    let is_said = report.warnings.iter().any(|warning| matches!(warning, Warning::Streamed { .. }));
    report.memory.block_rows.filter(|_| !is_said)?;
    let search = report.search.as_ref();
    let rows = search.and_then(|search| search.shard_rows).unwrap_or(report.rows);
    let how = match search.and_then(|search| search.shards) {
        Some(shards) => format!("searched in {} of at most {rows} rows", counted(shards, "shard")),
        None => "worked on the rows in blocks".to_owned(),
    };
    Some(format!("{how}; --shard-rows {rows} repeats this result"))
}

pub fn summary(report: &Report, seconds: f64) -> String {
    let kl = report.tsne.map(|tsne| format!("KL {:.3}", tsne.kl_divergence));
    let density =
        report.density_correlation.map(|correlation| format!("density correlation {correlation:.2}"));
    let recall = report.search.as_ref().map(|search| match search.method {
        SearchMethod::Exact => "exact neighbours".to_owned(),
        _ => format!("recall {:.3}", search.recall),
    });
    let variance = report.pca.as_ref().map(|pca| {
        let (count, share) =
            (pca.explained_variance_ratio.len(), pca.explained_variance_ratio.iter().sum::<f64>());
        format!("{:.1}% of the variance in {}", 100.0 * share, counted(count, "component"))
    });
    let clusters = report
        .cluster
        .map(|found| format!("{}, modularity {:.4}", counted(found.clusters, "cluster"), found.modularity));
    let facts: Vec<_> = [kl, density, clusters, recall, variance, Some(format!("{seconds:.2} s"))]
        .into_iter()
        .flatten()
        .collect();
    format!("{} on {}: {}", report.method, report.device, facts.join(", "))
}
