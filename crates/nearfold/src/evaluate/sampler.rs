//! Measures a sample of rows against every row, in two spaces at once.
//!
//! Distances are kept for one batch of the sample at a time. Each row is scored by one thread and results are
//! gathered in the rows' order, so the number of threads changes nothing.

use nearfold_core::options::SearchPlan;
use nearfold_core::prepare::DenseTable;
use nearfold_core::random::Key;
use nearfold_core::{Context, Measure};
use nearfold_cpu::Cpu;
use rayon::prelude::*;

use super::statistics::Pairs;
use crate::preprocess::{Data, Fit};
use crate::{Backend, Engine, Error, MatrixView, Metric, Result, Stage};

/// A mean of scores between 0 and 1 then has a standard error of at most 0.007.
pub(crate) const SAMPLE_ROWS: usize = 5000;
/// Enough for a correlation's third digit, and for every pair of 1,000 rows.
const PAIRS: usize = 1_000_000;
/// 64 MiB in each space.
const BATCH_DISTANCES: usize = 1 << 24;
/// Each batch reads the whole table, which fewer rows would not repay.
const LEAST_BATCH_ROWS: usize = 12;
/// With two rows, each is the other's only neighbour in any layout.
const LEAST_ROWS: usize = 3;

/// Rows and the distance between them.
pub(crate) struct Space<'a> {
    pub data: DenseTable<'a, Cpu>,
    pub measure: Measure,
}

impl<'a> Space<'a> {
    pub fn new(
        cpu: &Cpu,
        data: MatrixView<'a>,
        (metric, standardize): (Metric, bool),
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let plan = SearchPlan { metric, standardize, ..SearchPlan::default() };
        let fit = Fit::load(cpu, data.into(), None, &plan, warnings)?.finish(cpu, &plan, 0, warnings)?;
        let Data::Dense(data) = fit.data else { unreachable!("dense rows stay dense") };
        Ok(Self { data, measure: Measure::of(metric) })
    }

    /// A layout, which errors and warnings call `name`.
    pub fn layout(
        cpu: &Cpu,
        layout: MatrixView<'a>,
        name: &'static str,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        if layout.columns() == 0 {
            return Err(Error::Data(format!("{name} has no columns")));
        }
        layout.check_finite(name)?;
        let mut own = Vec::new();
        let space = Self::new(cpu, layout, (Metric::Euclidean, false), &mut own)?;
        warnings.extend(own.iter().map(|warning| format!("in {name}, {warning}")));
        Ok(space)
    }
}

/// One sampled row's distance to every row, in each space. Its own is infinite.
#[derive(Clone, Copy)]
pub(crate) struct Surroundings<'a> {
    pub row: usize,
    pub first: &'a [f32],
    pub second: &'a [f32],
}

pub(crate) struct Survey<'a> {
    pub cpu: Cpu,
    /// In rising order.
    pub sample: Vec<u32>,
    rows: usize,
    key: Key,
    context: Context<'a>,
}

impl<'a> Survey<'a> {
    pub fn new(engine: &'a Engine, rows: usize, sample: usize, seed: u64) -> Result<Self> {
        if !matches!(engine.backend, Backend::Cpu | Backend::Auto) {
            return Err(Error::option("backend", engine.backend, "layouts are scored only on the CPU"));
        }
        if !(LEAST_ROWS..=nearfold_core::options::MAX_ROWS).contains(&rows) {
            let most = nearfold_core::options::MAX_ROWS;
            return Err(Error::Data(format!(
                "a score needs from {LEAST_ROWS} to {most} rows, but there are {rows}"
            )));
        }
        if sample == 0 {
            return Err(Error::option("sample", sample, "it must be at least 1"));
        }
        let (key, context) = (Key(seed), Context::new(engine.observer.as_deref(), Stage::Neighbors));
        Ok(Self {
            cpu: engine.cpu()?,
            sample: key.child(0).sample(rows, sample),
            rows,
            key: key.child(1),
            context,
        })
    }

    /// Each sampled row's `score`, and both distances of pairs that join it to rows from the whole table.
    pub fn run<T: Send>(
        &self,
        spaces: [&Space<'_>; 2],
        score: impl Fn(Surroundings<'_>) -> T + Sync,
    ) -> Result<(Vec<T>, Pairs)> {
        let Self { cpu, sample, rows, .. } = self;
        let batch_rows = (BATCH_DISTANCES / rows).max(LEAST_BATCH_ROWS).min(sample.len());
        let mut buffers = [(); 2].map(|()| vec![0.0; batch_rows * rows]);
        let (mut scores, mut pairs) = (Vec::with_capacity(sample.len()), Pairs::default());
        for batch in sample.chunks(batch_rows) {
            self.context.report(scores.len(), sample.len())?;
            for (space, buffer) in spaces.iter().zip(&mut buffers) {
                cpu.distances(&space.data.table, space.measure, batch, &mut buffer[..batch.len() * rows]);
                buffer.chunks_mut(*rows).zip(batch).for_each(|(to, &row)| to[row as usize] = f32::INFINITY);
            }
            let inputs = (batch, buffers[0].par_chunks(*rows), buffers[1].par_chunks(*rows));
            let visit = |(&row, first, second): (&u32, &[f32], &[f32])| {
                let partners: Vec<_> =
                    self.partners(row).map(|other| (first[other], second[other])).collect();
                (score(Surroundings { row: row as usize, first, second }), partners)
            };
            for (score, partners) in cpu.install(|| inputs.into_par_iter().map(visit).collect::<Vec<_>>()) {
                scores.push(score);
                pairs.extend(partners);
            }
        }
        self.context.report(1, 1).map(|()| (scores, pairs))
    }

    /// A row's share of the pairs: distinct other rows.
    fn partners(&self, row: u32) -> impl Iterator<Item = usize> {
        let others = self.key.child(row.into()).sample(self.rows - 1, PAIRS.div_ceil(self.sample.len()));
        others.into_iter().map(move |other| (other + u32::from(other >= row)) as usize)
    }
}

/// A number of neighbours from 1 to `most`: the one asked for, or the default, lowered if need be.
pub(crate) fn neighbor_count(
    name: &'static str,
    asked: Option<usize>,
    usual: usize,
    (rows, most): (usize, usize),
    warnings: &mut Vec<String>,
) -> Result<usize> {
    match asked {
        Some(count) if (1..=most).contains(&count) => Ok(count),
        Some(count) => {
            Err(Error::option(name, count, format!("with {rows} rows it must be from 1 to {most}")))
        }
        None if usual <= most => Ok(usual),
        None => {
            warnings.push(format!("there are {rows} rows, so {name} is lowered from {usual} to {most}"));
            Ok(most)
        }
    }
}
