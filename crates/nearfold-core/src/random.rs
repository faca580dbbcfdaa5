//! Random numbers keyed by position, so that no result depends on who draws them or in what order.

/// What a seed is being used for. Each use gets an unrelated stream.
#[derive(Debug, Clone, Copy)]
pub enum Purpose {
    RecallQueries = 1,
    Partition,
    PcaRows,
    PcaBlock,
    Spectral,
    Start,
    Negatives,
    Landmarks,
    Communities,
    Harmony,
    Shards,
}

/// The key of one stream of random numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Key(pub u64);

impl Key {
    pub fn new(seed: u64, purpose: Purpose) -> Self {
        Self(Self(seed).bits(purpose as u64))
    }

    /// The stream's 64 bits at `position`: SplitMix64's output function.
    #[inline]
    pub fn bits(self, position: u64) -> u64 {
        let mut z = self.0.wrapping_add(position.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    }

    /// An unrelated stream.
    pub fn child(self, position: u64) -> Self {
        Self(self.bits(position))
    }

    /// Uniform in `[−1, 1)`, from the top 24 bits.
    #[inline]
    pub fn signed_unit(self, position: u64) -> f32 {
        (self.bits(position) >> 40) as f32 / (1 << 23) as f32 - 1.0
    }

    /// Uniform in `0..bound`.
    #[inline]
    pub fn below(self, position: u64, bound: usize) -> usize {
        ((u128::from(self.bits(position)) * bound as u128) >> 64) as usize
    }

    /// `min(count, rows)` distinct rows in rising order, one from each of as many equal stretches.
    pub fn sample(self, rows: usize, count: usize) -> Vec<u32> {
        let count = count.min(rows);
        let edge = |stretch: usize| stretch * rows / count;
        (0..count).map(|at| (edge(at) + self.below(at as u64, edge(at + 1) - edge(at))) as u32).collect()
    }
}

/// A cheap 32-bit hash (Wellons' `lowbias32`), for draws inside kernels.
#[inline]
pub fn hash32(mut x: u32) -> u32 {
    x = (x ^ (x >> 16)).wrapping_mul(0x7feb_352d);
    x = (x ^ (x >> 15)).wrapping_mul(0x846c_a68b);
    x ^ (x >> 16)
}

/// The first stride from `least` on that visits all of `rows` before it repeats.
pub fn even_stride(least: usize, rows: usize) -> usize {
    (least..).find(|&stride| greatest_common_divisor(stride, rows) == 1).unwrap_or(1)
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_are_distinct_and_in_range() {
        for (rows, count) in [(1, 5), (7, 7), (10, 3), (1001, 1000), (100_000, 256)] {
            let sample = Key(3).sample(rows, count);
            assert_eq!(sample.len(), count.min(rows));
            assert!(sample.is_sorted_by(|a, b| a < b) && (sample[sample.len() - 1] as usize) < rows);
        }
    }

    #[test]
    fn signed_units_have_the_moments_of_a_uniform() {
        let draws: Vec<f64> = (0..100_000).map(|at| f64::from(Key(9).signed_unit(at))).collect();
        assert!(draws.iter().all(|draw| (-1.0..1.0).contains(draw)));
        assert!((draws.iter().sum::<f64>() / 1e5).abs() < 0.01);
        assert!((draws.iter().map(|draw| draw * draw).sum::<f64>() / 1e5 - 1.0 / 3.0).abs() < 0.01);
    }
}
