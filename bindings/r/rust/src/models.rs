//! The calls that take a model, and a model as R holds it.

use nearfold::{Engine, Model, RawData, Result};

use crate::arguments::{Argument, Arguments};
use crate::inputs::Table;
use crate::job::report;
use crate::labels;
use crate::model_cache::ModelCache;
use crate::values::{Output, Value};

pub fn predict(engine: &Engine, given: Arguments<'_>) -> Result<Output> {
    let Value::Pointer(address) = *given.value("cache") else { unreachable!("the package passes a cache") };
    // SAFETY: it comes from `model_cache`, and R keeps it alive with the request.
    let cache = unsafe { &*std::ptr::with_exposed_provenance::<ModelCache>(address) };
    let model = cache.model(given.require("bytes")?)?;
    let table: Arguments<'_> = given.require("newdata")?;
    let rows = Table::with_origin(table, model.origin())?;
    let batches = labels::read(given, "batch")?;
    let absent = table.find("absent").and_then(<&[i32]>::read).unwrap_or_default();
    let absent = Vec::from_iter(absent.iter().map(|&gene| gene as usize));
    let placed =
        engine.transform(model, RawData::new(rows.view()).batches(&batches).absent_genes(&absent))?;
    Ok(Output::list([
        ("layout", placed.layout().into()),
        ("novelty", Output::numbers(placed.novelty())),
        report(placed.report(), given),
        ("labels", labels::predictions(&placed)),
    ]))
}

pub fn add_labels(given: Arguments<'_>) -> Result<Output> {
    let model = Model::from_bytes(given.require("bytes")?)?;
    labels::read(given, "labels")?
        .into_iter()
        .try_fold(model, Model::with_labels)
        .map(|model| describe(&model))
}

pub fn describe(model: &Model) -> Output {
    let texts = |texts: Option<&[String]>| texts.map_or(Output::Null, |texts| Output::Texts(texts.to_vec()));
    Output::list([
        ("method", Output::text(model.method())),
        ("layout", model.layout().into()),
        ("columns", Output::Reals(vec![model.columns() as f64])),
        ("column_names", texts(model.column_names())),
        ("compensated", Output::Flag(model.metadata("nearfold.compensated").is_some())),
        ("bytes", Output::Bytes(model.to_bytes())),
        ("counts", Output::Flag(model.takes_counts())),
        ("batches", texts(model.batch_columns())),
        ("labels", Output::Texts(model.labels().iter().map(|labels| labels.name().to_owned()).collect())),
    ])
}
