//! Huge pages, for memory that is read at random. In ordinary pages, a million rows would miss the TLB at every read.
//!
//! They pay for the spectral initialisation and the optimisers, but not for the graph, the projection or the search's
//! scan.

use nearfold_core::Matrix;

/// Zeros, in huge pages where the system gives them on request.
pub(crate) fn zeros<T: bytemuck::Pod + Default>(len: usize) -> Vec<T> {
    let mut values = vec![T::default(); len];
    advise(bytemuck::cast_slice_mut(&mut values));
    values
}

pub(crate) fn matrix(rows: usize, columns: usize) -> Matrix {
    Matrix::new(zeros(rows * columns), rows, columns).expect("the shape matches")
}

#[cfg(target_os = "linux")]
fn advise(values: &mut [u8]) {
    const HUGE_PAGE: usize = 2 << 20;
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
