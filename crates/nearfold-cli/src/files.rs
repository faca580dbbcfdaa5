//! The files that a command names, and their check before any is read.

use std::path::{Path, PathBuf};

use nearfold_io::{MatrixFormat, Outputs, require_extension};
use nearfold_plot::Format;

use crate::arguments::{InputArgs, RunArgs};
use crate::failure::{Failure, Result};
use crate::snapshots::Snapshots;

/// A command's own files, apart from those of the input flags and the report.
#[derive(Default)]
pub struct Files<'a> {
    pub inputs: Vec<&'a Path>,
    /// The output that has a row for each row of the data.
    pub result: Option<&'a Path>,
    /// A column that the result has beside any coordinates.
    pub column: Option<&'a str>,
    pub matrices: Vec<&'a Path>,
    pub archive: Option<&'a Path>,
    pub plot: Option<&'a Path>,
    pub model: Option<&'a Path>,
    pub snapshots: Option<&'a Snapshots>,
}

impl Files<'_> {
    pub fn outputs(&self, input: &InputArgs) -> Outputs {
        Outputs::of_inputs(&Vec::from_iter(input.files().chain(self.inputs.iter().copied())))
    }

    pub fn check(self, guard: &Outputs, run: &RunArgs) -> Result<()> {
        let mut outputs = self.matrices;
        outputs.iter().try_for_each(|path| MatrixFormat::of(path).map(drop))?;
        for (path, extension) in [(self.archive, "npz"), (run.report.as_deref(), "json")] {
            if let Some(path) = path {
                require_extension(path, &[extension])?;
                outputs.push(path);
            }
        }
        self.plot.map(picture_format).transpose()?;
        outputs.extend(self.plot.into_iter().chain(self.model).chain(self.result));
        guard.check(&outputs)?;
        let Some(snapshots) = self.snapshots else { return Ok(()) };
        let at_risk = snapshots.at_risk(&outputs);
        outputs.extend(at_risk.iter().map(PathBuf::as_path));
        let help = "--snapshots would write it; choose another name for --output";
        guard.check(&outputs).map_err(|cause| Failure::from(cause).with_help(help))
    }
}

pub fn picture_format(path: &Path) -> Result<Format> {
    Ok(Format::ALL[require_extension(path, &Format::EXTENSIONS)?])
}
