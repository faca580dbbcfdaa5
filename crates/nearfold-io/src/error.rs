//! The error of every reader and writer: the file, the place in it, the cause and the way out.

use std::cell::Cell;
use std::fmt::{self, Display};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use crate::paths::is_standard_input;

pub type Result<T> = std::result::Result<T, Error>;

/// The result of a parser that does not know the file's name.
pub(crate) type Parsed<T> = std::result::Result<T, String>;

#[derive(Debug)]
pub struct Error {
    path: PathBuf,
    place: Option<String>,
    cause: String,
    help: Option<String>,
    fault: Fault,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    File,
    Usage,
    TemporaryFile,
}

/// What ends a parser that also writes temporary files: a cause that lacks the file's name, or a whole error.
pub(crate) enum Stopped {
    Cause(String),
    Error(Error),
}

impl Stopped {
    pub(crate) fn in_file(self, path: &Path) -> Error {
        match self {
            Self::Cause(cause) => Error::new(path, cause),
            Self::Error(error) => error,
        }
    }
}

impl From<String> for Stopped {
    fn from(cause: String) -> Self {
        Self::Cause(cause)
    }
}

impl From<Error> for Stopped {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// The result of such a parser.
pub(crate) type Loaded<T> = std::result::Result<T, Stopped>;

impl Error {
    pub(crate) fn new(path: &Path, cause: impl Display) -> Self {
        Self { path: path.to_owned(), place: None, cause: cause.to_string(), help: None, fault: Fault::File }
    }

    pub(crate) fn at(self, place: impl Display) -> Self {
        Self { place: Some(place.to_string()), ..self }
    }

    pub(crate) fn with_help(self, help: impl Display) -> Self {
        Self { help: Some(help.to_string()), ..self }
    }

    pub(crate) fn usage(self) -> Self {
        self.blaming(Fault::Usage)
    }

    pub(crate) fn blaming(self, fault: Fault) -> Self {
        Self { fault, ..self }
    }

    /// A usage error that the user answers by giving `flag` one of these `names`.
    pub(crate) fn choose_with(self, flag: &str, names: &[String]) -> Self {
        self.with_help(format!("choose with {flag}: {}", choices(names))).usage()
    }

    /// What the user can do about it.
    pub fn help(&self) -> Option<&str> {
        self.help.as_deref()
    }

    /// Whether the request is at fault, and not a file's contents or the system.
    pub fn is_usage(&self) -> bool {
        self.fault == Fault::Usage
    }

    /// Whether a temporary file failed, as on a full disk.
    pub fn is_spill(&self) -> bool {
        self.fault == Fault::TemporaryFile
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if is_standard_input(&self.path) {
            write!(formatter, "standard input")?;
        } else {
            write!(formatter, "{}", self.path.display())?;
        }
        if let Some(place) = &self.place {
            write!(formatter, ", {place}")?;
        }
        write!(formatter, ": {}", self.cause)
    }
}

impl std::error::Error for Error {}

pub(crate) fn unreadable(path: &Path, cause: impl Display) -> Error {
    Error::new(path, format!("cannot be read: {cause}"))
}

pub(crate) fn unwritable(path: &Path, cause: impl Display) -> Error {
    Error::new(path, format!("cannot be written: {cause}"))
}

thread_local! {
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
}

/// The calls of [`catch_panics`] that are under way, on any thread.
static CATCHING: AtomicUsize = AtomicUsize::new(0);

/// Runs a format's library, which may panic where a damaged file breaks its assumptions.
pub(crate) fn catch_panics<T>(path: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let was_catching = IS_CATCHING.replace(true);
    CATCHING.fetch_add(1, SeqCst);
    let outcome = catch_unwind(AssertUnwindSafe(work));
    CATCHING.fetch_sub(1, SeqCst);
    IS_CATCHING.set(was_catching);
    outcome.unwrap_or_else(|_| Err(Error::new(path, "the file is damaged")))
}

/// Prints nothing for the panics that become an [`Error`]. It sets the process's hook, and is only for a program that
/// runs no other Rayon work while it reads: a worker's panic is then passed on to the reader.
pub fn silence_caught_panics() {
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let is_helping = rayon::current_thread_index().is_some() && CATCHING.load(SeqCst) > 0;
        if !(IS_CATCHING.get() || is_helping) {
            usual(panic);
        }
    }));
}

pub fn counted(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Quoted names, with the middle of a long list left out.
pub(crate) fn listed(names: &[String]) -> String {
    match names.len() {
        ..8 => choices(names),
        count => format!("{}, ..., {}", choices(&names[..3]), choices(&names[count - 2..])),
    }
}

/// The first few `items`, and how many more there are.
pub(crate) fn shortened(items: Vec<String>) -> String {
    const MOST: usize = 5;
    match items.len() {
        ..=MOST => items.join(", "),
        count => format!("{}, and {} more", items[..MOST - 1].join(", "), count + 1 - MOST),
    }
}

/// Names that the user is to choose from, of which few may be left out.
pub(crate) fn choices(names: &[String]) -> String {
    const MOST: usize = 40;
    if names.len() > MOST {
        return listed(names);
    }
    names.iter().map(|name| quoted(name)).collect::<Vec<_>>().join(", ")
}

/// The few `names` that may have been meant, the likeliest first.
pub fn similar<'a>(wanted: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    const MOST: usize = 5;
    const MIN_SIMILARITY: f64 = 0.8;
    let wanted = wanted.to_lowercase();
    let similarity = |name: &str| {
        let name = name.to_lowercase();
        // A marker may follow its metal, as in `168Er_CD8a`.
        let parts = [&name[..], name.split_once('_').map_or("", |parts| parts.1)];
        parts.into_iter().map(|part| strsim::jaro_winkler(&wanted, part)).fold(0.0, f64::max)
    };
    let mut near = Vec::from_iter(names.into_iter().map(|name| (similarity(name), name)));
    near.retain(|(similarity, _)| *similarity >= MIN_SIMILARITY);
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    near.dedup();
    near.into_iter().take(MOST).map(|(_, name)| name.into()).collect()
}

/// The `names` that look like a mistyped one, or else all.
pub(crate) fn near_choices(wanted: &str, names: &[String]) -> String {
    match &similar(wanted, names.iter().map(String::as_str))[..] {
        [] => choices(names),
        near if near.len() == names.len() => choices(near),
        near => format!("{}, among others", choices(near)),
    }
}

/// A user's text as a message shows it: quoted, control characters escaped, and cut if long.
pub(crate) fn quoted(text: &str) -> String {
    const LONGEST: usize = 40;
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}
