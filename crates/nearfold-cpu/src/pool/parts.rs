//! Gives each task of a step its own part of some data.

use std::ops::Range;

use super::spin::Team;
use crate::parallel::Disjoint;

impl Team<'_> {
    /// Calls `work` with each task's number and part, and returns when all are done.
    pub fn for_each<P: Parts>(&mut self, parts: P, work: impl Fn(usize, P::Part) + Sync) {
        // SAFETY: each task is handed out once.
        self.run(parts.count(), |task| work(task, unsafe { parts.take(task) }));
    }

    /// The same, on the threads that `steps` leaves idle.
    pub fn for_each_in_background<P: Parts, R>(
        &mut self,
        parts: P,
        work: impl Fn(usize, P::Part) + Sync,
        steps: impl FnOnce(&mut Self) -> R,
    ) -> R {
        // SAFETY: each task is handed out once.
        self.run_in_background(parts.count(), |task| work(task, unsafe { parts.take(task) }), steps)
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
