//! The ways a call can fail.

/// The result of a call into nearfold.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call failed.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option has a value that cannot apply.
    #[error("{name} is {value}, but {requirement}")]
    Option {
        /// The option, as its builder method spells it.
        name: &'static str,
        /// What was given.
        value: String,
        /// What would be accepted.
        requirement: String,
    },
    /// An input holds NaN or an infinity.
    #[error("{input} holds a value that is not finite, at row {row}, column {column} (counted from 0)")]
    NotFinite {
        /// Which input: the data, a starting layout or distances.
        input: &'static str,
        /// The first such row.
        row: usize,
        /// The first such column in that row.
        column: usize,
    },
    /// The data holds a negative value, to which Hellinger distance does not apply.
    #[error(
        "the data holds a negative value, at row {row}, column {column} (counted from 0), but {}",
        Self::NEEDS_NON_NEGATIVE
    )]
    Negative {
        /// The first such row.
        row: usize,
        /// The first such column in that row.
        column: usize,
    },
    /// An input has the wrong shape or content.
    #[error("{0}")]
    Data(String),
    /// A model file cannot be read or written.
    #[error("{0}")]
    Model(String),
    /// The back end is missing, or failed.
    #[error("{0}")]
    Backend(String),
    /// The job was refused before any work, since its estimate exceeds the memory at hand.
    #[error("{reason}; {advice}")]
    TooLarge {
        /// The estimate, in bytes.
        needed: u64,
        /// The bytes at hand, or the limit that was set.
        available: u64,
        /// Both figures in words, with the stage and the kind of memory.
        reason: String,
        /// What would help.
        advice: String,
    },
    /// A device ran out of memory during the work.
    #[error("{0}")]
    Memory(String),
    /// A temporary file cannot be made, written or read, as on a full disk.
    #[error("{0}")]
    Spill(String),
    /// The optimiser left the range of finite numbers.
    #[error("the layout stopped being finite; lower the learning rate")]
    Diverged,
    /// The observer asked to stop.
    #[error("interrupted")]
    Cancelled,
}

impl Error {
    /// The reason for [`Error::Negative`], for front ends that name the place in their own way.
    #[doc(hidden)]
    pub const NEEDS_NON_NEGATIVE: &str = "the metric hellinger needs values from 0 up";

    /// An [`Error::Option`].
    #[doc(hidden)]
    pub fn option(name: &'static str, value: impl std::fmt::Display, requirement: impl Into<String>) -> Self {
        Self::Option { name, value: value.to_string(), requirement: requirement.into() }
    }
}

/// Fails with [`Error::Option`] unless `holds`.
pub(crate) fn require(
    holds: bool,
    name: &'static str,
    value: impl std::fmt::Display,
    requirement: impl Into<String>,
) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::option(name, value, requirement)) }
}
