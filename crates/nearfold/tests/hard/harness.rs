//! Runs a case on one back end, at the sizes that its device can afford, and fails it if it hangs.

use std::io::Write;
use std::ops::ControlFlow;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use nearfold::{
    Backend, Embedding, Engine, Graph, Init, Inputs, Progress, Report, Result, SearchOptions, TsneOptions,
    UmapOptions,
};

use crate::common::is_finite;

/// For one call, on a busy machine.
const PATIENCE: Duration = Duration::from_secs(600);

/// The options of both methods.
#[derive(Debug, Clone, Default)]
pub struct Both {
    pub tsne: TsneOptions,
    pub umap: UmapOptions,
}

impl Both {
    /// This many iterations in each phase of t-SNE, and as many epochs.
    pub fn steps(count: usize) -> Self {
        Self {
            tsne: TsneOptions::new().early_iterations(count).iterations(count),
            umap: UmapOptions::new().epochs(count),
        }
    }

    pub fn search(self, search: SearchOptions) -> Self {
        Self { tsne: self.tsne.search(search.clone()), umap: self.umap.search(search) }
    }

    pub fn init(self, init: Init) -> Self {
        Self { tsne: self.tsne.init(init), umap: self.umap.init(init) }
    }

    pub fn with_tsne(self, change: impl FnOnce(TsneOptions) -> TsneOptions) -> Self {
        Self { tsne: change(self.tsne), ..self }
    }

    pub fn with_umap(self, change: impl FnOnce(UmapOptions) -> UmapOptions) -> Self {
        Self { umap: change(self.umap), ..self }
    }

    /// t-SNE's result, and UMAP's.
    pub fn fit(&self, engine: &Engine, inputs: Inputs<'_>) -> [Result<Embedding>; 2] {
        [engine.tsne(inputs, &self.tsne), engine.umap(inputs, &self.umap)]
    }
}

/// How much work a device can afford.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Budget {
    /// A GPU in software: the smallest inputs that still take each path, and short schedules.
    Software,
    /// The CPU: full sizes where they are quick.
    Quick,
    /// A real GPU, or the CPU on request.
    Full,
}

/// The back end under test.
pub struct On {
    pub test: &'static str,
    pub backend: Backend,
    pub budget: Budget,
    pulse: Sender<()>,
}

pub fn run(test: &'static str, case: fn(&On)) {
    let Some((backend, budget)) = device(test) else { return };
    let (pulse, pulses) = mpsc::channel();
    let body = move || case(&On { test, backend, budget, pulse });
    let worker = std::thread::Builder::new().name(test.into()).spawn(body).unwrap();
    loop {
        match pulses.recv_timeout(PATIENCE) {
            Ok(()) => {}
            Err(RecvTimeoutError::Timeout) => panic!("a call has not ended after {PATIENCE:?}"),
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
}

/// Written past the harness, which hides what a passing test prints.
pub fn skip(test: &str, reason: impl std::fmt::Display) {
    std::io::stderr().write_all(format!("SKIPPED {test}: {reason}\n").as_bytes()).unwrap();
}

fn is_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| value == "1")
}

fn device(test: &str) -> Option<(Backend, Budget)> {
    let (backend, requirement) = match test.split("::").next() {
        Some("cuda") => (Backend::Cuda, "NEARFOLD_REQUIRE_GPU"),
        Some("wgpu") if cfg!(target_os = "macos") => (Backend::Metal, "NEARFOLD_REQUIRE_WGPU"),
        Some("wgpu") => (Backend::Vulkan, "NEARFOLD_REQUIRE_WGPU"),
        _ if is_set("NEARFOLD_FULL_SIZES") => return Some((Backend::Cpu, Budget::Full)),
        _ => return Some((Backend::Cpu, Budget::Quick)),
    };
    let device = nearfold::devices().into_iter().find(|device| device.backend == backend).unwrap();
    if !device.usable {
        assert!(!is_set(requirement), "{}", device.description);
        skip(test, device.description);
        return None;
    }
    let in_software =
        ["software", "emulat"].iter().any(|word| device.description.to_lowercase().contains(word));
    Some((backend, if in_software { Budget::Software } else { Budget::Full }))
}

impl On {
    pub fn engine(&self) -> Engine {
        self.pulse.send(()).expect("the test still waits");
        Engine::new().backend(self.backend).threads((self.budget != Budget::Full).then_some(2))
    }

    /// Any work at all ends in `Error::Cancelled`.
    pub fn idle_engine(&self) -> Engine {
        self.engine().observer(|_: Progress| ControlFlow::Break(()))
    }

    /// One value for each [`Budget`].
    pub fn size<T>(&self, software: T, quick: T, full: T) -> T {
        match self.budget {
            Budget::Software => software,
            Budget::Quick => quick,
            Budget::Full => full,
        }
    }

    /// The defaults, or on a smaller budget schedules that are just long enough to judge a map by.
    pub fn usual(&self) -> Both {
        self.size(Both::steps(50), Both::steps(100), Both::default())
    }

    /// For maps that are not judged.
    pub fn brief(&self) -> Both {
        Both::steps(self.size(2, 30, 30))
    }

    pub fn try_maps<'a>(&self, inputs: impl Into<Inputs<'a>>, options: &Both) -> [Result<Embedding>; 2] {
        options.fit(&self.engine(), inputs.into())
    }

    /// Both maps, which must be finite and come from this back end.
    #[track_caller]
    pub fn maps<'a>(&self, inputs: impl Into<Inputs<'a>>, options: &Both) -> [Embedding; 2] {
        let [tsne, umap] = self.try_maps(inputs, options);
        let maps = [tsne.expect("tsne"), umap.expect("umap")];
        for map in &maps {
            assert!(is_sound(map), "{}", map.report().to_json());
            assert_eq!(map.report().backend, self.backend);
        }
        maps
    }

    /// As [`maps`](Self::maps), in at most five times as long as the `ordinary` input takes, and a second.
    #[track_caller]
    pub fn maps_in_usual_time(
        &self,
        hard: Inputs<'_>,
        ordinary: Inputs<'_>,
        options: &Both,
    ) -> [Embedding; 2] {
        let mut seconds = Vec::new();
        // A busy machine may spoil one attempt, and the first compiles a GPU's kernels.
        for _ in 0..3 {
            let began = Instant::now();
            let maps = self.maps(hard, options);
            let taken = began.elapsed().as_secs_f64();
            if taken <= 1.0 {
                return maps;
            }
            let usual: f64 = self.maps(ordinary, options).iter().map(|map| map.report().seconds).sum();
            if taken <= 5.0 * usual + 1.0 {
                return maps;
            }
            seconds.push((taken, usual));
        }
        panic!("seconds taken, and usual: {seconds:?}");
    }

    /// t-SNE's affinities and UMAP's fuzzy graph.
    pub fn graphs(&self, inputs: Inputs<'_>, options: &Both) -> [Graph; 2] {
        let engine = self.engine();
        [engine.affinities(inputs, &options.tsne), engine.fuzzy_graph(inputs, &options.umap)]
            .map(|graph| graph.unwrap().into_graph())
    }
}

/// Whether every row has a finite place, and any divergence is finite.
pub fn is_sound(map: &Embedding) -> bool {
    let (layout, report) = (map.layout(), map.report());
    layout.rows() == report.rows
        && is_finite(layout)
        && report.tsne.is_none_or(|tsne| tsne.kl_divergence.is_finite())
}

pub fn warns(report: &Report, words: &str) -> bool {
    report.warnings.iter().any(|warning| warning.to_string().contains(words))
}

#[track_caller]
pub fn assert_warns(report: &Report, words: &str) {
    assert!(warns(report, words), "{}: {:?} lacks {words:?}", report.method, report.warnings);
}

/// An option as the call resolved it.
pub fn resolved(report: &Report, option: &str) -> f64 {
    let report: serde_json::Value = serde_json::from_str(&report.to_json()).unwrap();
    report["options"][option].as_f64().unwrap()
}
