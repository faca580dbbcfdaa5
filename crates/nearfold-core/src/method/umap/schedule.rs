//! UMAP's schedule: each epoch's step, its strength of repulsion and its pool of negatives.

use crate::backend::{UmapEpoch, UmapForces};
use crate::options::UmapPlan;
use crate::random::{Key, Purpose, even_stride};

/// A long fit of many rows takes steps of up to this many times the learning rate. Shorter ones leave a sheet crumpled.
const MOST_STEP: f64 = 4.0;
/// Steps lengthen between these numbers of rows and of epochs. Long ones would melt a small map, and a short run could not
/// settle after them.
const BOOST_ROWS: [f64; 2] = [1000.0, 6000.0];
const BOOST_EPOCHS: [f64; 2] = [50.0, 200.0];
/// The step rises over this share of the epochs. A long first one would scatter the start's arrangement.
const STEP_RISE: f64 = 0.2;
/// It falls as this power of the share of epochs left. A long, quiet end keeps more neighbours.
const COOLING: i32 = 2;
/// The same for rows that only settle on a finished map. Stored models depend on it.
const SETTLING_COOLING: f64 = 1.5;

/// Repulsion starts weak, so that parts of a cluster that began on two sides of another can pass through it and join.
const FIRST_REPULSION: f64 = 0.1;
/// It rises over this share of the epochs. Before the map has spread out, its full strength would tear thin branches.
const REPULSION_RISE: f64 = 0.7;
/// Among millions of rows, groups that lie on top of each other would not part in time. Between these numbers of rows,
/// the rise becomes quicker and goes beyond the full strength, to which it then falls back.
const HUGE_ROWS: [f64; 2] = [1e6, 4e6];
const HUGE_RISE: f64 = 0.15;
const HUGE_REPULSION: f64 = 3.0;
const HUGE_FALL: [f64; 2] = [0.5, 0.75];

/// The settings of epoch `number`, counted from 0.
pub fn epoch(plan: &UmapPlan, rows: usize, number: usize) -> UmapEpoch {
    let key = Key::new(plan.seed, Purpose::Negatives).child(number as u64);
    let stride = even_stride(key.below(2, rows), rows);
    let (step, repulsion_share) = match plan.resumes {
        true => (settling_step(plan.learning_rate, number, plan.epochs), 1.0),
        false => (fitting_step(plan, rows, number), repulsion_share(plan, rows, number)),
    };
    UmapEpoch {
        step,
        repulsion_share,
        key: key.bits(0) as u32,
        pool_first: key.below(1, rows) as u32,
        pool_stride: stride as u32,
    }
}

/// How far `value` is on the way between two others, from 0 to 1.
fn progress(value: f64, [from, to]: [f64; 2]) -> f64 {
    ((value - from) / (to - from)).clamp(0.0, 1.0)
}

fn between([from, to]: [f64; 2], share: f64) -> f64 {
    from + (to - from) * share
}

/// How far the fit is large and long enough for long steps, from 0 to 1.
fn boost(plan: &UmapPlan, rows: usize) -> f64 {
    progress(rows as f64, BOOST_ROWS).min(progress(plan.epochs as f64, BOOST_EPOCHS))
}

fn repulsion_share(plan: &UmapPlan, rows: usize, number: usize) -> f32 {
    let elapsed = number as f64 / plan.epochs as f64;
    let huge_share = progress(rows as f64, HUGE_ROWS).min(boost(plan, rows));
    let (most, rise) =
        (between([1.0, HUGE_REPULSION], huge_share), between([REPULSION_RISE, HUGE_RISE], huge_share));
    let rising = between([FIRST_REPULSION, most], progress(elapsed, [0.0, rise]));
    rising.min(between([most, 1.0], progress(elapsed, HUGE_FALL))) as f32
}

fn fitting_step(plan: &UmapPlan, rows: usize, number: usize) -> f32 {
    let risen = progress((number + 1) as f64 / plan.epochs as f64, [0.0, STEP_RISE]);
    let cooled = (1.0 - number as f64 / plan.epochs as f64).powi(COOLING);
    let share = between([1.0, MOST_STEP], boost(plan, rows)) * risen * cooled;
    (f64::from(plan.learning_rate) * share * bias_correction(plan.forces().momentum, number)) as f32
}

pub(super) fn settling_step(learning_rate: f32, number: usize, epochs: usize) -> f32 {
    let share = (1.0 - number as f64 / epochs as f64).powf(SETTLING_COOLING);
    (f64::from(learning_rate) * share * bias_correction(UmapForces::LOW_MOMENTUM, number)) as f32
}

/// Adam's, for moments that start at 0.
fn bias_correction(momentum: f32, number: usize) -> f64 {
    let unbiased = |beta: f32| 1.0 - f64::from(beta).powf(number as f64 + 1.0);
    unbiased(UmapForces::BETA_2).sqrt() / unbiased(momentum)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Context;
    use crate::options::{InputShape, UmapOptions};

    #[test]
    fn every_fit_ends_quietly_at_the_full_repulsion() {
        for (rows, epochs, most) in
            [(300, 500, 1.0), (70_000, 200, 1.0), (5_000_000, 200, 3.0), (5_000_000, 40, 1.0)]
        {
            let plan = UmapOptions::new()
                .epochs(epochs)
                .resolve(InputShape::data(rows, 5), Context::default())
                .unwrap();
            let all = Vec::from_iter((0..epochs).map(|number| epoch(&plan, rows, number)));
            assert_eq!(all.iter().map(|epoch| epoch.repulsion_share).fold(0.0, f32::max), most);
            assert!(
                all[3 * epochs / 4..].iter().all(|epoch| epoch.repulsion_share == 1.0 && epoch.step < 0.3)
            );
        }
    }
}
