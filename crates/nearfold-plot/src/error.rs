//! The error for a picture that cannot be drawn as asked.

use std::io;

pub(crate) fn invalid(cause: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, cause.into())
}
