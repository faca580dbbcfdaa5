//! The estimate of memory, against the measured peak.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use nearfold_cells::harmony::bytes;

use crate::simulate::*;

thread_local! {
    /// The bytes that this thread holds, and their peak. Other tests run on other threads.
    static ACCOUNT: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

#[global_allocator]
static ALLOCATOR: PerThread = PerThread;

struct PerThread;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for PerThread {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let (held, peak) = (ACCOUNT.get().0 + layout.size() as isize, ACCOUNT.get().1);
        ACCOUNT.set((held, peak.max(held)));
        // SAFETY: the layout is the caller's.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        ACCOUNT.set((ACCOUNT.get().0 - layout.size() as isize, ACCOUNT.get().1));
        // SAFETY: the pointer came from `alloc`, with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// The estimate also allows for the scratch space of more threads.
#[test]
fn the_estimate_bounds_the_peak_closely() {
    let shapes = [(70, 2, &[2][..]), (3000, 128, &[4, 3]), (60_000, 30, &[8]), (6000, 20, &[500])];
    for (rows, columns, counts) in shapes {
        let cells = Cells::even(rows, columns, counts, 1);
        let peak = pool(1).install(|| {
            ACCOUNT.set((0, 0));
            cells.corrected();
            ACCOUNT.get().1 as f64
        });
        let estimate = bytes(rows, columns, counts.iter().sum());
        assert_below(peak, estimate);
        assert_below(estimate, 1.2 * peak + 8e6);
    }
}
