//! What the fuzz targets share with the seeded tests.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::Once;

#[path = "../../crates/nearfold-io/tests/formats/containers.rs"]
pub mod containers;
#[path = "../../crates/nearfold-io/tests/formats/invariants.rs"]
mod invariants;
#[path = "../../crates/nearfold-io/tests/formats/samples.rs"]
pub mod samples;

/// The last byte picks the options, and the rest is the file. Files that are not `wanted` are passed over.
pub fn fuzz(target: &str, input: &[u8], wanted: impl Fn(&[u8]) -> bool) -> libfuzzer_sys::Corpus {
    static HOOK: Once = Once::new();
    HOOK.call_once(let_libraries_unwind);
    match input.split_last() {
        Some((&choices, contents)) if wanted(contents) => {
            invariants::check(target, contents, choices);
            libfuzzer_sys::Corpus::Keep
        }
        _ => libfuzzer_sys::Corpus::Reject,
    }
}

/// libFuzzer aborts at any panic, but the readers turn a library's into an error. One that escapes them still aborts.
fn let_libraries_unwind() {
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| match panic.location() {
        Some(place) if !place.file().contains("nearfold-io") => eprintln!("a library panicked at {place}"),
        _ => abort(panic),
    }));
}

/// Refuses a huge block, as a small machine would, so that code which cannot go on without it aborts. libFuzzer's own
/// limit needs a sanitizer, which stable Rust lacks.
struct Limited;

#[global_allocator]
static ALLOCATOR: Limited = Limited;

const MAX_BYTES: usize = 512 << 20;

// SAFETY: each call goes to the system's allocator unchanged, or fails with null.
unsafe impl GlobalAlloc for Limited {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() > MAX_BYTES { std::ptr::null_mut() } else { unsafe { System.alloc(layout) } }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if size > MAX_BYTES { std::ptr::null_mut() } else { unsafe { System.realloc(block, layout, size) } }
    }
}
