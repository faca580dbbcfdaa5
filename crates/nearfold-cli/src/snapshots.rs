//! `--snapshots`: the intermediate layouts, in files named for the result.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use nearfold::{Engine, Snapshot};
use nearfold_io::{MatrixFormat, NamedMatrix, Outputs};

use crate::failure::Failure;
use crate::layouts::numbered;

pub struct Snapshots {
    pub result: PathBuf,
    /// Names the columns.
    pub method: &'static str,
    pub interval: usize,
    /// The most iterations or epochs that the run can have.
    pub steps: usize,
}

impl Snapshots {
    /// In the result's format, or as CSV if the result is a copy of the input.
    fn path(&self, step: usize) -> PathBuf {
        let mut name = self.result.file_stem().unwrap_or_default().to_owned();
        name.push(format!("-{step:04}."));
        let extension = self.result.extension().filter(|_| MatrixFormat::of(&self.result).is_ok());
        name.push(extension.unwrap_or("csv".as_ref()));
        self.result.with_file_name(name)
    }

    /// The snapshots that could clash with a file in their folder or with one of the `outputs`. There may be
    /// millions of others.
    pub fn at_risk(&self, outputs: &[&Path]) -> Vec<PathBuf> {
        let folder = self.result.with_file_name(".");
        let present = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let step = |path: PathBuf| path.file_stem()?.to_string_lossy().rsplit_once('-')?.1.parse().ok();
        let steps: BTreeSet<usize> =
            present.chain(outputs.iter().map(PathBuf::from)).filter_map(step).collect();
        let is_written = |step: &usize| (1..=self.steps).contains(step) && step.is_multiple_of(self.interval);
        steps.into_iter().filter(is_written).map(|step| self.path(step)).collect()
    }

    /// Makes `engine` stage them among the `outputs`. One that cannot be written stops the run, and the reason is left
    /// in `failure`.
    pub fn attach(self, engine: Engine, outputs: Outputs, failure: Arc<OnceLock<Failure>>) -> Engine {
        engine.snapshots(self.interval, move |Snapshot { iteration, layout, .. }: Snapshot<'_>| {
            let (path, names) = (self.path(iteration), numbered(self.method, layout.columns()));
            let matrix = NamedMatrix { values: layout.values(), names, text: Vec::new() };
            let stage = |format| outputs.stage(&path, |file| matrix.write(format, file));
            match MatrixFormat::of(&path).and_then(stage) {
                Ok(()) => ControlFlow::Continue(()),
                Err(cause) => {
                    failure.get_or_init(|| cause.into());
                    ControlFlow::Break(())
                }
            }
        })
    }
}
