//! Turns the input into the table that is searched: standardised, within range, and unit rows where needed.
//!
//! Ordinary data under a Euclidean, Manhattan or inner-product metric is left as it is, without a copy.

use crate::backend::{ColumnMap, ColumnStats, Tables};
use crate::{Matrix, MatrixView, Measure, Metric, Result};

/// Columns spread over `1 / SAFE_RANGE ..= SAFE_RANGE` have squares and sums of squares that `f32` holds.
const SAFE_RANGE: f64 = (1u64 << 40) as f64;
/// Below this spread, the squares of the small differences between neighbours approach underflow.
const SAFE_SPREAD: f64 = 1.0 / (1u64 << 30) as f64;

/// One step from an input row to the row that is searched. A model repeats them on new rows.
#[derive(Debug, Clone, PartialEq)]
pub enum Step {
    /// `asinh(x / cofactor)`, with a cofactor for each column. A column whose cofactor is 0 stays as it is.
    Arcsinh(Vec<f32>),
    Columns(ColumnMap),
    /// The mapped row times `basis`.
    Project {
        map: ColumnMap,
        basis: Matrix,
    },
    /// See [`Tables::unit_rows`].
    UnitRows {
        centre: bool,
    },
}

impl Step {
    /// One value of [`Step::Arcsinh`].
    #[inline]
    pub fn arcsinh(value: f32, cofactor: f32) -> f32 {
        if cofactor == 0.0 { value } else { (f64::from(value) / f64::from(cofactor)).asinh() as f32 }
    }
}

/// A table with its statistics.
pub struct Prepared<'a, B: Tables> {
    pub table: B::Table<'a>,
    pub stats: ColumnStats,
    /// A length in the table, times this, is a length in the input.
    pub unit: f64,
    /// What made the table from the input.
    pub steps: Vec<Step>,
}

impl<'a, B: Tables> Prepared<'a, B> {
    /// Loads the input and checks that it is finite.
    pub fn load(backend: &B, input: MatrixView<'a>, warnings: &mut Vec<String>) -> Result<Self> {
        Self::checked(backend, backend.load(input)?, warnings)
    }

    /// The same, for input that is a table already.
    pub fn checked(backend: &B, table: B::Table<'a>, warnings: &mut Vec<String>) -> Result<Self> {
        let (stats, (rows, columns)) = (backend.column_stats(&table)?, backend.shape(&table));
        warn_if_constant(&stats, rows, warnings);
        // Centring subtracts in `f32`, which a column wider than its range would overflow.
        let too_wide = stats.max.iter().zip(&stats.min).any(|(max, min)| (max - min).is_infinite());
        let loaded = Self { table, stats, unit: 1.0, steps: Vec::new() };
        if too_wide { loaded.mapped(backend, scaling_map(0.5, columns), 2.0) } else { Ok(loaded) }
    }

    /// A computed matrix, in which a length times `unit` is a length in the input.
    pub fn adopt(backend: &B, matrix: B::Dense, unit: f64) -> Result<Self> {
        let table = backend.adopt(matrix);
        Ok(Self { stats: backend.column_stats(&table)?, table, unit, steps: Vec::new() })
    }

    /// Records that `steps`, and then `last`, made this table.
    #[must_use]
    pub fn made_by(self, mut steps: Vec<Step>, last: Step) -> Self {
        steps.push(last);
        Self { steps, ..self }
    }

    fn mapped(self, backend: &B, map: ColumnMap, unit: f64) -> Result<Self> {
        let table = Self::adopt(backend, backend.map_columns(&self.table, &map)?, unit)?;
        Ok(table.made_by(self.steps, Step::Columns(map)))
    }

    /// Centres each column and scales it to unit variance.
    pub fn standardized(self, backend: &B, warnings: &mut Vec<String>) -> Result<Self> {
        let mean = means(&self.stats);
        self.standardized_around(backend, mean, warnings)
    }

    /// The same, with `centre` in place of the mean.
    pub fn standardized_around(
        self,
        backend: &B,
        centre: Vec<f32>,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let map = ColumnMap { offset: centre, ..standardizing_map(&self.stats, warnings) };
        self.mapped(backend, map, 1.0)
    }

    /// The table on which `Measure::of(metric)` gives `metric`.
    pub fn for_metric(self, backend: &B, metric: Metric, warnings: &mut Vec<String>) -> Result<Self> {
        if Measure::of(metric) != Measure::HalfSquared {
            return self.within_range(backend, metric != Metric::InnerProduct);
        }
        let centre = metric == Metric::Correlation;
        let (rows, flat) = backend.unit_rows(&self.table, centre)?;
        warn_of_flat_rows(flat, metric, warnings);
        Ok(Self::adopt(backend, rows, 1.0)?.made_by(self.steps, Step::UnitRows { centre }))
    }

    /// Rescales by a power of two, which loses nothing, if squares would overflow or underflow.
    fn within_range(self, backend: &B, may_shift: bool) -> Result<Self> {
        let Some(scale) = rescaling(&self.stats, may_shift) else { return Ok(self) };
        // A constant column adds nothing to a distance, and might overflow when scaled up.
        let constant = |(&min, &max): (&f32, &f32)| if may_shift && min == max { min } else { 0.0 };
        let offset: Vec<f32> = self.stats.min.iter().zip(&self.stats.max).map(constant).collect();
        let map = ColumnMap { scale: vec![scale; offset.len()], offset };
        let unit = self.unit / f64::from(scale);
        self.mapped(backend, map, unit)
    }
}

/// The factor that brings a table within the safe range, unless it is there.
pub fn rescaling(stats: &ColumnStats, may_shift: bool) -> Option<f32> {
    let columns = stats.min.iter().zip(&stats.max).map(|(&min, &max)| (f64::from(min), f64::from(max)));
    let extent = |(min, max): (f64, f64)| if may_shift { max - min } else { max.abs().max(min.abs()) };
    let widest = columns.map(extent).fold(0.0, f64::max);
    // Aim high in the safe range: a far outlier may be what sets the width.
    (widest != 0.0 && !(SAFE_SPREAD..=SAFE_RANGE).contains(&widest))
        .then(|| power_of_two(if widest > 1.0 { SAFE_RANGE / 2.0 / widest } else { 1.0 / widest }))
}

pub fn warn_if_constant(stats: &ColumnStats, rows: usize, warnings: &mut Vec<String>) {
    if rows > 1 && stats.min == stats.max {
        warnings.push("every row is the same, so the result says nothing".into());
    }
}

pub fn warn_of_flat_rows(flat: usize, metric: Metric, warnings: &mut Vec<String>) {
    if flat > 0 {
        let kind = if metric == Metric::Correlation { "constant" } else { "all zero" };
        warnings.push(format!(
            "{flat} rows are {kind} and have no direction: their {metric} distance is taken as 0 to each other \
             and 1 to every other row"
        ));
    }
}

pub fn scaling_map(scale: f32, columns: usize) -> ColumnMap {
    ColumnMap { offset: vec![0.0; columns], scale: vec![scale; columns] }
}

/// The power of two nearest to `value` among those that `f32` holds at full precision.
pub(crate) fn power_of_two(value: f64) -> f32 {
    value.log2().round().clamp(-126.0, 126.0).exp2() as f32
}

/// Centres, and scales to unit variance. A constant column becomes zero.
pub fn standardizing_map(stats: &ColumnStats, warnings: &mut Vec<String>) -> ColumnMap {
    let constant = stats.variance.iter().filter(|&&variance| variance == 0.0).count();
    if constant > 0 {
        warnings.push(format!("{constant} columns are constant, and are left at zero by standardising"));
    }
    let scale =
        |&variance: &f64| if variance > 0.0 { (variance.sqrt().recip() as f32).min(f32::MAX) } else { 0.0 };
    ColumnMap { offset: means(stats), scale: stats.variance.iter().map(scale).collect() }
}

/// Centres, and scales all columns by one power of two so that the widest has a variance near 1.
pub(crate) fn centring_map(stats: &ColumnStats) -> ColumnMap {
    let widest = stats.variance.iter().copied().fold(0.0, f64::max).sqrt();
    let scale = if widest > 0.0 { power_of_two(widest.recip()) } else { 1.0 };
    ColumnMap { offset: means(stats), scale: vec![scale; stats.mean.len()] }
}

fn means(stats: &ColumnStats) -> Vec<f32> {
    stats.mean.iter().map(|&mean| mean as f32).collect()
}
