//! One row's weights, `exp(−β · gap)`, with `β` solved for a perplexity or a total.
//!
//! A gap is a distance, or its square, less the row's nearest or `ρ`. Gaps are measured in units of the one near the
//! cut-off, so `β` is near 1 on any scale of distances.

use std::f32::consts::LOG2_E;

use nearfold_core::backend::{Fuzzy, Perplexity};

use crate::simd::{Lanes, MAX_LANES, Vector};

/// A gap that gets no weight at any `β` that is tried. Its square is finite.
const FAR: f32 = 1e18;
const LOG_BETA_LIMIT: f32 = 30.0;
/// On the logarithm of the perplexity or the total. `f32` sums are not much finer.
const TOLERANCE: f32 = 2e-6;
/// Enough for bisection alone to close the bracket.
const MAX_STEPS: usize = 40;

/// Replaces sorted distances by t-SNE's `p(j|i)`.
#[inline(always)]
pub(super) fn conditional<S: Lanes>(simd: S, spec: Perplexity<'_>, row: &mut [f32], gaps: &mut Vec<f32>) {
    if let &[perplexity] = spec.perplexities {
        return one_scale(simd, (perplexity, spec.square), row, gaps);
    }
    let (distances, share) = (row.to_vec(), (spec.perplexities.len() as f32).recip());
    row.fill(0.0);
    for &perplexity in spec.perplexities {
        let mut weights = distances.clone();
        one_scale(simd, (perplexity, spec.square), &mut weights, gaps);
        row.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += share * weight);
    }
}

#[inline(always)]
fn one_scale<S: Lanes>(simd: S, (perplexity, square): (f32, bool), row: &mut [f32], gaps: &mut Vec<f32>) {
    if row.len() as f32 <= perplexity {
        return row.fill(1.0 / row.len() as f32);
    }
    let energy = |distance: f32| if square { f64::from(distance).powi(2) } else { f64::from(distance) };
    let nearest = energy(row[0]);
    let unit = energy(row[perplexity.ceil() as usize - 1]) - nearest;
    let beta = if unit > 0.0 {
        fill_gaps(gaps, row, |distance| (energy(distance) - nearest) / unit);
        let target = perplexity.ln();
        solve(
            1.0,
            #[inline(always)]
            |beta| {
                let [total, mean, variance] = moments(simd, gaps, beta);
                (total.ln() + beta * mean - target, beta * beta * variance)
            },
        )
    } else {
        fill_gaps(gaps, row, |distance| if energy(distance) > nearest { f64::INFINITY } else { 0.0 });
        1.0
    };
    write_weights(simd, gaps, beta, row);
    let share = row.iter().sum::<f32>().recip();
    row.iter_mut().for_each(|weight| *weight *= share);
}

/// Replaces sorted distances by UMAP's `v_ij`.
#[inline(always)]
pub(super) fn membership<S: Lanes>(simd: S, spec: Fuzzy, row: &mut [f32], gaps: &mut Vec<f32>) {
    let zero = if spec.signed { f64::from(row[0]) } else { 0.0 };
    let rho = if spec.signed { zero } else { connected_radius(row, spec.local_connectivity) };
    let gap = |distance: f32| (f64::from(distance) - rho).max(0.0);
    let count = row.len() as f64 + 1.0;
    let target = count.log2() as f32;
    if spec.binary || row.len() == 1 || gap(row[row.len() - 1]) == 0.0 {
        return row.fill(1.0);
    }
    let floor = f64::from(Fuzzy::SIGMA_FLOOR)
        * row.iter().map(|&distance| f64::from(distance) - zero).sum::<f64>()
        / count;
    let cut_off = gap(row[target.ceil() as usize - 1]);
    // With no gap at the cut-off, the full weights alone reach the target, and σ falls to its floor.
    let unit = if cut_off > 0.0 { cut_off } else { floor.max(f64::MIN_POSITIVE) };
    fill_gaps(gaps, row, |distance| gap(distance) / unit);
    let mut beta = 1.0;
    if cut_off > 0.0 {
        beta = solve(
            0.0,
            #[inline(always)]
            |beta| {
                let [total, mean, _] = moments(simd, gaps, beta);
                ((total / target).ln(), beta * mean)
            },
        );
    }
    if floor > 0.0 {
        beta = beta.min((unit / floor) as f32);
    }
    write_weights(simd, gaps, beta, row);
}

/// UMAP's `ρ`: the distance within which neighbours have full weight.
fn connected_radius(row: &[f32], connectivity: f32) -> f64 {
    let positive = &row[row.partition_point(|&distance| distance <= 0.0)..];
    let at = |rank: usize| rank.min(positive.len()).checked_sub(1).map_or(0.0, |at| f64::from(positive[at]));
    let whole = connectivity as usize;
    at(whole) + f64::from(connectivity.fract()) * (at(whole.saturating_add(1)) - at(whole))
}

#[inline(always)]
fn fill_gaps(gaps: &mut Vec<f32>, row: &[f32], gap: impl Fn(f32) -> f64) {
    gaps.clear();
    gaps.resize(row.len().next_multiple_of(MAX_LANES), FAR);
    gaps.iter_mut().zip(row).for_each(|(out, &distance)| *out = (gap(distance) as f32).min(FAR));
}

/// The sum of the weights, and the mean and variance of the gaps under them.
#[inline(always)]
fn moments<S: Lanes>(simd: S, gaps: &[f32], beta: f32) -> [f32; 3] {
    let rate = Vector::splat(simd, -beta * LOG2_E);
    let [mut total, mut first, mut second] = [Vector::splat(simd, 0.0); 3];
    for gaps in gaps.chunks_exact(Vector::<S>::LANES) {
        let gap = Vector::load(simd, gaps);
        let weight = (gap * rate).exp2();
        (total, first, second) =
            (total + weight, weight.mul_add(gap, first), (weight * gap).mul_add(gap, second));
    }
    let total = total.sum();
    let mean = first.sum() / total;
    [total, mean, second.sum() / total - mean * mean]
}

/// The `β` at which a decreasing function is zero. `excess(β)` gives its value, and minus its derivative by
/// `ln β`. Newton's steps are kept inside a bracket.
#[inline(always)]
fn solve(mut log_beta: f32, excess: impl Fn(f32) -> (f32, f32)) -> f32 {
    let (mut low, mut high) = (-LOG_BETA_LIMIT, LOG_BETA_LIMIT);
    for _ in 0..MAX_STEPS {
        let (value, fall) = excess(log_beta.exp());
        if value.abs() <= TOLERANCE {
            break;
        }
        *(if value > 0.0 { &mut low } else { &mut high }) = log_beta;
        let newton = log_beta + (value / fall).clamp(-2.0, 2.0);
        log_beta = if low < newton && newton < high { newton } else { (low + high) / 2.0 };
    }
    log_beta.exp()
}

#[inline(always)]
fn write_weights<S: Lanes>(simd: S, gaps: &mut [f32], beta: f32, row: &mut [f32]) {
    for gaps in gaps.chunks_exact_mut(Vector::<S>::LANES) {
        (Vector::load(simd, gaps) * Vector::splat(simd, -beta * LOG2_E)).exp2().store(gaps);
    }
    row.copy_from_slice(&gaps[..row.len()]);
}
