//! Turns a column into colours: one for each class, or a place on a scale.

use std::borrow::Cow;
use std::collections::HashSet;

use super::captions;
use super::cluster_ids::{Role, are_ids, roles, whole_numbers};
use crate::column::{Cells, Classes, number};
use crate::palette::{self, Color};
use crate::picture::Picture;
use crate::scale::Scale;

/// Whole numbers that are not ids are classes up to this many distinct values, and fractions up to this many.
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
        let by_class = |classes| Self::by_class(picture, &column.name, classes);
        let by_value =
            |scale: Scale, values| Self::Values { values, scale: scale.suited_to(&picture.palette) };
        let by_numbers = |values: Option<Vec<f64>>, classes: &dyn Fn() -> Classes| match values {
            Some(values) if !are_ids(picture, &column.name, values.iter().copied()) => {
                by_value(Scale::of(&values), Cow::Owned(values))
            }
            _ => by_class(Cow::Owned(classes())),
        };
        match &column.cells {
            Cells::Values(values) => by_value(
                column.feature.map_or_else(|| Scale::of(values), |feature| feature.1),
                Cow::Borrowed(values),
            ),
            Cells::Classes(classes) => by_class(Cow::Borrowed(classes)),
            Cells::Text(cells) => by_numbers(measurements(cells), &|| Classes::of(cells)),
            Cells::WholeNumbers(numbers) => {
                let values = Vec::from_iter(numbers.iter().map(|&number| number as f64));
                by_numbers(are_many(&values).then_some(values), &|| Classes::of(numbers))
            }
        }
    }

    fn by_class(picture: &Picture<'_>, name: &str, classes: Cow<'a, Classes>) -> Self {
        let roles = roles(name, &classes);
        let mut unused = picture.palette.classes(roles.len()).into_iter();
        let color =
            |&role: &Role| (role == Role::Class).then(|| unused.next()).flatten().unwrap_or(palette::MISSING);
        let colors = roles.iter().map(color).collect();
        let is_numbered = whole_numbers(&classes).is_some_and(|ids| {
            ids.len() > 1 && are_ids(picture, name, classes.of_row.iter().map(|&class| ids[class as usize]))
        });
        let texts = is_numbered.then(|| captions::prose(picture)).flatten();
        let captions = texts.map(|texts| captions::of(picture, texts, &classes, &roles));
        Self::Classes { classes, colors, captions: captions.unwrap_or_default() }
    }
}

/// The cells' values, if all are numbers or missing, and too many differ to be classes unless they are ids.
pub(crate) fn measurements(cells: &[&str]) -> Option<Vec<f64>> {
    cells.iter().map(|cell| number(cell)).collect::<Option<Vec<f64>>>().filter(|values| are_many(values))
}

fn are_many(values: &[f64]) -> bool {
    let present = || values.iter().copied().filter(|value| value.is_finite());
    let whole = present().all(|value| value.fract() == 0.0);
    let most_classes = if whole { MAX_WHOLE_CLASSES } else { MAX_FRACTIONAL_CLASSES };
    let mut distinct = HashSet::new();
    present().any(|value| distinct.insert(value.to_bits()) && distinct.len() > most_classes)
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
