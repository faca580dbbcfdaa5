//! `nearfold._native`: the engine's calls, in the engine's names and units. `nearfold/_native.pyi` has their types.
//!
//! The Python package converts arrays and parameters; this only borrows them.

// A test binary would have no Python to link to.
#![cfg(not(test))]

mod annotations;
mod arrays;
mod dlpack;
mod errors;
mod files;
mod inputs;
mod labels;
mod mapped;
mod maps;
mod models;
mod options;
mod origin;
mod picture;
mod reduction;
mod run;
mod shards;
mod stages;
mod summary_plot;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;
    use std::io::Write;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::annotations::annotations;
    #[pymodule_export]
    use crate::arrays::{ArrayOwner, fingerprint};
    #[pymodule_export]
    use crate::errors::{BackendError, OptionError};
    #[pymodule_export]
    use crate::files::{FileRows, memory_share, read};
    #[pymodule_export]
    use crate::mapped::MappedRows;
    #[pymodule_export]
    use crate::maps::{DeviceResult, Map, embed};
    #[pymodule_export]
    use crate::models::Model;
    #[pymodule_export]
    use crate::options::{declared, ignores_shift, reduces};
    #[pymodule_export]
    use crate::origin::{choose_origin, origin_sample};
    #[pymodule_export]
    use crate::picture::plot;
    #[pymodule_export]
    use crate::reduction::Reduction;
    #[pymodule_export]
    use crate::shards::{
        least_shard_rows, merge_lists, plan_shards, recall, route, shard_attempts, shard_samples,
        shard_stretches,
    };
    #[pymodule_export]
    use crate::stages::{
        cluster, combine, compare, devices, evaluate, graph, knn, landmarks, local_radii, pca, reduce,
    };
    #[pymodule_export]
    use crate::summary_plot::plot_summary;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// The cores that this process may use, given its affinity and cgroup quotas.
    #[pyfunction]
    fn cores() -> usize {
        std::thread::available_parallelism().map_or(1, usize::from)
    }

    #[pyfunction]
    fn command(py: Python<'_>, words: Vec<OsString>) -> u8 {
        let status = py.detach(|| nearfold_cli::run(words));
        // Rust flushes only when a Rust program exits, and this one is Python.
        drop(std::io::stdout().flush());
        status
    }
}
