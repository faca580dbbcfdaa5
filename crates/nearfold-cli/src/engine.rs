//! The engine as the flags set it up.

use std::ops::ControlFlow;

use nearfold::{Engine, Progress};

use crate::arguments::RunArgs;
use crate::console::Console;
use crate::failure::{BAD_USAGE, Failure, Result};
use crate::interrupt;

/// An engine that moves the progress bar and stops on Ctrl-C. The bar shows `step`, or else the engine's stage.
pub fn engine(run: &RunArgs, console: &Console, step: Option<&'static str>) -> Engine {
    let console = console.clone();
    let observer = move |Progress { stage, fraction, .. }: Progress| {
        match step {
            Some(step) => console.progress(step, fraction),
            None => console.progress(stage, fraction),
        }
        interrupt::check().map_or(ControlFlow::Break(()), ControlFlow::Continue)
    };
    Engine::new()
        .backend(run.backend)
        .threads(run.threads)
        .memory_limit(run.memory_limit)
        .device_memory_limit(run.device_memory_limit)
        .observer(observer)
}

pub fn refuse_device_limit(run: &RunArgs) -> Result<()> {
    if run.device_memory_limit.is_some() {
        return Err(Failure::new(
            BAD_USAGE,
            "--device-memory-limit does not apply: this command cannot limit its GPU memory",
        ));
    }
    Ok(())
}
