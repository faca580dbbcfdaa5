//! Convolves a mesh of charges with t-SNE's kernel, by one real FFT each way.
//!
//! The mesh is padded to twice its size with zeros that are never stored: the even frequencies of a padded
//! sequence are the transform of the sequence itself, and the odd ones that of a twisted copy. Three passes
//! each hold one sequence in every lane:
//!
//! 1. down the mesh's columns, two real ones to a complex transform;
//! 2. across, for a band of vertical frequencies: transform, multiply by the kernel, and transform back;
//! 3. back down the columns.

use nearfold_core::backend::bytes_of;
use rayon::prelude::*;

use super::fft::{Complex, Fft, twiddle};
use super::spectrum::spectrum;
use crate::parallel::{Disjoint, PerThread};
use crate::pool::{Team, pieces};
use crate::simd::{Aligned, Lanes, MAX_LANES, SimdLevel, Vector, with_simd};

pub(super) struct Convolution {
    plan: Plan,
    /// For each band and each column of the mesh, the band's frequencies.
    bands: Aligned,
    potential: Vec<f32>,
    energies: Vec<f64>,
    scratch: PerThread<Aligned>,
}

struct Plan {
    simd: SimdLevel,
    nodes: usize,
    /// The columns that a band holds: the mesh's, and zeros up to whole stripes.
    columns: usize,
    fft: Fft,
    twist: Vec<[f32; 2]>,
    /// The place of each frequency of a padded transform: among the even ones, and then the odd ones.
    places: Vec<u32>,
    /// For each place, its frequency or that one's mirror image, whichever is lower.
    folded: Vec<u32>,
    /// For each band and each frequency across up to `nodes`, the kernel's spectrum.
    gains: Aligned,
}

impl Convolution {
    pub fn new(simd: SimdLevel, nodes: usize, spacing: f32, dof: f32) -> Self {
        let (lanes, side, half) = (simd.lanes(), 2 * nodes, nodes + 1);
        let (bands, columns) = (half.div_ceil(lanes), nodes.next_multiple_of(2 * lanes));
        let fft = Fft::new(simd, nodes);
        let places: Vec<u32> = (0..side).map(|at| (at % 2 * nodes + fft.place(at / 2)) as u32).collect();
        let mut folded = vec![0; side];
        places.iter().enumerate().for_each(|(at, &place)| folded[place as usize] = at.min(side - at) as u32);
        let mut gains = Aligned::zeroed(bands * half * lanes);
        let spectrum = spectrum(nodes, spacing, dof);
        gains.par_chunks_mut(half * lanes).zip(spectrum.par_chunks(half * lanes)).for_each(|(band, rows)| {
            for (lane, row) in rows.chunks_exact(half).enumerate() {
                // The first pass leaves every frequency doubled.
                band.chunks_exact_mut(lanes)
                    .zip(row)
                    .for_each(|(gains, gain)| gains[lane] = (gain / 2.0) as f32);
            }
        });
        let twist = (0..nodes).map(|at| twiddle(at, side)).collect();
        Self {
            plan: Plan { simd, nodes, columns, fft, twist, places, folded, gains },
            bands: Aligned::zeroed(bands * columns * 2 * lanes),
            potential: vec![0.0; nodes * nodes],
            energies: vec![0.0; bands],
            scratch: PerThread::new(|| Aligned::zeroed(side * 2 * lanes)),
        }
    }

    /// The peak is while the gains are made from the spectrum's two passes. The bands and the potential are smaller.
    pub fn bytes(threads: usize, nodes: usize) -> f64 {
        let (area, scratch) = ((nodes * nodes) as f64, (2 * nodes * 2 * MAX_LANES) as f64);
        bytes_of::<f32>(area) + 2.0 * bytes_of::<f64>(area) + threads as f64 * bytes_of::<f32>(scratch)
    }

    /// Finds the potential of some charges, and returns the sum of charge times potential.
    /// `add_stripe(first, width, out)` adds to each zeroed row of `out` the charges from column `first` on.
    pub fn run(&mut self, team: &mut Team<'_>, add_stripe: impl Fn(usize, usize, &mut [f32]) + Sync) -> f64 {
        let Self { plan, scratch, .. } = self;
        let (nodes, width) = (plan.nodes, 2 * plan.simd.lanes());
        let stripes = 0..plan.columns / width;

        let bands = Disjoint::new(&mut self.bands);
        team.for_each(stripes.clone(), |stripe, _| {
            let first = stripe * width;
            scratch.with(|values| {
                values[..nodes * width].fill(0.0);
                add_stripe(first, width, &mut values[..nodes * width]);
                with_simd!(plan.simd, |simd| plan.transform_stripe(simd, values, first, &bands));
            });
        });

        let bands = (pieces(&mut self.bands, plan.columns * width), pieces(&mut self.energies, 1));
        team.for_each(bands, |band, (values, energy)| {
            energy[0] = scratch.with(|odd| {
                let (even, odd) = (&mut values[..nodes * width], &mut odd[..nodes * width]);
                with_simd!(plan.simd, |simd| plan.filter_band(simd, band, even, odd))
            });
        });

        let potential = Disjoint::new(&mut self.potential);
        team.for_each(stripes.clone(), |stripe, _| {
            let first = stripe * width;
            scratch.with(|values| {
                with_simd!(plan.simd, |simd| plan.restore_stripe(
                    simd,
                    &self.bands,
                    first,
                    values,
                    &potential
                ));
            });
        });
        self.energies.iter().sum()
    }

    pub fn potential(&self) -> &[f32] {
        &self.potential
    }
}

impl Plan {
    #[inline(always)]
    fn transform_stripe<S: Lanes>(
        &self,
        simd: S,
        values: &mut [f32],
        first: usize,
        bands: &Disjoint<'_, f32>,
    ) {
        let (lanes, size) = (S::F32_LANES, Complex::<S>::SIZE);
        let (even, odd) = values.split_at_mut(self.nodes * size);
        self.twist(simd, even, odd);
        self.fft.forward(even);
        self.fft.forward(odd);
        for band in 0..(self.nodes + 1).div_ceil(lanes) {
            // SAFETY: a stripe's columns belong to its task, in every band.
            let out = unsafe { bands.slice((band * self.columns + first) * size, size * size) };
            // The real and imaginary parts of the stripe's left half, and then of its right half.
            for (part, offset) in [0, lanes, lanes * size, lanes * size + lanes].into_iter().enumerate() {
                let mut square = [Vector::splat(simd, 0.0); MAX_LANES];
                for (lane, row) in square[..lanes].iter_mut().enumerate() {
                    let [ahead, behind] = self.mirrored_places(band * lanes + lane);
                    let (ahead, behind) =
                        (Complex::load(simd, values, ahead), Complex::load(simd, values, behind));
                    *row = match part {
                        0 => ahead.re + behind.re,
                        1 => ahead.im - behind.im,
                        2 => ahead.im + behind.im,
                        _ => behind.re - ahead.re,
                    };
                }
                for (column, vector) in Vector::transpose(square)[..lanes].iter().enumerate() {
                    vector.store(&mut out[offset + column * size..]);
                }
            }
        }
    }

    /// Returns the band's part of Parseval's sum.
    #[inline(always)]
    fn filter_band<S: Lanes>(&self, simd: S, band: usize, even: &mut [f32], odd: &mut [f32]) -> f64 {
        let (lanes, nodes) = (S::F32_LANES, self.nodes);
        let gains = &self.gains[band * (nodes + 1) * lanes..];
        self.twist(simd, even, odd);
        let mut energies = [0.0; MAX_LANES];
        for (values, folded) in [&mut *even, &mut *odd].into_iter().zip(self.folded.chunks(nodes)) {
            self.fft.forward(values);
            let mut energy = Vector::splat(simd, 0.0);
            for (at, &frequency) in folded.iter().enumerate() {
                let value = Complex::load(simd, values, at);
                let filtered = value.scaled(Vector::load(simd, &gains[frequency as usize * lanes..]));
                energy = energy + value.re.mul_add(filtered.re, value.im * filtered.im);
                filtered.store(values, at);
            }
            (energy + Vector::load(simd, &energies)).store(&mut energies);
            self.fft.inverse(values);
        }
        for (at, &[cos, sin]) in self.twist.iter().enumerate() {
            let untwisted = Complex::load(simd, odd, at) * Complex::splat(simd, [cos, -sin]);
            (Complex::load(simd, even, at) + untwisted).store(even, at);
        }
        // Other frequencies stand for their mirror images too, which makes up for their doubling.
        let share = |frequency: usize| if frequency.is_multiple_of(nodes) { 0.5 } else { 1.0 };
        (0..lanes).map(|lane| share(band * lanes + lane) * f64::from(energies[lane])).sum()
    }

    #[inline(always)]
    fn restore_stripe<S: Lanes>(
        &self,
        simd: S,
        bands: &[f32],
        first: usize,
        values: &mut [f32],
        potential: &Disjoint<'_, f32>,
    ) {
        let (lanes, size, nodes) = (S::F32_LANES, Complex::<S>::SIZE, self.nodes);
        for band in 0..(nodes + 1).div_ceil(lanes) {
            let columns = &bands[(band * self.columns + first) * size..][..size * size];
            let mut parts = [[Vector::splat(simd, 0.0); MAX_LANES]; 4];
            for (part, offset) in parts.iter_mut().zip([0, lanes, lanes * size, lanes * size + lanes]) {
                for (column, vector) in part[..lanes].iter_mut().enumerate() {
                    *vector = Vector::load(simd, &columns[offset + column * size..]);
                }
                *part = Vector::transpose(*part);
            }
            let [left_re, left_im, right_re, right_im] = &parts;
            for lane in 0..lanes.min(nodes + 1 - band * lanes) {
                let [ahead, behind] = self.mirrored_places(band * lanes + lane);
                Complex { re: left_re[lane] + right_im[lane], im: right_re[lane] - left_im[lane] }
                    .store(values, behind);
                Complex { re: left_re[lane] - right_im[lane], im: right_re[lane] + left_im[lane] }
                    .store(values, ahead);
            }
        }
        let (even, odd) = values.split_at_mut(nodes * size);
        self.fft.inverse(even);
        self.fft.inverse(odd);
        for (row, &[cos, sin]) in self.twist.iter().enumerate() {
            let sum = Complex::load(simd, even, row)
                + Complex::load(simd, odd, row) * Complex::splat(simd, [cos, -sin]);
            // SAFETY: a stripe's columns belong to its task, in every row.
            let out = unsafe { potential.slice(row * nodes + first, size.min(nodes - first)) };
            if out.len() == size {
                sum.store(out, 0);
            } else {
                sum.store(even, row);
                out.copy_from_slice(&even[row * size..][..out.len()]);
            }
        }
    }

    #[inline(always)]
    fn twist<S: Lanes>(&self, simd: S, values: &[f32], twisted: &mut [f32]) {
        for (at, &factor) in self.twist.iter().enumerate() {
            (Complex::load(simd, values, at) * Complex::splat(simd, factor)).store(twisted, at);
        }
    }

    /// The places of a frequency and of its mirror image.
    #[inline(always)]
    fn mirrored_places(&self, frequency: usize) -> [usize; 2] {
        let mirror = if frequency == 0 { 0 } else { 2 * self.nodes - frequency };
        [self.places[frequency] as usize, self.places[mirror] as usize]
    }
}
