//! Vector instructions chosen at run time. Each kernel is written once, over [`Lanes`].
//!
//! A kernel and all that it calls must be `#[inline(always)]`: only code inlined into [`with_simd`] is
//! compiled for the chosen instructions.

mod aligned;
mod math;
mod vector;
mod words;

pub(crate) use aligned::Aligned;
pub(crate) use math::RoughPower;
pub(crate) use vector::Vector;

/// The most lanes that any level has.
pub(crate) const MAX_LANES: usize = 16;
/// The `f32` values in a cache line.
pub(crate) const LINE: usize = 16;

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
    /// Every level that runs here, widest last.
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
        use $crate::simd::{SimdLevel, once};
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

/// pulp's operations, and the few that it lacks. The defaults are plain loops over lanes.
pub(crate) trait Lanes: pulp::Simd {
    /// Plain code does not, since it would call a function for each lane.
    const FUSES: bool = true;

    /// `a · b + c`, fused where the processor can.
    #[inline(always)]
    fn multiply_add(self, a: Self::f32s, b: Self::f32s, c: Self::f32s) -> Self::f32s {
        if Self::FUSES { self.mul_add_f32s(a, b, c) } else { self.add_f32s(self.mul_f32s(a, b), c) }
    }

    /// Bit `l` is set where `a ≤ b` in lane `l`.
    #[inline(always)]
    fn at_most_bits(self, a: Self::f32s, b: Self::f32s) -> u32 {
        let (a, b) = (lanes_of::<f32, _>(&a), lanes_of::<f32, _>(&b));
        (0..Self::F32_LANES).fold(0, |bits, lane| bits | u32::from(a[lane] <= b[lane]) << lane)
    }

    /// Bit `l` is set where the words in lane `l` are equal.
    #[inline(always)]
    fn equal_bits(self, a: Self::f32s, b: Self::f32s) -> u32 {
        let (a, b) = (lanes_of::<u32, _>(&a), lanes_of::<u32, _>(&b));
        (0..Self::F32_LANES).fold(0, |bits, lane| bits | u32::from(a[lane] == b[lane]) << lane)
    }

    /// The lanes whose `bits` are set come first, in their order. The others hold anything.
    #[inline(always)]
    fn compress(self, bits: u32, values: Self::f32s) -> Self::f32s {
        let (mut kept, mut count) = (values, 0);
        for lane in 0..Self::F32_LANES {
            lanes_of_mut::<u32, _>(&mut kept)[count] = lanes_of(&values)[lane];
            count += (bits >> lane & 1) as usize;
        }
        kept
    }

    /// Adds to each 16-bit half of `sums`, wrapping, the products of the two bytes there. `unsigned` holds
    /// bytes from 0 to 255, and `signed` from −63 to 63.
    #[inline(always)]
    fn add_byte_products(self, unsigned: Self::f32s, signed: Self::f32s, mut sums: Self::f32s) -> Self::f32s {
        let pairs = lanes_of::<[u8; 2], _>(&unsigned).iter().zip(lanes_of::<[i8; 2], _>(&signed));
        for (sum, (a, b)) in lanes_of_mut::<i16, _>(&mut sums).iter_mut().zip(pairs) {
            *sum = sum.wrapping_add(i16::from(a[0]) * i16::from(b[0]) + i16::from(a[1]) * i16::from(b[1]));
        }
        sums
    }

    /// `a₀ b₀ a₁ b₁ …`, in two vectors.
    #[inline(always)]
    fn interleave(self, a: Self::f32s, b: Self::f32s) -> [Self::f32s; 2] {
        let mut both = [a, b];
        for lane in 0..Self::F32_LANES {
            lanes_of_mut::<f32, _>(&mut both)[2 * lane] = lanes_of(&a)[lane];
            lanes_of_mut::<f32, _>(&mut both)[2 * lane + 1] = lanes_of(&b)[lane];
        }
        both
    }

    /// The first and the second halves of `pair(lane)`, for each lane.
    ///
    /// Plain 64-bit loads beat gather instructions by up to four times here.
    #[inline(always)]
    fn gather_pairs(self, pair: impl Fn(usize) -> [f32; 2]) -> [Self::f32s; 2] {
        let mut halves = [self.splat_f32s(0.0); 2];
        for lane in 0..Self::F32_LANES {
            let [first, second] = pair(lane);
            lanes_of_mut::<f32, _>(&mut halves[0])[lane] = first;
            lanes_of_mut::<f32, _>(&mut halves[1])[lane] = second;
        }
        halves
    }
}

#[inline(always)]
fn lanes_of<T: bytemuck::Pod, V: bytemuck::Pod>(vector: &V) -> &[T] {
    bytemuck::cast_slice(std::slice::from_ref(vector))
}

#[inline(always)]
fn lanes_of_mut<T: bytemuck::Pod, V: bytemuck::Pod>(vector: &mut V) -> &mut [T] {
    bytemuck::cast_slice_mut(std::slice::from_mut(vector))
}

impl Lanes for pulp::Scalar128b {
    const FUSES: bool = false;
}

#[cfg(feature = "stand-in")]
impl Lanes for pulp::Scalar512b {
    const FUSES: bool = false;
}

#[cfg(target_arch = "aarch64")]
impl Lanes for pulp::aarch64::Neon {}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{__m256, _CMP_LE_OQ};

    use bytemuck::cast;
    use pulp::x86::{V3, V4};

    /// For each byte, the places of its set bits.
    static SET_BITS: [[u8; 8]; 256] = {
        let (mut places, mut byte) = ([[0; 8]; 256], 0);
        while byte < 256 {
            let (mut bits, mut count) = (byte as u8, 0);
            while bits != 0 {
                places[byte][count] = bits.trailing_zeros() as u8;
                (bits, count) = (bits & (bits - 1), count + 1);
            }
            byte += 1;
        }
        places
    };

    impl super::Lanes for V3 {
        #[inline(always)]
        fn equal_bits(self, a: Self::f32s, b: Self::f32s) -> u32 {
            self.avx._mm256_movemask_ps(cast(self.avx2._mm256_cmpeq_epi32(cast(a), cast(b)))) as u32
        }

        #[inline(always)]
        fn compress(self, bits: u32, values: Self::f32s) -> Self::f32s {
            let places = self.avx2._mm256_cvtepu8_epi32(cast([SET_BITS[usize::from(bits as u8)], [0; 8]]));
            cast(self.avx2._mm256_permutevar8x32_ps(cast(values), places))
        }

        #[inline(always)]
        fn add_byte_products(self, unsigned: Self::f32s, signed: Self::f32s, sums: Self::f32s) -> Self::f32s {
            cast(
                self.avx2._mm256_add_epi16(
                    cast(sums),
                    self.avx2._mm256_maddubs_epi16(cast(unsigned), cast(signed)),
                ),
            )
        }

        #[inline(always)]
        fn at_most_bits(self, a: Self::f32s, b: Self::f32s) -> u32 {
            self.avx._mm256_movemask_ps(self.avx._mm256_cmp_ps::<_CMP_LE_OQ>(cast(a), cast(b))) as u32
        }

        #[inline(always)]
        fn interleave(self, a: Self::f32s, b: Self::f32s) -> [Self::f32s; 2] {
            let low = self.avx._mm256_unpacklo_ps(cast(a), cast(b));
            let high = self.avx._mm256_unpackhi_ps(cast(a), cast(b));
            cast([
                self.avx._mm256_permute2f128_ps::<0x20>(low, high),
                self.avx._mm256_permute2f128_ps::<0x31>(low, high),
            ])
        }

        #[inline(always)]
        fn gather_pairs(self, pair: impl Fn(usize) -> [f32; 2]) -> [Self::f32s; 2] {
            // Loaded in this order, one shuffle within each half of the register parts x from y.
            let low: __m256 = cast([cast::<_, f64>(pair(0)), cast(pair(1)), cast(pair(4)), cast(pair(5))]);
            let high: __m256 = cast([cast::<_, f64>(pair(2)), cast(pair(3)), cast(pair(6)), cast(pair(7))]);
            [
                cast(self.avx._mm256_shuffle_ps::<0x88>(low, high)),
                cast(self.avx._mm256_shuffle_ps::<0xdd>(low, high)),
            ]
        }
    }

    /// A constant that the compiler cannot see, and so cannot turn into shuffles.
    #[inline(always)]
    fn hidden(mut value: u32) -> u32 {
        // SAFETY: there is no instruction.
        unsafe {
            std::arch::asm!("/* {0:e} */", inout(reg) value, options(pure, nomem, nostack, preserves_flags))
        };
        value
    }

    impl super::Lanes for V4 {
        #[inline(always)]
        fn equal_bits(self, a: Self::f32s, b: Self::f32s) -> u32 {
            self.avx512f._mm512_cmpeq_epi32_mask(cast(a), cast(b)).into()
        }

        #[inline(always)]
        fn compress(self, bits: u32, values: Self::f32s) -> Self::f32s {
            cast(self.avx512f._mm512_mask_compress_ps(cast(values), bits as u16, cast(values)))
        }

        #[inline(always)]
        fn add_byte_products(self, unsigned: Self::f32s, signed: Self::f32s, sums: Self::f32s) -> Self::f32s {
            let products = self.avx512bw._mm512_maddubs_epi16(cast(unsigned), cast(signed));
            cast(self.avx512bw._mm512_add_epi16(cast(sums), products))
        }

        #[inline(always)]
        fn at_most_bits(self, a: Self::f32s, b: Self::f32s) -> u32 {
            self.avx512f._mm512_cmp_ps_mask::<_CMP_LE_OQ>(cast(a), cast(b)).into()
        }

        #[inline(always)]
        fn interleave(self, a: Self::f32s, b: Self::f32s) -> [Self::f32s; 2] {
            const LOW: [u32; 16] = [0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23];
            const HIGH: [u32; 16] = [8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31];
            cast([
                self.avx512f._mm512_permutex2var_ps(cast(a), cast(LOW), cast(b)),
                self.avx512f._mm512_permutex2var_ps(cast(a), cast(HIGH), cast(b)),
            ])
        }

        #[inline(always)]
        fn gather_pairs(self, pair: impl Fn(usize) -> [f32; 2]) -> [Self::f32s; 2] {
            // Masked broadcasts run on either vector port, where inserts queue for one.
            let mut halves = [self.avx512f._mm512_setzero_pd(); 2];
            for (half, pairs) in halves.iter_mut().enumerate() {
                for slot in 0..8 {
                    let next = self.avx512f._mm512_set1_pd(cast(pair(slot / 2 * 4 + 2 * half + slot % 2)));
                    let mask = if slot == 0 { !0 } else { hidden(1 << slot) as u8 };
                    *pairs = self.avx512f._mm512_mask_mov_pd(*pairs, mask, next);
                }
            }
            [
                cast(self.avx512f._mm512_shuffle_ps::<0x88>(cast(halves[0]), cast(halves[1]))),
                cast(self.avx512f._mm512_shuffle_ps::<0xdd>(cast(halves[0]), cast(halves[1]))),
            ]
        }
    }
}

/// Asks for the cache line that holds `value`.
#[inline(always)]
pub(crate) fn prefetch<T>(value: *const T) {
    prefetch_to::<3, T>(value);
}

/// The same, as far as the second-level cache.
#[inline(always)]
pub(crate) fn prefetch_far<T>(value: *const T) {
    prefetch_to::<2, T>(value);
}

/// The same for each line of `values`.
#[inline(always)]
pub(crate) fn prefetch_all<T>(values: &[T]) {
    for value in values.iter().step_by(4 * LINE / size_of::<T>()) {
        prefetch_far(value);
    }
}

#[inline(always)]
fn prefetch_to<const LOCALITY: i32, T>(value: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is only a hint, valid for any address, and SSE is part of x86-64.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<LOCALITY>(value.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = value;
}
