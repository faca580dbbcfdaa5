//! What every method does around the engine: check the outputs, read the input, and write and report.

use std::io::Write;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Instant;

use nearfold::{
    Engine, Graph, Input, Matrix, MatrixView, Progress, Report, SparseMatrix, SparseView, choose_origin,
};
use nearfold_core::step::Step;
use nearfold_io::{
    Dataset, LayoutFile, MatrixFormat, Missing, NamedMatrix, Outputs, ReadOptions, RowIds, Sparse,
};
use serde_json::json;

use crate::arguments::{InputArgs, RunArgs};
use crate::console::Console;
use crate::failure::{BAD_USAGE, Failure, Result};
use crate::files::Files;
use crate::layouts::{self, numbered};
use crate::summary::summary;
use crate::{cluster, interrupt};

pub struct Job<'a> {
    pub data: Dataset,
    pub outputs: Outputs,
    /// Of `--arcsinh`, for each column, once it is applied.
    pub cofactors: Option<Vec<f32>>,
    result: Option<LayoutFile>,
    input: &'a InputArgs,
    run: &'a RunArgs,
    pub console: &'a Console,
    began: Instant,
}

impl<'a> Job<'a> {
    /// Refuses bad outputs, and then reads the data. If a shift of its columns would change nothing, those far
    /// from 0 are centred before they are rounded.
    pub fn start(
        input: &'a InputArgs,
        run: &'a RunArgs,
        files: Files<'_>,
        ignores_shift: bool,
        console: &'a Console,
    ) -> Result<Self> {
        let mut job =
            Self::open(input, run, files, console, |options| input.read(&options, console))?.introduced()?;
        if ignores_shift {
            job.subtract_origin();
        }
        Ok(job)
    }

    /// As `start`, for the distances or edge weights that `flag` announces. The engine judges their gaps.
    pub fn start_square(
        input: &'a InputArgs,
        run: &'a RunArgs,
        files: Files<'_>,
        flag: &str,
        console: &'a Console,
    ) -> Result<Self> {
        let cause = match input.options().missing {
            Missing::Mean => "a column's mean says nothing about a pair of rows",
            Missing::Drop => "the matrix would no longer be square",
            Missing::Error | Missing::Keep => {
                let read = |options| input.read(&ReadOptions { missing: Missing::Keep, ..options }, console);
                return Self::open(input, run, files, console, read)?.introduced();
            }
        };
        Err(Failure::new(BAD_USAGE, format!("--missing does not go with {flag}: {cause}")))
    }

    fn introduced(mut self) -> Result<Self> {
        self.console.note(self.data.describe());
        self.console.warn(&self.data.warnings);
        self.apply_arcsinh().map(|()| self)
    }

    /// As `start`, with the data as `read` gives it, and with nothing said of it yet.
    pub fn open(
        input: &'a InputArgs,
        run: &'a RunArgs,
        files: Files<'_>,
        console: &'a Console,
        read: impl FnOnce(ReadOptions) -> nearfold_io::Result<Dataset>,
    ) -> Result<Self> {
        let (began, outputs) = (Instant::now(), files.outputs(input));
        interrupt::watch(outputs.clone(), console.clone())?;
        let options = ReadOptions { threads: run.threads, sparse: true, ..input.options() };
        let result = files.result.map(|path| LayoutFile::new(path, &input.inputs, &options)).transpose()?;
        if let Some((file, name)) = result.as_ref().zip(files.column) {
            file.check_column(name)?;
        }
        files.check(&outputs, run)?;
        console.progress("reading", 0.0);
        Ok(Self { data: read(options)?, outputs, cofactors: None, result, input, run, console, began })
    }

    /// What `--arcsinh` gives each column, if it is there.
    pub fn given_cofactors(&self) -> Result<Option<Vec<f32>>> {
        let given = &self.input.arcsinh;
        let common =
            given.iter().rfind(|cofactor| cofactor.column.is_none()).map_or(0.0, |cofactor| cofactor.value);
        let mut cofactors = (!given.is_empty()).then(|| vec![common; self.data.columns()]);
        for cofactor in given {
            if let (Some(column), Some(cofactors)) = (&cofactor.column, &mut cofactors) {
                cofactors[self.data.find_column(column)?] = cofactor.value;
            }
        }
        Ok(cofactors)
    }

    pub fn apply_arcsinh(&mut self) -> Result<()> {
        self.cofactors = self.given_cofactors()?;
        if let Some(cofactors) = &self.cofactors {
            self.data
                .map_values(self.run.threads, |column, value| Step::arcsinh(value, cofactors[column]))?;
        }
        Ok(())
    }

    fn subtract_origin(&mut self) {
        // Only these can gain, which matters among millions of sparse columns. None is under arcsinh.
        let (data, rounded) = (&self.data, self.data.rounded_columns());
        let Some(found) = choose_origin(data.rows(), rounded.len(), |row, at| data.exact(row, rounded[at]))
        else {
            return;
        };
        let mut origin = vec![0.0; data.columns()];
        rounded.into_iter().zip(found).for_each(|(column, centre)| origin[column] = centre);
        self.data.subtract_origin(&origin);
    }

    pub fn matrix(&self) -> Result<Input<'_>> {
        Ok(match self.data.sparse() {
            Some(Sparse { offsets, indices, values, columns }) => {
                let rows = SparseView::new(offsets, indices, values, *columns)?;
                self.data.origin().map_or(Ok(rows), |origin| rows.with_origin(origin))?.into()
            }
            None => view(&self.data)?.into(),
        })
    }

    /// The data as edge weights.
    pub fn graph(&self) -> Result<Graph> {
        Ok(match self.matrix()? {
            Input::Sparse(weights) => Graph::from_matrix(weights),
            _ => Graph::from_matrix(SparseMatrix::from_dense(view(&self.data)?).view()),
        }?)
    }

    pub fn engine(&self) -> Engine {
        engine(self.run, self.console)
    }

    /// Refuses a file that does not have a row for each row of the data.
    pub fn check_rows(&self, path: &Path, rows: usize) -> Result<()> {
        if rows != self.data.rows() {
            return Err(Failure::in_file(
                path,
                format!("has {rows} rows, but the data has {}", self.data.rows()),
            ));
        }
        Ok(())
    }

    /// The layout in `path`, with its rows in the data's order.
    pub fn read_layout(&mut self, path: &Path) -> Result<Matrix> {
        let layout = layouts::read_layout(path, self.run.threads)?;
        self.warn(&layout.warnings);
        let ids = (!self.input.ignore_ids).then(|| self.ids());
        let layout = layouts::in_order(ids, (path, &layout), self.console)?;
        self.check_rows(path, layout.rows()).map(|()| layout)
    }

    pub fn ids(&self) -> RowIds<'_> {
        self.input.ids(&self.data)
    }

    pub fn warn(&mut self, warnings: &[String]) {
        self.console.warn(warnings);
        self.data.warnings.extend_from_slice(warnings);
    }

    /// Adds the data's rows to the result's file, with `values` in columns of these `names`.
    pub fn write_result(&mut self, values: &[f32], names: &[String]) -> Result<()> {
        self.console.progress("writing", 0.0);
        let file = self.result.as_mut().expect("a command that writes a result names its file");
        Ok(file.write(&self.outputs, &self.data, values, names)?)
    }

    /// Writes a result that is one whole number for each row.
    pub fn write_numbers(&mut self, numbers: &[u32], name: &str) -> Result<()> {
        self.result.iter_mut().for_each(LayoutFile::expect_whole_numbers);
        self.write_result(&Vec::from_iter(numbers.iter().map(|&number| number as f32)), &[name.into()])
    }

    /// Writes coordinates. A table has any `clusters` among its labels; a copy of the input takes them here.
    pub fn write_layout(&mut self, layout: &Matrix, stem: &str, clusters: Option<&[u32]>) -> Result<()> {
        let mut names = numbered(stem, layout.columns());
        let Some(clusters) = clusters.filter(|_| self.result.as_ref().is_some_and(LayoutFile::is_copy))
        else {
            return self.write_result(layout.values(), &names);
        };
        names.push(cluster::COLUMN.into());
        let rows = layout.values().chunks_exact(layout.columns()).zip(clusters);
        let values: Vec<_> =
            rows.flat_map(|(place, &cluster)| place.iter().copied().chain([cluster as f32])).collect();
        self.write_result(&values, &names)
    }

    pub fn write_matrix(&self, path: &Path, matrix: &NamedMatrix<'_>) -> Result<()> {
        self.console.progress("writing", 0.0);
        let format = MatrixFormat::of(path)?;
        Ok(self.outputs.stage(path, |file| matrix.write(format, file))?)
    }

    /// Gives every output its name, unless the run was interrupted.
    pub fn commit(&self) -> Result<()> {
        interrupt::check()?;
        self.outputs.commit()?;
        self.console.end_progress();
        Ok(())
    }

    /// Writes the report, commits, and prints the summary.
    pub fn finish(mut self, report: &Report) -> Result<()> {
        let report = &mut report.clone();
        report.name_columns(self.data.names().unwrap_or_default());
        if let Some(file) = self.result.take() {
            let warnings = file.finish(&self.outputs)?;
            self.warn(&warnings);
        }
        if let Some(path) = &self.run.report {
            let json = self.full_report(report);
            self.outputs.stage(path, |file| writeln!(file, "{json:#}"))?;
        }
        self.commit()?;
        self.console.warn(&report.warnings);
        self.console.note(summary(report, self.began.elapsed().as_secs_f64()));
        Ok(())
    }

    /// The engine's report, with how the input was read.
    fn full_report(&self, report: &Report) -> serde_json::Value {
        let mut json = json!(report);
        json["warnings"] = json!([&self.data.warnings[..], &report.warnings].concat());
        json["input"] = self.input_report();
        json
    }

    pub fn input_report(&self) -> serde_json::Value {
        let data = &self.data;
        json!({
            "files": self.input.inputs.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>(),
            "read_as": data.notes,
            "embedded": data.names(),
            "carried": data.carried.iter().map(|column| &column.name).collect::<Vec<_>>(),
            "labels": data.labels.as_ref().map(|column| &column.name),
            "left_out": data.left_out,
            "arcsinh": self.cofactors,
        })
    }
}

impl Drop for Job<'_> {
    /// The signal handler shares the outputs and outlives the job, so dropping them would delete nothing.
    fn drop(&mut self) {
        self.outputs.abandon(|| ());
    }
}

/// An engine that moves the progress bar and stops on Ctrl-C.
pub fn engine(run: &RunArgs, console: &Console) -> Engine {
    let console = console.clone();
    let observer = move |progress: Progress| {
        console.progress(progress.stage, progress.fraction);
        interrupt::check().map_or(ControlFlow::Break(()), ControlFlow::Continue)
    };
    Engine::new()
        .backend(run.backend)
        .threads(run.threads)
        .memory_limit(run.memory_limit)
        .device_memory_limit(run.device_memory_limit)
        .observer(observer)
}

pub fn view(data: &Dataset) -> Result<MatrixView<'_>> {
    let rows = MatrixView::new(data.values(), data.rows(), data.columns())?;
    Ok(data.origin().map_or(Ok(rows), |origin| rows.with_origin(origin))?)
}
