//! One leader posts a series of steps, and workers spin between them.
//!
//! A thread that a step leaves idle takes tasks from the background job, if there is one.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::queue::{CachePadded, TaskQueue, wait_until};
use super::sync::{AtomicBool, AtomicUsize};

pub(crate) struct SpinPool {
    step: TaskQueue,
    background: TaskQueue,
    /// How many jobs have been posted on either queue.
    posted: CachePadded<AtomicUsize>,
    stopped: AtomicBool,
}

/// The leader's handle, of which a pool has one at a time. Dropping it stops the workers.
pub(crate) struct Team<'a> {
    pool: &'a SpinPool,
    leader: usize,
}

/// The handle with which any other thread joins in.
#[derive(Clone, Copy)]
pub(super) struct Worker<'a>(&'a SpinPool);

impl SpinPool {
    pub(super) fn new(threads: usize) -> Self {
        Self {
            step: TaskQueue::new(threads),
            background: TaskQueue::new(threads),
            posted: CachePadded::default(),
            stopped: AtomicBool::new(true),
        }
    }

    pub(super) fn threads(&self) -> usize {
        self.step.threads()
    }

    /// Begins a series. A thread's number, such as `leader`, decides only which tasks it tries first.
    pub(super) fn start(&mut self, leader: usize) -> (Team<'_>, Worker<'_>) {
        self.stopped.store(false, Relaxed);
        (Team { pool: self, leader }, Worker(self))
    }
}

impl Team<'_> {
    /// Calls `job` once with each of `0..tasks`, and returns when all are done.
    pub(super) fn run(&mut self, tasks: usize, job: impl Fn(usize) + Sync) {
        self.post(&self.pool.step, tasks, job, |_| {});
    }

    /// The same, on the threads that `steps` leaves idle.
    pub(super) fn run_in_background<R>(
        &mut self,
        tasks: usize,
        job: impl Fn(usize) + Sync,
        steps: impl FnOnce(&mut Self) -> R,
    ) -> R {
        self.post(&self.pool.background, tasks, job, steps)
    }

    fn post<R>(
        &mut self,
        queue: &TaskQueue,
        tasks: usize,
        job: impl Fn(usize) + Sync,
        meanwhile: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let leader = self.leader;
        let wake_workers = || {
            self.pool.posted.0.fetch_add(1, Release);
            meanwhile(self)
        };
        // SAFETY: only the pool's one team posts jobs, and it is borrowed exclusively.
        unsafe { queue.run(leader, tasks, &job, wake_workers) }
    }
}

impl Drop for Team<'_> {
    fn drop(&mut self) {
        self.pool.stopped.store(true, Relaxed);
    }
}

impl Worker<'_> {
    /// Takes tasks until the team is dropped.
    pub fn work(self, thread: usize) {
        let SpinPool { step, background, posted, stopped } = self.0;
        while !stopped.load(Relaxed) {
            let seen = posted.0.load(Acquire);
            let nothing_new = || posted.0.load(Relaxed) == seen;
            step.take_tasks(thread, || true);
            background.take_tasks(thread, nothing_new);
            wait_until(|| !nothing_new() || stopped.load(Relaxed));
        }
    }
}
