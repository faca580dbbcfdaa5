//! Reads features from their matrix, on the scale that the map used and in the order of its rows.

use std::io;

use nearfold_cells::blocks::{RowBlocks, pass};
use nearfold_cells::counts::{log_normalized, total};
use nearfold_core::table::scaling::arcsinh;
use nearfold_core::{Log, SparseView, Stage};
use rayon::prelude::*;

use crate::column::{Cells, Column};
use crate::error::invalid;
use crate::picture::Picture;
use crate::scale::Scale;

/// Values within this are taken for logarithms. Their tail is no outlier but a rare population, so it is never cut.
const LOGARITHMIC_RANGE: f64 = 20.0;

/// After an arcsinh, negative values are noise. The lowest one in so many is cut off, or it would take much of the scale.
const NOISE_TAIL: usize = 100;

/// What the map did to the matrix's values.
#[derive(Clone, Debug, Default)]
pub enum Transform {
    #[default]
    None,
    /// Each row is normalised to this total, and log1p is taken.
    Counts(f32),
    /// A cofactor for each column, or 0 to leave it as it is.
    Arcsinh(Vec<f32>),
}

/// A matrix with a named column for each feature. NaN is a missing value.
pub struct Features<'a> {
    pub matrix: &'a dyn RowBlocks,
    pub names: &'a [String],
    /// Another name for each, such as a gene's id; or empty.
    pub aliases: &'a [String],
    /// What one is called, such as `gene`.
    pub noun: &'a str,
    pub transform: Transform,
    /// What was subtracted from each column; or empty.
    pub origin: &'a [f64],
    /// Which ones the map used; or empty for all. Only these count towards a cell's total.
    pub embedded: Vec<bool>,
    /// Which ones a page must not hold unless they colour it; or empty.
    pub private: Vec<bool>,
    /// Which ones are variable genes; or empty.
    pub variable: Vec<bool>,
    /// For each row of the picture, its row of the matrix, if it has one. `None` if they are the same rows.
    pub rows: Option<Vec<Option<usize>>>,
}

/// A feature's values that are not 0, each with its row of the picture, in rising order.
pub(crate) type Entries = Vec<(u32, f32)>;

impl<'a> Features<'a> {
    pub fn new(matrix: &'a dyn RowBlocks, names: &'a [String]) -> Self {
        let (aliases, origin, transform, embedded, private, variable, rows) = Default::default();
        Self { matrix, names, aliases, noun: "feature", transform, origin, embedded, private, variable, rows }
    }

    /// These features, to colour a picture by.
    pub fn columns(&self, wanted: &[usize]) -> io::Result<Vec<Column<'static>>> {
        if wanted.len() > Picture::MAX_PANELS {
            let (most, noun) = (Picture::MAX_PANELS, self.noun);
            return Err(invalid(format!(
                "{} {noun}s are to colour the map, but at most {most} can",
                wanted.len()
            )));
        }
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        let column = |(&feature, entries): (&usize, Entries)| {
            let mut values = vec![self.origin_of(feature); self.picture_rows()];
            entries.iter().for_each(|&(row, value)| values[row as usize] += f64::from(value));
            let column = Column::new(&self.names[feature], Cells::Values(values)).unit(&self.unit(feature));
            Column { feature: Some((feature, self.scale(feature, &entries))), ..column }
        };
        Ok(wanted.iter().zip(self.gather(wanted)?).map(column).collect())
    }

    /// How many a page would hold if it had room.
    pub fn offered(&self) -> usize {
        (0..self.names.len()).filter(|&feature| self.is_offered(feature)).count()
    }

    pub(crate) fn is_offered(&self, feature: usize) -> bool {
        self.embedded.get(feature) != Some(&false) && self.private.get(feature) != Some(&true)
    }

    pub(crate) fn picture_rows(&self) -> usize {
        self.rows.as_ref().map_or(self.matrix.rows(), Vec::len)
    }

    pub(crate) fn origin_of(&self, feature: usize) -> f64 {
        self.origin.get(feature).copied().unwrap_or(0.0)
    }

    pub(crate) fn unit(&self, feature: usize) -> String {
        match &self.transform {
            Transform::Counts(_) => "log-normalised".into(),
            Transform::Arcsinh(cofactors) if cofactors[feature] > 0.0 => {
                format!("asinh(x / {})", cofactors[feature])
            }
            _ => String::new(),
        }
    }

    /// Zeros take no part in finding a tail, or the few cells that have a gene would all be cut off.
    pub(crate) fn scale(&self, feature: usize, entries: &Entries) -> Scale {
        let (origin, has_zeros) = (self.origin_of(feature), entries.len() < self.picture_rows());
        let values =
            || entries.iter().map(|entry| f64::from(entry.1) + origin).filter(|value| value.is_finite());
        let range = |(low, high): (f64, f64), value: f64| (low.min(value), high.max(value));
        let (low, high) = values().fold((f64::NAN, f64::NAN), range);
        let is_wide = low < -LOGARITHMIC_RANGE || high > LOGARITHMIC_RANGE;
        let mut scale =
            if is_wide { Scale::of(&Vec::from_iter(values())) } else { Scale::between(low, high) };
        if matches!(&self.transform, Transform::Arcsinh(cofactors) if cofactors[feature] > 0.0) && low < 0.0 {
            let (mut negative, rank) =
                (Vec::from_iter(values().filter(|&value| value < 0.0)), self.picture_rows() / NOISE_TAIL);
            let cut = if rank < negative.len() {
                *negative.select_nth_unstable_by(rank, f64::total_cmp).1
            } else {
                0.0
            };
            if low < cut && cut < scale.high {
                (scale.low, scale.is_cut[0]) = (cut, true);
            }
        }
        match has_zeros {
            true if scale.low.is_nan() => Scale::between(origin, origin + 1.0),
            true => Scale { low: scale.low.min(origin), high: scale.high.max(origin), ..scale },
            false => scale,
        }
    }

    pub(crate) fn gather(&self, wanted: &[usize]) -> io::Result<Vec<Entries>> {
        // A feature may be wanted twice.
        let mut slots = vec![None; self.matrix.columns()];
        wanted.iter().enumerate().rev().for_each(|(slot, &feature)| slots[feature] = Some(slot));
        let of_block = |block: SparseView<'_>, rows: &mut dyn Iterator<Item = (usize, u32)>| {
            let mut found = vec![Entries::new(); wanted.len()];
            for (row, place) in rows {
                let transform = self.transform_of(block, row);
                for (feature, value) in block.entries_of(row).filter(|entry| entry.1 != 0.0) {
                    if let Some(slot) = slots[feature as usize] {
                        found[slot].push((place, transform(feature, value)));
                    }
                }
            }
            found
        };
        let absent = self.rows.iter().flatten().zip(0..).filter(|(row, _)| row.is_none());
        let mut all = vec![Entries::from_iter(absent.map(|(_, place)| (place, f32::NAN))); wanted.len()];
        self.pass(of_block, |parts| {
            let add =
                |(slot, all): (usize, &mut Entries)| parts.iter().for_each(|part| all.extend(&part[slot]));
            all.par_iter_mut().enumerate().for_each(add);
        })?;
        all.par_iter_mut().for_each(|entries| entries.sort_unstable_by_key(|entry| entry.0));
        for (slot, &feature) in wanted.iter().enumerate() {
            if let Some(first) = slots[feature].filter(|&first| first != slot) {
                all[slot] = all[first].clone();
            }
        }
        Ok(all)
    }

    /// Gives `work` each block, with those of its rows that the picture has, and their places there.
    pub(crate) fn pass<T: Send>(
        &self,
        work: impl Fn(SparseView<'_>, &mut dyn Iterator<Item = (usize, u32)>) -> T + Sync,
        take: impl FnMut(Vec<T>),
    ) -> io::Result<()> {
        let mut pairs = match &self.rows {
            Some(rows) => {
                Vec::from_iter(rows.iter().zip(0..).filter_map(|(&row, place)| Some((row?, place))))
            }
            None => Vec::from_iter((0..self.matrix.rows()).zip(0..)),
        };
        pairs.sort_unstable();
        let of_block = |block: SparseView<'_>, first: usize| {
            let [start, end] =
                [first, first + block.rows()].map(|row| pairs.partition_point(|pair| pair.0 < row));
            Ok(work(block, &mut pairs[start..end].iter().map(|&(row, place)| (row - first, place))))
        };
        pass(self.matrix, Log::new(None).context(Stage::default()), of_block, take).map_err(io::Error::other)
    }

    /// For the entries of one row.
    pub(crate) fn transform_of(&self, block: SparseView<'_>, row: usize) -> impl Fn(u32, f32) -> f32 {
        let sum = match self.transform {
            Transform::Counts(_) if self.embedded.is_empty() => total(block.row(row).1),
            Transform::Counts(_) => {
                let embedded = block.entries_of(row).filter(|entry| self.embedded[entry.0 as usize]);
                embedded.map(|entry| f64::from(entry.1)).sum()
            }
            _ => 0.0,
        };
        move |feature, value| match &self.transform {
            Transform::None => value,
            Transform::Counts(target_sum) => log_normalized(value, sum, *target_sum),
            Transform::Arcsinh(cofactors) => arcsinh(value, cofactors[feature as usize]),
        }
    }
}
