//! How front ends list options, and set them by name.

use super::value::{OptionKind, OptionValue};
use crate::error::{Error, Result};

/// What a front end needs to know about one option.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct OptionInfo {
    /// The name that [`Options::set`] takes.
    pub name: &'static str,
    /// One or two sentences, with other options' names in backticks.
    pub help: &'static str,
    /// What to call the value in a usage line, where its kind does not say enough.
    pub value_name: Option<&'static str>,
    /// What the value, or each value of a list, must be.
    pub kind: OptionKind,
    /// Whether it takes several values.
    pub is_list: bool,
    /// The default, as a value or in words. `None` if the option is off unless it is set.
    pub default: Option<String>,
}

/// Options that can be listed, and set by name. Nested search options are flattened.
pub trait Options: Default {
    /// Every option, in the order of its declaration.
    fn table() -> Vec<OptionInfo>;

    /// Sets one option, if the value is of its type.
    fn set(&mut self, name: &str, value: OptionValue) -> Result<()>;

    /// Refuses a value that is out of range whatever the input. Every call that takes the options does this too.
    fn check(&self) -> Result<()>;

    /// The defaults, with these options set.
    fn from_map<N: AsRef<str>>(entries: impl IntoIterator<Item = (N, OptionValue)>) -> Result<Self> {
        let mut options = Self::default();
        entries.into_iter().try_for_each(|(name, value)| options.set(name.as_ref(), value))?;
        Ok(options)
    }
}

pub(super) fn unknown_option(name: &str) -> Error {
    Error::option("option", format!("{name:?}"), "there is none of that name")
}
