//! The spectrum of t-SNE's kernel on a padded mesh. It is found in `f64`, since it spans more than `f32` resolves.

use std::f64::consts::TAU;

use rayon::prelude::*;
use rustfft::FftPlanner;

use super::forces::precise_student;

/// The kernel's spectrum, divided by the square of the spline's and by the transforms' own gain. It has frequencies
/// `0..=nodes` on both axes; the rest mirror them.
pub(super) fn spectrum(nodes: usize, spacing: f32, dof: f32) -> Vec<f64> {
    let (side, half) = (2 * nodes, nodes + 1);
    let fft = FftPlanner::<f64>::new().plan_fft_forward(side);
    let fold = |at: usize| at.min(side - at);
    // An even, real sequence has an even, real transform, so two share one complex transform.
    let transform_rows = |value: &(dyn Fn(usize, usize) -> f64 + Sync)| {
        let mut rows = vec![0.0; half * half];
        let scratch = || (Vec::new(), vec![Default::default(); fft.get_inplace_scratch_len()]);
        rows.par_chunks_mut(2 * half).enumerate().for_each_init(scratch, |(line, working), (pair, rows)| {
            let (even, odd) = (2 * pair, nodes.min(2 * pair + 1));
            line.clear();
            line.extend(
                (0..side).map(|at| {
                    rustfft::num_complex::Complex64::new(value(even, fold(at)), value(odd, fold(at)))
                }),
            );
            fft.process_with_scratch(line, working);
            let parts = line[..half].iter().map(|value| value.re).chain(line.iter().map(|value| value.im));
            rows.iter_mut().zip(parts).for_each(|(out, part)| *out = part);
        });
        rows
    };
    let once =
        transform_rows(&|a, b| precise_student(dof, f64::from(spacing).powi(2) * (a * a + b * b) as f64));
    let mut twice = transform_rows(&|a, b| once[b * half + a]);
    let undo: Vec<f64> = (0..half)
        .map(|at| (3.0 / (2.0 + (TAU * at as f64 / side as f64).cos())).powi(2) / side as f64)
        .collect();
    twice.par_chunks_mut(half).zip(&undo).for_each(|(row, down)| {
        row.iter_mut().zip(&undo).for_each(|(gain, across)| *gain *= down * across);
    });
    twice
}
