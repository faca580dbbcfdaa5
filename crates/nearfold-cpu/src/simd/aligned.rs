//! Floats that start on a cache line, so that no vector load straddles two.

use std::ops::{Deref, DerefMut};

use super::lanes::Lanes;
use super::vector::Vector;
use nearfold_core::prefetch::LINE;

const LINE_BYTES: usize = LINE * size_of::<f32>();

pub(crate) struct Aligned {
    /// Longer than needed: an over-aligned allocation would be zeroed by hand, on one thread.
    values: Vec<f32>,
    start: usize,
    len: usize,
}

impl Aligned {
    pub fn zeroed(len: usize) -> Self {
        Self::within(vec![0.0; len + LINE])
    }

    pub fn in_huge_pages(len: usize) -> Self {
        Self::within(nearfold_core::pages::zeros(len + LINE))
    }

    fn within(values: Vec<f32>) -> Self {
        let len = values.len() - LINE;
        Self { start: values.as_ptr().align_offset(LINE_BYTES), values, len }
    }

    /// The same memory as whole vectors.
    #[inline(always)]
    pub fn vectors<S: Lanes>(&mut self, _simd: S) -> &mut [Vector<S>] {
        const { assert!(size_of::<Vector<S>>() == 4 * S::F32_LANES && align_of::<Vector<S>>() <= LINE_BYTES) };
        // SAFETY: the size shows that a vector is its lanes alone, and any bits are valid lanes. The rest of it is the
        // proof that the instructions exist, which the caller holds.
        unsafe { std::slice::from_raw_parts_mut(self.as_mut_ptr().cast(), self.len / S::F32_LANES) }
    }
}

impl Deref for Aligned {
    type Target = [f32];

    #[inline(always)]
    fn deref(&self) -> &[f32] {
        &self.values[self.start..][..self.len]
    }
}

impl DerefMut for Aligned {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.values[self.start..][..self.len]
    }
}
