//! The sets of vector instructions, and the macro that compiles a kernel for each.

use super::lanes::Lanes;

/// A set of vector instructions that this processor has.
#[derive(Debug, Clone, Copy)]
pub enum SimdLevel {
    Portable(pulp::Scalar128b),
    #[cfg(target_arch = "x86_64")]
    Avx2(pulp::x86::V3),
    #[cfg(target_arch = "x86_64")]
    Avx512(pulp::x86::V4),
    #[cfg(target_arch = "aarch64")]
    Neon(pulp::aarch64::Neon),
    /// Plain code with AVX-512's lane count, so that tests reach the widest tiles on any processor.
    #[cfg(feature = "stand-in")]
    StandIn(pulp::Scalar512b),
}

impl SimdLevel {
    /// Every level that this processor has, widest last.
    pub fn available() -> Vec<Self> {
        let levels = [
            Some(Self::Portable(pulp::Scalar128b)),
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V3::try_new().map(Self::Avx2),
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V4::try_new().map(Self::Avx512),
            #[cfg(target_arch = "aarch64")]
            pulp::aarch64::Neon::try_new().map(Self::Neon),
        ];
        levels.into_iter().flatten().collect()
    }

    pub fn best() -> Self {
        Self::available().pop().unwrap_or(Self::Portable(pulp::Scalar128b))
    }

    #[cfg(feature = "stand-in")]
    pub fn stand_in() -> Self {
        Self::StandIn(pulp::Scalar512b)
    }

    /// Whether products of bytes are much faster than those of floats.
    pub(crate) fn multiplies_bytes(self) -> bool {
        cfg!(target_arch = "x86_64") && !matches!(self, Self::Portable(_))
    }

    pub(crate) fn lanes(self) -> usize {
        with_simd!(self, |simd| lane_count(simd))
    }
}

impl std::fmt::Display for SimdLevel {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Portable(_) => "portable",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "AVX2",
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "AVX-512",
            #[cfg(target_arch = "aarch64")]
            Self::Neon(_) => "NEON",
            #[cfg(feature = "stand-in")]
            Self::StandIn(_) => "portable, 16 lanes",
        })
    }
}

/// Evaluates an expression compiled for a level's instructions, with `$simd` bound to its [`Lanes`].
macro_rules! with_simd {
    ($level:expr, |$simd:ident| $body:expr) => {{
        use $crate::simd::level::{SimdLevel, once};
        match $level {
            SimdLevel::Portable($simd) => once(|| $body)(),
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx2($simd) => $simd.vectorize(once(
                #[inline(always)]
                || $body,
            )),
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx512($simd) => $simd.vectorize(once(
                #[inline(always)]
                || $body,
            )),
            #[cfg(target_arch = "aarch64")]
            SimdLevel::Neon($simd) => $simd.vectorize(once(
                #[inline(always)]
                || $body,
            )),
            #[cfg(feature = "stand-in")]
            SimdLevel::StandIn($simd) => once(|| $body)(),
        }
    }};
}
pub(crate) use with_simd;

#[inline(always)]
pub(crate) fn lane_count<S: Lanes>(_: S) -> usize {
    S::F32_LANES
}

/// Makes a closure `FnOnce` and no more. Any other kind is called through a shim that is not inlined.
#[inline(always)]
pub(crate) fn once<T, F: FnOnce() -> T>(body: F) -> F {
    body
}
