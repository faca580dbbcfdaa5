//! The fitted steps, and how they are repeated on a block of rows.

use nearfold_core::backend::Kernels;
use nearfold_core::table::sparse_rows::map_entries;
use nearfold_core::{Error, Input, Matrix, Result, Rows, RowsView, SparseMatrix};
use nearfold_cpu::Cpu;
use rayon::prelude::*;

use super::steps::{AnyStep, RowShape, SquareRoots};

#[derive(Debug, Clone, PartialEq)]
pub struct Preprocessor {
    /// Rows of the other storage are converted first, so that equal rows give equal bits.
    pub input: RowShape,
    /// What the fitted rows had subtracted before they were rounded. Other rows are moved to it.
    pub origin: Option<Vec<f64>>,
    pub steps: Vec<AnyStep>,
}

/// Rows on the host after some steps: the input itself, if there were none.
pub enum Preprocessed<'a> {
    Same(RowsView<'a>),
    Changed(Rows),
}

impl Preprocessed<'_> {
    pub fn view(&self) -> RowsView<'_> {
        match self {
            Self::Same(rows) => *rows,
            Self::Changed(rows) => rows.view(),
        }
    }

    pub fn into_rows(self) -> Rows {
        match self {
            Self::Same(rows) => rows.to_rows(),
            Self::Changed(rows) => rows,
        }
    }
}

/// Rows between two steps. Dense ones stay on the back end.
pub enum Block<'a, B: Kernels> {
    Host(Preprocessed<'a>),
    Backend(B::Dense),
}

impl<'a, B: Kernels> Block<'a, B> {
    fn then<'any>(self, backend: &B, step: &AnyStep) -> Result<Block<'any, B>> {
        if let Self::Host(rows) = &self
            && let RowsView::Sparse(rows) = rows.view()
        {
            return Ok(Block::Host(Preprocessed::Changed(step.apply_sparse(backend, rows)?)));
        }
        self.with_table(backend, |table| step.apply_dense(backend, table)).map(Block::Backend)
    }

    /// The rows must be dense.
    pub fn with_table<T>(self, backend: &B, work: impl FnOnce(&B::Table<'_>) -> Result<T>) -> Result<T> {
        match self {
            Self::Host(rows) => work(&backend.load(rows.view().dense())?),
            Self::Backend(rows) => work(&backend.as_table(rows)),
        }
    }

    /// The rows must be dense.
    pub fn into_table(self, backend: &B) -> Result<B::Table<'a>> {
        match self {
            Self::Host(Preprocessed::Same(rows)) => backend.load(rows.dense()),
            Self::Host(changed) => backend.upload(changed.view().dense()).map(|rows| backend.as_table(rows)),
            Self::Backend(rows) => Ok(backend.as_table(rows)),
        }
    }

    pub fn into_host(self, backend: &B) -> Result<Preprocessed<'a>> {
        match self {
            Self::Host(rows) => Ok(rows),
            Self::Backend(rows) => Ok(Preprocessed::Changed(Rows::Dense(backend.to_host(rows)?))),
        }
    }
}

impl Preprocessor {
    /// Leaves dense rows of this width as they are.
    pub fn identity(columns: usize) -> Self {
        Self { input: RowShape { columns, sparse: false }, origin: None, steps: Vec::new() }
    }

    pub fn output(&self) -> RowShape {
        self.steps.iter().fold(self.input, |shape, step| step.output(shape))
    }

    /// Refuses rows to which it does not apply.
    pub fn check<'a>(&self, rows: Input<'a>) -> Result<RowsView<'a>> {
        self.check_width(rows.columns())?;
        let rows = rows.on_host("the data")?;
        rows.check_finite("the data")?;
        if self.takes_roots() {
            check_non_negative(rows)?;
        }
        Ok(rows)
    }

    pub fn check_width(&self, columns: usize) -> Result<()> {
        let wanted = self.input.columns;
        if columns != wanted {
            return Err(Error::Data(format!(
                "the new rows have {columns} columns, but the reference has {wanted}"
            )));
        }
        Ok(())
    }

    /// Whether a negative value is an error.
    pub fn takes_roots(&self) -> bool {
        self.steps.contains(&SquareRoots.into())
    }

    /// Marks dense rows from a GPU as what they are: at the fitted ones' origin.
    pub fn at_own_origin<'a>(&'a self, rows: RowsView<'a>) -> Result<RowsView<'a>> {
        self.origin
            .as_deref()
            .map_or(Ok(rows), |origin| rows.dense().with_origin(origin).map(RowsView::Dense))
    }

    /// Runs the steps on the back end, and leaves the result there.
    pub fn run<'a, B: Kernels>(&self, backend: &B, rows: RowsView<'a>) -> Result<Block<'a, B>> {
        self.run_converted(backend, Block::Host(self.convert(rows)))
    }

    /// The same for rows that are already at the fitted ones' origin, and in their storage.
    pub(super) fn run_converted<'a, B: Kernels>(
        &self,
        backend: &B,
        rows: Block<'a, B>,
    ) -> Result<Block<'a, B>> {
        self.steps.iter().try_fold(rows, |block, step| block.then(backend, step))
    }

    /// The same, with the result on the host.
    pub fn apply<'a, B: Kernels>(&self, backend: &B, rows: RowsView<'a>) -> Result<Preprocessed<'a>> {
        self.run(backend, rows)?.into_host(backend)
    }

    /// The same, but dense rows visit the back end so many at a time.
    pub fn apply_in_blocks<'a, B: Kernels>(
        &self,
        backend: &B,
        rows: RowsView<'a>,
        block_rows: usize,
    ) -> Result<Preprocessed<'a>> {
        let count = rows.rows();
        if self.input.sparse || self.steps.is_empty() || count <= block_rows {
            return self.apply(backend, rows);
        }
        let columns = self.output().columns;
        let mut values = Vec::with_capacity(count * columns);
        for first in (0..count).step_by(block_rows) {
            let block = self.apply(backend, rows.slice(first..count.min(first + block_rows)))?;
            values.extend(block.view().dense().values());
        }
        Ok(Preprocessed::Changed(Rows::Dense(Matrix::new(values, count, columns)?)))
    }

    /// Also gives each row's length and shift, if a step normalises it. With those, that step can be undone.
    pub fn apply_with_lengths<'a>(
        &self,
        cpu: &Cpu,
        rows: RowsView<'a>,
    ) -> Result<(Preprocessed<'a>, Option<Matrix>)> {
        let (mut block, mut lengths) = (Block::<Cpu>::Host(self.convert(rows)), None);
        for step in &self.steps {
            if let AnyStep::UnitRows(step) = step {
                let before = block.into_host(cpu)?;
                let measure = |row: usize| step.length_and_shift(before.view(), row);
                let pairs: Vec<_> = cpu.install(|| (0..rows.rows()).into_par_iter().map(measure).collect());
                (lengths, block) =
                    (Some(Matrix::new(pairs.into_flattened(), rows.rows(), 2)?), Block::Host(before));
            }
            block = block.then(cpu, step)?;
        }
        Ok((block.into_host(cpu)?, lengths))
    }

    /// Takes a dense `row` back through the steps, but not to the origin. It gets the `shift` where it was normalised.
    pub fn undo(&self, mut row: Vec<f32>, shift: f32) -> Vec<f32> {
        let inputs = self
            .steps
            .iter()
            .scan(self.input, |shape, step| Some(std::mem::replace(shape, step.output(*shape))));
        for (step, input) in self.steps.iter().zip(Vec::from_iter(inputs)).rev() {
            let mut before = vec![0.0; input.columns];
            step.undo(&row, &mut before);
            if let AnyStep::UnitRows(_) = step {
                before.iter_mut().for_each(|value| *value += shift);
            }
            row = before;
        }
        row
    }

    /// Whether a step normalises each row.
    pub fn normalizes(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, AnyStep::UnitRows(_)))
    }

    /// Also gives the largest part that any step discarded of each row, as a share of the fitted rows' length.
    pub fn apply_with_residuals<'a, B: Kernels>(
        &self,
        backend: &B,
        cpu: &Cpu,
        rows: RowsView<'a>,
    ) -> Result<(Preprocessed<'a>, Vec<f32>)> {
        let (mut block, mut residuals) = (Block::Host(self.convert(rows)), vec![0.0; rows.rows()]);
        for step in &self.steps {
            let Some(residual) = step.residual() else {
                block = block.then(backend, step)?;
                continue;
            };
            let before = block.into_host(backend)?;
            let after =
                Block::Host(Preprocessed::Same(before.view())).then(backend, step)?.into_host(backend)?;
            cpu.install(|| residual.raise(&mut residuals, before.view(), after.view()));
            block = Block::Host(after);
        }
        Ok((block.into_host(backend)?, residuals))
    }

    /// The same for dense rows that stay on a GPU.
    pub fn apply_on_device<'a, B: Kernels>(
        &self,
        backend: &B,
        mut rows: B::Table<'a>,
    ) -> Result<(B::Table<'a>, Vec<f32>)> {
        let mut residuals = vec![0.0; backend.shape(&rows).0];
        for step in &self.steps {
            let after = backend.as_table(step.apply_dense(backend, &rows)?);
            if let Some(residual) = step.residual() {
                residual.raise_on_device(backend, &mut residuals, [&rows, &after])?;
            }
            rows = after;
        }
        Ok((rows, residuals))
    }

    /// The bytes of one of these rows, in the storage that the steps take.
    pub fn row_bytes(&self, rows: RowsView<'_>) -> f64 {
        // Sparse rows are gathered in arrays that double.
        if self.input.sparse {
            16.0 * (rows.entries_as_sparse() as f64 / rows.rows().max(1) as f64 + 1.0)
        } else {
            4.0 * self.input.columns as f64
        }
    }

    /// The most bytes that [`apply`](Self::apply) holds for one of these rows: a step's input and its output.
    pub fn peak_row_bytes(&self, rows: RowsView<'_>) -> f64 {
        let (mut shape, mut bytes) = (self.input, self.row_bytes(rows));
        let is_borrowed = rows.entries().is_some() == shape.sparse && rows.origin() == self.origin.as_deref();
        let mut held = if is_borrowed { 0.0 } else { bytes };
        let mut peak = held;
        for step in &self.steps {
            let output = step.output(shape);
            // A step that changes a sparse row's width gives it one more entry.
            bytes = if output.sparse {
                bytes + 16.0 * f64::from(output != shape)
            } else {
                4.0 * output.columns as f64
            };
            (peak, held, shape) = (peak.max(held + bytes), bytes, output);
        }
        peak
    }

    /// The rows at the fitted ones' origin, and in their storage.
    pub(super) fn convert<'a>(&self, rows: RowsView<'a>) -> Preprocessed<'a> {
        let rows = self.at_origin(rows);
        match rows.view() {
            RowsView::Dense(dense) if self.input.sparse => {
                Preprocessed::Changed(Rows::Sparse(SparseMatrix::from_dense(dense)))
            }
            RowsView::Sparse(sparse) if !self.input.sparse => {
                Preprocessed::Changed(Rows::Dense(sparse.to_dense()))
            }
            _ => rows,
        }
    }

    fn at_origin<'a>(&self, rows: RowsView<'a>) -> Preprocessed<'a> {
        let (from, to, columns) = (rows.origin(), self.origin.as_deref(), self.input.columns);
        if from == to {
            return Preprocessed::Same(rows);
        }
        let at = |origin: Option<&[f64]>, column: usize| origin.map_or(0.0, |origin| origin[column]);
        let shift = |column| at(from, column) - at(to, column);
        let moved = |column, value: f32| (f64::from(value) + shift(column)) as f32;
        Preprocessed::Changed(match rows {
            RowsView::Dense(rows) => Rows::Dense(Matrix::from_fn(rows.rows(), columns, |row, column| {
                moved(column, rows.row(row)[column])
            })),
            RowsView::Sparse(rows) => {
                Rows::Sparse(map_entries(rows, (0..columns).filter(|&column| shift(column) != 0.0), moved))
            }
        })
    }

    /// The input's columns that are kept, unless all are. They follow one that stands for the others.
    pub fn selected_columns(&self) -> Option<&[u32]> {
        self.steps.iter().find_map(|step| {
            if let AnyStep::SelectColumns(step) = step { Some(&step.kept[..]) } else { None }
        })
    }
}

/// Names the first value that is negative once any origin is added back.
pub fn check_non_negative(rows: RowsView<'_>) -> Result<()> {
    Preprocessor::identity(rows.columns()).at_origin(rows).view().check_non_negative()
}
