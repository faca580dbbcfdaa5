//! The result of a reduction.

use nearfold_core::{Matrix, Warning};

use super::reducer::Reducer;
use crate::call::Report;
use crate::preprocess::steps::AnyStep;

/// Rows that are ready for a map. Give the [`scores`](Self::scores) to any call as its data, with search options
/// [`after_reduction`](crate::SearchOptions::after_reduction).
#[derive(Debug, Clone, PartialEq)]
pub struct Reduction {
    pub(super) scores: Matrix,
    pub(super) uncorrected: Option<Matrix>,
    pub(crate) reducer: Reducer,
    pub(super) report: Report,
}

impl Reduction {
    /// Each row's components, with any batches corrected.
    pub fn scores(&self) -> &Matrix {
        &self.scores
    }

    /// The same before their correction, if there was one.
    pub fn uncorrected(&self) -> Option<&Matrix> {
        self.uncorrected.as_ref()
    }

    /// The total that each cell's counts were normalised to.
    pub fn target_sum(&self) -> Option<f32> {
        self.reducer.counts().map(|step| step.genes.target_sum)
    }

    /// The columns of counts that were used, in rising order.
    pub fn variable_genes(&self) -> Option<&[u32]> {
        self.reducer.counts().map(|step| &step.genes.chosen[..])
    }

    /// If the scores are principal components: a row for each of the data's columns, which is zero for one that was
    /// not used, and a unit column for each component.
    pub fn loadings(&self) -> Option<Matrix> {
        let preprocessor = &self.reducer.preprocessor;
        let basis = preprocessor
            .steps
            .iter()
            .find_map(|step| if let AnyStep::Project(step) = step { Some(&step.basis) } else { None })?;
        let (used, first) = match (self.variable_genes(), preprocessor.selected_columns()) {
            (Some(genes), _) => (genes, 0),
            (_, Some(kept)) => (kept, 1),
            _ => return Some(basis.clone()),
        };
        let (dims, mut loadings) =
            (basis.columns(), Matrix::from_fn(preprocessor.input.columns, basis.columns(), |_, _| 0.0));
        for (at, &column) in (first..).zip(used) {
            loadings.values_mut()[column as usize * dims..][..dims].copy_from_slice(basis.row(at));
        }
        Some(loadings)
    }

    /// The account of the call.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The account of a `later` call on the scores, with this one's before it.
    pub fn report_with(&self, later: &Report) -> Report {
        let (own, mut both) = (self.report.clone(), later.clone());
        both.options["reduction"] = self.reducer.options.clone();
        both.memory.host_bytes = both.memory.host_bytes.max(own.memory.host_bytes);
        both.memory.block_rows = both.memory.block_rows.or(own.memory.block_rows);
        let mut stages = own.stages;
        for time in both.stages {
            match stages.iter_mut().find(|earlier| earlier.stage == time.stage) {
                Some(earlier) => earlier.seconds += time.seconds,
                None => stages.push(time),
            }
        }
        // The later call's columns are not the user's.
        both.warnings.retain(|warning| !matches!(warning, Warning::DominantColumn { .. }));
        Report {
            columns: own.columns,
            dominant_column: own.dominant_column,
            counts: own.counts,
            pca: own.pca,
            batches: own.batches,
            stages,
            seconds: own.seconds + both.seconds,
            warnings: [own.warnings, both.warnings].concat(),
            ..both
        }
    }
}
