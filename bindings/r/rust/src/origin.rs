//! Subtracts an origin from columns far from 0, such as times, so that `f32` keeps their differences.

use nearfold::{Result, choose_origin};

use crate::arguments::{Argument, Arguments, real};
use crate::values::Value;

/// A sparse column with an origin is stored in full, so it must have an entry in one of every so many rows.
const SPARSEST: usize = 8;

/// The origin of a described table; `None` for ordinary data.
pub fn choose(table: Arguments<'_>) -> Result<Option<Vec<f64>>> {
    let (rows, columns): (usize, usize) = (table.require("rows")?, table.require("columns")?);
    let mut origin = match (table.require("form")?, table.value("values")) {
        ("sparse", Value::Reals(values)) => Compressed::new(table, values)?.origin(columns),
        (_, Value::Reals(values)) => choose_origin(rows, columns, |row, column| values[column * rows + row]),
        (_, Value::Integers(values)) => {
            choose_origin(rows, columns, |row, column| real(values[column * rows + row]))
        }
        _ => unreachable!("the package passes numbers"),
    };
    // Arcsinh needs the raw values. There is one cofactor, or one for each column.
    let cofactors = table.find("cofactors").and_then(Vec::<f64>::read).unwrap_or_default();
    for (centre, _) in origin.iter_mut().flatten().zip(cofactors.iter().cycle()).filter(|pair| *pair.1 != 0.0)
    {
        *centre = 0.0;
    }
    Ok(origin.filter(|origin| origin.iter().any(|&centre| centre != 0.0)))
}

/// A sparse table's rows, as R holds them.
pub struct Compressed<'a> {
    offsets: &'a [i32],
    indices: &'a [i32],
    values: &'a [f64],
}

impl<'a> Compressed<'a> {
    pub fn new(table: Arguments<'a>, values: &'a [f64]) -> Result<Self> {
        Ok(Self { offsets: table.require("offsets")?, indices: table.require("indices")?, values })
    }

    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    fn span(&self, row: usize) -> std::ops::Range<usize> {
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }

    fn get(&self, row: usize, column: usize) -> f64 {
        let span = self.span(row);
        self.indices[span.clone()].binary_search(&(column as i32)).map_or(0.0, |at| self.values[span][at])
    }

    fn origin(&self, columns: usize) -> Option<Vec<f64>> {
        let mut counts = vec![0u32; columns];
        self.indices.iter().for_each(|&column| counts[column as usize] += 1);
        let full: Vec<_> = (0..columns).filter(|&at| SPARSEST * counts[at] as usize >= self.rows()).collect();
        let found = choose_origin(self.rows(), full.len(), |row, at| self.get(row, full[at]))?;
        let mut origin = vec![0.0; columns];
        full.into_iter().zip(found).for_each(|(column, centre)| origin[column] = centre);
        Some(origin)
    }

    /// Replaces `entries` with those of a row, minus the origin of the `far` columns.
    pub fn shifted(&self, row: usize, far: &[(usize, f64)], entries: &mut Vec<(usize, f64)>) {
        entries.clear();
        entries.extend(far.iter().map(|&(column, centre)| (column, self.get(row, column) - centre)));
        entries.extend(self.span(row).map(|at| (self.indices[at] as usize, self.values[at])));
        if !far.is_empty() {
            // The sort is stable, so a shifted entry is the one that stays.
            entries.sort_by_key(|entry| entry.0);
            entries.dedup_by_key(|entry| entry.0);
        }
    }
}
