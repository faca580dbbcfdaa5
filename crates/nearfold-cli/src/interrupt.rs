//! Ctrl-C and the signals that end a job: the engine is asked to stop, and a step that cannot be asked is cut short.

use std::sync::OnceLock;
use std::time::Duration;

use nearfold_io::Outputs;

use crate::console::Console;
use crate::failure::{FAILED, Failure, Result};

/// Time to stop in good order, which leaves as much again for the process to end within a second.
const GRACE: Duration = Duration::from_millis(500);

/// A shell reports a signal as this plus its number.
const SIGNALLED: u8 = 128;
const CTRL_C: u8 = 2;

/// The first signal that came.
static SIGNAL: OnceLock<u8> = OnceLock::new();

pub fn watch(outputs: Outputs, console: Console) -> Result<()> {
    let stop = move |signal: u8| {
        SIGNAL.get_or_init(|| signal);
        std::thread::sleep(GRACE);
        outputs.abandon(|| {
            console.fail(&nearfold::Error::Cancelled.into());
            std::process::exit(status().into());
        });
    };
    let failed = |cause: String| Failure::new(FAILED, format!("cannot watch for signals: {cause}"));
    #[cfg(unix)]
    unix::watch(stop.clone()).map_err(|cause| failed(cause.to_string()))?;
    ctrlc::set_handler(move || stop(CTRL_C)).map_err(|cause| failed(cause.to_string()))
}

pub fn check() -> Result<()> {
    SIGNAL.get().map_or(Ok(()), |_| Err(nearfold::Error::Cancelled.into()))
}

/// A read that a signal has stopped is no fault of the file.
pub fn or(cause: nearfold_io::Error) -> Failure {
    check().err().unwrap_or(cause.into())
}

/// The exit status of an interrupted run.
pub fn status() -> u8 {
    SIGNALLED + SIGNAL.get().unwrap_or(&CTRL_C)
}

#[cfg(unix)]
mod unix {
    use libc::{SIGHUP, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ, c_int};

    /// From a closed terminal, from `kill`, and from schedulers and resource limits.
    const ENDING: [c_int; 6] = [SIGHUP, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ];

    pub fn watch(stop: impl Fn(u8) + Send + 'static) -> std::io::Result<()> {
        let mut signals =
            signal_hook::iterator::Signals::new(ENDING.into_iter().filter(|&one| is_fatal(one)))?;
        // A write past the limit on file size fails by itself, with a better message.
        let wait = move || signals.forever().filter(|&one| one != SIGXFSZ).for_each(|one| stop(one as u8));
        std::thread::Builder::new().spawn(wait).map(drop)
    }

    /// False for a signal that the caller chose to ignore, as `nohup` does.
    fn is_fatal(signal: c_int) -> bool {
        // SAFETY: zeros are a valid `sigaction`, and without a new action the call only reads the current one.
        unsafe {
            let mut current: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut current) == 0
                && current.sa_sigaction == libc::SIG_DFL
        }
    }
}
