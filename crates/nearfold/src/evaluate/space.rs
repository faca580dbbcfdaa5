//! Rows that are ready to be measured, dense or sparse.

use nearfold_core::backend::Tables;
use nearfold_core::index::SparseIndex;
use nearfold_core::options::SearchOptions;
use nearfold_core::table::{DenseTable, SparseTable};
use nearfold_core::{Context, Error, Input, MatrixView, Measure, Result, Warning};
use nearfold_cpu::Cpu;

use crate::input::Inputs;
use crate::preprocess::{Data, Preprocessing};

/// Rows and the distance between them.
pub struct MetricSpace<'a> {
    rows: Storage<'a>,
    measure: Measure,
}

enum Storage<'a> {
    Dense(DenseTable<'a, Cpu>),
    Sparse(SparseTable<'a>, Box<SparseIndex>),
}

impl<'a> MetricSpace<'a> {
    pub fn new(cpu: &Cpu, data: Input<'a>, options: &SearchOptions, context: Context<'_>) -> Result<Self> {
        data.on_host("the data")?;
        let plan = options.resolve(Inputs::new(data).shape()?)?;
        let data = Preprocessing::load(cpu, data, None, &plan, context)?.finish(cpu, &plan, 0, context)?.data;
        let measure = Measure::of(plan.metric);
        Ok(match data {
            Data::Dense(data) => Self { rows: Storage::Dense(data), measure },
            Data::Sparse(data) => Self::sparse(data, measure),
            Data::Streamed(_) => unreachable!("the rows were loaded whole"),
        })
    }

    fn sparse(rows: SparseTable<'a>, measure: Measure) -> Self {
        let index = Box::new(SparseIndex::new(rows.view(), measure));
        Self { rows: Storage::Sparse(rows, index), measure }
    }

    /// A layout, which errors and warnings call `name`.
    pub fn layout(
        cpu: &Cpu,
        layout: MatrixView<'a>,
        name: &'static str,
        context: Context<'_>,
    ) -> Result<Self> {
        if layout.columns() == 0 {
            return Err(Error::Data(format!("{name} has no columns")));
        }
        layout.check_finite(name)?;
        let space = Self::new(cpu, layout.into(), &SearchOptions::new(), Context::default())?;
        if space.dense().stats.min == space.dense().stats.max {
            context.warn(Warning::LayoutIsOnePoint { layout: name });
        }
        Ok(space)
    }

    /// Panics if the rows are sparse.
    pub fn dense(&self) -> &DenseTable<'a, Cpu> {
        let Storage::Dense(data) = &self.rows else { panic!("the rows must be dense") };
        data
    }

    /// The number of values that a row holds, on average.
    pub fn width(&self) -> usize {
        match &self.rows {
            Storage::Dense(data) => data.stats.min.len(),
            Storage::Sparse(data, _) => 1 + data.view().entries() / data.view().rows(),
        }
    }

    /// Fills `out` with a row for each query, which holds its distance to every row.
    pub fn distances(&self, cpu: &Cpu, queries: &[u32], out: &mut [f32]) {
        match &self.rows {
            Storage::Dense(data) => cpu.distances(&data.table, self.measure, queries, out),
            Storage::Sparse(data, index) => {
                let queries = data.view().select(queries);
                index.with_search(queries.view(), false, 1, |search| cpu.sparse_distances(search, out));
            }
        }
    }

    /// The same among the `listed` rows alone, whose places the `queries` are.
    pub fn distances_among(&self, cpu: &Cpu, listed: &[u32], queries: &[u32], out: &mut [f32]) -> Result<()> {
        match &self.rows {
            Storage::Dense(data) => {
                cpu.distances(
                    &cpu.as_table(cpu.select_rows(&data.table, listed)?),
                    self.measure,
                    queries,
                    out,
                );
            }
            Storage::Sparse(data, _) => {
                let rows = SparseTable::new(data.view().select(listed), data.unit);
                Self::sparse(rows, self.measure).distances(cpu, queries, out);
            }
        }
        Ok(())
    }

    /// The distance between two rows.
    pub fn distance(&self, row: usize, other: usize) -> f32 {
        let (a, b) = match &self.rows {
            Storage::Dense(data) => (data.table.view().row(row), data.table.view().row(other)),
            Storage::Sparse(data, _) => {
                return SparseIndex::distance(data.view(), self.measure, [row, other]);
            }
        };
        match self.measure {
            Measure::Euclidean => sum(a, b, |a, b| (a - b) * (a - b)).sqrt(),
            Measure::HalfSquared => sum(a, b, |a, b| (a - b) * (a - b)) / 2.0,
            Measure::Manhattan => sum(a, b, |a, b| (a - b).abs()),
            Measure::NegativeDot => -sum(a, b, |a, b| a * b),
            Measure::Hamming => sum(a, b, |a, b| f32::from(a != b)),
            Measure::Chebyshev => a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max),
            Measure::Jaccard | Measure::Dice => unreachable!("sets are sparse rows"),
        }
    }
}

/// In separate lanes, which the compiler can put in vectors.
fn sum(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    const LANES: usize = 16;
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut lanes = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        (0..LANES).for_each(|lane| lanes[lane] += term(a[lane], b[lane]));
    }
    lanes.into_iter().chain(a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b))).sum()
}
