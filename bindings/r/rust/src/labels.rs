//! Named columns of classes: batches, a model's labels, and its predictions. An empty text is an unknown class.

use nearfold::{Labels, Placement, Prediction, Result};

use crate::arguments::Arguments;
use crate::values::{Output, Value};

/// The columns of the argument `name`, which is `NULL` or a list of texts.
pub fn read(given: Arguments<'_>, name: &'static str) -> Result<Vec<Labels>> {
    let column = |(name, cells): &(String, Value<'_>)| {
        let Value::Texts(cells) = cells else { unreachable!("the package passes text") };
        Labels::new(name, cells)
    };
    Ok(given.get::<Arguments<'_>>(name)?.iter().flat_map(|list| list.entries()).map(column).collect())
}

/// The two columns that the command line writes for each of the model's labels.
pub fn predictions(placed: &Placement) -> Output {
    let columns = |prediction: &Prediction| {
        let labels = prediction.labels();
        let name = format!("predicted_{}", labels.name());
        let cells = (0..labels.codes().len()).map(|row| labels.get(row).unwrap_or_default().to_owned());
        let confidence = (format!("{name}_confidence"), Output::numbers(prediction.confidence()));
        [(name, Output::Texts(cells.collect())), confidence]
    };
    Output::List(placed.predictions().iter().flat_map(columns).collect())
}
