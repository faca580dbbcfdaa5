//! Sparse matrices: read whole, or, if they are large, left in the file or converted without a second copy.

use std::ops::Range;

use rayon::prelude::*;

use super::array::Array;
use super::store::Store;
use super::window::Window;
use crate::columns::missing;
use crate::data::{
    Assay, Dataset, EntrySource, MIN_RESIDUAL_ENTRY, Sparse, Streamed, Values, check_indices, check_lengths,
    check_offsets, needs_residual, try_allocate,
};
use crate::error::{Parsed, catch_panics};
use crate::options::{Counts, Missing};
use crate::request::Request;

/// A matrix with more entries than this is large. Pooled files share the number.
const LARGE_ENTRIES: usize = 1 << 24;

/// The entries that a transposition reads at a time.
const RUN_ENTRIES: usize = 1 << 20;

/// A matrix that stores every zero is held sparse if at most one value in this many is non-zero.
pub(super) const SPARSE_FROM: usize = 4;

fn is_streamed(request: &Request, entries: usize) -> bool {
    let options = &request.options;
    let most = options.chunk_bytes.unwrap_or(LARGE_ENTRIES / request.pool.files.len().max(1));
    let needs_all = options.transpose || options.exact || options.missing != Missing::Error;
    options.streamed && options.sparse && !needs_all && entries > most
}

/// The matrix in the group at `path`, which has compressed rows, or compressed columns if `by_columns`.
pub(super) fn compressed(
    request: &Request,
    file: &dyn Store,
    path: &str,
    shape: [usize; 2],
    by_columns: bool,
) -> Parsed<Dataset> {
    let part = |name: &str| file.array(&format!("{path}/{name}"));
    let (offsets, indices, values) = (part("indptr")?, part("indices")?, part("data")?);
    // What the shapes only claim takes no memory.
    let counts = [&offsets, &indices, &values].map(|array| array.shape.iter().product());
    check_lengths(shape, by_columns, counts)?;
    let offsets = offsets.indices(u64::MAX)?;
    check_offsets(shape, by_columns, &offsets, counts[1], counts[2])?;
    let is_usual = indices.is_column() && values.is_column() && shape.iter().all(|&side| side < 1 << 31);
    if !(is_usual && is_streamed(request, values.shape[0])) {
        return Dataset::of_compressed(
            shape,
            by_columns,
            (offsets, indices.indices(u32::MAX)?),
            values.entries()?,
        );
    }
    let entries = InStore { indices: Window::new(indices)?, values: Window::new(values)? };
    if by_columns {
        return entries.transposed(shape, &offsets);
    }
    let matrix = Streamed::new(&request.path, entries, (offsets, shape[1]), missing::refusal);
    Ok(Dataset::new(Values::Streamed(matrix), shape[0], shape[1]))
}

struct InStore {
    indices: Window,
    values: Window,
}

impl EntrySource for InStore {
    fn read(&self, first: usize, indices: &mut [u32], values: &mut [f32]) -> Parsed<()> {
        // This runs after the reader, and its guard against panics, has returned.
        let read =
            || Ok(self.indices.indices(first, indices).and_then(|()| self.values.floats(first, values)));
        catch_panics("".as_ref(), read).map_err(|_| "the file is damaged")?
    }

    fn exact(&self, entries: Range<usize>) -> Parsed<Vec<(usize, u32, f64)>> {
        if self.values.element.fits_f32() {
            return Ok(Vec::new());
        }
        let (mut indices, mut values) = (vec![0; entries.len()], vec![0.0; entries.len()]);
        self.indices.indices(entries.start, &mut indices)?;
        self.values.doubles(entries.start, &mut values)?;
        let all = entries.zip(indices).zip(values).map(|((at, index), value)| (at, index, value));
        Ok(all.filter(|entry| needs_residual(entry.2)).collect())
    }
}

impl InStore {
    /// The rows of a matrix whose columns start at `starts`. One pass counts each row's entries, and one places them.
    fn transposed(&self, shape: [usize; 2], starts: &[u64]) -> Parsed<Dataset> {
        let count = starts[shape[1]] as usize;
        let runs = (0..count).step_by(RUN_ENTRIES).map(|first| first..count.min(first + RUN_ENTRIES));
        let (mut offsets, mut rows, mut run_values) = (vec![0_u64; shape[0] + 1], Vec::new(), Vec::new());
        for run in runs.clone() {
            rows.resize(run.len(), 0);
            self.indices.indices(run.start, &mut rows)?;
            check_indices(&rows, shape[0], shape)?;
            rows.iter().for_each(|&row| offsets[row as usize + 1] += 1);
        }
        (0..shape[0]).for_each(|row| offsets[row + 1] += offsets[row]);
        let (mut indices, mut values) = (try_allocate(count, 1)?, try_allocate(count, 1)?);
        indices.resize(count, 0);
        values.resize(count, 0.0);
        let (mut next, mut column, mut exact) = (offsets.clone(), 0, Vec::new());
        for run in runs {
            rows.resize(run.len(), 0);
            run_values.resize(run.len(), 0.0);
            self.read(run.start, &mut rows, &mut run_values)?;
            for ((at, &row), &value) in run.clone().zip(&rows).zip(&run_values) {
                while starts[column + 1] <= at as u64 {
                    column += 1;
                }
                let place = &mut next[row as usize];
                (indices[*place as usize], values[*place as usize]) = (column as u32, value);
                *place += 1;
            }
            if run_values.iter().any(|value| value.abs() >= MIN_RESIDUAL_ENTRY) {
                let column = |at: usize| starts.partition_point(|&start| start <= at as u64) - 1;
                exact.extend(
                    self.exact(run)?.into_iter().map(|(at, row, value)| (row as usize, column(at), value)),
                );
            }
        }
        let mut dataset = Dataset::of_sparse(Sparse::compressed(shape, false, offsets, indices, values)?);
        dataset.set_exact(exact);
        Ok(dataset)
    }
}

/// A large dense matrix of genes without its zeros, if it holds counts and few of them are not zero.
pub(super) fn of_dense_counts(request: &Request, array: &Array, assay: Assay) -> Parsed<Option<Sparse>> {
    let [rows, columns @ (1..)] = array.shape[..] else { return Ok(None) };
    let may_be_counts = assay == Assay::Genes && request.options.counts != Counts::Never;
    if !may_be_counts || !is_streamed(request, rows * columns) || array.has_fields {
        return Ok(None);
    }
    let mut matrix = Sparse::empty(columns);
    for slab in array.slabs_of_floats()? {
        let slab: Vec<_> = slab?.par_chunks(columns).map(|row| Sparse::of_dense(row, columns)).collect();
        for row in slab {
            if !row.values.iter().all(|&value| value > 0.0 && value == (value as u32) as f32) {
                return Ok(None);
            }
            matrix.append(row.view());
        }
        if matrix.values.len() * SPARSE_FROM > rows * columns
            || !request.options.budget.holds(2 * matrix.values.len())
        {
            return Ok(None);
        }
    }
    Ok(Some(matrix))
}
