//! Memory that is read at random. In ordinary pages, a million rows would miss the address cache at every read.

use nearfold_core::Matrix;

/// Zeros, in huge pages where the system gives them on request.
pub(crate) fn matrix(rows: usize, columns: usize) -> Matrix {
    let mut values = vec![0.0; rows * columns];
    advise(&mut values);
    Matrix::new(values, rows, columns).expect("the shape matches")
}

#[cfg(target_os = "linux")]
fn advise(values: &mut [f32]) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = values.as_ptr().align_offset(HUGE_PAGE).min(values.len());
    let whole = &mut values[skipped..];
    let bytes = size_of_val(whole) / HUGE_PAGE * HUGE_PAGE;
    if bytes > 0 {
        // SAFETY: the range is within the slice, and the advice changes no value. A refusal only costs time.
        unsafe { libc::madvise(whole.as_mut_ptr().cast(), bytes, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn advise(_values: &mut [f32]) {}
