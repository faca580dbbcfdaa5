//! A call's data, options and report. Where counts are reduced or batches corrected, the scores stand for the data.

use nearfold::{Engine, Options, RawData, ReduceOptions, Reduction, Report, Result, SearchOptions};
use serde_json::json;

use crate::arguments::Arguments;
use crate::inputs::{Source, Table};
use crate::values::{Output, Value};
use crate::{labels, options};

/// The options of a search that a reduction takes over.
const STEPS: &[&str] = &["arcsinh", "standardize", "pca"];

pub struct Job<'a> {
    given: Arguments<'a>,
    pub reduction: Option<Reduction>,
}

impl<'a> Job<'a> {
    /// Reduces the data, if it is counts or has batches, or if that is `needed` for another reason.
    pub fn start(engine: &Engine, given: Arguments<'a>, needed: bool) -> Result<Self> {
        let (options, batches) = (options::parse::<ReduceOptions>(given)?, labels::read(given, "batch")?);
        if !options.applies(!batches.is_empty())? && !needed {
            return Ok(Self { given, reduction: None });
        }
        let search = options::parse::<SearchOptions>(given)?;
        let table = match given.find("source") {
            Some(source) => Arguments::new(source).require("data")?,
            None => given.require("x")?,
        };
        let is_counts = given.get("counts")? == Some(true);
        let table = Table::data(table, !is_counts && search.ignores_shift())?;
        let marks = if let Some(Value::Flags(marks)) = given.find("marks") { &marks[..] } else { &[] };
        let data = RawData::new(table.view()).batches(&batches).variable_genes(marks);
        Ok(Self { given, reduction: Some(engine.reduce(data, &options, &search)?) })
    }

    pub fn options<T: Options>(&self) -> Result<T> {
        options::parse_without(self.given, if self.reduction.is_some() { STEPS } else { &[] })
    }

    pub fn data(&self) -> Result<Table> {
        self.scores().map_or_else(|| Table::data(self.given.require("x")?, self.may_shift()?), Ok)
    }

    pub fn source(&self) -> Result<Source> {
        Source::read(self.given.require("source")?, self.scores(), self.may_shift()?)
    }

    fn scores(&self) -> Option<Table> {
        self.reduction.as_ref().map(|reduction| reduction.scores().clone().into())
    }

    fn may_shift(&self) -> Result<bool> {
        Ok(options::parse::<SearchOptions>(self.given)?.ignores_shift())
    }

    /// The report of a call on the [`data`](Self::data) or [`source`](Self::source), after that of any reduction.
    pub fn report(&self, later: &Report) -> (&'static str, Output) {
        let both = self.reduction.as_ref().map(|reduction| reduction.report_with(later));
        report(both.as_ref().unwrap_or(later), self.given)
    }
}

/// The report, with R's names for the columns.
pub fn report(report: &Report, given: Arguments<'_>) -> (&'static str, Output) {
    let mut report = report.clone();
    if let Some(column) = report.dominant_column {
        let numbered = || (1..=column + 1).map(|number| format!("x[, {number}]")).collect();
        let names = given.require::<&[String]>("column_names").ok().filter(|names| !names[column].is_empty());
        report.name_columns(&names.map_or_else(numbered, <[String]>::to_vec));
    }
    ("report", json!(report).into())
}
