//! The operations that kernels need from a set of vector instructions.

/// The most lanes that any level has.
pub(crate) const MAX_LANES: usize = 16;
/// The longest list to sort by counting, which takes quadratic time.
pub(crate) const MAX_COUNTED_VECTORS: usize = 12;

/// pulp's operations, and the few that it lacks. The defaults are plain loops over lanes.
pub(crate) trait Lanes: pulp::Simd {
    /// Whether `multiply_add` is fused. In plain code it is not, since that would call a function for each lane.
    const FUSES: bool = true;

    /// Whether `look_up` is one instruction.
    const LOOKS_UP: bool = false;

    /// `a · b + c`, fused where the processor can.
    #[inline(always)]
    fn multiply_add(self, a: Self::f32s, b: Self::f32s, c: Self::f32s) -> Self::f32s {
        if Self::FUSES { self.mul_add_f32s(a, b, c) } else { self.add_f32s(self.mul_f32s(a, b), c) }
    }

    /// `a / b`, within one part in 10,000.
    #[inline(always)]
    fn rough_quotient(self, a: Self::f32s, b: Self::f32s) -> Self::f32s {
        self.div_f32s(a, b)
    }

    /// The values, kept within `±limit`.
    #[inline(always)]
    fn clip(self, values: Self::f32s, limit: f32) -> Self::f32s {
        self.min_f32s(self.max_f32s(values, self.splat_f32s(-limit)), self.splat_f32s(limit))
    }

    /// The entries of `table` that the lowest four bits of `places` name.
    #[inline(always)]
    fn look_up(self, table: &[f32; 16], places: Self::u32s) -> Self::f32s {
        let mut entries = self.splat_f32s(0.0);
        for (entry, place) in lanes_of_mut(&mut entries).iter_mut().zip(lanes_of::<u32, _>(&places)) {
            *entry = table[*place as usize % 16];
        }
        entries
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
    /// Plain 64-bit loads and masked broadcasts are at least as fast as the processor's gather instruction, and on
    /// many twice as fast.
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

    /// The same for the four parts of `quad(lane)`.
    #[inline(always)]
    fn gather_quads(self, quad: impl Fn(usize) -> [f32; 4]) -> [Self::f32s; 4] {
        let mut parts = [self.splat_f32s(0.0); 4];
        for lane in 0..Self::F32_LANES {
            for (part, value) in parts.iter_mut().zip(quad(lane)) {
                lanes_of_mut::<f32, _>(part)[lane] = value;
            }
        }
        parts
    }
}

#[inline(always)]
pub(super) fn lanes_of<T: bytemuck::Pod, V: bytemuck::Pod>(vector: &V) -> &[T] {
    bytemuck::cast_slice(std::slice::from_ref(vector))
}

#[inline(always)]
pub(super) fn lanes_of_mut<T: bytemuck::Pod, V: bytemuck::Pod>(vector: &mut V) -> &mut [T] {
    bytemuck::cast_slice_mut(std::slice::from_mut(vector))
}

impl Lanes for pulp::Scalar128b {
    const FUSES: bool = false;
}

#[cfg(feature = "stand-in")]
impl Lanes for pulp::Scalar512b {
    const LOOKS_UP: bool = true;
    const FUSES: bool = false;
}

#[cfg(target_arch = "aarch64")]
impl Lanes for pulp::aarch64::Neon {}
