//! Finds what parses but is probably a mistake: a row of totals, or a numeric column that was taken for text. Each
//! block is checked as it is read, and the findings are reported after the last.

use rayon::prelude::*;

use crate::columns::lookup::Selection;
use crate::error::{Error, Result, quoted};
use crate::text::{Records, number};

/// A spreadsheet rounds the total that it shows, by up to about this share.
const ROUNDING: f64 = 0.01;

/// A column that was taken for text, and that would be embedded if it held numbers.
struct MaybeNumeric {
    column: usize,
    /// Its place among the columns that are not embedded.
    position: usize,
    numbers: usize,
    words: usize,
}

pub(super) struct Checks {
    rows: usize,
    /// Of each embedded column, without its missing values.
    sums: Vec<f64>,
    maybe_numeric: Vec<MaybeNumeric>,
    /// The error to give if the latest row turns out to be the last.
    summary_row: Result<()>,
}

impl Checks {
    /// `others` are the columns that are not embedded.
    pub(super) fn new(embedded: usize, others: &[usize], may_be_numeric: impl Fn(usize) -> bool) -> Self {
        let maybe_numeric = others.iter().enumerate().filter(|(_, column)| may_be_numeric(**column));
        Self {
            rows: 0,
            sums: vec![0.0; embedded],
            maybe_numeric: maybe_numeric
                .map(|(position, &column)| MaybeNumeric { column, position, numbers: 0, words: 0 })
                .collect(),
            summary_row: Ok(()),
        }
    }

    pub(super) fn update(
        &mut self,
        records: &Records<'_>,
        starts: &[usize],
        values: &[f32],
        text: &[Vec<String>],
    ) {
        let (columns, Some(&last_start)) = (self.sums.len(), starts.last()) else { return };
        for row in values.chunks_exact(columns) {
            for (sum, &value) in self.sums.iter_mut().zip(row) {
                *sum += if value.is_nan() { 0.0 } else { f64::from(value) };
            }
        }
        for maybe_numeric in &mut self.maybe_numeric {
            let fields = &text[maybe_numeric.position];
            let numbers = fields.par_iter().filter(|field| number::is_number(field)).count();
            maybe_numeric.numbers += numbers;
            maybe_numeric.words += fields.iter().filter(|field| !number::is_missing(field)).count() - numbers;
        }
        self.rows += starts.len();
        self.summary_row = self.refuse_summary_row(records, last_start, &values[values.len() - columns..]);
    }

    /// Refuses a last row that is called a total or a mean, and is one.
    fn refuse_summary_row(&self, records: &Records<'_>, start: usize, last: &[f32]) -> Result<()> {
        let rows_above = self.rows - 1;
        for (words, divisor) in [(["sum", "total"], 1), (["mean", "average"], rows_above)] {
            let agrees = |(&sum, &value): (&f64, &f32)| {
                let above = sum - f64::from(value);
                (above - f64::from(value) * divisor as f64).abs() <= ROUNDING * above.abs()
            };
            let mut fields = records.fields(start);
            if let Some(name) =
                fields.find(|field| words.iter().any(|word| field.to_lowercase().contains(word)))
                && rows_above > 1
                && self.sums.iter().zip(last).all(agrees)
            {
                let cause = format!("the row {} is the {} of the rows above it", quoted(&name), words[0]);
                return Err(records.error(start, cause).with_help("delete the row"));
            }
        }
        Ok(())
    }

    /// The warnings, once every row has been seen.
    pub(super) fn finish(&mut self, selection: &Selection) -> Result<Vec<String>> {
        std::mem::replace(&mut self.summary_row, Ok(()))?;
        let (path, rows, mut warnings) = (selection.path.display(), self.rows, Vec::new());
        for &MaybeNumeric { column, numbers, words, .. } in &self.maybe_numeric {
            let name = selection.reference(column);
            if numbers == 0 {
                let is_empty = words == 0 && !selection.is_unnamed(column);
                warnings.extend(
                    is_empty.then(|| format!("{path}: column {name} has no values, and is not embedded")),
                );
                continue;
            }
            if numbers >= words {
                let cause = "it holds numbers, but its first rows are mostly text or empty";
                return Err(Error::new(&selection.path, cause).at(format!("column {name}")).with_help(
                    format!("name the columns to embed with --columns, or pass --exclude {name}"),
                ));
            }
            warnings.push(format!(
                "{path}: column {name} is not embedded, since only {numbers} of its {rows} values are numbers"
            ));
        }
        Ok(warnings)
    }
}
