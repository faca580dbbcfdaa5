//! The labels and clusters that a model keeps, and the columns that `transform` writes for them.

use nearfold::{Labels, Model, Placement};
use nearfold_io::TextColumn;

use crate::classes::{UNKNOWN_LABELS, classes};
use crate::console::Console;
use crate::failure::Result;
use crate::layouts::CLUSTER;

/// Keeps the `columns` that hold classes, and not ids or measurements. A model of `landmarks` has only those rows.
pub fn keep<'a>(
    model: Model,
    mut columns: impl Iterator<Item = &'a TextColumn>,
    landmarks: Option<&[u32]>,
    console: &Console,
) -> Result<Model> {
    let count = model.layout().rows();
    Ok(columns.try_fold(model, |model, column| {
        let labels = classes(
            column,
            (0..count).map(|at| landmarks.map_or(at, |rows| rows[at] as usize)),
            &UNKNOWN_LABELS,
        );
        if are_classes(&labels, console) { model.with_labels(labels) } else { Ok(model) }
    })?)
}

/// The same for the rows that an update has added. Labels that the model keeps already take any class.
pub fn keep_last(model: Model, column: &TextColumn, console: &Console) -> Result<Model> {
    let labels = classes(column, 0..column.cells.len(), &UNKNOWN_LABELS);
    let is_kept = model.labels().iter().any(|kept| kept.name() == labels.name());
    Ok(if is_kept || are_classes(&labels, console) { model.with_last_labels(&labels)? } else { model })
}

/// Says so if they are not.
fn are_classes(labels: &Labels, console: &Console) -> bool {
    let (name, values, count) = (labels.name(), labels.classes().len(), labels.codes().len());
    let is_fraction = |class: &String| class.parse().is_ok_and(|value: f64| value.fract() != 0.0);
    // Subclusters such as 3.1 look like measurements, but are few.
    let most = if labels.classes().iter().any(is_fraction) { count.isqrt() } else { count / 2 };
    let are_classes = (1..=most).contains(&values) || name == CLUSTER;
    if !are_classes {
        console.note(format!(
            "the model will not predict {name:?}: {values} values in {count} rows are no classes"
        ));
    }
    are_classes
}

/// The name of the column that predicts these labels.
pub fn column_name(labels: &Labels) -> String {
    format!("predicted_{}", labels.name())
}

/// Two for each of the model's labels: the class, and its confidence.
pub fn column_names(model: &Model) -> Vec<String> {
    model.labels().iter().map(column_name).flat_map(|name| [name.clone(), name + "_confidence"]).collect()
}

/// One row's values in those columns. A class is its number, or NaN.
pub fn values(placed: &Placement, row: usize) -> impl Iterator<Item = f32> {
    placed.predictions().iter().flat_map(move |prediction| {
        let code = prediction.labels().codes()[row];
        [if code == Labels::UNKNOWN { f32::NAN } else { code as f32 }, prediction.confidence()[row]]
    })
}

/// The predicted classes as text, for a picture.
pub fn text_columns(placed: &Placement) -> impl Iterator<Item = TextColumn> {
    placed
        .predictions()
        .iter()
        .map(|prediction| as_text(prediction.labels(), column_name(prediction.labels())))
}

pub fn as_text(labels: &Labels, name: String) -> TextColumn {
    let cells = (0..labels.codes().len()).map(|row| labels.get(row).unwrap_or_default().to_owned()).collect();
    TextColumn { name, cells }
}
