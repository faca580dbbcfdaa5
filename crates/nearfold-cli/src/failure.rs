//! Why a run ended early, and the exit status that says so.

use nearfold::Error;

pub const FAILED: u8 = 1;
pub const BAD_USAGE: u8 = 2;

pub type Result<T> = std::result::Result<T, Failure>;

pub struct Failure {
    pub status: u8,
    pub message: String,
    pub help: Option<String>,
}

impl Failure {
    pub fn new(status: u8, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), help: None }
    }

    /// What is wrong with the contents of a file.
    pub fn in_file(path: &std::path::Path, cause: impl std::fmt::Display) -> Self {
        Self::new(FAILED, format!("{}: {cause}", path.display()))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Option { name, value, requirement } => {
                let flag = match name {
                    "k" => "-k".to_owned(),
                    "perplexities" => "--perplexity".to_owned(),
                    _ => format!("--{}", name.replace('_', "-")),
                };
                Self::new(BAD_USAGE, format!("{flag} is {value}, but {requirement}"))
            }
            Error::TooLarge { reason, advice, .. } => Self {
                help: Some(advice.replace("memory_limit", "--memory-limit")),
                ..Self::new(FAILED, reason)
            },
            Error::Cancelled => Self::new(crate::interrupt::status(), error.to_string()),
            _ => Self::new(FAILED, error.to_string()),
        }
    }
}

impl From<nearfold_io::Error> for Failure {
    fn from(error: nearfold_io::Error) -> Self {
        let status = if error.is_usage() { BAD_USAGE } else { FAILED };
        Self { status, message: error.to_string(), help: error.help().map(str::to_owned) }
    }
}
