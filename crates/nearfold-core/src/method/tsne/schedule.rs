//! t-SNE's phases, with the early exaggeration released in stairs.
//!
//! Released at once, as openTSNE does, it strains a thin branch or trajectory until its weakest links tear.

use crate::options::{TsnePhase, TsnePlan};

/// Iterations between recentrings of the layout, and so in a stair.
pub(super) const RECENTRING_INTERVAL: usize = 10;
/// The release takes this share of the early phase, and as many iterations of the main one.
const EARLY_SHARE: f64 = 0.4;
/// But no more than this share of the main one, which the map needs to settle.
const MAIN_SHARE: f64 = 0.2;

/// Iterations with the same settings.
#[derive(Debug, Clone, Copy)]
pub(super) struct Stretch {
    pub phase: TsnePhase,
    /// The iteration after its last.
    pub end: usize,
    /// Whether the forces change so much at its start that the map's growth so far says nothing.
    pub is_abrupt: bool,
}

/// In order, and none empty.
pub(super) fn stretches(plan: &TsnePlan) -> Vec<Stretch> {
    let [early, main, late] = plan.phases();
    let stairs =
        |phase: TsnePhase, share: f64| (share * phase.iterations as f64) as usize / RECENTRING_INTERVAL;
    let most = if early.exaggeration > main.exaggeration { stairs(main, MAIN_SHARE) } else { 0 };
    let half = stairs(early, EARLY_SHARE).min(most);
    let shortened =
        |phase: TsnePhase| TsnePhase { iterations: phase.iterations - half * RECENTRING_INTERVAL, ..phase };
    let release =
        (1..=2 * half).map(|stair| (between(early, main, stair as f32 / (2 * half + 1) as f32), false));
    let phases = [(shortened(early), true)]
        .into_iter()
        .chain(release)
        .chain([(shortened(main), half == 0), (late, true)]);
    let stretches = phases.filter(|(phase, _)| phase.iterations > 0).scan(0, |end, (phase, is_abrupt)| {
        *end += phase.iterations;
        Some(Stretch { phase, end: *end, is_abrupt })
    });
    stretches.collect()
}

/// The stair at a `share` of the way. Each setting changes by one ratio from stair to stair.
fn between(from: TsnePhase, to: TsnePhase, share: f32) -> TsnePhase {
    let along = |from: f32, to: f32| from.powf(1.0 - share) * to.powf(share);
    TsnePhase {
        iterations: RECENTRING_INTERVAL,
        exaggeration: along(from.exaggeration, to.exaggeration),
        momentum: 1.0 - along(1.0 - from.momentum, 1.0 - to.momentum),
        learning_rate: along(from.learning_rate, to.learning_rate),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Context;
    use crate::options::{InputShape, TsneOptions};

    fn schedule(options: TsneOptions) -> Vec<Stretch> {
        stretches(&options.resolve(InputShape::data(1200, 5), Context::default()).unwrap())
    }

    #[test]
    fn the_exaggeration_falls_evenly_around_the_end_of_the_early_phase() {
        let all = schedule(TsneOptions::new());
        let ends = Vec::from_iter(all.iter().map(|stretch| stretch.end));
        assert_eq!(ends, Vec::from_iter((150..=350).step_by(10).chain([750])));
        for pair in all.windows(2) {
            let [before, after] = [pair[0].phase, pair[1].phase];
            assert!((before.exaggeration / after.exaggeration - 12f32.powf(1.0 / 21.0)).abs() < 1e-4);
            assert!((after.exaggeration * after.learning_rate - 1200.0).abs() < 0.1);
        }
    }

    #[test]
    fn a_short_phase_keeps_all_its_iterations() {
        for (early, main) in [(0, 500), (20, 500), (250, 45), (250, 0)] {
            let all = schedule(TsneOptions::new().early_iterations(early).iterations(main));
            let lengths = Vec::from_iter(all.iter().map(|stretch| stretch.phase.iterations));
            assert_eq!(lengths, Vec::from_iter([early, main].into_iter().filter(|&length| length > 0)));
        }
    }
}
