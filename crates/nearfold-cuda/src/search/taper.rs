//! Scans only the inner part of a query's farther cells.
//!
//! Where the data has many dimensions, the rows near a centre are in far more lists than the others. A row's *depth*
//! is the share of its cell that is nearer to the centre. With `p` probes, a query's `n`th cell is scanned to the depth
//! `ln(p / n) / slope`. The slope is fitted to a sample's true neighbours. It is 0 where whole cells are best.

/// The slopes to try. Steeper ones lose even on normal noise.
const SLOPES: [f64; 4] = [0.0, 0.5, 1.0, 1.5];
/// Choosing and scheduling a probe takes as long as scanning this share of a cell.
const PROBE_COST: f64 = 0.1;
/// All of a round's cells are scanned to one depth, so tapered rounds grow by only one part in this many.
const ROUND_PARTS: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Taper {
    slope: f64,
    cells: usize,
}

impl Taper {
    pub fn none(cells: usize) -> Self {
        Self { slope: 0.0, cells }
    }

    /// The one that scans least, and misses no more than the share `loss` of these rows. Each has the rank of its
    /// cell among a query's probes, and its depth there.
    pub fn fit(cells: usize, ranks: &[u32], depths: &[f32], loss: f64) -> Self {
        let work = |taper: &Self| {
            let mut needed = taper.ranks(ranks, depths);
            let last_found = (needed.len() - 1).saturating_sub((loss * needed.len() as f64) as usize);
            let probes = *needed.select_nth_unstable(last_found).1 as usize + 1;
            (0..probes).map(|rank| taper.depth(rank..rank + 1, probes) + PROBE_COST).sum::<f64>()
        };
        let tapers = SLOPES.map(|slope| Self { slope, cells });
        tapers.into_iter().min_by(|a, b| work(a).total_cmp(&work(b))).unwrap_or(Self::none(cells))
    }

    /// For the same rows, the most probes that miss each.
    pub fn ranks(self, ranks: &[u32], depths: &[f32]) -> Vec<u32> {
        let rank = |(&rank, &depth): (&u32, &f32)| match rank {
            0 => 0,
            _ => {
                ((f64::from(rank + 1) * (self.slope * f64::from(depth)).exp()).ceil() as u32)
                    .min(self.cells as u32)
                    - 1
            }
        };
        ranks.iter().zip(depths).map(rank).collect()
    }

    /// How deep a round scans the cells at these `ranks`. The first cell is scanned whole, and so are all if all are
    /// probed.
    pub fn depth(self, ranks: std::ops::Range<usize>, probes: usize) -> f64 {
        if self.slope == 0.0 || ranks.start == 0 || probes >= self.cells {
            return 1.0;
        }
        let middle = (ranks.start + 1 + ranks.end) as f64 / 2.0;
        ((probes as f64 / middle).ln() / self.slope).min(1.0)
    }

    /// The latest end for a round that starts at rank `start`.
    pub fn round_end(self, start: usize, probes: usize) -> usize {
        let whole = if probes >= self.cells { probes } else { (probes as f64 / self.slope.exp()) as usize };
        whole.max(start + start.div_ceil(ROUND_PARTS)).min(probes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A row for each rank below 50 and each of 20 depths, where `listed` says so.
    fn fit(listed: impl Fn(f64, f64) -> bool) -> f64 {
        let all = (0..50u32).flat_map(|rank| (0..20).map(move |step| (rank, step as f32 / 20.0)));
        let (ranks, depths): (Vec<_>, Vec<_>) =
            all.filter(|&(rank, depth)| listed(f64::from(rank + 1), f64::from(depth))).unzip();
        Taper::fit(1000, &ranks, &depths, 0.01).slope
    }

    #[test]
    fn the_slope_follows_the_neighbours() {
        assert_eq!(fit(|_, _| true), 0.0);
        assert_eq!(fit(|nth, depth| nth * (1.5 * depth).exp() <= 50.0), 1.5);
    }

    #[test]
    fn a_row_is_scanned_once_the_probes_exceed_its_rank() {
        let taper = Taper { slope: 1.5, cells: 100 };
        for (rank, depth) in [(0, 0.9), (1, 0.01), (7, 0.5), (20, 0.99), (60, 0.8)] {
            let missing = taper.ranks(&[rank as u32], &[depth])[0] as usize;
            let finds = |probes| rank < probes && taper.depth(rank..rank + 1, probes) >= f64::from(depth);
            assert!(!finds(missing) && finds(missing + 1), "rank {rank}, depth {depth}");
        }
    }
}
