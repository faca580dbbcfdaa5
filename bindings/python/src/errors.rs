//! The engine's errors as Python's exceptions.

use nearfold::Error;
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyOSError, PyRuntimeError, PyValueError};
use pyo3::{PyErr, create_exception};

create_exception!(nearfold, BackendError, PyRuntimeError, "The back end is missing, or failed.");
create_exception!(
    nearfold._native,
    OptionError,
    PyValueError,
    "An option's name, value and requirement, for the package to translate to its parameters."
);

/// The same as [`to_exception`], where the data's columns have these `names`, or none.
pub fn to_exception_naming(error: Error, names: &[String]) -> PyErr {
    match error {
        Error::Negative { row, column } if let Some(name) = names.get(column) => {
            PyValueError::new_err(format!(
                "the data holds a negative value, at row {row} (counted from 0), column {name:?}, but {}",
                Error::NEEDS_NON_NEGATIVE
            ))
        }
        _ => to_exception(error),
    }
}

pub fn to_exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Option { name, value, requirement } => OptionError::new_err((name, value, requirement)),
        Error::NotFinite { .. } => {
            PyValueError::new_err(format!("{message}: it is NaN, infinite, or too large for float32"))
        }
        Error::Backend(_) => BackendError::new_err(message),
        Error::TooLarge { .. } | Error::Memory(_) => PyMemoryError::new_err(message),
        Error::Spill(_) => PyOSError::new_err(message),
        Error::Cancelled => PyKeyboardInterrupt::new_err(()),
        _ => PyValueError::new_err(message),
    }
}
