//! Reads the data as its content requires, and gives it its arcsinh or its reduction.

use nearfold::{Metric, SearchOptions, choose_origin};
use nearfold_io::{Counts, Missing, ReadOptions};
use nearfold_plot::Transform;

use super::hints;
use super::state::Job;
use crate::arguments::{CellArgs, InputArgs, RunArgs};
use crate::console::Console;
use crate::failure::{BAD_USAGE, Failure, Result};
use crate::files::Files;
use crate::scale::cofactors_or_default;
use crate::{data, reduction};

/// What the input holds.
#[derive(Clone, Copy)]
pub enum Content {
    /// Rows of data. If adding a constant to a column changes no result, columns far from 0 are centred.
    Rows { ignores_shift: bool, metric: Metric },
    /// The distances or edge weights that this flag announces.
    Square(&'static str),
}

impl Content {
    /// Rows that will be compared in this way.
    pub fn rows(search: &SearchOptions) -> Self {
        Self::Rows { ignores_shift: search.ignores_shift(), metric: search.chosen_metric() }
    }
}

impl<'a> Job<'a> {
    /// Refuses bad outputs, and then reads and describes the data.
    pub fn start(
        (input, cells): (&'a InputArgs, &CellArgs),
        run: &'a RunArgs,
        files: Files<'_>,
        content: Content,
        console: &'a Console,
    ) -> Result<Self> {
        if let Content::Square(flag) = content
            && input.options().chooses_rows()
        {
            let cause = format!(
                "--where and --subsample do not go with {flag}: the matrix would no longer be square"
            );
            return Err(Failure::new(BAD_USAGE, cause));
        }
        let missing = missing_values(content, input.options().missing)?;
        let booleans = matches!(content, Content::Rows { metric, .. } if metric.counts_columns());
        let (counts, carry) = (counts(content, input, cells.counts.reading()), cells.batch.clone());
        let streamed = counts != Counts::Never;
        let read = |options| {
            input.read(&ReadOptions { missing, booleans, counts, carry, streamed, ..options }, console)
        };
        let mut job = Self::open(input, run, files, console, read)?;
        console.note(job.data.describe());
        console.warn(&job.data.warnings);
        match content {
            Content::Rows { ignores_shift, .. } => {
                let batches = hints::lost_correction(&job.data).filter(|_| cells.batch.is_empty());
                let counts = if counts == Counts::Detect { hints::possible_counts(&job.data)? } else { None };
                job.warn(&Vec::from_iter(batches.into_iter().chain(counts)));
                job.cofactors = match booleans || job.data.is_counts {
                    true => data::cofactors(&job.data, &input.arcsinh)?,
                    false => cofactors_or_default(&job.data, &input.arcsinh, console)?,
                };
                job.cofactors.take_if(|cofactors| cofactors.iter().all(|&cofactor| cofactor == 0.0));
                job.transform = Some(job.cofactors.clone().map_or(Transform::None, Transform::Arcsinh));
                if ignores_shift && !job.data.is_counts {
                    job.data.centre(job.cofactors.as_deref(), |rows, columns, value| {
                        choose_origin(rows, columns, value)
                    })?;
                }
            }
            // The engine preprocesses only rows.
            Content::Square(_) => job.apply_arcsinh()?,
        }
        Ok(job)
    }

    /// Applies `--arcsinh` to the data itself, where the engine will not.
    pub fn apply_arcsinh(&mut self) -> Result<()> {
        self.apply(data::cofactors(&self.data, &self.input.arcsinh)?)
    }

    /// The same, with the default for cytometry.
    pub fn apply_arcsinh_or_default(&mut self) -> Result<()> {
        self.apply(cofactors_or_default(&self.data, &self.input.arcsinh, self.console)?)
    }

    fn apply(&mut self, cofactors: Option<Vec<f32>>) -> Result<()> {
        (self.cofactors, self.is_arcsinh_applied) = (cofactors, true);
        if let Some(cofactors) = &self.cofactors {
            self.data
                .map_values(self.run.threads, |column, value| nearfold::arcsinh(value, cofactors[column]))?;
        }
        Ok(())
    }

    /// The engine's option `arcsinh`.
    pub fn arcsinh(&self) -> Option<Vec<f32>> {
        self.cofactors.clone().filter(|_| !self.is_arcsinh_applied)
    }

    /// Reduces counts and corrects batches, if there are any. Returns the `search` options for the
    /// [`matrix`](Self::matrix) as it then is.
    pub fn prepare(&mut self, cells: &CellArgs, search: SearchOptions) -> Result<SearchOptions> {
        if cells.applies(self.data.is_counts)? {
            return self.reduce(cells, search);
        }
        if search.chosen_metric().takes_coordinates() && search.clone().pca(None) == search {
            hints::unreduced_genes(&self.data).into_iter().for_each(|hint| self.console.note(hint));
        }
        Ok(search.arcsinh(self.arcsinh()))
    }

    /// The same, even without counts or batches.
    pub fn reduce(&mut self, cells: &CellArgs, search: SearchOptions) -> Result<SearchOptions> {
        let options = cells.options.0.clone().counts(self.data.is_counts).seed(self.run.seed);
        let (search, batches) =
            (search.arcsinh(self.arcsinh()), reduction::batches(&self.data, &cells.batch)?);
        let found = reduction::with_raw_data(&self.data, &batches, |data| {
            self.engine().reduce(data, &options, &search)
        })??;
        reduction::describe(found.report()).into_iter().for_each(|line| self.console.note(line));
        self.transform = found.target_sum().map(Transform::Counts).or(self.transform.take());
        self.reduction = Some(found);
        Ok(search.after_reduction())
    }
}

/// Counts are not looked for where another flag says what the values are.
fn counts(content: Content, input: &InputArgs, asked: Counts) -> Counts {
    let takes_counts = matches!(content, Content::Rows { metric, .. } if metric.takes_coordinates())
        && input.arcsinh.iter().all(|cofactor| cofactor.value == 0.0);
    if asked == Counts::Detect && !takes_counts { Counts::Never } else { asked }
}

/// A square matrix keeps its missing values for the engine to judge, since one triangle may be blank.
fn missing_values(content: Content, asked: Missing) -> Result<Missing> {
    let flag = match content {
        Content::Rows { metric, .. } if asked == Missing::Mean && metric.counts_columns() => {
            let cause = "a column's mean would count as a value of its own";
            let failure = Failure::new(
                BAD_USAGE,
                format!("--missing mean does not go with --metric {metric}: {cause}"),
            );
            return Err(failure.with_help("use --missing drop, or fill the values in first"));
        }
        Content::Rows { .. } => return Ok(asked),
        Content::Square(flag) => flag,
    };
    let cause = match asked {
        Missing::Error | Missing::Keep => return Ok(Missing::Keep),
        Missing::Mean => "a column's mean says nothing about a pair of rows",
        Missing::Drop => "the matrix would no longer be square",
    };
    Err(Failure::new(BAD_USAGE, format!("--missing does not go with {flag}: {cause}")))
}
