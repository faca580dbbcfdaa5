//! A run's data and its files, from their check to their commit.

use std::io::Write;
use std::path::Path;
use std::time::Instant;

use nearfold::{Engine, Error, Input, Matrix, Reduction, Report};
use nearfold_io::{
    Assay, Dataset, LayoutFile, MapRecord, MatrixFormat, NamedMatrix, Outputs, ReadOptions, RowIds, counted,
    thread_pool,
};
use nearfold_plot::Transform;

use crate::arguments::{InputArgs, RunArgs};
use crate::console::Console;
use crate::data::ReadData;
use crate::engine::{budget, engine, reading};
use crate::failure::{FAILED, Failure, Result, with_flags};
use crate::files::Files;
use crate::layouts::{self, CLUSTER, numbered};
use crate::{data, interrupt, report};

pub const SAME_ROWS: &str = "give the inputs, --where, --subsample and --seed of the run that wrote it";

pub struct Job<'a> {
    pub data: ReadData,
    pub outputs: Outputs,
    /// Of counts or batches. Its scores then stand for the data.
    pub reduction: Option<Reduction>,
    /// Of `--arcsinh`, for each column.
    pub(super) cofactors: Option<Vec<f32>>,
    /// Whether the data already holds the arcsinh, which is otherwise left to the engine.
    pub(super) is_arcsinh_applied: bool,
    /// What the engine does to the features. `None` unless the data is rows.
    pub(super) transform: Option<Transform>,
    /// Whether FCS files were compensated because a model needs that.
    pub(super) is_compensated_for_model: bool,
    result: Option<LayoutFile>,
    pub input: &'a InputArgs,
    pub run: &'a RunArgs,
    pub console: &'a Console,
    began: Instant,
}

impl<'a> Job<'a> {
    /// Refuses bad outputs, and then takes the data as `read` gives it.
    pub fn open(
        input: &'a InputArgs,
        run: &'a RunArgs,
        files: Files<'_>,
        console: &'a Console,
        read: impl FnOnce(ReadOptions) -> nearfold_io::Result<Dataset>,
    ) -> Result<Self> {
        let (began, outputs) = (Instant::now(), files.outputs(input));
        interrupt::watch(outputs.clone(), console.clone())?;
        let seed = run.seed.unwrap_or_default();
        let mut options = ReadOptions { threads: run.threads, sparse: true, seed, ..input.options() };
        (options.budget, options.progress) = (budget(run)?, reading(console));
        let mut result =
            files.result.map(|path| LayoutFile::new(path, &input.inputs, &options)).transpose()?;
        if let Some((file, name)) = result.as_ref().zip(files.column) {
            file.check_column(name)?;
        }
        let is_array = |path| MatrixFormat::of(path).is_ok_and(|format| format == MatrixFormat::Npy);
        let lacks_ids = files.archive.is_some() || files.result.is_some_and(is_array);
        files.check(&outputs, run)?;
        result.iter_mut().try_for_each(|file| file.begin(&outputs))?;
        console.progress("reading", 0.0);
        options.all_annotations = result.as_ref().is_some_and(LayoutFile::needs_all_annotations);
        let is_chosen = options.chooses_rows();
        let mut data = read(options).map_err(interrupt::or)?;
        if lacks_ids && data.is_counts && !is_chosen && !data.dropped.is_empty() {
            let rows = counted(data.dropped.len(), "empty row");
            data.warnings.push(format!(
                "the output lacks {rows} of the input, and an array has no ids to show which; a table has them"
            ));
        }
        data.changes.iter().for_each(|change| console.note(change));
        Ok(Self {
            data: ReadData(data),
            outputs,
            reduction: None,
            cofactors: None,
            is_arcsinh_applied: false,
            transform: None,
            is_compensated_for_model: false,
            result,
            input,
            run,
            console,
            began,
        })
    }

    pub fn matrix(&self) -> Result<Input<'_>> {
        self.reduction
            .as_ref()
            .map_or_else(|| data::matrix(&self.data), |reduction| Ok(reduction.scores().into()))
    }

    pub fn engine(&self) -> Engine {
        let scores = self.reduction.as_ref().map_or(0, |reduction| size_of_val(reduction.scores().values()));
        engine(self.run, self.console, None).input_bytes(self.data.held_bytes() + scores as u64)
    }

    /// Runs `work` on as many threads as the flags allow.
    pub fn on_threads<T: Send>(&self, work: impl FnOnce() -> T + Send) -> Result<T> {
        Ok(thread_pool(&self.input.inputs[0], self.run.threads)?.install(work))
    }

    /// The engine's error, with a place in the data named as the readers name it. The data follows so many `earlier`
    /// rows of the input.
    pub fn locate(&self, error: Error, earlier: usize) -> Failure {
        let Error::Negative { row, column } = error else { return error.into() };
        let (row, column) = (earlier + self.data.input_row(row) + 1, self.data.reference(column));
        let cause = format!("the value is negative, but {}", Error::NEEDS_NON_NEGATIVE);
        Failure::new(FAILED, format!("row {row}, column {column} (counting from 1): {cause}"))
            .with_help("choose another --metric, or leave the column out with --exclude")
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

    /// Whether a file with this checksum of its `dropped` rows is of another choice from the input than the data is.
    pub fn has_other_rows(&self, dropped: Option<u32>) -> bool {
        dropped.zip(MapRecord::checksum(&self.data.dropped)).is_some_and(|(theirs, ours)| theirs != ours)
    }

    /// The layout in `path`, with its rows in the data's order.
    pub fn read_layout(&mut self, path: &Path) -> Result<Matrix> {
        let layout = layouts::read_layout(path, self.run.threads)?;
        self.warn(&layout.warnings);
        let ids = (!self.input.ignore_ids).then(|| self.ids());
        // The events of an FCS file have no ids that would show it.
        let theirs =
            layout.map.as_ref().filter(|_| layout.assay != Assay::Unknown).and_then(|map| map.dropped);
        if ids.is_some() && self.has_other_rows(theirs) {
            return Err(
                Failure::in_file(path, "its events are not those that are chosen here").with_help(SAME_ROWS)
            );
        }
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

    pub fn takes_analysis(&self) -> bool {
        self.result.as_ref().is_some_and(LayoutFile::takes_analysis)
    }

    pub fn result(&mut self) -> &mut LayoutFile {
        self.result.as_mut().expect("a command that writes a result names its file")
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

    /// Writes coordinates. A table already has any `clusters` as its labels; a copy of the input gets them as a column.
    pub fn write_layout(&mut self, layout: &Matrix, stem: &str, clusters: Option<&[u32]>) -> Result<()> {
        self.record_map(stem)?;
        let mut names = numbered(stem, layout.columns());
        let Some(clusters) = clusters.filter(|_| self.result.as_ref().is_some_and(LayoutFile::is_copy))
        else {
            return self.write_result(layout.values(), &names);
        };
        names.push(CLUSTER.into());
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

    /// Moves every output from its temporary file into place, unless the run was interrupted.
    pub fn commit(&self) -> Result<()> {
        interrupt::check()?;
        self.outputs.commit()?;
        self.console.end_progress();
        Ok(())
    }

    /// Writes the report, commits, and prints the summary.
    pub fn finish(mut self, report: &Report) -> Result<()> {
        let report =
            &mut self.reduction.take().map_or_else(|| report.clone(), |earlier| earlier.report_with(report));
        report.name_columns(self.data.names().unwrap_or_default());
        if let Some(file) = self.result.take() {
            let warnings = file.finish(&self.outputs)?;
            self.warn(&warnings);
        }
        if let Some(path) = &self.run.report {
            let mut json = report::to_json(report, &self.data.warnings);
            json["input"] = self.input_report();
            self.outputs.stage(path, |file| writeln!(file, "{json:#}"))?;
        }
        self.commit()?;
        self.console
            .warn(&Vec::from_iter(report.warnings.iter().map(|warning| with_flags(&warning.to_string()))));
        report::sharding(report).into_iter().for_each(|line| self.console.note(line));
        self.console.note(report::summary(report, self.began.elapsed().as_secs_f64()));
        Ok(())
    }

    pub fn cofactors(&self) -> Option<&[f32]> {
        self.cofactors.as_deref()
    }

    pub fn input_report(&self) -> serde_json::Value {
        report::input(self.input, &self.data, self.cofactors())
    }
}

impl Drop for Job<'_> {
    /// The signal handler shares the outputs and outlives the job, so dropping them would delete nothing.
    fn drop(&mut self) {
        self.outputs.abandon(|| ());
    }
}
