//! Inputs on both sides of each automatic choice give maps that are equally good, and can place new rows.
//!
//! Where the sizes at a switch are beyond the budget, a small input is sent down each side by an option.

use nearfold::{
    Backend, Embedding, Engine, Inputs, Matrix, PcaSolver, RepulsionMethod, SearchMethod, SearchOptions,
};
use nearfold_core::Measure;
use nearfold_core::backend::{Search, SearchProfile, TsneKernels, TsneProfile};

use crate::common::{distance, searching};
use crate::harness::{Both, Budget, On, is_sound, resolved};
use crate::scores::{Quality, radii, sheet};

/// Where the back end itself says that it switches, so that these tests follow its tuning.
fn profiles(on: &On, rows: usize, columns: usize, k: usize) -> (TsneProfile, SearchProfile) {
    fn of<B: Search + TsneKernels>(
        backend: B,
        [rows, columns, k]: [usize; 3],
    ) -> (TsneProfile, SearchProfile) {
        (backend.tsne_profile(), backend.search_profile(rows, columns, k, Measure::Euclidean))
    }
    match on.backend {
        Backend::Cpu => of(nearfold_cpu::Cpu::new(1).unwrap(), [rows, columns, k]),
        Backend::Cuda => of(nearfold_cuda::Cuda::open(0).unwrap(), [rows, columns, k]),
        _ => of(nearfold_wgpu::Wgpu::open(nearfold_wgpu::Api::NATIVE, 0).unwrap(), [rows, columns, k]),
    }
}

#[track_caller]
fn assert_alike(on: &On, sides: [(&Matrix, &Embedding); 2]) {
    let what = format!("{} of {} x {}", sides[0].1.report().method, sides[0].0.rows(), sides[0].0.columns());
    let [below, above] = sides.map(|(data, map)| Quality::of(data, map));
    above.assert_as_good_as(below, &what);
    below.assert_as_good_as(above, &what);
    // In software, t-SNE's field for new rows takes longer than the fit.
    for (data, map) in
        sides.into_iter().filter(|side| on.budget != Budget::Software || side.1.report().tsne.is_none())
    {
        assert!(is_sound(map), "{what}");
        let beside = Matrix::from_fn(1, data.columns(), |_, column| data.row(0)[column] + 1e-4);
        let placed = on.engine().transform(&on.engine().model(data, map).unwrap(), &beside).unwrap();
        let gap = distance(placed.layout().row(0), map.layout().row(0));
        assert!(gap < radii(map.layout())[data.rows() / 2] / 3.0, "{what}: placed {gap} from its neighbour");
    }
}

pub fn between_repulsions(on: &On) {
    let profile = profiles(on, 1, 1, 1).0;
    let automatic = |rows: usize, dims| [rows, rows + 1].map(|rows| (rows, dims, RepulsionMethod::Auto));
    let forced = |rows, other| [RepulsionMethod::Exact, other].map(|repulsion| (rows, 2, repulsion));
    let mut pairs = vec![automatic(profile.exact_rows, 2)];
    match on.budget {
        Budget::Software => {
            pairs = vec![forced(250, RepulsionMethod::Fft), forced(250, RepulsionMethod::BarnesHut)]
        }
        Budget::Quick => pairs.push(forced(1000, RepulsionMethod::Fft)),
        Budget::Full => {
            pairs.extend([1, 3].map(|dims| automatic(profile.exact_rows, dims)));
            pairs.extend((profile.tree_rows > 0).then(|| automatic(profile.tree_rows, 2)));
        }
    }
    for pair in pairs {
        let [below, above] = pair.map(|(rows, dims, repulsion)| {
            // A line cannot keep a sheet's neighbours, so it is given a line.
            let data = if dims == 1 { crate::common::cloud(rows, 1) } else { sheet(rows, 8) };
            let map = on.engine().tsne(&data, &on.usual().tsne.dims(dims).repulsion(repulsion)).unwrap();
            (data, map)
        });
        assert_ne!(below.1.report().tsne.unwrap().repulsion, above.1.report().tsne.unwrap().repulsion);
        assert_alike(on, [(&below.0, &below.1), (&above.0, &above.1)]);
    }
}

pub fn between_exact_and_indexed_search(on: &On) {
    const COLUMNS: usize = 400;
    for (method, k) in [90, 14].into_iter().enumerate() {
        let sides = if on.budget == Budget::Software {
            [SearchMethod::Exact, SearchMethod::Approximate].map(|search| (sheet(300, 8), search))
        } else {
            let counts: Vec<usize> = (1000..1_000_000).collect();
            let first = counts[counts.partition_point(|&rows| profiles(on, rows, COLUMNS, k).1.prefer_exact)];
            [first - 1, first].map(|rows| (sheet(rows, COLUMNS), SearchMethod::Auto))
        };
        let maps = sides.each_ref().map(|(data, search)| {
            let Both { tsne, umap } = on.usual().search(searching(*search));
            if method == 0 { on.engine().tsne(data, &tsne) } else { on.engine().umap(data, &umap) }.unwrap()
        });
        let searches = maps.each_ref().map(|map| map.report().search.as_ref().unwrap().method);
        assert_eq!(searches, [SearchMethod::Exact, SearchMethod::Approximate]);
        assert_alike(on, [(&sides[0].0, &maps[0]), (&sides[1].0, &maps[1])]);
    }
}

/// Fits the sheet at both shapes with both methods.
#[track_caller]
fn across(on: &On, shapes: [(usize, usize); 2], options: &Both) -> [[Embedding; 2]; 2] {
    let data = shapes.map(|(rows, columns)| sheet(rows, columns));
    let [below, above] = data.each_ref().map(|data| on.maps(data, options));
    for (below, above) in below.iter().zip(&above) {
        assert_alike(on, [(&data[0], below), (&data[1], above)]);
    }
    [below, above]
}

/// From some widths on, an index narrows its values or projects its rows.
pub fn between_kinds_of_index(on: &On) {
    let rows = on.size(250, 600, 20_000);
    let kind = |columns| {
        let profile = profiles(on, rows, columns, 14).1;
        (profile.quantization, profile.widest_projection > 0)
    };
    let kinds: Vec<_> = (1..=300).map(kind).collect();
    // 64 columns fill a GPU's tile.
    let mut widths: Vec<_> = (3..300).filter(|&columns| kinds[columns - 1] != kinds[columns]).collect();
    widths.extend(on.size(None, None, Some(64)));
    for columns in widths {
        across(
            on,
            [(rows, columns), (rows, columns + 1)],
            &on.usual().search(searching(SearchMethod::Approximate)),
        );
    }
}

pub fn between_pca_solvers(on: &On) {
    let rows = on.size(200, 400, 4000);
    let maps = across(on, [(rows, 192), (rows, 193)], &on.usual().search(SearchOptions::new().pca(4)));
    let solvers = maps.map(|[tsne, _]| tsne.report().pca.as_ref().unwrap().solver);
    assert_eq!(solvers, [PcaSolver::Covariance, PcaSolver::Randomized]);
}

pub fn between_numbers_of_epochs(on: &On) {
    let sides = on.size(
        [(150, Some(500)), (150, Some(200))],
        [(10_000, None), (10_001, None)],
        [(10_000, None), (10_001, None)],
    );
    let [below, above] = sides.map(|(rows, epochs)| {
        let data = sheet(rows, 8);
        let map = on.engine().umap(&data, &Both::default().umap.epochs(epochs)).unwrap();
        (data, map)
    });
    assert_eq!([&below, &above].map(|side| resolved(side.1.report(), "epochs")), [500.0, 200.0]);
    assert_alike(on, [(&below.0, &below.1), (&above.0, &above.1)]);
}

/// A GPU's limit changes nothing on the CPU.
pub fn between_whole_and_streamed_input(on: &On) {
    let data = sheet(on.size(300, 300, 20_000), 100);
    for (method, whole) in on.maps(&data, &on.usual()).iter().enumerate() {
        let Both { tsne, umap } = on.usual();
        let fit = |engine: Engine| {
            if method == 0 { engine.tsne(&data, &tsne) } else { engine.umap(&data, &umap) }.unwrap()
        };
        let shards = |map: &Embedding| map.report().search.as_ref().unwrap().shards;
        let tight =
            fit(on.engine().device_memory_limit(whole.report().memory.device_layout_bytes.unwrap_or(0)));
        // t-SNE's mesh may take more than the input and its search ever do.
        if on.backend == Backend::Cpu || (method == 0 && tight.report().memory.block_rows.is_none()) {
            assert!(tight.layout() == whole.layout());
        } else {
            assert!((Some(2)..Some(200)).contains(&shards(&tight)), "{:?}", tight.report().search);
            assert_alike(on, [(&data, whole), (&data, &tight)]);
        }
        let sharded = fit(on.engine().shard_rows(data.rows() * 2 / 3));
        assert!(shards(&sharded) > Some(1));
        assert_alike(on, [(&data, whole), (&data, &sharded)]);
    }
}

/// `auto` takes the CPU below 15,000 rows, so this back end's maps must be as good as the CPU's.
pub fn between_back_ends(on: &On) {
    let rows = on.size(300, 500, 15_000);
    let (below, above) = (sheet(rows - 1, 8), sheet(rows, 8));
    let automatic = on.usual().fit(&on.engine().backend(Backend::Auto), Inputs::new(&below));
    for (automatic, own) in automatic.map(Result::unwrap).iter().zip(on.maps(&above, &on.usual())) {
        assert_eq!(automatic.report().backend, Backend::Cpu);
        assert_alike(on, [(&below, automatic), (&above, &own)]);
    }
}
