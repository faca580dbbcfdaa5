//! Rows in a mapped file, whose pages the engine may let go.

use nearfold::{Mapping, MatrixView};
use pyo3::prelude::*;

use crate::arrays::Buffer;

/// Only for a shared map of a file. Any other memory would lose its values when it is released.
#[pyclass(frozen, module = "nearfold._native")]
pub struct MappedRows {
    rows: Buffer<f32>,
    pages: Pages,
}

#[pymethods]
impl MappedRows {
    #[new]
    fn new(rows: Buffer<f32>) -> Self {
        let span = rows.values().as_ptr_range();
        Self { pages: Pages { start: span.start.expose_provenance(), end: span.end.addr() }, rows }
    }

    /// Lets the system take back the pages of the rows from `first` up to `end`.
    fn release(&self, first: usize, end: usize) -> PyResult<()> {
        let rows = self.matrix()?;
        rows.slice(first.min(end).min(rows.rows())..end.min(rows.rows())).release();
        Ok(())
    }
}

impl MappedRows {
    pub fn matrix(&self) -> PyResult<MatrixView<'_>> {
        Ok(self.rows.matrix()?.mapped(&self.pages))
    }
}

/// The addresses of the rows.
#[derive(Debug)]
#[cfg_attr(not(unix), expect(dead_code))]
struct Pages {
    start: usize,
    end: usize,
}

impl Mapping for Pages {
    #[cfg(unix)]
    fn release(&self, values: &[f32]) {
        let window = nearfold_io::mapped_around(bytemuck::cast_slice(values));
        // SAFETY: the call has no effect.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let (start, end) = (window.start.max(self.start / page * page), window.end.min(self.end));
        if start < end {
            // SAFETY: each of these pages has some of the rows, and so is of their map. The pages of a shared map of
            // a file come back unchanged, even those that were written to.
            unsafe {
                libc::madvise(std::ptr::with_exposed_provenance_mut(start), end - start, libc::MADV_DONTNEED)
            };
        }
    }

    /// The system takes the pages back by itself when memory is short.
    #[cfg(not(unix))]
    fn release(&self, _: &[f32]) {}
}
