//! Shares tasks between a GPU's queues, so that one task's copies overlap another's work.

use std::sync::{Mutex, PoisonError};

use nearfold_core::Result;
use nearfold_core::backend::Device;

/// The result of `work` on each task, in order, or the first task's error. Each of up to so many `queues` has a buffer
/// of its own.
pub fn on_queues<B: Device, T: Send, R: Send>(
    backend: &B,
    queues: usize,
    tasks: Vec<T>,
    work: impl Fn(&B, T, &mut Vec<f32>) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let others = Vec::from_iter((1..queues.min(tasks.len())).map_while(|_| backend.another_queue()));
    let mut results = Vec::from_iter(tasks.iter().map(|_| None));
    let waiting = Mutex::new(tasks.into_iter().zip(&mut results));
    let waiting = || waiting.lock().unwrap_or_else(PoisonError::into_inner);
    let drain = |backend: &B| {
        let mut buffer = Vec::new();
        for (task, result) in std::iter::from_fn(|| waiting().next()) {
            if result.insert(work(backend, task, &mut buffer)).is_err() {
                waiting().by_ref().for_each(drop);
            }
        }
    };
    std::thread::scope(|scope| {
        for open in others {
            // A queue that cannot start leaves its share to the others.
            _ = std::thread::Builder::new().spawn_scoped(scope, || open().iter().for_each(drain));
        }
        drain(backend);
    });
    results.into_iter().flatten().collect()
}
