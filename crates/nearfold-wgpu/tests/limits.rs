//! What the conformance suite leaves out: limits, failures, memory and the clock.

use nearfold_core::backend::{
    ColumnMap, Device, Graphs, Grid, IvfPlan, Perplexity, Queries, Recurrence, Repulsion, Search,
    SearchParams, SearchProfile, SearchShape, SparseKernels, SparseSearch, Spectral, Tables, Tree,
    TsneKernels, TsneStep, UmapForces, UmapKernels,
};
use nearfold_core::random::Key;
use nearfold_core::{Context, Error, Matrix, Measure, Neighbors, Result, SparseMatrix};
use nearfold_wgpu::{Api, Kind, Limits, Wgpu};

/// A device of its own for each set of limits.
fn open(limits: Limits) -> Option<Wgpu> {
    let opened = Wgpu::open_within(Api::NATIVE, 0, limits);
    if let Err(error) = &opened {
        assert!(std::env::var_os("NEARFOLD_REQUIRE_WGPU").is_none_or(|value| value != "1"), "{error}");
        eprintln!("SKIPPED: {error}");
    }
    opened.ok()
}

fn noise(rows: usize, columns: usize) -> Matrix {
    Matrix::from_fn(rows, columns, |row, column| Key(1).signed_unit((row * columns + column) as u64))
}

#[test]
fn only_a_software_adapter_is_named_as_one() {
    let Some(gpu) = open(Limits::NONE) else { return };
    assert_eq!(gpu.name().ends_with("a software adapter"), gpu.adapter().kind == Kind::Software);
    assert!(!gpu.name().contains("llvmpipe") || gpu.adapter().kind == Kind::Software);
}

#[test]
fn the_other_system_s_api_is_refused_by_name() {
    let other = if Api::NATIVE == Api::Metal { Api::Vulkan } else { Api::Metal };
    let error = Wgpu::open(other, 0).err().unwrap().to_string();
    assert!(error.starts_with(&format!("{other} is not available")), "{error}");
}

#[test]
fn running_out_of_memory_is_an_error_that_leaves_the_device_usable() {
    let Some(gpu) = open(Limits::NONE) else { return };
    assert!(matches!(gpu.zeros(1 << 30, 1 << 10), Err(Error::Memory(_))));
    let matrix = noise(5, 3);
    assert_eq!(gpu.download(&gpu.upload(matrix.view()).unwrap()).unwrap(), matrix);
}

#[test]
fn a_table_is_split_until_the_bindings_run_out() {
    let Some(whole) = open(Limits::NONE) else { return };
    let split = open(Limits { binding_bytes: 16 << 10, ..Limits::APPLE_M1 }).unwrap();
    let search = |gpu: &Wgpu, matrix: &Matrix| {
        let table = gpu.load(matrix.view())?;
        gpu.download_neighbors(gpu.search_exact(
            &table,
            Measure::Euclidean,
            Queries::All,
            5,
            Context::default(),
        )?)
    };
    // Ten parts, whose ends fall inside rows.
    let matrix = noise(300, 131);
    assert_eq!(search(&split, &matrix).unwrap(), search(&whole, &matrix).unwrap());
    let refusal = search(&split, &noise(600, 131)).unwrap_err();
    assert!(matches!(&refusal, Error::Memory(text) if text.contains("can bind")), "{refusal}");
}

#[test]
fn a_launch_may_have_more_workgroups_than_a_dispatch() {
    let Some(gpu) = open(Limits::NONE) else { return };
    let rows = 65_536 * 256 + 7;
    let mut matrix = gpu.zeros(rows, 1).unwrap();
    gpu.add_noise(&mut matrix, 1.0, Key(1)).unwrap();
    assert!(gpu.download(&matrix).unwrap() == noise(rows, 1));
}

#[test]
fn losing_the_device_is_an_error_and_the_next_call_gets_a_new_one() {
    let limits = Limits { bindings: 28, ..Limits::APPLE_M1 };
    let Some(gpu) = open(limits) else { return };
    let matrix = noise(50, 3);
    let table = gpu.load(matrix.view()).unwrap();
    gpu.lose_device();
    for outcome in [gpu.column_stats(&table).map(drop), gpu.download(&table).map(drop), gpu.synchronize()] {
        assert!(matches!(&outcome, Err(Error::Backend(text)) if text.contains("lost")), "{outcome:?}");
    }
    let gpu = open(limits).unwrap();
    assert_eq!(gpu.download(&gpu.upload(matrix.view()).unwrap()).unwrap(), matrix);
}

#[test]
fn any_command_buffer_that_is_silently_aborted_gives_an_error() {
    let matrix = noise(50, 3);
    // One upload, three batches of launches and a last copy, of which the one after `spared` is lost.
    let run = |spared: usize, waits: bool| {
        let gpu = open(Limits::NONE)?;
        gpu.abort_after(spared);
        let mut table = gpu.upload(matrix.view()).unwrap();
        (0..300).for_each(|step| gpu.add_noise(&mut table, 1.0, Key(step)).unwrap());
        let waited = if waits { gpu.synchronize() } else { Ok(()) };
        Some(waited.and_then(|()| gpu.download(&table)))
    };
    for waits in [true, false] {
        let Some(whole) = run(usize::MAX, waits) else { return };
        for spared in 0..5 {
            let outcome = run(spared, waits).unwrap();
            assert!(matches!(&outcome, Err(Error::Backend(text)) if text.contains("aborted")), "{spared}");
        }
        assert_eq!(run(5, waits).unwrap().unwrap(), whole.unwrap());
    }
}

#[test]
fn a_call_that_ends_early_leaves_no_memory_taken() {
    let limits = Limits { bindings: 27, ..Limits::APPLE_M1 };
    let Some(witness) = open(limits) else { return };
    witness.synchronize().unwrap();
    let Some(before) = witness.allocated_bytes() else { return };
    // With its upload still waiting, and with launches in flight.
    for (rows, launches) in [(1 << 20, 0), (1 << 14, 200)] {
        let gpu = open(limits).unwrap();
        let mut table = gpu.upload(noise(rows, 1).view()).unwrap();
        (0..launches).for_each(|step| gpu.add_noise(&mut table, 1.0, Key(step)).unwrap());
        drop((table, gpu));
        let after = witness.allocated_bytes().unwrap();
        assert!(after <= before, "{after} bytes, from {before}");
    }
}

#[test]
fn the_clock_runs_only_while_kernels_do() {
    let Some(gpu) = open(Limits::NONE) else { return };
    let Some(before) = gpu.busy_seconds().unwrap() else { return };
    let mut matrix = gpu.zeros(1000, 3).unwrap();
    // More command buffers than the timer has stamps for.
    for _ in 0..300 {
        gpu.add_noise(&mut matrix, 1.0, Key(1)).unwrap();
        gpu.synchronize().unwrap();
    }
    let after = gpu.busy_seconds().unwrap().unwrap();
    assert!(before == 0.0 && after > 0.0, "{before} and {after}");
    assert_eq!(gpu.busy_seconds().unwrap(), Some(after));
}

#[test]
fn arcsinh_is_within_a_few_roundings_and_keeps_what_is_not_finite() {
    let Some(gpu) = open(Limits::NONE) else { return };
    let cofactors = [5.0, 1.0, 1e-42, f32::MAX];
    // Every binade of both signs, from the subnormal numbers to NaN.
    let value = |row: usize, _| f32::from_bits((row as u32).wrapping_mul(65_537));
    let matrix = Matrix::from_fn(1 << 16, cofactors.len(), value);
    let found = gpu.download(&gpu.arcsinh(&gpu.load(matrix.view()).unwrap(), &cofactors).unwrap()).unwrap();
    for ((&x, &found), &cofactor) in matrix.values().iter().zip(found.values()).zip(cofactors.iter().cycle())
    {
        let expected = (f64::from(x) / f64::from(cofactor)).asinh();
        let allowed = 4.0 * f64::from(f32::EPSILON) * expected.abs() + f64::from(f32::MIN_POSITIVE);
        let right =
            if x.is_finite() { (f64::from(found) - expected).abs() <= allowed } else { !found.is_finite() };
        assert!(right, "asinh({x:e} / {cofactor:e}) is {expected:e}, not {found:e}");
    }
}

/// Asserts that `stated` bounds what the stage allocates, and is less than twice that.
fn check_peak<T>(gpu: &Wgpu, name: &str, stated: f64, stage: impl FnOnce() -> Result<T>) {
    /// For the allocator's alignment, and for buffers whose size does not grow with the data.
    const ROUNDING: f64 = 4096.0;
    let Some(peak) = gpu.peak_bytes_of(|| drop(stage().unwrap())).unwrap() else {
        return assert_eq!(Api::NATIVE, Api::Metal, "only Metal does not report its allocations");
    };
    let peak = peak as f64;
    println!("{name} states {stated} bytes, and takes {peak}");
    assert!(
        peak <= stated + ROUNDING && stated < 2.0 * peak,
        "{name} states {stated} bytes, but takes {peak}"
    );
}

#[test]
fn products_and_searches_take_the_memory_that_they_state() {
    let Some(gpu) = open(Limits { bindings: 26, ..Limits::APPLE_M1 }) else { return };
    let (rows, columns, k, context) = (1024, 512, 8, Context::default());
    let table = gpu.load(noise(rows, columns).view()).unwrap();
    let map = ColumnMap { offset: vec![0.0; columns], scale: vec![1.0; columns] };
    let basis = noise(columns, 24);
    let stated = gpu.product_bytes(rows, columns, basis.columns());
    check_peak(&gpu, "gram_times", stated, || gpu.gram_times(&table, &map, basis.view()));
    check_peak(&gpu, "gram", gpu.product_bytes(rows, columns, columns), || gpu.gram(&table, &map));

    // With few queries the index and its building set the peak, and with many the batch does.
    let (measure, profile) = (Measure::Euclidean, gpu.search_profile(rows, columns, k, Measure::Euclidean));
    let list_bytes = |queries: usize| (queries * k * size_of::<(u32, f32)>()) as f64;
    for count in [16, 256] {
        let chosen: Vec<u32> = (0..count as u32).collect();
        let queries = Queries::Rows(&chosen);
        let stated = |index| {
            gpu.search_bytes(SearchShape { rows, columns, queries: count, others: 0, k, index })
                + list_bytes(count)
        };
        check_peak(&gpu, "exact search", stated(None), || {
            gpu.search_exact(&table, measure, queries, k, context)
        });
        for width in [0, profile.widest_projection] {
            let plan = IvfPlan {
                measure,
                centre: vec![0.0; columns],
                radius: 1.0,
                projection: (width > 0)
                    .then(|| Matrix::from_fn(columns, width, |row, axis| f32::from(row == axis))),
                quantized: false,
                cells: profile.cells,
                training_rows: (0..(profile.cells * IvfPlan::TRAINING_ROWS_PER_CELL) as u32).collect(),
            };
            let params = SearchParams { probes: profile.cells, candidates: SearchParams::max_candidates(k) };
            check_peak(
                &gpu,
                "inverted file",
                stated(Some(SearchProfile { widest_projection: width, ..profile })),
                || {
                    gpu.search_index(
                        &table,
                        &gpu.build_index(&table, &plan, context)?,
                        queries,
                        k,
                        params,
                        context,
                    )
                },
            );
        }
    }

    let diagonal =
        SparseMatrix::from_dense(Matrix::from_fn(256, 256, |row, column| f32::from(row == column)).view());
    let (matrix, norms, no_columns) = (diagonal.view(), [1.0; 256], noise(0, 256));
    let search = SparseSearch {
        queries: matrix,
        query_norms: &norms,
        dense_queries: no_columns.view(),
        postings: matrix,
        row_norms: &norms,
        dense_columns: no_columns.view(),
        measure,
        among_themselves: true,
        k,
    };
    let uploads = (2 * matrix.entries() * size_of::<(u32, u32, f32)>()) as f64;
    let stated = gpu.sparse_search_bytes(matrix.rows()) + uploads + list_bytes(matrix.rows());
    check_peak(&gpu, "sparse search", stated, || gpu.search_sparse(&search, context));
}

#[test]
fn graphs_and_layouts_take_the_memory_that_they_state() {
    let Some(gpu) = open(Limits { bindings: 25, ..Limits::APPLE_M1 }) else { return };
    let rows = 4096;
    // Each row lists the next `k`, so that no edge is mutual.
    let graph = |k: usize| {
        let indices = (0..rows * k).map(|at| ((at / k + at % k + 1) % rows) as u32).collect();
        let distances = (0..rows * k).map(|at| (at % k + 1) as f32).collect();
        let lists = gpu.copy_neighbors(&Neighbors::from_sorted(indices, distances, rows, k))?;
        gpu.affinities(lists, Perplexity { perplexities: &[k as f32], square: true }, Context::default())
    };
    for k in [1, 12] {
        let stated = gpu.graph_bytes(rows, k);
        check_peak(&gpu, "graph", stated.peak, || graph(k));
        let host = gpu.download_graph(graph(k).unwrap()).unwrap();
        check_peak(&gpu, "finished graph", stated.kept, || gpu.upload_graph(&host));

        let mesh = Repulsion::Grid(Grid { nodes: 128, spacing: 0.1, origin: [-6.4; 2] });
        for (dims, nodes, repulsion) in [(2, 128, mesh), (3, 0, Repulsion::Tree(Tree { theta: 1.0 }))] {
            let (graph, init) = (graph(k).unwrap(), gpu.upload(noise(rows, dims).view()).unwrap());
            let step =
                TsneStep { exaggeration: 1.0, learning_rate: 1.0, momentum: 0.5, max_step: 1.0, repulsion };
            check_peak(&gpu, "t-SNE", gpu.tsne_bytes(rows, k, dims, nodes), || {
                let mut state = gpu.tsne_begin(graph, init.clone(), 1.0)?;
                gpu.tsne_iterate(&mut state, &step, 1)?;
                gpu.tsne_centre(&mut state, 0)?;
                gpu.tsne_layout(&state)
            });
        }
    }

    let (k, width) = (12, 8);
    let (graph, guess) = (graph(k).unwrap(), gpu.upload(noise(rows, width - 1).view()).unwrap());
    check_peak(&gpu, "spectral initialisation", gpu.spectral_bytes(rows, k, width), || {
        let walk = gpu.walk(&graph)?;
        let mut block = gpu.pack_block(&walk, &guess)?;
        gpu.filter(
            &walk,
            &mut block,
            &[Recurrence { walk: 1.0, current: 0.0, previous: 0.0 }],
            Context::default(),
        )?;
        gpu.moments(&walk, &block)?;
        gpu.rotate(&walk, &mut block, noise(width, width).values())?;
        gpu.unpack_block(&walk, &block, width)
    });
    for dims in [2, 5] {
        let init = gpu.upload(noise(rows, dims).view()).unwrap();
        let forces = UmapForces { a: 1.0, b: 1.0, repulsion: 1.0, negative_rate: 5.0, momentum: 0.8 };
        check_peak(&gpu, "UMAP", gpu.umap_bytes(rows, k, dims), || {
            gpu.umap_layout(&gpu.umap_begin(graph.clone(), init, forces)?)
        });
    }
}
