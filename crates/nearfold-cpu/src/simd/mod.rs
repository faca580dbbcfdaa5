//! Vector instructions chosen at run time. Each kernel is written once, over [`Lanes`].
//!
//! A kernel and all that it calls must be `#[inline(always)]`: only code inlined into [`with_simd`] is
//! compiled for the chosen instructions.

mod aligned;
mod lanes;
pub(crate) mod level;
mod math;
mod tabled_power;
mod vector;
mod words;
#[cfg(target_arch = "x86_64")]
mod x86;

pub(crate) use aligned::Aligned;
pub(crate) use lanes::{Lanes, MAX_COUNTED_VECTORS, MAX_LANES};
pub use level::SimdLevel;
pub(crate) use level::{lane_count, with_simd};
pub(crate) use math::RoughPower;
pub(crate) use nearfold_core::prefetch::{LINE, prefetch, prefetch_all, prefetch_far, prefetch_range};
pub(crate) use tabled_power::TabledPower;
pub(crate) use vector::Vector;
