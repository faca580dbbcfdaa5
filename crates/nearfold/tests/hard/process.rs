//! Forks, threads and interrupts.

use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use nearfold::{Embedding, Error, Inputs, Landmarks, Progress, Result, SearchMethod, Stage};

use crate::common::{bits, blobs, searching};
use crate::harness::On;

fn outcomes(maps: [Result<Embedding>; 2]) -> [Result<Vec<u32>>; 2] {
    maps.map(|map| Ok(bits(map?.layout().values())))
}

#[cfg(unix)]
pub fn a_forked_child_fits_or_is_told_why_not(on: &On) {
    unsafe extern "C" {
        fn fork() -> i32;
        fn waitpid(child: i32, status: *mut i32, options: i32) -> i32;
        fn alarm(seconds: u32) -> u32;
        fn _exit(status: i32) -> !;
    }
    // A child would inherit the locks that other tests hold, so this one runs again in a process of its own.
    const ALONE: &str = "NEARFOLD_TEST_IS_ALONE";
    if std::env::var_os(ALONE).is_none() {
        let mut command = std::process::Command::new(std::env::current_exe().unwrap());
        let output = command.args(["--exact", on.test]).env(ALONE, "1").output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        return assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
    }

    let (data, engine, options) = (blobs(120, 12, 3), on.engine(), on.brief());
    let on_cpu = engine.clone().backend(nearfold::Backend::Cpu);
    let fit = |engine| outcomes(options.fit(engine, Inputs::new(&data)));
    let (expected, expected_on_cpu) = (fit(&engine), fit(&on_cpu));
    assert!(expected.iter().all(Result::is_ok));
    let in_child = || {
        let told =
            |outcome: &Result<_>| matches!(outcome, Err(Error::Backend(why)) if why.contains("forked"));
        fit(&on_cpu) == expected_on_cpu
            && (on.backend == nearfold::Backend::Cpu || fit(&engine).iter().all(told))
    };
    // The last pool's threads take a lock of the test runtime's as they end.
    std::thread::sleep(Duration::from_millis(300));
    let mut status = -1;
    // SAFETY: no other thread is at work, and the child never returns. The alarm ends it if it hangs.
    unsafe {
        let child = fork();
        if child == 0 {
            alarm(300);
            let passed = std::panic::catch_unwind(std::panic::AssertUnwindSafe(in_child));
            _exit(i32::from(!matches!(passed, Ok(true))));
        }
        waitpid(child, &mut status, 0);
    }
    assert_eq!(status, 0);
    assert!(fit(&engine) == expected, "the parent goes on");
}

pub fn two_threads_fit_at_once(on: &On) {
    let inputs = [3, 4].map(|clusters| blobs(on.size(120, 1000, 20_000), 12, clusters));
    let (engine, options) = (on.engine(), on.brief());
    let fit = |data| outcomes(options.fit(&engine, Inputs::new(data)));
    let alone = inputs.each_ref().map(fit);
    assert!(alone.as_flattened().iter().all(Result::is_ok));
    let at_once = std::thread::scope(|scope| {
        inputs.each_ref().map(|data| scope.spawn(move || fit(data))).map(|thread| thread.join().unwrap())
    });
    assert!(at_once == alone);
}

/// The request comes just after a stage's first report, so the call has to notice it by a later one.
pub fn every_stage_can_be_stopped(on: &On) {
    use Stage::{Graph, Layout, Neighbors, Pca, Place, Prepare, Select, Start};
    let data = blobs(on.size(150, 2000, 200_000), 24, 4);
    let half = Landmarks::Share(0.5);
    let options = on.brief().search(searching(SearchMethod::Approximate).pca(8));
    let options = options.with_tsne(|tsne| tsne.landmarks(half)).with_umap(|umap| umap.landmarks(half));
    let expected = outcomes(on.try_maps(&data, &options));
    assert!(expected.iter().all(Result::is_ok));

    for (stage, method) in [Prepare, Pca, Select, Neighbors, Graph, Start, Layout, Place]
        .into_iter()
        .flat_map(|stage| [(stage, 0), (stage, 1)])
    {
        let delay = || {
            let asked = Arc::new(OnceLock::new());
            let seen = Arc::clone(&asked);
            let engine = on.engine().observer(move |progress: Progress| {
                let stop = seen.get().is_some();
                if progress.stage == stage {
                    seen.get_or_init(Instant::now);
                }
                // Placing a single chunk may report only once.
                if stop || progress.stage == Place && stage == Place {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            });
            let result = if method == 0 {
                engine.tsne(&data, &options.tsne)
            } else {
                engine.umap(&data, &options.umap)
            };
            assert_eq!(result.err(), Some(Error::Cancelled), "{stage}");
            asked.get().unwrap().elapsed()
        };
        // A busy machine may spoil an attempt.
        assert!((0..3).any(|_| delay() < Duration::from_secs(1)), "{stage}");
    }
    assert!(outcomes(on.try_maps(&data, &options)) == expected, "the back end stays usable");
}
