//! Tells the caller how far a read has come, and lets it stop the read.

use std::fmt::{self, Debug};
use std::ops::ControlFlow;
use std::sync::Arc;

use crate::error::{Error, Result};

#[derive(Clone, Default)]
pub struct Progress(Option<Arc<dyn Fn(f64) -> ControlFlow<()> + Send + Sync>>);

impl Progress {
    /// `observer` gets the share that has been read. It may go back, since a file can take several passes.
    pub fn new(observer: impl Fn(f64) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(observer)))
    }

    /// The progress of step `at` among this many `steps`.
    pub(crate) fn step(&self, at: usize, steps: usize) -> Self {
        let Some(whole) = self.0.clone() else { return Self(None) };
        Self::new(move |fraction| whole((at as f64 + fraction) / steps as f64))
    }

    pub(crate) fn report(&self, done: usize, total: usize) -> Result<()> {
        let fraction = (done as f64 / total.max(1) as f64).min(1.0);
        match self.0.as_ref().map(|observer| observer(fraction)) {
            Some(ControlFlow::Break(())) => Err(Error::new("the input".as_ref(), "the reading was stopped")),
            _ => Ok(()),
        }
    }
}

impl Debug for Progress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Progress")
    }
}
