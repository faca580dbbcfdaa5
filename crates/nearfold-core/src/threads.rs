//! Shares a pass over the host's data among threads, whatever the back end.

use std::ops::Range;
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// Fewer values than this take less time than it does to wake a thread.
const MIN_PART_VALUES: u64 = 1 << 18;
/// These passes are bound by memory, so more threads gain nothing.
const MAX_THREADS: usize = 16;
/// Enough to fill a PCIe 5 link.
const TRANSFER_THREADS: usize = 8;

/// They start with the first pass that is large enough to share, and end when this is dropped.
#[derive(Debug, Default)]
pub struct Threads {
    /// Beside the caller's.
    helpers: usize,
    /// `None` if they could not start. The caller then does all the work.
    pool: OnceLock<Option<ThreadPool>>,
}

impl Threads {
    pub const fn new(count: usize) -> Self {
        let count = if count < MAX_THREADS { count } else { MAX_THREADS };
        Self { helpers: count.saturating_sub(1), pool: OnceLock::new() }
    }

    /// Only the caller's.
    pub fn one() -> &'static Self {
        static ONE: Threads = Threads::new(1);
        &ONE
    }

    /// For copies to and from a GPU. They last as long as the process, since a forked one cannot use the GPU anyway.
    pub fn for_transfers() -> &'static Self {
        static SHARED: LazyLock<Threads> = LazyLock::new(|| {
            Threads::new(std::thread::available_parallelism().map_or(1, usize::from).min(TRANSFER_THREADS))
        });
        &SHARED
    }

    pub fn count(&self) -> usize {
        self.helpers + 1
    }

    /// Cuts `0..count` into parts with about as many values each, given how many come `before` an item.
    pub fn split(&self, count: usize, before: impl Fn(usize) -> u64) -> Vec<Range<usize>> {
        let total = before(count);
        let (parts, mut start) = ((total / MIN_PART_VALUES).clamp(1, self.count() as u64), 0);
        let part = |number: u64| {
            let (mut low, mut high) = (start, count);
            while number < parts && low < high {
                let middle = low.midpoint(high);
                if before(middle) < total / parts * number { low = middle + 1 } else { high = middle }
            }
            std::mem::replace(&mut start, high)..high
        };
        (1..=parts).map(part).collect()
    }

    /// The result of `work` on each part, in order.
    pub fn map<T: Send, R: Send>(&self, parts: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
        let mut results = Vec::from_iter(parts.iter().map(|_| None));
        let helpers = self.helpers.min(parts.len().saturating_sub(1));
        let queue = Mutex::new(parts.into_iter().zip(&mut results));
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        let drain = || std::iter::from_fn(next).for_each(|(part, result)| *result = Some(work(part)));
        let start = || ThreadPoolBuilder::new().num_threads(self.helpers).build().ok();
        match (helpers > 0).then(|| self.pool.get_or_init(start)) {
            Some(Some(pool)) => pool.in_place_scope(|scope| {
                (0..helpers).for_each(|_| scope.spawn(|_| drain()));
                drain();
            }),
            _ => drain(),
        }
        results.into_iter().flatten().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_cover_every_item_in_order_and_share_the_values() {
        let before = |item: usize| (item as u64).pow(2);
        for (threads, count, expected) in [(1, 3000, 1), (5, 3000, 5), (5, 0, 1), (5, 400, 1), (99, 3000, 16)]
        {
            let threads = Threads::new(threads);
            let parts = threads.split(count, before);
            assert_eq!(parts.len(), expected);
            let share = before(count) / expected as u64;
            assert!(parts.iter().all(|part| before(part.end) - before(part.start) <= share + share / 50));
            assert_eq!(threads.map(parts, Vec::from_iter).concat(), Vec::from_iter(0..count));
        }
    }
}
