//! Runs a series of short parallel steps. Rayon's threads fall asleep between steps, and waking them can take as
//! long as a step does; a crew's stay awake until the series ends.
//!
//! Each thread starts on the same stretch of every step's tasks, which it then finds in its own cache, and goes on
//! to what is left of the others'. No step waits for a thread that holds no task. A thread that a step leaves idle
//! takes tasks of the background, if there is one.

use std::any::Any;
use std::cell::UnsafeCell;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use crate::Cpu;
use crate::parallel::Disjoint;

/// A waiting thread looks this often before it starts to offer its core to others.
const SPINS: usize = 200;
/// With fewer rows each, threads would mostly wait.
const LEAST_THREAD_ROWS: usize = 64;

type Job<'a> = &'a (dyn Fn(usize) + Sync);
const NO_JOB: Job<'static> = &|_| {};

/// Keeps a value off its neighbours' cache lines.
#[derive(Default)]
#[repr(align(128))]
struct Apart<T>(T);

pub(crate) struct Crew {
    step: Board,
    background: Board,
    /// How often tasks have been posted on either board.
    postings: Apart<AtomicUsize>,
    dismissed: AtomicBool,
}

/// The tasks of one job.
struct Board {
    /// For each thread, its next task below the end of its stretch, in 32 bits each.
    stretches: Vec<Apart<AtomicU64>>,
    job: UnsafeCell<Job<'static>>,
    unfinished: Apart<AtomicUsize>,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

// SAFETY: `job` is written only while no task is unfinished, and read only by a thread that took one and has not yet
// counted it off.
unsafe impl Sync for Board {}

/// A crew at work. Rayon's own parallel calls find no free thread meanwhile.
pub(crate) struct Team<'a>(&'a Crew);

impl Board {
    fn new(threads: usize) -> Self {
        Self {
            stretches: (0..threads).map(|_| Apart::default()).collect(),
            job: UnsafeCell::new(NO_JOB),
            unfinished: Apart::default(),
            panic: Mutex::new(None),
        }
    }

    /// Posts a task for each part, calls `meanwhile`, and returns when all are done. Only the leader calls it.
    fn run<P: Parts, R>(
        &self,
        postings: &AtomicUsize,
        parts: P,
        work: impl Fn(usize, P::Part) + Sync,
        meanwhile: impl FnOnce() -> R,
    ) -> R {
        assert_eq!(self.unfinished.0.load(Acquire), 0, "a board holds one job");
        let tasks = u64::from(u32::try_from(parts.count()).expect("tasks hold many rows"));
        // SAFETY: each task is handed out once.
        let job = |task: usize| work(task, unsafe { parts.take(task) });
        // SAFETY: no task is unfinished now, and none will be when this call ends, and `job` with it.
        unsafe { *self.job.get() = std::mem::transmute::<Job<'_>, Job<'static>>(&job) };
        self.unfinished.0.store(tasks as usize, Relaxed);
        let edge = |thread: u64| thread * tasks / self.stretches.len() as u64;
        for (Apart(stretch), thread) in self.stretches.iter().zip(0..) {
            stretch.store(edge(thread + 1) << 32 | edge(thread), Release);
        }
        postings.fetch_add(1, Release);
        let outcome = catch_unwind(AssertUnwindSafe(meanwhile));
        self.take_tasks(|| true);
        wait_until(|| self.unfinished.0.load(Acquire) == 0);
        // SAFETY: no task is unfinished.
        unsafe { *self.job.get() = NO_JOB };
        let panic = self.panic.lock().expect("nothing panics with the lock").take();
        panic.map_or(outcome, Err).unwrap_or_else(|panic| resume_unwind(panic))
    }

    fn take_tasks(&self, may_go_on: impl Fn() -> bool) {
        let (own, mut done) = (rayon::current_thread_index().unwrap_or(0), 0);
        let left = |stretch: u64| stretch as u32 as usize..(stretch >> 32) as usize;
        let advance = |stretch: u64| (!left(stretch).is_empty()).then_some(stretch + 1);
        for Apart(stretch) in self.stretches.iter().cycle().skip(own).take(self.stretches.len()) {
            while may_go_on()
                && let Ok(before) = stretch.fetch_update(Acquire, Relaxed, advance)
            {
                // SAFETY: this thread holds a task.
                let job = unsafe { *self.job.get() };
                if let Err(panic) = catch_unwind(AssertUnwindSafe(|| job(left(before).start))) {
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

impl Crew {
    fn new(threads: usize) -> Self {
        Self {
            step: Board::new(threads),
            background: Board::new(threads),
            postings: Apart::default(),
            dismissed: AtomicBool::new(true),
        }
    }

    /// Call it inside the pool. `series` must not wait for rayon's tasks: this thread might take up a helper's, which ends only after it.
    pub fn work<R: Send>(&mut self, series: impl FnOnce(&mut Team<'_>) -> R + Send) -> R {
        struct Dismissal<'a>(&'a AtomicBool);
        impl Drop for Dismissal<'_> {
            fn drop(&mut self) {
                self.0.store(true, Relaxed);
            }
        }
        self.dismissed.store(false, Relaxed);
        let lead = || {
            let _at_the_end = Dismissal(&self.dismissed);
            series(&mut Team(self))
        };
        rayon::join(lead, || self.enlist(self.step.stretches.len() - 1)).0
    }

    fn enlist(&self, helpers: usize) {
        match helpers {
            0 => {}
            1 => self.help(),
            _ => drop(rayon::join(|| self.enlist(helpers / 2), || self.enlist(helpers.div_ceil(2)))),
        }
    }

    fn help(&self) {
        while !self.dismissed.load(Relaxed) {
            let seen = self.postings.0.load(Acquire);
            let nothing_new = || self.postings.0.load(Relaxed) == seen;
            self.step.take_tasks(|| true);
            self.background.take_tasks(nothing_new);
            wait_until(|| !nothing_new() || self.dismissed.load(Relaxed));
        }
    }
}

impl Cpu {
    /// For steps over so many rows. Threads beyond the cores would only take time from those that work.
    pub(crate) fn crew(&self, rows: usize) -> Crew {
        Crew::new(self.threads().min(self.cores).min(rows / LEAST_THREAD_ROWS).max(1))
    }

    /// Runs one series of steps with a crew of its own.
    pub(crate) fn in_crew(&self, rows: usize, series: impl FnOnce(&mut Team<'_>) + Send) {
        self.install(|| self.crew(rows).work(series));
    }
}

impl Team<'_> {
    /// Calls `work` with each task's number and part, and returns when all are done.
    pub fn for_each<P: Parts>(&mut self, parts: P, work: impl Fn(usize, P::Part) + Sync) {
        self.0.step.run(&self.0.postings.0, parts, work, || {});
    }

    /// The same, as the background of some `steps`.
    pub fn for_each_behind<P: Parts, R>(
        &mut self,
        parts: P,
        work: impl Fn(usize, P::Part) + Sync,
        steps: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let crew = self.0;
        crew.background.run(&crew.postings.0, parts, work, || steps(self))
    }
}

fn wait_until(is_met: impl Fn() -> bool) {
    for looks in (0..).take_while(|_: &usize| !is_met()) {
        if looks < SPINS { std::hint::spin_loop() } else { std::thread::yield_now() }
    }
}

/// What a step's tasks share out.
pub(crate) trait Parts: Sync {
    type Part;

    fn count(&self) -> usize;

    /// # Safety
    /// Each part is taken at most once.
    unsafe fn take(&self, at: usize) -> Self::Part;
}

impl Parts for Range<usize> {
    type Part = usize;

    fn count(&self) -> usize {
        self.len()
    }

    unsafe fn take(&self, at: usize) -> usize {
        self.start + at
    }
}

/// A slice in pieces of `size`; the last may be shorter.
pub(crate) fn pieces<T: Send>(values: &mut [T], size: usize) -> Pieces<'_, T> {
    Pieces { len: values.len(), values: Disjoint::new(values), size }
}

pub(crate) struct Pieces<'a, T> {
    values: Disjoint<'a, T>,
    len: usize,
    size: usize,
}

impl<'a, T: Send> Parts for Pieces<'a, T> {
    type Part = &'a mut [T];

    fn count(&self) -> usize {
        self.len.div_ceil(self.size)
    }

    unsafe fn take(&self, at: usize) -> &'a mut [T] {
        // SAFETY: pieces do not overlap, and the caller takes each once.
        unsafe { self.values.slice(at * self.size, self.size.min(self.len - at * self.size)) }
    }
}

impl<A: Parts, B: Parts> Parts for (A, B) {
    type Part = (A::Part, B::Part);

    fn count(&self) -> usize {
        assert_eq!(self.0.count(), self.1.count());
        self.0.count()
    }

    unsafe fn take(&self, at: usize) -> Self::Part {
        // SAFETY: as the caller promises.
        unsafe { (self.0.take(at), self.1.take(at)) }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn each_step_sees_all_of_the_last_one() {
        for (threads, size) in [(1, 1), (2, 2), (7, 7), (7, 3)] {
            let (mut values, mut next) = (vec![0; 101], vec![0; 101]);
            Cpu::new(threads).unwrap().install(|| {
                let mut crew = Crew::new(size);
                for _ in 0..20 {
                    crew.work(|team| {
                        for size in 1..=110 {
                            team.for_each(0..0, |_, _| unreachable!());
                            team.for_each(pieces(&mut next, size), |task, piece| {
                                for (out, at) in piece.iter_mut().zip(task * size..) {
                                    *out = values[100 - at] + 1;
                                }
                            });
                            std::mem::swap(&mut values, &mut next);
                        }
                    });
                }
            });
            assert_eq!(values, [2200; 101], "{size} of {threads} threads");
        }
    }

    #[test]
    fn a_background_runs_during_its_steps_and_is_finished_even_if_they_panic() {
        let (both, mut done) = (Barrier::new(2), vec![false; 100]);
        let outcome = Cpu::new(2).unwrap().install(|| {
            let work = |task, done: &mut [bool]| {
                // Only a helper can come here while the leader is in the steps.
                if task == 0 {
                    both.wait();
                }
                done[0] = true;
            };
            let steps = |team: &mut Team<'_>| {
                both.wait();
                team.for_each(0..3, |task, _| assert!(task != 1, "a step"));
            };
            let series = |team: &mut Team<'_>| team.for_each_behind(pieces(&mut done, 1), work, steps);
            catch_unwind(AssertUnwindSafe(|| Crew::new(2).work(series)))
        });
        assert_eq!((outcome.unwrap_err().downcast_ref(), done), (Some(&"a step"), vec![true; 100]));
    }

    #[test]
    fn every_thread_joins_and_a_helpers_panic_reaches_the_caller() {
        let all = Barrier::new(5);
        let outcome = Cpu::new(5).unwrap().install(|| {
            let leader = rayon::current_thread_index();
            let step = |_, _| {
                all.wait();
                assert!(rayon::current_thread_index() == leader, "a helper");
            };
            catch_unwind(AssertUnwindSafe(|| Crew::new(5).work(|team| team.for_each(0..5, step))))
        });
        assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&"a helper"));
    }
}
