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
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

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

/// Checks `series` with a leader and `threads − 1` workers, in every schedule with up to so many preemptions.
fn check(threads: usize, preemptions: usize, series: impl Fn(&mut Team<'_>) + Send + Sync + 'static) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(preemptions);
    model.check(move || {
        // loom has no scoped threads.
        let pool = Box::leak(Box::new(SpinPool::new(threads)));
        let numbers = 1..pool.threads();
        let (mut team, worker) = pool.start(0);
        let workers = Vec::from_iter(numbers.map(|thread| loom::thread::spawn(move || worker.work(thread))));
        series(&mut team);
        drop(team);
        workers.into_iter().for_each(|worker| worker.join().unwrap());
    });
}

#[test]
fn each_task_runs_once_and_the_leader_sees_its_result() {
    static A_WORKER_RAN_ONE: AtomicBool = AtomicBool::new(false);
    check(2, 4, |team| {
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
fn each_step_sees_all_of_the_last_one() {
    check(2, 3, |team| {
        let (first, second) = (Counts::<2>::new(), Counts::<2>::new());
        team.run(2, |task| first.add(task, task + 1));
        team.run(2, |task| second.add(task, first.all().iter().sum()));
        assert_eq!(second.all(), [3; 2]);
    });
}

#[test]
fn a_background_job_is_finished_when_its_steps_return() {
    check(2, 3, |team| {
        let (background, step) = (Counts::<2>::new(), Counts::<2>::new());
        let steps = |team: &mut Team<'_>| {
            team.run(2, |task| step.add(task, 1));
            step.all()
        };
        let seen = team.run_in_background(2, |task| background.add(task, 1), steps);
        assert_eq!((seen, background.all()), ([1; 2], [1; 2]));
    });
}

#[test]
fn a_panic_reaches_the_leader_after_every_task_and_the_pool_goes_on() {
    check(2, 3, |team| {
        let counts = Counts::<2>::new();
        let job = |task| {
            counts.add(task, 1);
            if task == 1 {
                // Unlike `panic!`, this prints nothing.
                resume_unwind(Box::new("task 1"));
            }
        };
        let panic = catch_unwind(AssertUnwindSafe(|| team.run(2, job))).unwrap_err();
        assert_eq!((panic.downcast_ref(), counts.all()), (Some(&"task 1"), [1; 2]));
        team.run(1, |task| counts.add(task, 1));
        assert_eq!(counts.all(), [2, 1]);
    });
}
