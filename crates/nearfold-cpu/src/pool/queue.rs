//! Hands out the numbered tasks of one job, each exactly once, and waits until all are done.
//!
//! Each thread starts on the same range of every job's tasks, whose data it then finds in its own cache, and goes on
//! to steal from the others' ranges. No job waits for a thread that holds no task.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::sync::{AtomicU64, AtomicUsize, Mutex, UnsafeCell, spin_loop, yield_now};

/// A waiting thread spins this often before it starts to yield its core.
const SPINS: usize = 200;

/// Keeps a value off its neighbours' cache lines.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct CachePadded<T>(pub T);

/// A pointer to a closure on the leader's stack, and the function that calls it. The queue outlives the closure, so it
/// cannot hold a reference.
type JobRef = (*const (), unsafe fn(*const (), usize));

/// # Safety
/// `job` points to a live `F`.
unsafe fn call<F: Fn(usize) + Sync>(job: *const (), task: usize) {
    // SAFETY: as the caller promises.
    unsafe { (*job.cast::<F>())(task) }
}

pub(super) struct TaskQueue {
    /// For each thread, its next task in the low half and the end of its range in the high half.
    ranges: Vec<CachePadded<AtomicU64>>,
    job: UnsafeCell<Option<JobRef>>,
    unfinished: CachePadded<AtomicUsize>,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

// SAFETY: `job` is written only while no task is unfinished, and read only by a thread that has claimed a task and not
// yet counted it as done. The closure behind it is `Sync`.
unsafe impl Sync for TaskQueue {}
// SAFETY: a queue can be moved only between jobs, when it holds no pointer.
unsafe impl Send for TaskQueue {}

impl TaskQueue {
    pub fn new(threads: usize) -> Self {
        Self {
            ranges: (0..threads).map(|_| CachePadded::default()).collect(),
            job: UnsafeCell::new(None),
            unfinished: CachePadded::default(),
            panic: Mutex::new(None),
        }
    }

    pub fn threads(&self) -> usize {
        self.ranges.len()
    }

    /// Posts `job` for each of `0..tasks`, calls `meanwhile`, and then takes tasks as `thread` until all are done.
    /// A panic in either closure is raised again only after that.
    ///
    /// # Safety
    /// Calls on one queue may nest, but must not be concurrent.
    pub unsafe fn run<F: Fn(usize) + Sync, R>(
        &self,
        thread: usize,
        tasks: usize,
        job: &F,
        meanwhile: impl FnOnce() -> R,
    ) -> R {
        assert_eq!(self.unfinished.0.load(Acquire), 0, "a queue holds one job at a time");
        let count = u64::from(u32::try_from(tasks).expect("a task holds many rows"));
        // SAFETY: no task is unfinished, so no other thread reads the cell.
        self.job.with_mut(|slot| unsafe { *slot = Some((std::ptr::from_ref(job).cast(), call::<F>)) });
        self.unfinished.0.store(tasks, Relaxed);
        let start = |thread: u64| thread * count / self.threads() as u64;
        for (CachePadded(range), thread) in self.ranges.iter().zip(0..) {
            range.store(start(thread + 1) << 32 | start(thread), Release);
        }
        // Nothing may unwind from here until the wait ends, since other threads are using `job`.
        let outcome = catch_unwind(AssertUnwindSafe(meanwhile));
        self.take_tasks(thread, || true);
        wait_until(|| self.unfinished.0.load(Acquire) == 0);
        // SAFETY: no task is unfinished.
        self.job.with_mut(|slot| unsafe { *slot = None });
        let panic = self.panic.lock().expect("nothing panics with the lock").take();
        panic.map_or(outcome, Err).unwrap_or_else(|panic| resume_unwind(panic))
    }

    /// Runs tasks until none is left, or `may_go_on` returns false.
    pub fn take_tasks(&self, thread: usize, may_go_on: impl Fn() -> bool) {
        let mut done = 0;
        let left = |range: u64| range as u32 as usize..(range >> 32) as usize;
        let claim = |range: u64| (!left(range).is_empty()).then_some(range + 1);
        for CachePadded(range) in self.ranges.iter().cycle().skip(thread).take(self.threads()) {
            while may_go_on()
                && let Ok(before) = range.fetch_update(Acquire, Relaxed, claim)
            {
                // SAFETY: the claim acquired the write of the job, and the cell stays as it is until the task is
                // counted.
                let (job, call) = self.job.with(|slot| unsafe { *slot }).expect("a task has a job");
                // SAFETY: `run` borrows the closure, and does not return until this task is counted.
                if let Err(panic) = catch_unwind(|| unsafe { call(job, left(before).start) }) {
                    // Dropping an earlier panic could start another, with tasks still unfinished.
                    std::mem::forget(self.panic.lock().expect("nothing panics with the lock").replace(panic));
                }
                done += 1;
            }
        }
        if done > 0 {
            self.unfinished.0.fetch_sub(done, Release);
        }
    }
}

pub(super) fn wait_until(is_met: impl Fn() -> bool) {
    for spins in (0..).take_while(|_: &usize| !is_met()) {
        if spins < SPINS { spin_loop() } else { yield_now() }
    }
}
