//! Model checks of the spin pool's own source: loom tries the interleavings of its threads, and the stale values that
//! its memory orderings allow. It reports any access to a cell that is not ordered after the last write.

#[path = "../src/pool/queue.rs"]
mod queue;
#[path = "../src/pool/spin.rs"]
mod spin;

mod sync {
    pub use loom::cell::UnsafeCell;
    pub use loom::hint::spin_loop;
    pub use loom::sync::Mutex;
    pub use loom::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
    pub use loom::thread::yield_now;
}

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use queue::TaskQueue;
use spin::{SpinPool, Team};

/// A plain number for each task, which only the pool's own synchronisation protects.
struct Counts<const N: usize>([loom::cell::Cell<usize>; N]);

// SAFETY: loom runs one thread at a time, and fails the test on an access that could race.
unsafe impl<const N: usize> Sync for Counts<N> {}

impl<const N: usize> Counts<N> {
    fn new() -> Self {
        Self(std::array::from_fn(|_| loom::cell::Cell::new(0)))
    }

    fn add(&self, task: usize, amount: usize) {
        self.0[task].set(self.0[task].get() + amount);
    }

    fn all(&self) -> [usize; N] {
        self.0.each_ref().map(loom::cell::Cell::get)
    }
}

/// Runs `model` in every schedule with up to so many preemptions.
fn check(preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
    builder.check(model);
}

/// Checks the queue alone, with workers that each look for tasks `passes` times. Spinning ones would give loom too many
/// schedules. `series` gets a function that runs one job.
fn check_queue(workers: usize, passes: usize, preemptions: usize, series: fn(RunJob<'_>)) {
    check(preemptions, move || {
        let queue = Arc::new(TaskQueue::new(workers + 1));
        let spawn = |thread| {
            let queue = Arc::clone(&queue);
            loom::thread::spawn(move || (0..passes).for_each(|_| queue.take_tasks(thread, || true)))
        };
        let workers = Vec::from_iter((1..=workers).map(spawn));
        // SAFETY: only this thread posts jobs.
        series(&|tasks, job| unsafe { queue.run(0, tasks, &job, || {}) });
        workers.into_iter().for_each(|worker| worker.join().unwrap());
    });
}

type RunJob<'a> = &'a dyn Fn(usize, &(dyn Fn(usize) + Sync));

/// Checks the whole pool with one spinning worker, which must stop when the series ends.
fn check_pool(series: fn(&mut Team<'_>)) {
    check(1, move || {
        // loom has no scoped threads.
        let pool = Box::leak(Box::new(SpinPool::new(2)));
        let last = pool.threads() - 1;
        let (mut team, worker) = pool.start(0);
        let worker = loom::thread::spawn(move || worker.work(last));
        series(&mut team);
        drop(team);
        worker.join().unwrap();
    });
}

#[test]
fn each_task_runs_once_and_the_leader_sees_its_result() {
    for (workers, preemptions) in [(1, 4), (2, 1)] {
        check_queue(workers, 1, preemptions, |run| {
            let counts = Counts::<3>::new();
            run(3, &|task| counts.add(task, 1));
            assert_eq!(counts.all(), [1; 3]);
        });
    }
}

#[test]
fn each_step_sees_all_of_the_last_one() {
    check_queue(1, 2, 2, |run| {
        let (first, second) = (Counts::<2>::new(), Counts::<2>::new());
        run(2, &|task| first.add(task, task + 1));
        run(2, &|task| second.add(task, first.all().iter().sum()));
        assert_eq!(second.all(), [3; 2]);
    });
}

#[test]
fn a_panic_reaches_the_leader_after_every_task_and_the_queue_goes_on() {
    check_queue(1, 1, 3, |run| {
        let counts = Counts::<2>::new();
        let job = |task| {
            counts.add(task, 1);
            if task == 1 {
                // Unlike `panic!`, this prints nothing.
                resume_unwind(Box::new("task 1"));
            }
        };
        let panic = catch_unwind(AssertUnwindSafe(|| run(2, &job))).unwrap_err();
        assert_eq!((panic.downcast_ref(), counts.all()), (Some(&"task 1"), [1; 2]));
        run(1, &|task| counts.add(task, 1));
        assert_eq!(counts.all(), [2, 1]);
    });
}

#[test]
fn a_spinning_worker_joins_a_step_and_stops() {
    static A_WORKER_RAN_ONE: AtomicBool = AtomicBool::new(false);
    check_pool(|team| {
        let (counts, leader) = (Counts::<3>::new(), loom::thread::current().id());
        team.run(3, |task| {
            counts.add(task, 1);
            A_WORKER_RAN_ONE.fetch_or(loom::thread::current().id() != leader, Relaxed);
        });
        assert_eq!(counts.all(), [1; 3]);
    });
    assert!(A_WORKER_RAN_ONE.load(Relaxed));
}

#[test]
fn a_background_job_is_finished_when_its_call_returns() {
    check_pool(|team| {
        let counts = Counts::<3>::new();
        team.run_in_background(2, |task| counts.add(task, 1), |_| counts.add(2, 1));
        assert_eq!(counts.all(), [1; 3]);
    });
}
