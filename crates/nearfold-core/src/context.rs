//! What a running stage says to its caller: progress, warnings and time.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use crate::error::{Error, Result};
use crate::progress::{Observer, Progress, Stage};
use crate::threads::Threads;
use crate::warning::Warning;

/// The wall time of one stage.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct StageTime {
    /// The stage.
    pub stage: Stage,
    /// Its time, until the device was done.
    pub seconds: f64,
    /// The time that its kernels took by the GPU's own clock, on Metal and Vulkan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device_seconds: Option<f64>,
}

/// Collects what the stages of one call say.
#[derive(Default)]
pub struct Log {
    observer: Option<Arc<dyn Observer>>,
    threads: Threads,
    entries: Mutex<Entries>,
}

#[derive(Default)]
struct Entries {
    warnings: Vec<Warning>,
    times: Vec<StageTime>,
    /// The outermost stage that is running.
    running: Option<Stage>,
}

impl Log {
    pub fn new(observer: Option<Arc<dyn Observer>>) -> Self {
        Self { observer, ..Self::default() }
    }

    /// Lets the stages use these. Otherwise their passes on the host take one thread.
    pub fn with_threads(self, threads: Threads) -> Self {
        Self { threads, ..self }
    }

    /// For work that is not timed.
    pub fn context(&self, stage: Stage) -> Context<'_> {
        Context { log: Some(self), stage, from: 0.0, to: 1.0 }
    }

    /// Runs `work`, and adds its time to the stage's. `work` also returns the seconds on the device's clock.
    ///
    /// Stages nest: an inner one's time is part of the outer one's, and it moves the progress only if it has the
    /// same name.
    pub fn time<T>(
        &self,
        stage: Stage,
        work: impl FnOnce(Context<'_>) -> Result<(T, Option<f64>)>,
    ) -> Result<T> {
        if let Some(outer) = self.running() {
            return Ok(work(self.context(outer).part(0.0, f64::from(outer == stage)))?.0);
        }
        let (began, context) = (Instant::now(), self.context(stage));
        let earlier = self.entries().times.iter().position(|time| time.stage == stage);
        if earlier.is_none() {
            context.report(0, 1)?;
        }
        self.entries().running = Some(stage);
        let outcome = work(context);
        self.entries().running = None;
        let ((result, device_seconds), seconds) = (outcome?, began.elapsed().as_secs_f64());
        if let Some(at) = earlier {
            let time = &mut self.entries().times[at];
            time.seconds += seconds;
            time.device_seconds = time.device_seconds.zip(device_seconds).map(|(old, new)| old + new);
        } else {
            self.entries().times.push(StageTime { stage, seconds, device_seconds });
        }
        context.report(1, 1).map(|()| result)
    }

    /// The outermost stage that is being timed.
    pub fn running(&self) -> Option<Stage> {
        self.entries().running
    }

    /// In the order that the stages first ran.
    pub fn times(&self) -> Vec<StageTime> {
        self.entries().times.clone()
    }

    pub fn warnings(&self) -> Vec<Warning> {
        self.entries().warnings.clone()
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A handle on a call's log, for one part of one stage. The default discards everything.
#[derive(Clone, Copy, Default)]
pub struct Context<'a> {
    log: Option<&'a Log>,
    stage: Stage,
    from: f64,
    to: f64,
}

impl<'a> Context<'a> {
    /// For the work between these two fractions of this part.
    pub fn part(self, from: f64, to: f64) -> Self {
        Self { from: self.at(from), to: self.at(to), ..self }
    }

    /// For one of `count` equal steps of this part.
    pub fn share(self, step: usize, count: usize) -> Self {
        self.part(step as f64 / count as f64, (step + 1) as f64 / count as f64)
    }

    /// Reports progress, and fails if the observer wants to stop.
    pub fn report(&self, done: usize, total: usize) -> Result<()> {
        let progress = Progress { stage: self.stage, fraction: self.at(done as f64 / total.max(1) as f64) };
        match self.log.and_then(|log| log.observer.as_ref()).map(|observer| observer.update(progress)) {
            Some(ControlFlow::Break(())) => Err(Error::Cancelled),
            _ => Ok(()),
        }
    }

    /// Records a warning, unless the call has it already.
    pub fn warn(&self, warning: Warning) {
        if let Some(mut entries) = self.log.map(Log::entries)
            && !entries.warnings.contains(&warning)
        {
            entries.warnings.push(warning);
        }
    }

    pub fn threads(&self) -> &'a Threads {
        self.log.map_or(Threads::one(), |log| &log.threads)
    }

    fn at(&self, fraction: f64) -> f64 {
        self.from + (self.to - self.from) * fraction
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_inner_stage_counts_towards_the_outer_one_and_a_warning_is_given_once() {
        let log = Log::default();
        let inner = |context: Context<'_>| {
            context.warn(Warning::AllRowsEqual);
            Ok(((), Some(9.0)))
        };
        for _ in 0..2 {
            log.time(Stage::Select, |_| Ok((log.time(Stage::Pca, inner)?, Some(1.0)))).unwrap();
        }
        let times = Vec::from_iter(log.times().iter().map(|time| (time.stage, time.device_seconds)));
        assert_eq!((times, log.warnings()), (vec![(Stage::Select, Some(2.0))], vec![Warning::AllRowsEqual]));
    }
}
