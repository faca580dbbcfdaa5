//! The engine's options from a dictionary, in which `None` or no entry means the default.

use std::str::FromStr;

use nearfold::{
    ClusterOptions, CompareOptions, Error, EvaluateOptions, KnnOptions, PcaOptions, SearchOptions,
    TsneOptions, UmapOptions,
};
use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::{OptionError, to_exception};

/// The entries that have not been taken yet.
pub struct Options<'py>(Bound<'py, PyDict>);

impl<'py> FromPyObject<'_, 'py> for Options<'py> {
    type Error = PyErr;

    fn extract(entries: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        entries.cast::<PyDict>()?.copy().map(Self)
    }
}

/// Sets each named builder method from the entry of its name: `take` converts a value, `choose` parses a name.
macro_rules! filled {
    ($options:ident, $builder:expr, take: $($value:ident)*, choose: $($choice:ident)*) => {
        $builder$(.$value($options.take(stringify!($value))?))*$(.$choice($options.choose(stringify!($choice))?))*
    };
}

impl<'py> Options<'py> {
    pub fn take<T: FromPyObjectOwned<'py>>(&self, name: &'static str) -> PyResult<Option<T>> {
        let value = self.0.call_method1("pop", (name, None::<bool>))?;
        value.extract::<Option<T>>().map_err(|error| {
            let (error, py): (PyErr, _) = (error.into(), value.py());
            let overflowed = error.is_instance_of::<PyOverflowError>(py);
            let requirement = match std::any::type_name::<T>() {
                _ if overflowed => "it must be neither negative nor huge",
                "u32" | "u64" | "usize" => "it must be a whole number",
                "f32" | "f64" => "it must be a number",
                "bool" => "it must be True or False",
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

    pub fn search(&self) -> PyResult<SearchOptions> {
        let options = filled!(self, SearchOptions::new(), take: standardize pca recall, choose: metric);
        Ok(options.method(self.choose("search")?))
    }

    pub fn tsne(&self) -> PyResult<TsneOptions> {
        self.finish(filled!(self, TsneOptions::new().search(self.search()?),
            take: dims perplexity perplexities neighbors early_iterations early_exaggeration early_momentum
                iterations exaggeration momentum late_iterations late_exaggeration dof learning_rate max_step
                grid_spacing theta seed,
            choose: affinities init repulsion landmarks))
    }

    pub fn umap(&self) -> PyResult<UmapOptions> {
        self.finish(filled!(self, UmapOptions::new().search(self.search()?),
            take: dims neighbors min_dist spread a b epochs learning_rate negative_samples repulsion_strength
                local_connectivity mix_ratio label_weight seed,
            choose: graph init landmarks))
    }

    pub fn knn(&self) -> PyResult<KnnOptions> {
        self.finish(filled!(self, KnnOptions::new().search(self.search()?), take: k seed, choose:))
    }

    pub fn cluster(&self) -> PyResult<ClusterOptions> {
        self.finish(filled!(self, ClusterOptions::new().search(self.search()?),
            take: resolution iterations neighbors mutual prune seed,
            choose: algorithm weights))
    }

    pub fn pca(&self) -> PyResult<PcaOptions> {
        self.finish(filled!(self, PcaOptions::new(), take: dims standardize seed, choose: solver))
    }

    pub fn evaluate<'a>(&self) -> PyResult<EvaluateOptions<'a>> {
        self.finish(
            filled!(self, EvaluateOptions::new(), take: standardize neighbors voters sample seed, choose: metric),
        )
    }

    pub fn compare(&self) -> PyResult<CompareOptions> {
        self.finish(filled!(self, CompareOptions::new(), take: neighbors sample seed, choose:))
    }
}
