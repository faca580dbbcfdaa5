//! Advancing an optimiser in steps, watching a call, and stopping it.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use nearfold::{
    Engine, Error, Inputs, KnnOptions, Landmarks, PcaOptions, PcaSolver, Progress, RepulsionMethod,
    SearchMethod, Stage, TsneOptions,
};
use nearfold_core::Context;
use nearfold_core::method::{Method, Optimizer};
use nearfold_core::options::InputShape;
use nearfold_cpu::Cpu;

use crate::{bits, cloud, engine, searching, short_tsne, short_umap};

const ROWS: usize = 300;
/// Whole, one by one, and in steps that straddle the recentrings. The last asks for more than is left.
const SPLITS: [&[usize]; 3] = [&[usize::MAX], &[1; 70], &[0, 3, 7, 14, 0, 1, 26, 1000]];

#[test]
fn tsne_advanced_in_any_steps_gives_the_engines_map() {
    let (data, start, cpu) = (cloud(ROWS, 5), cloud(ROWS, 2), Cpu::new(2).unwrap());
    for repulsion in [RepulsionMethod::Exact, RepulsionMethod::Fft] {
        // The phases change between two recentrings.
        let options = TsneOptions::new().early_iterations(23).iterations(44).repulsion(repulsion);
        let whole = engine().tsne(Inputs::new(&data).start(&start), &options).unwrap();
        let plan = options.resolve(InputShape::data(ROWS, 5), Context::default()).unwrap();
        for steps in SPLITS {
            let graph = engine().affinities(&data, &options).unwrap().into_graph();
            let mut optimizer = plan.optimizer(&cpu, graph, start.clone(), ROWS).unwrap();
            for &count in steps {
                optimizer.advance(count).unwrap();
                // A snapshot must not disturb the run.
                assert_eq!(optimizer.layout().unwrap().rows(), ROWS);
            }
            assert_eq!(optimizer.total(), 67);
            let finished = optimizer.finish(Context::default()).unwrap();
            assert!(
                bits(finished.layout.values()) == bits(whole.layout().values()),
                "{repulsion}, {steps:?}"
            );
            assert_eq!(finished.tsne.unwrap().kl_divergence, whole.report().tsne.unwrap().kl_divergence);
        }
    }
}

#[test]
fn umap_advanced_in_any_steps_gives_the_engines_map() {
    let (data, start, cpu) = (cloud(ROWS, 5), cloud(ROWS, 2), Cpu::new(2).unwrap());
    let options = short_umap().epochs(67);
    let whole = engine().umap(Inputs::new(&data).start(&start), &options).unwrap();
    let plan = options.resolve(InputShape::data(ROWS, 5), Context::default()).unwrap();
    for steps in SPLITS {
        let graph = engine().fuzzy_graph(&data, &options).unwrap().into_graph();
        let mut optimizer = plan.optimizer(&cpu, graph, start.clone(), ROWS).unwrap();
        steps.iter().for_each(|&count| optimizer.advance(count).unwrap());
        assert_eq!(optimizer.total(), 67);
        assert!(bits(optimizer.layout().unwrap().values()) == bits(whole.layout().values()), "{steps:?}");
    }
}

#[test]
fn an_observer_sees_each_stage_from_0_to_1_and_changes_nothing() {
    let (data, seen) = (cloud(ROWS, 5), Arc::new(Mutex::new(Vec::new())));
    let log = Arc::clone(&seen);
    let watched = engine().observer(move |progress: Progress| {
        log.lock().unwrap().push(progress);
        ControlFlow::Continue(())
    });
    let map = watched.tsne(&data, &short_tsne()).unwrap();
    assert!(map.layout() == engine().tsne(&data, &short_tsne()).unwrap().layout());

    let seen = seen.lock().unwrap();
    let stages: Vec<_> = seen.chunk_by(|a, b| a.stage == b.stage).collect();
    let order: Vec<_> = stages.iter().map(|reports| reports[0].stage).collect();
    assert_eq!(order, [Stage::Prepare, Stage::Neighbors, Stage::Graph, Stage::Start, Stage::Layout]);
    for reports in &stages {
        assert_eq!((reports[0].fraction, reports[reports.len() - 1].fraction), (0.0, 1.0));
        assert!(reports.iter().all(|report| (0.0..=1.0).contains(&report.fraction)));
    }
    assert!(stages[4].len() > 6 && stages[4].is_sorted_by(|a, b| a.fraction <= b.fraction));
}

#[test]
fn placing_the_other_rows_around_landmarks_ends_only_once() {
    let ends = Arc::new(AtomicUsize::new(0));
    let count = Arc::clone(&ends);
    let watched = engine().observer(move |progress: Progress| {
        if progress.stage == Stage::Place {
            assert!(progress.fraction == 1.0 || count.load(SeqCst) == 0, "progress went backwards");
            count.fetch_add(usize::from(progress.fraction == 1.0), SeqCst);
        }
        ControlFlow::Continue(())
    });
    watched.umap(&cloud(ROWS, 5), &short_umap().landmarks(Landmarks::Count(ROWS / 2))).unwrap();
    assert!(ends.load(SeqCst) > 0);
}

#[test]
fn a_call_stops_at_whichever_report_the_observer_refuses() {
    let (data, indexed) = (cloud(ROWS, 20), searching(SearchMethod::Approximate).pca(4));
    let calls: [&dyn Fn(Engine) -> Option<Error>; 4] = [
        &|engine| engine.tsne(&data, &short_tsne()).err(),
        &|engine| engine.umap(&data, &short_umap()).err(),
        &|engine| engine.knn(&data, &KnnOptions::new().search(indexed.clone())).err(),
        &|engine| engine.pca(&data, &PcaOptions::new().solver(PcaSolver::Randomized)).err(),
    ];
    for call in calls {
        // On one thread the reports have an order, and none is in flight when one is refused.
        let run = |refused: usize| {
            let reports = Arc::new(AtomicUsize::new(0));
            let count = Arc::clone(&reports);
            let observer = move |_: Progress| match count.fetch_add(1, SeqCst) == refused {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            };
            (call(Engine::new().threads(1).observer(observer)), reports.load(SeqCst))
        };
        let (error, reports) = run(usize::MAX);
        assert!(error.is_none() && reports >= 4);
        for refused in 0..reports {
            assert_eq!(run(refused), (Some(Error::Cancelled), refused + 1));
        }
    }
}
