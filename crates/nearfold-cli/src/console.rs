//! What the user sees: results on standard output, and messages and a progress bar on standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressState, ProgressStyle};

use crate::failure::{FAILED, Failure, Result};

const BAR_STEPS: u64 = 1000;
const BAR_STYLE: &str = "{msg:>10} [{bar:40}] {percent:>3}%  {elapsed}{left}";

/// Keeps the clock moving in a step that reports no progress.
const REDRAW: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct Console {
    quiet: bool,
    bar: Option<Arc<Mutex<ProgressBar>>>,
}

impl Console {
    pub fn new(quiet: bool) -> Self {
        let bar = (!quiet && io::stderr().is_terminal()).then(|| {
            let style = ProgressStyle::with_template(BAR_STYLE).expect("the template is valid");
            let bar = ProgressBar::new(BAR_STEPS).with_finish(ProgressFinish::AndClear);
            bar.set_style(style.progress_chars("=> ").with_key("left", time_left));
            bar.enable_steady_tick(REDRAW);
            Arc::new(Mutex::new(bar))
        });
        Self { quiet, bar }
    }

    /// Threads may report out of order, so within a step the bar only moves forwards.
    pub fn progress(&self, step: impl Display, fraction: f64) {
        self.with_bar(|bar| {
            let (step, position) = (step.to_string(), (fraction * BAR_STEPS as f64) as u64);
            if bar.message() != step {
                bar.set_position(position);
                bar.reset_eta();
                bar.set_message(step);
            } else if position > bar.position() {
                bar.set_position(position);
            }
        });
    }

    pub fn end_progress(&self) {
        self.with_bar(ProgressBar::finish_and_clear);
    }

    pub fn note(&self, message: impl Display) {
        if !self.quiet {
            self.line(message);
        }
    }

    pub fn warn(&self, warnings: &[impl Display]) {
        warnings.iter().for_each(|warning| self.line(format_args!("warning: {warning}")));
    }

    pub fn fail(&self, failure: &Failure) {
        self.end_progress();
        self.line(format_args!("error: {}", failure.message));
        if let Some(help) = &failure.help {
            self.line(format_args!("  help: {help}"));
        }
    }

    fn line(&self, text: impl Display) {
        // A closed pipe is no reason to lose the run, and there is nowhere to report it.
        let print = || drop(writeln!(io::stderr(), "{text}"));
        self.with_bar(|bar| bar.suspend(print)).unwrap_or_else(print);
    }

    fn with_bar(&self, action: impl FnOnce(&ProgressBar)) -> Option<()> {
        self.bar.as_ref().map(|bar| action(&bar.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

/// Of the current step, once its pace is known.
fn time_left(state: &ProgressState, line: &mut dyn std::fmt::Write) {
    if state.pos() > 0 && state.eta() >= Duration::from_secs(1) {
        let _ = write!(line, ", {:#} left", HumanDuration(state.eta()));
    }
}

/// Writes to standard output, whose reader may stop early.
pub fn print(lines: impl IntoIterator<Item = String>) -> Result<()> {
    match lines.into_iter().try_for_each(|line| writeln!(io::stdout(), "{line}")) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::new(FAILED, format!("standard output cannot be written: {cause}")))
        }
        _ => Ok(()),
    }
}
