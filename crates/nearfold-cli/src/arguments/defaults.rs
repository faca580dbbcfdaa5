//! Puts core's defaults into the help, by asking core what it would do with no options.

use clap::{Arg, Command};
use nearfold_core::options::{ClusterOptions, InputShape, KnnOptions, PcaOptions, TsneOptions, UmapOptions};
use serde::Serialize;
use serde_json::Value;

/// A small and a large input, neither so small that a default is lowered.
const ROWS: [usize; 2] = [1_000, 1_000_000];
const COLUMNS: usize = 100;

pub fn small_input() -> InputShape {
    InputShape::data(ROWS[0], COLUMNS)
}

/// Adds `[default: ...]` to each flag of `method` that does not describe its default in words.
pub fn show(method: Command) -> Command {
    let [Some(small), Some(large)] = ROWS.map(|rows| plan(method.get_name(), rows)) else { return method };
    method.mut_args(|argument: Arg| {
        let help = argument.get_help().map(ToString::to_string).unwrap_or_default();
        let default = match [&small, &large].map(|plan| lookup(plan, argument.get_id().as_str())) {
            [Some(small), Some(large)] if small == large => small,
            [Some(small), Some(large)] => format!("{small} for small inputs, {large} for large"),
            _ => return argument,
        };
        if help.contains("[default") {
            argument
        } else {
            argument.help(format!("{help} [default: {default}]"))
        }
    })
}

fn plan(method: &str, rows: usize) -> Option<Value> {
    // Through text, since a `Value` widens 0.1_f32 to 0.10000000149.
    fn as_json(plan: nearfold::Result<impl Serialize>) -> Option<Value> {
        serde_json::from_str(&serde_json::to_string(&plan.ok()?).ok()?).ok()
    }
    let (given, warnings) = (InputShape::data(rows, COLUMNS), &mut Vec::new());
    match method {
        "tsne" => as_json(TsneOptions::new().resolve(given, warnings)),
        "umap" => as_json(UmapOptions::new().resolve(given, warnings)),
        "cluster" => as_json(ClusterOptions::new().resolve(given, warnings)),
        "knn" => as_json(KnnOptions::new().resolve(given, warnings)),
        "pca" => as_json(PcaOptions::new().resolve(given, warnings)),
        _ => None,
    }
}

/// t-SNE's plan groups its phases, where the flags have a prefix or none.
fn lookup(plan: &Value, name: &str) -> Option<String> {
    let in_phase = match name.split_once('_') {
        Some((phase @ ("early" | "late"), name)) => &plan[phase][name],
        _ => &plan["main"][name],
    };
    match plan.get(name).unwrap_or(in_phase) {
        Value::Number(number) => number.as_f64().map(|number| number.to_string()),
        Value::String(choice) => Some(choice.clone()),
        _ => None,
    }
}
