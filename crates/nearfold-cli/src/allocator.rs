//! Under a `ulimit` on memory, running out is an error and not an abort. The engine refuses a job beforehand, but
//! what an input takes shows only while it is read.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const MESSAGE: &str = "error: the job needs more memory than its ulimit allows\n  \
    help: use fewer rows or columns, or raise `ulimit -v` and `ulimit -d`\n";

static IS_LIMITED: AtomicBool = AtomicBool::new(false);

#[global_allocator]
static ALLOCATOR: Limited = Limited;

struct Limited;

/// Call it before any thread starts.
pub fn respect_ulimit() {
    IS_LIMITED.store(nearfold::adapt_to_ulimit(), Relaxed);
}

#[inline(always)]
fn or_exit(memory: *mut u8) -> *mut u8 {
    if memory.is_null() && IS_LIMITED.load(Relaxed) {
        // The lock is never given back, so only one thread prints. Neither step allocates.
        let mut errors = std::io::stderr().lock();
        _ = errors.write_all(MESSAGE.as_bytes());
        std::process::exit(1);
    }
    memory
}

// SAFETY: every call goes unchanged to the system's allocator, and none unwinds.
unsafe impl GlobalAlloc for Limited {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are the same.
        or_exit(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        or_exit(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        or_exit(unsafe { System.realloc(memory, layout, size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(memory, layout) }
    }
}
