//! Keeps the rows that meet every condition of `--where`.
//!
//! A condition is tested on text. A column of the matrix is first copied to a hidden carried column, which is done
//! before the columns are chosen, so that it need not be embedded.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rayon::prelude::*;

use super::counts;
use crate::columns::lookup::Selection;
use crate::condition::{Condition, Notation};
use crate::data::{ColumnType, Dataset, MIN_RESIDUAL_ENTRY, TextColumn};
use crate::error::{Error, Result, counted, listed, near_choices, quoted};
use crate::options::SAMPLE_COLUMN;
use crate::request::Request;
use crate::text::number::{DecimalMark, readings};

/// No file's column starts with it.
const HIDDEN: char = '\0';

/// The distinct values of a column that are remembered for a message.
const REMEMBERED: usize = 1000;

pub(crate) fn is_hidden(name: &str) -> bool {
    name.starts_with(HIDDEN)
}

fn hidden(name: &str) -> String {
    format!("{HIDDEN}{name}")
}

/// Copies the columns of the matrix that the conditions name. If `is_whole`, the matrix has all of the file's columns,
/// so that a number can name one.
pub(crate) fn copy_tested_columns(request: &Request, dataset: &mut Dataset, is_whole: bool) -> Result<()> {
    for Condition { column: wanted, .. } in &request.options.conditions {
        let name = hidden(wanted);
        if dataset.text().iter().any(|text| text.name == name || text.name == *wanted) {
            continue;
        }
        let selection = Selection::of(request, dataset);
        let is_number =
            is_whole && wanted.parse().is_ok_and(|number| (1..=dataset.columns).contains(&number));
        if is_number || !selection.named(wanted).is_empty() {
            copy(dataset, selection.find(wanted)?, name)?;
        }
    }
    Ok(())
}

/// The same for features that are not `kept`, such as antibodies. A name that a kept gene has too means the gene.
pub(crate) fn copy_other_features(request: &Request, dataset: &mut Dataset, kept: &[usize]) -> Result<()> {
    for Condition { column: wanted, .. } in &request.options.conditions {
        let selection = Selection::of(request, dataset);
        let named = selection.named(wanted);
        if !named.is_empty() && !named.iter().any(|column| kept.contains(column)) {
            copy(dataset, selection.find(wanted)?, hidden(wanted))?;
        }
    }
    Ok(())
}

fn copy(dataset: &mut Dataset, column: usize, name: String) -> Result<()> {
    let mut cells = dataset.column_text(column);
    // Only a loaded matrix has the digits that rounding took from large values.
    let is_large = |cell: &String| cell.parse().is_ok_and(|value: f32| value.abs() >= MIN_RESIDUAL_ENTRY);
    if dataset.is_streamed() && cells.iter().any(is_large) && !counts::has_small_counts(dataset)? {
        dataset.load()?;
        cells = dataset.column_text(column);
    }
    dataset.carried.push(TextColumn { name, cells });
    Ok(())
}

/// What one condition has met in all inputs so far.
struct Seen {
    /// The rows that meet it.
    rows: usize,
    /// Whether each of its values has occurred.
    has_value: Vec<bool>,
    values: BTreeSet<String>,
    /// The least and the greatest number.
    range: Option<(f64, f64)>,
}

pub(crate) struct Filter {
    conditions: Vec<(Condition, Seen)>,
    /// For each sample that no condition leaves out as a whole, whether any of its rows is kept.
    samples: BTreeMap<String, bool>,
    kept: usize,
    pub(crate) dropped: usize,
}

impl Filter {
    pub(crate) fn new(conditions: &[Condition]) -> Self {
        let unseen = |condition: &Condition| {
            let has_value = vec![condition.needs_numbers(); condition.values.len()];
            (condition.clone(), Seen { rows: 0, has_value, values: BTreeSet::new(), range: None })
        };
        Self {
            conditions: conditions.iter().map(unseen).collect(),
            samples: BTreeMap::new(),
            kept: 0,
            dropped: 0,
        }
    }

    pub(crate) fn apply(&mut self, request: &Request, dataset: &mut Dataset) -> Result<()> {
        if self.conditions.is_empty() {
            return Ok(());
        }
        let mut is_kept = vec![true; dataset.rows];
        let mut tested = Vec::new();
        for (condition, seen) in &mut self.conditions {
            let column = tested_column(request, dataset, &condition.column)?;
            let (cells, notation) = (&column.cells, notation(dataset, column));
            let holds: Vec<_> = cells.par_iter().map(|cell| condition.holds(cell, notation)).collect();
            if let Some(row) = holds.iter().position(Option::is_none) {
                let kind = if condition.compares_dates() { "dates written as 2024-06-01" } else { "numbers" };
                let cause =
                    format!("--where {condition} compares {kind}, but {} is not one", quoted(&cells[row]));
                let place =
                    format!("row {}, column {}", dataset.input_row(row) + 1, quoted(&condition.column));
                return Err(request.error(cause).at(place).with_help("compare text with = or !=").usage());
            }
            is_kept.iter_mut().zip(&holds).for_each(|(is_kept, holds)| *is_kept &= *holds == Some(true));
            seen.rows += holds.iter().filter(|holds| **holds == Some(true)).count();
            seen.update(condition, cells, notation);
            tested.push((cells, holds));
        }
        let mut first = 0;
        for run in
            dataset.find_text(SAMPLE_COLUMN).iter().flat_map(|column| column.cells.chunk_by(|a, b| a == b))
        {
            let rows = first..first + run.len();
            // A condition on what all its rows share, such as the donor, is meant to drop the sample.
            let is_meant = tested.iter().any(|(cells, holds)| {
                holds[first] == Some(false) && cells[rows.clone()].iter().all(|cell| *cell == cells[first])
            });
            if !is_meant {
                *self.samples.entry(run[0].clone()).or_default() |= is_kept[rows.clone()].contains(&true);
            }
            first = rows.end;
        }
        dataset.carried.retain(|column| !is_hidden(&column.name));
        self.dropped += dataset.keep_rows(|row| is_kept[row])?;
        self.kept += dataset.rows;
        Ok(())
    }

    /// Says how many rows were kept, and which values never occurred. It is an error if no row is left.
    pub(crate) fn report(&self, path: &Path, dataset: &mut Dataset) -> Result<()> {
        if self.kept + self.dropped == 0 {
            return Ok(());
        }
        let all =
            Vec::from_iter(self.conditions.iter().map(|(condition, _)| condition.to_string())).join(" and ");
        if self.kept == 0 {
            let each =
                self.conditions.iter().map(|(condition, seen)| format!("{} for {condition}", seen.rows));
            let help = match self.conditions.iter().find(|(_, seen)| seen.rows == 0) {
                Some((condition, seen)) => seen.describe(condition, &condition.values[0].text),
                None => format!(
                    "a row must meet all conditions; alone, they keep {}",
                    Vec::from_iter(each).join(", ")
                ),
            };
            let cause = format!("none of the {} has {all}", counted(self.dropped, "row"));
            return Err(Error::new(path, cause).with_help(help));
        }
        for (condition, seen) in &self.conditions {
            for (value, _) in
                condition.values.iter().zip(&seen.has_value).filter(|(_, has_value)| !**has_value)
            {
                let (wanted, found) = (quoted(&value.text), seen.describe(condition, &value.text));
                dataset.warnings.push(format!("--where {condition}: no row has the value {wanted}; {found}"));
            }
        }
        let emptied = Vec::from_iter(
            self.samples.iter().filter(|(_, is_kept)| !**is_kept).map(|(name, _)| name.clone()),
        );
        if !emptied.is_empty() {
            let count = counted(emptied.len(), "sample");
            dataset.warnings.push(format!("--where leaves no row of {count}: {}", listed(&emptied)));
        }
        let rows = counted(self.kept + self.dropped, "row");
        dataset.changes.push(format!("kept {} of {rows}, where {all}", self.kept));
        Ok(())
    }
}

impl Seen {
    fn update(&mut self, condition: &Condition, cells: &[String], notation: Notation) {
        for (value, has_value) in self.has_value.iter_mut().enumerate() {
            *has_value =
                *has_value || cells.par_iter().any(|cell| condition.has_value(value, cell, notation));
        }
        if self.rows > 0 && !self.has_value.contains(&false) {
            return;
        }
        for cell in cells {
            if self.values.len() < REMEMBERED && !self.values.contains(cell) {
                self.values.insert(cell.clone());
            }
            if let Some(number) = notation.number(cell).filter(|number| number.is_finite()) {
                let (least, most) = self.range.unwrap_or((number, number));
                self.range = Some((least.min(number), most.max(number)));
            }
        }
    }

    /// What the column holds in place of the `wanted` value.
    fn describe(&self, condition: &Condition, wanted: &str) -> String {
        let column = quoted(&condition.column);
        match self.range.filter(|_| condition.needs_numbers() || self.values.len() == REMEMBERED) {
            Some((least, most)) => format!("{column} runs from {least} to {most}"),
            None => {
                format!("{column} has {}", near_choices(wanted, &Vec::from_iter(self.values.iter().cloned())))
            }
        }
    }
}

/// Copies from the matrix have decimal points, and so has metadata.
fn notation(dataset: &Dataset, column: &TextColumn) -> Notation {
    if is_hidden(&column.name) || dataset.added.contains(&column.name) {
        return Notation::Numbers(DecimalMark::Point);
    }
    if dataset.types.get(&column.name) == Some(&ColumnType::Text) {
        return Notation::Text;
    }
    let needs_comma = |cell: &String| cell.contains(',') && matches!(readings(cell), [None, Some(_)]);
    match column.cells.par_iter().any(needs_comma) {
        true => Notation::Numbers(DecimalMark::Comma),
        false => Notation::Numbers(dataset.decimal.unwrap_or(DecimalMark::Point)),
    }
}

fn tested_column<'a>(request: &Request, dataset: &'a Dataset, wanted: &str) -> Result<&'a TextColumn> {
    let (text, copy) = (dataset.text(), hidden(wanted));
    let found = (text.iter().find(|column| column.name == wanted))
        .or_else(|| text.iter().find(|column| column.name == copy))
        .or_else(|| text.iter().find(|column| column.name.to_lowercase() == wanted.to_lowercase()));
    found.copied().ok_or_else(|| {
        if dataset.left_out.iter().any(|name| name.eq_ignore_ascii_case(wanted)) {
            let cause = format!(
                "--where cannot test the column {}, which holds neither numbers nor text",
                quoted(wanted)
            );
            return request.error(cause).with_help("save it as a column with one value in each row").usage();
        }
        let carried = text.iter().map(|column| &column.name).filter(|name| !is_hidden(name));
        let names = carried.chain(dataset.names().unwrap_or_default()).chain(&dataset.left_out);
        let help = match &Vec::from_iter(names.cloned())[..] {
            [] => format!("the columns have no names; use a number from 1 to {}", dataset.columns),
            names => format!("it has {}", near_choices(wanted, names)),
        };
        request.error(format!("there is no column {} for --where", quoted(wanted))).with_help(help).usage()
    })
}
