//! The engine's errors as Python's exceptions.

use nearfold::Error;
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::{PyErr, create_exception};

create_exception!(nearfold, BackendError, PyRuntimeError, "The back end is missing, or failed.");
create_exception!(
    nearfold._native,
    OptionError,
    PyValueError,
    "An option's name, value and requirement, for the package to translate to its parameters."
);

pub fn to_exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Option { name, value, requirement } => OptionError::new_err((name, value, requirement)),
        Error::NotFinite { .. } => {
            PyValueError::new_err(format!("{message}: it is NaN, infinite, or too large for float32"))
        }
        Error::Backend(_) => BackendError::new_err(message),
        Error::TooLarge { .. } | Error::Memory(_) => PyMemoryError::new_err(message),
        Error::Cancelled => PyKeyboardInterrupt::new_err(()),
        _ => PyValueError::new_err(message),
    }
}
