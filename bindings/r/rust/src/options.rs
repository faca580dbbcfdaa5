//! The engine's options from R's arguments of the same names.

use nearfold::{
    ClusterOptions, CompareOptions, Engine, EvaluateOptions, KnnOptions, OptionInfo, OptionValue, Options,
    PcaOptions, ReduceOptions, Result, TsneOptions, UmapOptions,
};

use crate::arguments::{Arguments, LARGEST_WHOLE, real};
use crate::values::{Output, Value};

pub fn engine(engine: Engine, run: Arguments<'_>) -> Result<Engine> {
    Ok(engine
        .backend(run.get::<&str>("backend")?.map(str::parse).transpose()?.unwrap_or_default())
        .gpu(run.get("gpu")?)
        .threads(run.get("threads")?)
        .memory_limit(run.get("memory_limit")?)
        .device_memory_limit(run.get("device_memory_limit")?)
        .shard_rows(run.get("shard_rows")?))
}

/// Sets each declared option that has an argument other than `NULL`.
pub fn parse<T: Options>(given: Arguments<'_>) -> Result<T> {
    parse_without(given, &[])
}

/// The same, but these options keep their defaults.
pub fn parse_without<T: Options>(given: Arguments<'_>, names: &[&str]) -> Result<T> {
    let entry = |option: OptionInfo| Some((option.name, option_value(given.find(option.name)?)?));
    T::from_map(T::table().into_iter().filter(|option| !names.contains(&option.name)).filter_map(entry))
}

fn option_value(value: &Value<'_>) -> Option<OptionValue> {
    // R writes whole numbers as doubles.
    let number = |number: f64| match number.fract() == 0.0 && number.abs() <= LARGEST_WHOLE {
        true => OptionValue::Integer(number as i128),
        false => OptionValue::Number(number),
    };
    let mut values: Vec<_> = match value {
        Value::Null => return None,
        Value::Flags(flags) => flags.iter().copied().map(OptionValue::Bool).collect(),
        Value::Integers(numbers) => numbers.iter().copied().map(real).map(number).collect(),
        Value::Reals(numbers) => numbers.iter().copied().map(number).collect(),
        Value::Texts(texts) => texts.iter().cloned().map(OptionValue::Text).collect(),
        // The engine refuses this, with what the option takes.
        _ => vec![OptionValue::Text("an object of another type".into())],
    };
    if values.len() == 1 { values.pop() } else { Some(OptionValue::List(values)) }
}

/// Each call's options and their defaults, against which the tests check R's signatures and help pages.
pub fn declared() -> Output {
    let defaults = |table: Vec<OptionInfo>| {
        let entry =
            |option: OptionInfo| (option.name.into(), option.default.map_or(Output::Null, Output::text));
        Output::List(table.into_iter().map(entry).collect())
    };
    Output::list([
        ("tsne", defaults(TsneOptions::table())),
        ("umap", defaults(UmapOptions::table())),
        ("knn", defaults(KnnOptions::table())),
        ("cluster", defaults(ClusterOptions::table())),
        ("pca", defaults(PcaOptions::table())),
        ("reduce_cells", defaults(ReduceOptions::table())),
        ("evaluate", defaults(EvaluateOptions::table())),
        ("compare", defaults(CompareOptions::table())),
    ])
}
