//! Neighbour lists from a matrix of distances, dense or sparse.

use nearfold_core::{Error, Input, MatrixView, Neighbors, Result, RowsView, SparseMatrix, SparseView};
use nearfold_cpu::Cpu;
use rayon::prelude::*;

const NAME: &str = "the matrix of distances";
/// Beside the distance of a row's nearest tenth, this share is what rounding leaves of 0.
const ROUNDING: f32 = 16.0 * f32::EPSILON;

pub struct Distances<'a> {
    matrix: Storage<'a>,
    /// Row `i` and column `i` are the same point.
    square: bool,
}

enum Storage<'a> {
    Dense(MatrixView<'a>),
    /// The other triangle holds only zeros or NaN.
    Triangle {
        matrix: MatrixView<'a>,
        lower: bool,
    },
    /// With the transpose, if only one triangle is stored.
    Sparse(SparseView<'a>, Option<SparseMatrix>),
}

impl<'a> Distances<'a> {
    /// From new rows to the fitted ones. They must be finite.
    pub fn to_fitted(matrix: RowsView<'a>) -> Self {
        let matrix = match matrix {
            RowsView::Dense(matrix) => Storage::Dense(matrix),
            RowsView::Sparse(matrix) => Storage::Sparse(matrix, None),
        };
        Self { matrix, square: false }
    }

    /// Among one set of rows. If only one triangle is filled, it stands for both.
    pub fn square(matrix: Input<'a>) -> Result<Self> {
        let matrix = match matrix.on_host(NAME)? {
            RowsView::Dense(matrix) if let Some(lower) = filled_triangle(matrix) => {
                Storage::Triangle { matrix, lower }
            }
            RowsView::Dense(matrix) => matrix.check_finite(NAME).map(|()| Storage::Dense(matrix))?,
            RowsView::Sparse(rows) => {
                rows.check_finite(NAME).map(|()| Storage::Sparse(rows, mirror(rows)))?
            }
        };
        Ok(Self { matrix, square: true })
    }

    /// Whether every distance is known.
    pub fn is_whole(&self) -> bool {
        !matches!(self.matrix, Storage::Sparse(..))
    }

    /// Each row's `k` nearest columns. Those of a sparse row may be fewer.
    ///
    /// With `among`, which must rise, only those columns count, in its numbering; and of a square matrix those rows.
    pub fn nearest(&self, cpu: &Cpu, k: usize, among: Option<&[u32]>) -> Result<Neighbors> {
        let chosen_rows = among.filter(|_| self.square);
        let rows = chosen_rows.map_or(self.matrix.rows(), <[u32]>::len);
        let original = |chosen: Option<&[u32]>, at: usize| chosen.map_or(at, |chosen| chosen[at] as usize);
        let (mut indices, mut lengths) = (vec![Neighbors::MISSING; rows * k], vec![f32::INFINITY; rows * k]);
        let lists = indices.par_chunks_mut(k.max(1)).zip(lengths.par_chunks_mut(k.max(1))).enumerate();
        let fill = |entries: &mut Vec<(u32, f32)>,
                    (at, (indices, lengths)): (usize, (&mut [u32], &mut [f32]))| {
            let row = original(chosen_rows, at);
            self.matrix.read(row, entries);
            entries.retain_mut(|(column, _)| {
                let place = among.map_or(Ok(*column as usize), |among| among.binary_search(column));
                let is_own = self.square && *column as usize == row;
                place.map(|place| *column = place as u32).is_ok() && !is_own
            });
            if self.square && self.is_whole() {
                clear_rounding(entries);
            }
            // Adding zero turns −0 into 0.
            let order =
                |a: &(u32, f32), b: &(u32, f32)| (a.1 + 0.0).total_cmp(&(b.1 + 0.0)).then(a.0.cmp(&b.0));
            if entries.len() > k {
                entries.select_nth_unstable_by(k, order);
                entries.truncate(k);
            }
            entries.sort_unstable_by(order);
            for ((index, length), entry) in indices.iter_mut().zip(lengths).zip(&*entries) {
                (*index, *length) = (entry.0, entry.1 + 0.0);
            }
        };
        cpu.install(|| lists.for_each_init(Vec::new, fill));
        if let Some(at) = lengths.iter().position(|&length| length < 0.0) {
            let (row, column, value) =
                (original(chosen_rows, at / k), original(among, indices[at] as usize), lengths[at]);
            return Err(Error::Data(format!(
                "{NAME} holds {value} at row {row}, column {column} (counted from 0); none may be negative"
            )));
        }
        Ok(Neighbors::from_sorted(indices, lengths, rows, k))
    }
}

impl Storage<'_> {
    fn rows(&self) -> usize {
        match self {
            Self::Dense(matrix) | Self::Triangle { matrix, .. } => matrix.rows(),
            Self::Sparse(matrix, _) => matrix.rows(),
        }
    }

    /// Replaces `entries` by a row's columns and distances.
    fn read(&self, row: usize, entries: &mut Vec<(u32, f32)>) {
        entries.clear();
        match self {
            Self::Dense(matrix) => entries.extend((0..).zip(matrix.row(row).iter().copied())),
            &Self::Triangle { matrix, lower } => entries.extend((0..matrix.rows()).map(|other| {
                let (from, to) = if (other < row) == lower { (row, other) } else { (other, row) };
                (other as u32, matrix.row(from)[to])
            })),
            Self::Sparse(matrix, mirror) => {
                let mirrored = mirror.iter().flat_map(|mirror| mirror.view().entries_of(row));
                entries.extend(matrix.entries_of(row).chain(mirrored));
            }
        }
    }
}

/// Whether it is the lower, if one triangle is all finite and the other is blank.
fn filled_triangle(matrix: MatrixView<'_>) -> Option<bool> {
    let all = |lower: bool, holds: fn(&f32) -> bool| {
        let side = |row: usize| if lower { &matrix.row(row)[..row] } else { &matrix.row(row)[row + 1..] };
        (0..matrix.rows()).all(|row| side(row).iter().all(holds))
    };
    let is_filled = |&lower: &bool| {
        all(!lower, |value| *value == 0.0 || value.is_nan()) && all(lower, |value| value.is_finite())
    };
    [true, false].into_iter().find(is_filled)
}

/// Distances that were computed from products leave a trace between duplicates, which this turns into 0.
fn clear_rounding(entries: &mut [(u32, f32)]) {
    let (least, most) = entries.iter().fold((f32::INFINITY, 0.0f32), |(least, most), &(_, distance)| {
        (if distance > 0.0 { least.min(distance) } else { least }, most.max(distance))
    });
    if least < ROUNDING * most {
        let near = entries.select_nth_unstable_by(entries.len() / 10, |a, b| a.1.total_cmp(&b.1)).1.1;
        entries.iter_mut().filter(|entry| entry.1.abs() < ROUNDING * near).for_each(|entry| entry.1 = 0.0);
    }
}

/// The transpose of a matrix that stores nothing on one side of its diagonal.
fn mirror(matrix: SparseView<'_>) -> Option<SparseMatrix> {
    let rows = || (0..matrix.rows()).map(|row| (row as u32, matrix.row(row).0));
    let is_lower = rows().all(|(row, columns)| columns.last().is_none_or(|&last| last <= row));
    let is_upper = rows().all(|(row, columns)| columns.first().is_none_or(|&first| first >= row));
    (is_lower || is_upper).then(|| matrix.transposed())
}

/// Checks that the matrix is square. If it is sparse, returns the most other rows that any row lists.
pub(super) fn longest_list(distances: Input<'_>) -> Result<Option<usize>> {
    let (rows, columns) = (distances.rows(), distances.columns());
    if rows != columns {
        return Err(Error::Data(format!("{NAME} must be square, but is {rows} by {columns}")));
    }
    let Input::Sparse(matrix) = distances else { return Ok(None) };
    let (storage, mut entries) = (Storage::Sparse(matrix, mirror(matrix)), Vec::new());
    let others = |row: usize| {
        storage.read(row, &mut entries);
        entries.iter().filter(|entry| entry.0 as usize != row).count()
    };
    match (0..rows).map(others).max() {
        Some(0) if rows > 1 => Err(Error::Data(format!("{NAME} stores no distance between two rows"))),
        longest => Ok(longest),
    }
}
