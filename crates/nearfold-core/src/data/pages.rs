//! Huge pages, for memory that is read at random or that a GPU fills. In ordinary pages, a million rows would miss the
//! TLB at every read, and a download would wait for its page faults.
//!
//! On the CPU they pay for the graph, the spectral initialisation and the optimisers, but not for the projection or the
//! search's scan.

use super::matrix::Matrix;
use crate::threads::Threads;

const HUGE_PAGE: usize = 2 << 20;

/// Zeros, in huge pages where the system gives them on request.
pub fn zeros<T: bytemuck::Pod>(len: usize) -> Vec<T> {
    let mut values = bytemuck::zeroed_vec(len);
    advise(bytemuck::cast_slice_mut(&mut values));
    values
}

pub fn filled<T: bytemuck::Pod + Send + Sync>(value: T, len: usize, threads: &Threads) -> Vec<T> {
    let mut values = zeros(len);
    threads.map(values.chunks_mut(HUGE_PAGE / size_of::<T>()).collect(), |page| page.fill(value));
    values
}

pub fn matrix(rows: usize, columns: usize) -> Matrix {
    Matrix::new(zeros(rows * columns), rows, columns).expect("the shape matches")
}

#[cfg(target_os = "linux")]
fn advise(values: &mut [u8]) {
    let skipped = values.as_ptr().align_offset(HUGE_PAGE).min(values.len());
    let whole = &mut values[skipped..];
    let bytes = whole.len() / HUGE_PAGE * HUGE_PAGE;
    if bytes > 0 {
        // SAFETY: the range is within the slice, and the advice changes no value. A refusal only costs time.
        unsafe { libc::madvise(whole.as_mut_ptr().cast(), bytes, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn advise(_values: &mut [u8]) {}
