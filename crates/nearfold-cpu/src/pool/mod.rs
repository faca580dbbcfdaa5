//! Runs a series of short parallel steps. Rayon's threads fall asleep between steps, and waking them can take as
//! long as a step does, so a [`SpinPool`] borrows them and keeps them spinning until the series ends. Longer parallel
//! calls gain nothing from that, and use rayon directly.
//!
//! `tests/pool_model.rs` checks `queue.rs` and `spin.rs` with loom, so they import nothing else but `sync.rs`.

mod parts;
mod queue;
mod spin;
mod sync;

use crate::device::Cpu;
pub(crate) use parts::pieces;
use spin::Worker;
pub(crate) use spin::{SpinPool, Team};

/// With fewer rows each, threads would mostly wait.
const MIN_THREAD_ROWS: usize = 64;

impl Cpu {
    /// For steps over so many rows. Threads beyond the cores would only take time from those that work.
    pub(crate) fn spin_pool(&self, rows: usize) -> SpinPool {
        SpinPool::new(self.threads().min(self.cores).min(rows / MIN_THREAD_ROWS).max(1))
    }

    /// Runs one series of steps on a pool of its own.
    pub(crate) fn with_team(&self, rows: usize, series: impl FnOnce(&mut Team<'_>) + Send) {
        self.install(|| self.spin_pool(rows).scope(series));
    }
}

impl SpinPool {
    /// Call it inside rayon's pool. `series` must not wait for rayon's tasks: this thread might pick up a worker's
    /// loop, which ends only after the series.
    pub fn scope<R: Send>(&mut self, series: impl FnOnce(&mut Team<'_>) -> R + Send) -> R {
        let workers = self.threads() - 1;
        let (mut team, worker) = self.start(thread_index());
        // The closure owns the team, so the workers stop when it returns or panics.
        rayon::join(move || series(&mut team), || spawn_workers(worker, workers)).0
    }
}

fn spawn_workers(worker: Worker<'_>, count: usize) {
    match count {
        0 => {}
        1 => worker.work(thread_index()),
        _ => drop(rayon::join(
            || spawn_workers(worker, count / 2),
            || spawn_workers(worker, count.div_ceil(2)),
        )),
    }
}

fn thread_index() -> usize {
    rayon::current_thread_index().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn each_step_sees_all_of_the_last_one() {
        for (threads, size) in [(1, 1), (2, 2), (7, 7), (7, 3)] {
            let (mut values, mut next) = (vec![0; 101], vec![0; 101]);
            Cpu::new(threads).unwrap().install(|| {
                let mut pool = SpinPool::new(size);
                for _ in 0..20 {
                    pool.scope(|team| {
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
                // Only a worker can come here while the leader is in the steps.
                if task == 0 {
                    both.wait();
                }
                done[0] = true;
            };
            let steps = |team: &mut Team<'_>| {
                both.wait();
                team.for_each(0..3, |task, _| assert!(task != 1, "a step"));
            };
            let series = |team: &mut Team<'_>| team.for_each_in_background(pieces(&mut done, 1), work, steps);
            catch_unwind(AssertUnwindSafe(|| SpinPool::new(2).scope(series)))
        });
        assert_eq!((outcome.unwrap_err().downcast_ref(), done), (Some(&"a step"), vec![true; 100]));
    }

    #[test]
    fn every_thread_joins_and_a_workers_panic_reaches_the_caller() {
        let all = Barrier::new(5);
        let outcome = Cpu::new(5).unwrap().install(|| {
            let leader = rayon::current_thread_index();
            let step = |_, _| {
                all.wait();
                assert!(rayon::current_thread_index() == leader, "a worker");
            };
            catch_unwind(AssertUnwindSafe(|| SpinPool::new(5).scope(|team| team.for_each(0..5, step))))
        });
        assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&"a worker"));
    }
}
