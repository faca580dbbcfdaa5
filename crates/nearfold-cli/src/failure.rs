//! Why a run ended early, and the exit status that says so.

use nearfold::Error;

pub const FAILED: u8 = 1;
pub const BAD_USAGE: u8 = 2;
/// Stands for the status that names the signal, which `interrupt` knows.
pub const INTERRUPTED: u8 = 128;

pub type Result<T> = std::result::Result<T, Failure>;

pub struct Failure {
    pub status: u8,
    pub message: String,
    pub help: Option<String>,
    /// The option that the engine refused, if that is the cause.
    pub option: Option<&'static str>,
}

impl Failure {
    pub fn new(status: u8, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), help: None, option: None }
    }

    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// The same, for a command that gives the engine's `option` another `name`.
    pub fn renamed(self, option: &str, name: &'static str) -> Self {
        if self.option != Some(option) {
            return self;
        }
        let message = self.message.replacen(&flag_name(option), &flag_name(name), 1);
        Self { message, option: Some(name), ..self }
    }

    /// What is wrong with the contents of a file.
    pub fn in_file(path: &std::path::Path, cause: impl std::fmt::Display) -> Self {
        Self::new(FAILED, format!("{}: {cause}", path.display()))
    }
}

/// The flag that sets one of the engine's options.
pub fn flag_name(option: &str) -> String {
    match option {
        "k" => "-k".to_owned(),
        "perplexities" => "--perplexity".to_owned(),
        _ => format!("--{}", option.replace('_', "-")),
    }
}

/// The engine's `text`, with its settings named as flags.
pub fn with_flags(text: &str) -> String {
    let settings = ["device_memory_limit", "memory_limit", "shard_rows", "temp_dir"];
    settings.into_iter().fold(text.to_owned(), |text, setting| text.replace(setting, &flag_name(setting)))
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Option { name, value, requirement } => {
                let message = format!("{} is {value}, but {requirement}", flag_name(name));
                Self { option: Some(name), ..Self::new(BAD_USAGE, message) }
            }
            Error::TooLarge { reason, advice, .. } => {
                Self::new(FAILED, reason).with_help(with_flags(&advice))
            }
            Error::Spill(cause) => Self::new(FAILED, with_flags(&cause)),
            Error::Cancelled => Self::new(INTERRUPTED, error.to_string()),
            _ => Self::new(FAILED, error.to_string()),
        }
    }
}

impl From<nearfold_io::Error> for Failure {
    fn from(error: nearfold_io::Error) -> Self {
        let status = if error.is_usage() { BAD_USAGE } else { FAILED };
        Self { help: error.help().map(str::to_owned), ..Self::new(status, error.to_string()) }
    }
}
