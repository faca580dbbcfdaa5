//! Times each hot CPU kernel on one thread, beside its floor: `kernels DATA.npy`.
//!
//! A floor is the longer of two times: the kernel's arithmetic at the rate of bare multiply-adds, and the bytes
//! that it must stream at the rate of a long sum. Kernels that only run together are told apart by a difference.

use std::error::Error;
use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use nearfold::{Engine, KnnOptions, Matrix, Neighbors, TsneOptions, UmapOptions};
use nearfold_core::backend::{
    Fuzzy, Graphs, IvfPlan, Perplexity, Queries, Repulsion, Search, SearchParams, TsneKernels, TsneStep,
    UmapEpoch, UmapForces, UmapKernels,
};
use nearfold_core::method::tsne;
use nearfold_core::random::Key;
use nearfold_core::table::{DenseTable, pca};
use nearfold_core::{Context, Graph, Measure};
use nearfold_cpu::Cpu;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The quickest of a few runs.
fn seconds<T>(mut work: impl FnMut() -> nearfold::Result<T>) -> Result<f64> {
    let mut least = f64::INFINITY;
    for _ in 0..3 {
        let began = Instant::now();
        black_box(work()?);
        least = least.min(began.elapsed().as_secs_f64());
    }
    Ok(least)
}

/// Independent chains of multiply-adds in registers. It returns the number of operations.
struct MultiplyAdds;

impl pulp::WithSimd for MultiplyAdds {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, simd: S) -> f64 {
        const CHAINS: usize = 12;
        const STEPS: usize = 50_000_000;
        let (half, mut sums) = black_box((simd.splat_f32s(0.5), [simd.splat_f32s(1.0); CHAINS]));
        for _ in 0..STEPS {
            for sum in &mut sums {
                *sum = simd.mul_add_f32s(*sum, half, half);
            }
        }
        black_box(sums);
        (2 * CHAINS * STEPS * S::F32_LANES) as f64
    }
}

/// What one core can do in a second.
struct Ceilings {
    operations: f64,
    bytes: f64,
}

impl Ceilings {
    fn measure() -> Result<Self> {
        const VALUES: u32 = 1 << 27;
        let mut operations = 0.0;
        let multiplying = seconds(|| {
            operations = pulp::Arch::new().dispatch(MultiplyAdds);
            Ok(())
        })?;
        let values: Vec<u32> = (0..VALUES).collect();
        let summing = seconds(|| Ok(black_box(&values).iter().fold(0, |sum, value| sum ^ value)))?;
        Ok(Self { operations: operations / multiplying, bytes: 4.0 * f64::from(VALUES) / summing })
    }

    fn print(&self, kernel: &str, seconds: f64, operations: f64, bytes: f64) {
        let (computing, streaming) = (operations / self.operations, bytes / self.bytes);
        let (floor, bound) =
            if computing > streaming { (computing, "arithmetic") } else { (streaming, "memory") };
        println!(
            "| {kernel} | {:.1} | {:.1}, {bound} | {:.1} |",
            seconds * 1e3,
            floor * 1e3,
            seconds / floor
        );
    }
}

/// In operations on floats. Two instructions, or one with VNNI, multiply and add four times as many bytes.
fn byte_product_cost() -> f64 {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512vnni") {
        return 0.5;
    }
    1.0
}

fn search(cpu: &Cpu, ceilings: &Ceilings, data: &Matrix) -> Result<()> {
    const QUERIES: usize = 480;
    const EFFORT: SearchParams = SearchParams { probes: 24, candidates: 40 };
    let (prepared, context) = (DenseTable::load(cpu, data.view())?, Context::default());
    let (table, rows, columns) = (&prepared.table, data.rows() as f64, data.columns() as f64);

    let queries = Key(0).sample(data.rows(), QUERIES);
    let exact =
        seconds(|| cpu.search_exact(table, Measure::Euclidean, Queries::Rows(&queries), 15, context))?;
    ceilings.print(
        "Exact search of 480 rows",
        exact,
        2.0 * QUERIES as f64 * rows * columns,
        4.0 * rows * columns,
    );

    let (width, cells) = (data.columns().min(96), 2 * data.rows().isqrt());
    let plan = IvfPlan {
        measure: Measure::Euclidean,
        centre: prepared.stats.mean.iter().map(|&mean| mean as f32).collect(),
        radius: 1.0,
        projection: Some(pca::sketch(cpu, &prepared, (width, pca::Sketch::USUAL), 0)?.axes),
        quantized: true,
        cells,
        training_rows: Key(1).sample(data.rows(), 32 * cells),
    };
    let index = cpu.build_index(table, &plan, context)?;
    let time = |params| seconds(|| cpu.search_index(table, &index, Queries::All, 15, params, context));
    let base = time(EFFORT)?;
    let scanning = time(SearchParams { probes: 2 * EFFORT.probes, ..EFFORT })? - base;
    let pairs = rows * EFFORT.probes as f64 * rows / cells as f64;
    ceilings.print(
        "Scanning 24 more cells for every row",
        scanning,
        pairs * width as f64 * byte_product_cost(),
        0.0,
    );
    let ranking = time(SearchParams { candidates: 2 * EFFORT.candidates, ..EFFORT })? - base;
    let values = rows * EFFORT.candidates as f64 * columns;
    ceilings.print("Ranking 40 more candidates for every row", ranking, 3.0 * values, 4.0 * rows * columns);
    Ok(())
}

fn tsne_iteration(cpu: &Cpu, ceilings: &Ceilings, lists: Neighbors, layout: &Matrix) -> Result<()> {
    const ITERATIONS: usize = 20;
    let graph =
        cpu.affinities(lists, Perplexity { perplexities: &[30.0], square: true }, Context::default())?;
    let (rows, edges) = (graph.rows() as f64, graph.columns().len() as f64);
    let time = |graph: Graph| -> Result<(f64, f64)> {
        let mut state = cpu.tsne_begin(graph, layout.clone(), 1.0)?;
        cpu.tsne_centre(&mut state, 0)?;
        let grid = tsne::fit_grid(cpu.tsne_bounds(&state)?, 0.4, cpu.tsne_profile().grid_nodes);
        let repulsion = Repulsion::Grid(grid);
        let step =
            TsneStep { exaggeration: 1.0, learning_rate: 1.0, momentum: 0.8, max_step: 5.0, repulsion };
        Ok((
            seconds(|| cpu.tsne_iterate(&mut state, &step, ITERATIONS))? / ITERATIONS as f64,
            grid.nodes as f64,
        ))
    };
    let (repelling, nodes) = time(Graph::from_sorted(vec![0; graph.rows() + 1], Vec::new(), Vec::new()))?;
    ceilings.print("t-SNE's attraction", time(graph)?.0 - repelling, 11.0 * edges, 4.0 * edges);
    // Each way: half a transform for each column, and one for each band. A point's splines take 200 operations.
    let transforms = 2.0 * 1.5 * nodes * 5.0 * (2.0 * nodes) * (2.0 * nodes).log2();
    ceilings.print(
        &format!("t-SNE's repulsion on {nodes} nodes a side"),
        repelling,
        transforms + 200.0 * rows,
        0.0,
    );
    Ok(())
}

fn umap_epoch(cpu: &Cpu, ceilings: &Ceilings, lists: Neighbors, layout: Matrix) -> Result<()> {
    const EPOCHS: usize = 20;
    let graph = cpu.fuzzy_graph(
        lists,
        Fuzzy { local_connectivity: 1.0, mix: 1.0, binary: false, signed: false },
        Context::default(),
    )?;
    let forces = UmapForces { a: 1.577, b: 0.895, repulsion: 1.0, negative_rate: 5.0, momentum: 0.8 };
    let negatives: usize = (0..graph.rows()).map(|row| forces.negatives(graph.row(row).1.iter().sum())).sum();
    let edges = graph.columns().len();
    let epoch = UmapEpoch { step: 0.01, repulsion_share: 1.0, key: 1, pool_first: 0, pool_stride: 1 };
    let mut state = cpu.umap_begin(graph, layout, forces)?;
    let time = seconds(|| cpu.umap_iterate(&mut state, &[epoch; EPOCHS]))? / EPOCHS as f64;
    // A pair's power takes about half of its 40 operations.
    ceilings.print("UMAP's epoch", time, 40.0 * (edges + negatives) as f64, 8.0 * edges as f64);
    Ok(())
}

fn main() -> Result<()> {
    let file = std::env::args().nth(1).ok_or("usage: kernels DATA.npy")?;
    let dataset = nearfold_io::read(Path::new(&file), &[] as &[&Path], &Default::default())?;
    let data = Matrix::new(dataset.values().to_vec(), dataset.rows(), dataset.columns())?;
    let (engine, cpu, ceilings) = (Engine::new(), Cpu::new(1)?, Ceilings::measure()?);
    println!("One core: {:.0} GFLOP/s and {:.1} GB/s\n", ceilings.operations / 1e9, ceilings.bytes / 1e9);
    println!("| Kernel | ms | Floor, ms | Ratio |\n| --- | --- | --- | --- |");

    search(&cpu, &ceilings, &data)?;
    let lists = |k: usize| engine.knn(&data, &KnnOptions::new().k(k)).map(|found| found.neighbors().clone());
    tsne_iteration(&cpu, &ceilings, lists(90)?, engine.tsne(&data, &TsneOptions::new())?.layout())?;
    umap_epoch(&cpu, &ceilings, lists(14)?, engine.umap(&data, &UmapOptions::new())?.into_layout())
}
