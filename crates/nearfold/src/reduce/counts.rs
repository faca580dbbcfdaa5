//! Fits the steps from raw counts to principal components, on the CPU.

use nearfold_cells::blocks::{BLOCK_ROWS, RowBlocks, blocks_at_once};
use nearfold_cells::counts::{Covariance, GeneMoments, variable_genes};
use nearfold_core::backend::ColumnMap;
use nearfold_core::memory::{Estimate, Memory};
use nearfold_core::options::{PcaPlan, PcaSolver, ReducePlan};
use nearfold_core::table::pca::{self, Components};
use nearfold_core::{Error, Matrix, Result, Stage, Warning};

use crate::call::{Call, CountsReport};
use crate::preprocess::steps::{Counts, Project, RowShape};
use crate::preprocess::{Preprocessor, note_components};

/// The bytes of a scaled entry and its index, in arrays that double, if a cell has a quarter of the chosen genes.
const BYTES_PER_CHOSEN_GENE: f64 = 24.0 / 4.0;

/// The steps and their scores. `marked` has the variable genes, or is empty.
pub fn fit(
    call: &Call,
    counts: &dyn RowBlocks,
    marked: &[bool],
    plan: &ReducePlan,
) -> Result<(Preprocessor, Matrix)> {
    let (cpu, input) = (&**call.cpu()?, RowShape { columns: counts.columns(), sparse: true });
    if !marked.is_empty() && marked.len() != input.columns {
        let (marks, columns) = (marked.len(), input.columns);
        return Err(Error::Data(format!(
            "{marks} genes are marked variable or not, but the data has {columns}"
        )));
    }
    call.check_memory(Stage::Genes, GeneMoments::bytes(counts.rows(), input.columns, cpu.threads()))?;
    let (step, report) = call.span(Stage::Genes, |context| {
        let moments = cpu.install(|| GeneMoments::of(counts, plan.target_sum, context))?;
        if moments.empty_cells > 0 {
            context.warn(Warning::RowsWithoutCounts(moments.empty_cells));
        }
        let (genes, were_marked) = choose_genes(&moments, marked, plan)?;
        let report =
            CountsReport { unseen_genes: moments.unseen_genes(), variable_genes: genes.len(), were_marked };
        Ok((Counts::fit(&moments, genes, plan.target_sum, plan.clip), report))
    })?;
    call.note(|whole| whole.counts = Some(report));

    let dims = components(plan, report.variable_genes)?;
    call.check_memory(Stage::Pca, pca_bytes(call, counts.rows(), report.variable_genes, dims)?)?;
    let (components, scores) = call.span(Stage::Pca, |context| {
        cpu.install(|| {
            let table = Covariance::of(counts, &step.genes, context)?;
            let found = pca::fit(cpu, &table, &PcaPlan::plain(dims, plan.seed), context.part(0.7, 0.8))?;
            // The scores are in standard deviations of a gene, as scanpy's are.
            let unscaled = Components { map: ColumnMap::centred_on(&found.map.offset), ..found };
            unscaled.scores(cpu, &table, 1.0, dims).map(|scores| (unscaled, scores))
        })
    })?;
    note_components(call, &components);
    Ok((
        Preprocessor { input, origin: None, steps: vec![step.into(), Project::fit(components).into()] },
        scores,
    ))
}

/// The genes, and whether they are the marked ones.
fn choose_genes(moments: &GeneMoments, marked: &[bool], plan: &ReducePlan) -> Result<(Vec<u32>, bool)> {
    let is_usable = |&gene: &u32| marked[gene as usize] && moments.varies(gene as usize);
    let given = Vec::from_iter((0..marked.len() as u32).filter(is_usable));
    if plan.genes.is_none() && !given.is_empty() {
        return Ok((given, true));
    }
    match variable_genes(moments, plan.genes.unwrap_or(ReducePlan::USUAL_GENES)) {
        genes if genes.is_empty() => {
            Err(Error::Data("once the counts are normalised, all cells are the same".into()))
        }
        genes => Ok((genes, false)),
    }
}

fn components(plan: &ReducePlan, genes: usize) -> Result<usize> {
    match plan.steps.pca.expect("counts are always reduced") {
        dims if dims <= genes || plan.has_usual_components => Ok(dims.min(genes)),
        dims => Err(Error::option("pca", dims, format!("there are only {genes} variable genes"))),
    }
}

fn pca_bytes(call: &Call, cells: usize, genes: usize, dims: usize) -> Result<f64> {
    let cpu = &**call.cpu()?;
    let in_blocks = cells.min(BLOCK_ROWS * blocks_at_once(cpu.threads())) as f64;
    // The solver sees no more than a square table.
    let mut estimate = Estimate::new(genes, genes, None, false);
    pca::estimate(cpu, &mut estimate, dims, PcaSolver::Auto);
    // The scores are copied once.
    let scores = 8.0 * cells as f64 * dims as f64;
    estimate.record_peak(Memory::host(BYTES_PER_CHOSEN_GENE * in_blocks * genes as f64 + scores));
    Ok(Covariance::bytes(genes) + estimate.peak(|memory| memory.host + memory.input).bytes as f64)
}
