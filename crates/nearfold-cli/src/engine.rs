//! The engine as the flags set it up.

use std::ops::ControlFlow;

use nearfold::{Engine, Progress};
use nearfold_io::Budget;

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
        .gpu(run.gpu)
        .threads(run.threads)
        .memory_limit(run.memory_limit)
        .device_memory_limit(run.device_memory_limit)
        .shard_rows(run.shard_rows)
        .temp_dir(run.temp_dir.clone())
        .observer(observer)
}

/// What the readers may hold. A mistyped folder is refused now, and not only once an input is large enough to need it.
pub fn budget(run: &RunArgs) -> Result<Budget> {
    if let Some(folder) = run.temp_dir.as_ref().filter(|folder| !folder.is_dir()) {
        let cause = format!("--temp-dir is {}, but there is no such folder", folder.display());
        return Err(Failure::new(BAD_USAGE, cause));
    }
    let memory = Engine::new().memory_limit(run.memory_limit).available_memory();
    Ok(Budget { memory, folder: run.temp_dir.clone() })
}

/// Moves the progress bar while the input is read, and stops on Ctrl-C.
pub fn reading(console: &Console) -> nearfold_io::Progress {
    let console = console.clone();
    nearfold_io::Progress::new(move |fraction| {
        console.progress("reading", fraction);
        interrupt::check().map_or(ControlFlow::Break(()), ControlFlow::Continue)
    })
}

/// For a command that cannot work in shards.
pub fn refuse_shards(run: &RunArgs) -> Result<()> {
    let cause = match (run.device_memory_limit, run.shard_rows) {
        (Some(_), _) => "--device-memory-limit does not apply: this command cannot limit its GPU memory",
        (_, Some(_)) => "--shard-rows does not apply: this command does not search in shards",
        _ => return Ok(()),
    };
    Err(Failure::new(BAD_USAGE, cause))
}
