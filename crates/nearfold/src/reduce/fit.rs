//! The call that reduces rows and corrects their batches.

use nearfold_cells::harmony;
use nearfold_core::backend::{ColumnMap, Device, Kernels};
use nearfold_core::memory::Memory;
use nearfold_core::options::{InputShape, ReduceOptions, ReducePlan, SearchOptions};
use nearfold_core::random::{Key, Purpose};
use nearfold_core::{Input, Matrix, Result, Rows, Stage};

use super::reducer::{Correction, Reducer};
use super::reduction::Reduction;
use super::{batches, counts};
use crate::call::{BatchReport, Call, Run, on_backend, options_json};
use crate::input::{Inputs, RawData, RawRows};
use crate::preprocess::steps::ScaleColumns;
use crate::preprocess::{self, Preprocessing, Preprocessor};

pub fn reduce(
    call: &Call,
    data: RawData<'_>,
    options: &ReduceOptions,
    search: &SearchOptions,
) -> Result<Reduction> {
    let (rows, columns) = data.shape();
    let shape = match data.rows {
        RawRows::Whole(input) => Inputs::new(input).shape()?,
        RawRows::Streamed(_) => InputShape { entries: Some(0), ..InputShape::data(rows, columns) },
    };
    let plan = options.resolve(search, shape, !data.batches.is_empty())?;
    call.describe(shape, &plan);
    let covariates = batches::to_fit(data.batches, rows, call.context())?;

    let (preprocessor, mut scores) = if plan.counts {
        let device = call.cpu()?.name();
        call.note(|report| report.device = device);
        data.with_blocks(|counts| counts::fit(call, counts, data.variable_genes, &plan))?
    } else {
        let input = data.whole()?;
        on_backend!(call.open(rows, shape.gpu)?, |backend| project(
            Run::new(call, &*backend)?,
            input,
            shape,
            &plan
        )?)
    };

    let (mut correction, mut uncorrected) = (None, None);
    if !covariates.is_empty() {
        let (cpu, key) = (&**call.cpu()?, Key::new(plan.seed, Purpose::Harmony));
        let count = covariates.iter().map(|covariate| covariate.count).sum::<usize>();
        // Its estimate allows for four combinations of batches for each batch.
        let combinations = covariates.iter().fold(1, |all, each| rows.min(each.count.saturating_mul(all)));
        let count = count.max(combinations / 4);
        let held = size_of_val(scores.values()) as f64;
        call.check_memory(Stage::Harmony, held + harmony::bytes(rows, scores.columns(), count))?;
        let found = call.span(Stage::Harmony, |context| {
            cpu.install(|| harmony::correct(scores.view(), &covariates, plan.diversity, key, context))
        })?;
        let columns = Vec::from_iter(data.batches.iter().map(|column| column.name.clone()));
        let batches = data.batches.iter().map(|column| column.classes.len()).collect();
        let report = BatchReport { columns: columns.clone(), batches, iterations: found.iterations };
        call.note(|whole| whole.batches = (covariates[0].count > 1).then_some(report));
        correction = Some(Correction { columns, reference: found.reference });
        uncorrected = (covariates[0].count > 1).then(|| std::mem::replace(&mut scores, found.rows));
    }

    let mut options = options_json(&plan);
    options["pca"] = plan.steps.pca.map(|_| scores.columns()).into();
    options["standardize"] = plan.steps.standardize.into();
    let reducer = Reducer { preprocessor, correction, options };
    Ok(Reduction { scores, uncorrected, reducer, report: call.report() })
}

/// The usual steps of preprocessing, which leave dense rows.
fn project<B: Kernels>(
    mut run: Run<'_, B>,
    input: Input<'_>,
    shape: InputShape,
    plan: &ReducePlan,
) -> Result<(Preprocessor, Matrix)> {
    let mut estimate = preprocess::estimate(&run, shape, &plan.steps);
    estimate.record_peak(Memory::host(2.0 * estimate.dense_bytes(estimate.columns)));
    run.check_memory(&estimate, Some(shape))?;
    let rows = input.on_host("the data")?;
    let Preprocessing { data, mut preprocessor } = preprocess::fit(&run, input, &plan.steps, plan.seed)?;
    // Distances between the scores are in the data's own units, as far as `f32` reaches.
    let (unit, width) = (data.unit() as f32, preprocessor.output().columns);
    if unit != 1.0 && unit.is_normal() {
        let map = ColumnMap { offset: vec![0.0; width], scale: vec![unit; width] };
        preprocessor.steps.push(ScaleColumns { map, radius: None }.into());
    }
    drop(data);
    let block_rows = run.block_rows().unwrap_or(usize::MAX);
    let scores =
        run.stage(Stage::Prepare, |_| preprocessor.apply_in_blocks(run.backend, rows, block_rows))?;
    let Rows::Dense(scores) = scores.into_rows() else { unreachable!("sparse rows are always projected") };
    scores.view().check_finite("the reduced data").map(|()| (preprocessor, scores))
}
