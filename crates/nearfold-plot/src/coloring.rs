//! Turns a column into colours: one for each class, or a place on a scale.

use std::borrow::Cow;
use std::collections::HashSet;

use crate::column::{Cells, Classes};
use crate::palette::{self, Color};
use crate::picture::Picture;
use crate::scale::Scale;

/// Whole numbers are classes up to this many distinct values, and fractions up to this many.
const MAX_WHOLE_CLASSES: usize = 60;
const MAX_FRACTIONAL_CLASSES: usize = 10;

pub(crate) const NO_CLASS: &str = "(no label)";
pub(crate) const NO_VALUE: &str = "(no value)";

pub(crate) enum Coloring<'a> {
    Uniform,
    Classes {
        classes: Cow<'a, Classes>,
        colors: Vec<Color>,
        /// For each class, the words that tell what it is about; or empty.
        captions: Vec<String>,
    },
    Values {
        values: Cow<'a, [f64]>,
        scale: Scale,
    },
}

impl<'a> Coloring<'a> {
    /// By the picture's column in this place.
    pub(crate) fn of(picture: &'a Picture<'_>, at: usize) -> Self {
        let column = &picture.columns[at];
        match &column.cells {
            Cells::Values(values) if let Some((_, scale)) = column.feature => {
                Self::Values { values: Cow::Borrowed(values), scale }
            }
            Cells::Classes(classes) => Self::by_class(Cow::Borrowed(classes)),
            Cells::Values(values) => Self::by_value(Cow::Borrowed(values)),
            Cells::Text(cells) => match measurements(cells) {
                Some(values) => Self::by_value(Cow::Owned(values)),
                None => Self::by_class(Cow::Owned(Classes::of(cells))),
            },
        }
    }

    fn by_class(classes: Cow<'a, Classes>) -> Self {
        let color = |(name, color): (&String, Color)| if name.is_empty() { palette::MISSING } else { color };
        let colors = classes.names.iter().zip(palette::classes(classes.names.len())).map(color).collect();
        Self::Classes { classes, colors, captions: Vec::new() }
    }

    fn by_value(values: Cow<'a, [f64]>) -> Self {
        Self::Values { scale: Scale::of(&values), values }
    }

    /// Rows without a value lie behind the others, whose colours they would otherwise turn grey.
    pub(crate) fn is_behind(&self, row: usize) -> bool {
        matches!(self, Self::Values { values, .. } if !values[row].is_finite())
    }

    pub(crate) fn color(&self, row: usize) -> Color {
        match self {
            Self::Uniform => palette::UNLABELLED,
            Self::Classes { classes, colors, .. } => colors[classes.of_row[row] as usize],
            Self::Values { values, .. } if !values[row].is_finite() => palette::MISSING,
            Self::Values { values, scale } => palette::scale(scale.fraction(values[row])),
        }
    }
}

/// The cells' values, if all are numbers or missing, and too many differ to be classes.
pub(crate) fn measurements(cells: &[&str]) -> Option<Vec<f64>> {
    let value = |cell: &&str| match *cell {
        "" | "NA" | "N/A" => Some(f64::NAN),
        _ => cell.parse().ok(),
    };
    let values: Vec<f64> = cells.iter().map(value).collect::<Option<_>>()?;
    let present = || values.iter().copied().filter(|value| value.is_finite());
    let whole = present().all(|value| value.fract() == 0.0);
    let most_classes = if whole { MAX_WHOLE_CLASSES } else { MAX_FRACTIONAL_CLASSES };
    let mut distinct = HashSet::new();
    present().find(|value| distinct.insert(value.to_bits()) && distinct.len() > most_classes)?;
    Some(values)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::column::Column;

    fn is_measured(cells: impl IntoIterator<Item = impl ToString>) -> bool {
        let cells: Vec<_> = cells.into_iter().map(|cell| cell.to_string()).collect();
        matches!(
            Coloring::of(&Picture::new(&[], 1).column(Column::text("", &cells)), 0),
            Coloring::Values { .. }
        )
    }

    #[test]
    fn only_many_distinct_numbers_get_a_scale() {
        assert!(!is_measured(0..40));
        assert!(!is_measured([0.5, 1.0, 2.5]));
        assert!(is_measured(0..100));
        assert!(is_measured((0..20).map(|step| f64::from(step) / 4.0).chain([f64::NAN])));
        let clusters = Vec::from_iter(0..100);
        assert!(matches!(
            Coloring::of(&Picture::new(&[], 1).column(Column::classes("", &clusters)), 0),
            Coloring::Classes { .. }
        ));
    }
}
