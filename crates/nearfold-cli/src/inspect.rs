//! `inspect`: says how the input was understood, and writes the matrix that would be embedded.

use std::path::Path;

use nearfold_io::{Dataset, MatrixFormat, ReadOptions};
use serde_json::json;

use crate::arguments::InspectArgs;
use crate::console::{Console, print};
use crate::failure::{BAD_USAGE, Failure, Result};
use crate::files::Files;
use crate::job::Job;

/// More names than this are left to `--json`.
const MOST_NAMES: usize = 100;

pub fn inspect(arguments: &InspectArgs, console: &Console) -> Result<()> {
    let (run, output) = (arguments.run(), arguments.output.as_deref());
    let is_archive =
        |path: &&Path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npz"));
    let (archive, matrix) = (output.filter(is_archive), output.filter(|path| !is_archive(path)));
    let files = Files { archive, matrices: Vec::from_iter(matrix), ..Files::default() };
    // As with the arcsinh, only a flag changes the values.
    let read =
        |options| arguments.input.read(&ReadOptions { compensate_as_recorded: false, ..options }, console);
    let mut job = Job::open(&arguments.input, &run, files, console, read)?;
    job.apply_arcsinh()?;
    let data = &job.data;
    console.warn(&data.warnings);
    if let Some(path) = archive {
        let sparse = data
            .sparse()
            .ok_or_else(|| Failure::new(BAD_USAGE, "the input is not sparse, so write it as .npy"))?;
        job.outputs.stage(path, |file| nearfold_io::write_sparse(file, sparse, Some(data)))?;
    }
    if let Some(path) = matrix {
        let format = MatrixFormat::of(path)?;
        console.progress("writing", 0.0);
        job.outputs.stage(path, |file| nearfold_io::write_dataset(data, format, file))?;
    }
    job.commit()?;
    if !arguments.json {
        return print(description(data));
    }
    let mut facts = job.input_report();
    facts["rows"] = json!(data.rows());
    facts["columns"] = json!(data.columns());
    facts["stored_entries"] = json!(data.sparse().map(|sparse| sparse.values.len()));
    facts["memory_mapped"] = json!(data.is_mapped());
    facts["warnings"] = json!(data.warnings);
    print([format!("{facts:#}")])
}

fn description(data: &Dataset) -> Vec<String> {
    let storage = match data.sparse() {
        Some(sparse) => format!("sparse, with {} stored values", sparse.values.len()),
        None if data.is_mapped() => "memory-mapped, with values".into(),
        None => "with values".into(),
    };
    let mut range = None;
    data.each_run(|_, run| {
        let widen = |a: (f32, f32), b: (f32, f32)| (a.0.min(b.0), a.1.max(b.1));
        range = run.iter().map(|&value| (value, value)).chain(range).reduce(widen);
    });
    let range = range.map(|(least, most)| format!(" from {least:?} to {most:?}")).unwrap_or_default();
    let list = |names: Vec<&String>| {
        let more = names
            .len()
            .checked_sub(MOST_NAMES)
            .filter(|&more| more > 0)
            .map(|more| format!("and {more} more"));
        let shown: Vec<_> =
            names.iter().take(MOST_NAMES).map(|name| format!("{name:?}")).chain(more).collect();
        Vec::from_iter((!shown.is_empty()).then(|| shown.join(", ")))
    };
    let sections = [
        ("read as", data.notes.clone()),
        ("matrix", vec![format!("{} x {}, {storage}{range}", data.rows(), data.columns())]),
        ("embedded", list(data.names().unwrap_or_default().iter().collect())),
        ("labels", list(data.labels.iter().map(|column| &column.name).collect())),
        ("carried", list(data.carried.iter().map(|column| &column.name).collect())),
        ("left out", list(data.left_out.iter().collect())),
    ];
    let headed = |(heading, lines): (&'static str, Vec<String>)| {
        lines
            .into_iter()
            .enumerate()
            .map(move |(at, line)| format!("{:10}{line}", if at == 0 { heading } else { "" }))
    };
    sections.into_iter().flat_map(headed).collect()
}
