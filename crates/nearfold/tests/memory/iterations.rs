//! No iteration of either optimiser allocates on the CPU.

use nearfold::{Engine, TsneOptions, UmapOptions};
use nearfold_core::backend::{Bounds, Repulsion, TsneKernels, TsneStep, UmapKernels};
use nearfold_core::method::{tsne, umap};
use nearfold_core::options::InputShape;
use nearfold_cpu::Cpu;

use crate::allocator::Meter;
use crate::data;

/// Several blocks of every kernel.
const ROWS: usize = 4500;
const THREADS: [usize; 2] = [1, 3];

#[test]
fn the_meter_sees_each_of_the_pools_threads() {
    let (meter, cpu) = (Meter::take(), Cpu::new(3).unwrap());
    let count = |bytes: usize| {
        meter.allocations(&cpu, || drop(rayon::broadcast(|_| drop(std::hint::black_box(vec![1u8; bytes])))))
    };
    assert_eq!(count(100), count(0) + 3);
}

#[test]
fn tsne_iterations_do_not_allocate_while_the_mesh_keeps_its_size() {
    let meter = Meter::take();
    let options = TsneOptions::new().perplexity(10.0);
    let graph = Engine::new().affinities(&data(ROWS, 8), &options).unwrap().into_graph();
    for cpu in THREADS.map(|threads| Cpu::new(threads).unwrap()) {
        // The mesh follows the layout, so its origin may move.
        let mesh = |shift: f32| {
            let room = Bounds { min: [shift - 20.0; 2], max: [shift + 20.0; 2] };
            Repulsion::Grid(tsne::fit_grid(room, 0.4, cpu.tsne_profile().grid_nodes))
        };
        for (first, later) in [(Repulsion::Exact, Repulsion::Exact), (mesh(0.0), mesh(1.0))] {
            let mut state = cpu.tsne_begin(graph.clone(), data(ROWS, 2), 1.0).unwrap();
            let early = TsneStep {
                exaggeration: 12.0,
                learning_rate: 300.0,
                momentum: 0.8,
                max_step: 5.0,
                repulsion: first,
            };
            // The first iteration makes the repulsion's buffers.
            cpu.tsne_iterate(&mut state, &early, 1).unwrap();
            let before = cpu.tsne_layout(&state).unwrap();
            let allocations = meter.allocations(&cpu, || {
                cpu.tsne_iterate(&mut state, &early, 9).unwrap();
                cpu.tsne_centre(&mut state, 10).unwrap();
                cpu.tsne_iterate(&mut state, &TsneStep { exaggeration: 1.0, repulsion: later, ..early }, 10)
                    .unwrap();
            });
            assert_eq!(allocations, 0, "{first:?} on {} threads", cpu.threads());
            assert!(cpu.tsne_layout(&state).unwrap() != before);
        }
    }
}

#[test]
fn umap_epochs_do_not_allocate() {
    let meter = Meter::take();
    let options = UmapOptions::new().epochs(10);
    let graph = Engine::new().fuzzy_graph(&data(ROWS, 8), &options).unwrap().into_graph();
    let plan = options.resolve(InputShape::data(ROWS, 8), Default::default()).unwrap();
    let epochs: Vec<_> = (0..plan.epochs).map(|number| umap::epoch(&plan, ROWS, number)).collect();
    for cpu in THREADS.map(|threads| Cpu::new(threads).unwrap()) {
        // Each has a kernel of its own.
        for dims in [2, 3, 12] {
            let mut state = cpu.umap_begin(graph.clone(), data(ROWS, dims), plan.forces()).unwrap();
            let allocations = meter.allocations(&cpu, || cpu.umap_iterate(&mut state, &epochs).unwrap());
            assert_eq!(allocations, 0, "{dims} dimensions on {} threads", cpu.threads());
            assert!(cpu.umap_layout(&state).unwrap() != data(ROWS, dims));
        }
    }
}
