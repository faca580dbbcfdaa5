//! Repeats a fit's preparation on any rows, such that no row's result depends on the others.

use nearfold_core::backend::Tables;
use nearfold_core::step::Step;
use nearfold_core::{Input, Matrix, MatrixView, Result, Rows, SparseView, sparse};
use rayon::prelude::*;

use crate::Cpu;
use crate::search::project_each;
use crate::tables::{Table, unit_rows};

impl Cpu {
    /// Sparse rows stay sparse until they are projected. Unit rows always get the column that marks flat ones.
    pub fn apply_step(&self, step: &Step, rows: Input<'_>) -> Result<Rows> {
        match rows {
            Input::Dense(rows) => self.apply_to_dense(step, rows).map(Rows::Dense),
            Input::Sparse(rows) => self.apply_to_sparse(step, rows),
            _ => unreachable!("rows in host memory are dense or sparse"),
        }
    }

    fn apply_to_dense(&self, step: &Step, rows: MatrixView<'_>) -> Result<Matrix> {
        Ok(match step {
            Step::Arcsinh(cofactors) => {
                let mut out = rows.to_matrix();
                let change = |row: &mut [f32]| {
                    row.iter_mut()
                        .zip(cofactors)
                        .for_each(|(value, &cofactor)| *value = Step::arcsinh(*value, cofactor));
                };
                self.install(|| out.values_mut().par_chunks_mut(rows.columns()).for_each(change));
                out
            }
            Step::Columns(map) => self.map_columns(&Table::Borrowed(rows), map)?,
            Step::Project { map, basis } => self.install(|| project_each(self.simd, rows, map, basis.view())),
            Step::SelectColumns { .. } => unreachable!("only sparse rows have unused columns"),
            Step::UnitRows { centre } => self.install(|| unit_rows(rows, *centre, rows.columns() + 1)),
        })
    }

    fn apply_to_sparse(&self, step: &Step, rows: SparseView<'_>) -> Result<Rows> {
        Ok(Rows::Sparse(match step {
            Step::Arcsinh(cofactors) => {
                sparse::map_entries(rows, [], |column, value| Step::arcsinh(value, cofactors[column]))
            }
            Step::Columns(map) => sparse::map_columns(rows, map),
            Step::SelectColumns { kept, manhattan } => sparse::select_columns(rows, kept, *manhattan),
            Step::Project { map, basis } => {
                return sparse::project(self, rows, map, basis.view()).map(Rows::Dense);
            }
            Step::UnitRows { centre } => sparse::unit_rows(rows, *centre).0,
        }))
    }
}
