//! Options from a dictionary, in which `None` or no entry means the default.

use std::str::FromStr;

use nearfold::{
    ClusterOptions, CompareOptions, Error, EvaluateOptions, KnnOptions, MapOptions, OptionValue, Options,
    PcaOptions, ReduceOptions, SearchOptions, TsneOptions, UmapOptions,
};
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::{OptionError, to_exception};

/// The name of each option that the engine declares for a call, and its default as text.
#[pyfunction]
pub fn declared(call: &str) -> PyResult<Vec<(&'static str, Option<String>)>> {
    let table = match call {
        "tsne" => TsneOptions::table(),
        "umap" => UmapOptions::table(),
        "search" => SearchOptions::table(),
        "reduce" => ReduceOptions::table(),
        "knn" => KnnOptions::table(),
        "cluster" => ClusterOptions::table(),
        "pca" => PcaOptions::table(),
        "evaluate" => EvaluateOptions::table(),
        "compare" => CompareOptions::table(),
        _ => return Err(PyValueError::new_err(format!("there is no call {call:?}"))),
    };
    Ok(table.into_iter().map(|option| (option.name, option.default)).collect())
}

/// Whether adding a constant to a column changes nothing under these search options, whose steps must suit the metric.
#[pyfunction]
pub fn ignores_shift(options: Keywords<'_>) -> PyResult<bool> {
    let options = options.parse::<SearchOptions>()?;
    options.check_steps().map_err(to_exception)?;
    Ok(options.ignores_shift())
}

/// Whether there are counts to reduce or batches to correct. It refuses an option that has neither to act on.
#[pyfunction]
pub fn reduces(options: Keywords<'_>, has_batches: bool) -> PyResult<bool> {
    options.parse::<ReduceOptions>()?.applies(has_batches).map_err(to_exception)
}

/// Anything of another type becomes text, which the engine refuses with what the option takes.
fn option_value(value: &Bound<'_, PyAny>) -> OptionValue {
    let list = |items: Vec<Bound<'_, PyAny>>| OptionValue::List(items.iter().map(option_value).collect());
    (value.extract().map(OptionValue::Bool))
        .or_else(|_| value.extract().map(OptionValue::Integer))
        .or_else(|_| value.extract().map(OptionValue::Text))
        .or_else(|_| value.extract().map(list))
        .or_else(|_| value.extract().map(OptionValue::Number))
        .unwrap_or_else(|_| OptionValue::Text(format!("{value:?}")))
}

/// The entries that have not been taken yet.
pub struct Keywords<'py>(Bound<'py, PyDict>);

impl<'py> FromPyObject<'_, 'py> for Keywords<'py> {
    type Error = PyErr;

    fn extract(entries: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        entries.cast::<PyDict>()?.copy().map(Self)
    }
}

impl<'py> Keywords<'py> {
    /// The remaining entries as the engine's declared options.
    pub fn parse<T: Options>(&self) -> PyResult<T> {
        let given = self.0.iter().filter(|(_, value)| !value.is_none());
        T::from_map(given.map(|(name, value)| (name.to_string(), option_value(&value)))).map_err(to_exception)
    }

    pub fn parse_map(&self, method: &str) -> PyResult<MapOptions> {
        match method {
            "tsne" => self.parse().map(MapOptions::Tsne),
            "umap" => self.parse().map(MapOptions::Umap),
            _ => Err(PyValueError::new_err(format!("there is no method {method:?}"))),
        }
    }

    /// Removes an entry that is not a declared option, such as the number of threads.
    pub fn take<T: FromPyObjectOwned<'py>>(&self, name: &'static str) -> PyResult<Option<T>> {
        let value = self.0.call_method1("pop", (name, None::<bool>))?;
        value.extract::<Option<T>>().map_err(|error| {
            let (error, py): (PyErr, _) = (error.into(), value.py());
            let overflowed = error.is_instance_of::<PyOverflowError>(py);
            let requirement = match std::any::type_name::<T>() {
                _ if overflowed => "it must not be negative or too large",
                "u32" | "u64" | "usize" => "it must be a whole number",
                "f32" | "f64" => "it must be a number",
                "bool" => "it must be true or false",
                _ => "that is of the wrong type",
            };
            OptionError::new_err((name, format!("{value:?}"), requirement))
        })
    }

    pub fn choose<T: FromStr<Err = Error>>(&self, name: &'static str) -> PyResult<Option<T>> {
        self.take::<String>(name)?.map(|text| text.parse().map_err(to_exception)).transpose()
    }

    /// `built`, if no entry is left over.
    pub fn finish<T>(&self, built: T) -> PyResult<T> {
        match self.0.keys().iter().next() {
            Some(name) => Err(PyTypeError::new_err(format!("there is no option {name:?}"))),
            None => Ok(built),
        }
    }
}
