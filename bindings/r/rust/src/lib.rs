//! The native half of the R package: one entry point, which converts and calls the engine.
//!
//! The engine runs on a thread of its own, which never calls R. R's thread waits for it, and meanwhile runs an R
//! function that looks for an interrupt. `src/init.c` raises R's errors only after Rust has returned.

mod annotations;
mod arguments;
mod calls;
mod inputs;
mod job;
mod labels;
mod model_cache;
mod models;
mod options;
mod origin;
mod values;

use std::any::Any;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use nearfold::{Engine, Error, Progress, Stage};
use savvy::ffi::SEXP;
use savvy::{FunctionArgs, FunctionSexp, Sexp};

use arguments::Arguments;
use values::{Output, Value};

const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// The usual size for a main thread.
const STACK_BYTES: usize = 8 << 20;

/// Returns `list(value)` or `list(kind, message)`, or else savvy's tagged pointer to a jump or a message.
///
/// # Safety
/// R's main thread must call it, and keep both arguments protected.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nearfold_call(request: SEXP, poll: SEXP) -> SEXP {
    let answer = || {
        // SAFETY: the caller protects the request until this function returns.
        let request = unsafe { Value::borrow(Sexp(request)) }?;
        run(&request, &Sexp(poll).try_into()?)?.into_r()
    };
    let answer = catch_unwind(AssertUnwindSafe(answer)).unwrap_or_else(|panic| internal(panic).into_r());
    answer.map_or_else(savvy::handle_error, |value| value.0)
}

fn run(request: &Value<'_>, poll: &FunctionSexp) -> savvy::Result<Output> {
    let (stages, begun) = mpsc::channel();
    // The engine stops once nobody listens.
    let observer = move |progress: Progress| {
        stages.send(progress.stage).map_or(ControlFlow::Break(()), ControlFlow::Continue)
    };
    // The channel closes when the engine, which owns the observer, is dropped.
    let work = || calls::answer(Engine::new().observer(observer), Arguments::new(request));
    let outcome = std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)?;
        let waited = wait(begun, poll);
        let outcome = worker.join();
        waited.map(|()| outcome)
    })?;
    Ok(match outcome {
        Ok(Ok(value)) => Output::list([("value", value)]),
        Ok(Err(error)) => failure(kind(&error), error.to_string()),
        Err(panic) => internal(panic),
    })
}

/// Calls `poll` with each stage as it first begins, and with nothing at intervals, until it fails or the work ends.
fn wait(stages: mpsc::Receiver<Stage>, poll: &FunctionSexp) -> savvy::Result<()> {
    let (mut seen, mut polled) = (Vec::new(), Instant::now());
    loop {
        let mut arguments = FunctionArgs::new();
        match stages.recv_timeout(POLL_INTERVAL) {
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
            Ok(stage) if !seen.contains(&stage) => {
                seen.push(stage);
                arguments.add("stage", stage.to_string())?;
            }
            _ if polled.elapsed() < POLL_INTERVAL => continue,
            _ => {}
        }
        poll.call(arguments)?;
        polled = Instant::now();
    }
}

fn kind(error: &Error) -> &'static str {
    match error {
        Error::Option { .. } | Error::Diverged => "option",
        Error::Model(_) => "model",
        Error::Backend(_) => "backend",
        Error::TooLarge { .. } | Error::Memory(_) => "memory",
        _ => "data",
    }
}

fn internal(panic: Box<dyn Any + Send>) -> Output {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    failure("internal", format!("nearfold has a bug: {}", text.unwrap_or("it panicked")))
}

fn failure(kind: &str, message: String) -> Output {
    Output::list([("kind", Output::text(kind)), ("message", Output::text(message))])
}
