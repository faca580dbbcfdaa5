//! Finds the empty droplets of an unfiltered matrix, from each barcode's total count.
//!
//! On a logarithmic scale the totals form humps: barcodes with a sequencing error, droplets of ambient RNA, and one or
//! more sizes of cell. The cut is in the valley above the last hump that is both far larger and far shallower than
//! what lies above it. The valley is the knee of the usual plot of totals by rank. Unlike a share of the deepest
//! cells' total, it spares a hump of small cells. Barcodes without counts play no part.

/// Every droplet method has more barcodes with a count than this.
pub(crate) const MIN_BARCODES: usize = 2000;

/// Fewer barcodes above a valley, or a smaller share of the counts, are outliers such as clumps of cells.
const MIN_CELLS: usize = 50;
const MIN_SHARE_IN_CELLS: f64 = 0.1;

/// Barcodes below a cut, for each one above it.
const DROPLETS_PER_CELL: usize = 3;

/// Deep sequencing gives empty droplets some hundreds of counts. They are then known by their number.
const MANY_DROPLETS: usize = 20_000;
const MAX_AMBIENT_COUNTS: f32 = 500.0;

/// The ratio of a bin's ends.
const BIN_RATIO: f32 = 1.25;

/// What the totals say of a matrix.
#[derive(Debug, PartialEq)]
pub(crate) enum Barcodes {
    Filtered,
    /// Those with fewer counts are empty droplets.
    CellsFrom(f32),
    /// Most have next to no counts, but no valley parts them from the cells.
    Unclear,
}

pub(crate) fn judge(totals: &[f32]) -> Barcodes {
    let mut totals =
        Vec::from_iter(totals.iter().filter(|&&total| total > 0.0).map(|total| total.min(f32::MAX)));
    if totals.len() < MIN_BARCODES {
        return Barcodes::Filtered;
    }
    totals.sort_unstable_by(f32::total_cmp);
    let ends = [vec![0], valleys(&totals)].concat();
    match ends.windows(2).rfind(|hump| are_droplets(&totals, hump[0], hump[1])) {
        Some(hump) => Barcodes::CellsFrom(totals[hump[1] - 1] + 1.0),
        None if median(&totals) <= 2.0 && totals[totals.len() - MIN_CELLS] >= 20.0 => Barcodes::Unclear,
        None => Barcodes::Filtered,
    }
}

fn median(sorted: &[f32]) -> f32 {
    sorted[sorted.len() / 2]
}

/// Whether the hump `sorted[start..end]`, and all below it, are droplets.
fn are_droplets(sorted: &[f32], start: usize, end: usize) -> bool {
    let ((below, cells), hump) = (sorted.split_at(end), &sorted[start..end]);
    if cells.len() < MIN_CELLS
        || below.len() < DROPLETS_PER_CELL * cells.len()
        || hump.len() < 2 * cells.len()
    {
        return false;
    }
    let sum = |totals: &[f32]| totals.iter().map(|&total| f64::from(total)).sum::<f64>();
    // The root is 5 counts beside the cells of a targeted panel, and 100 beside those of a deep run.
    let is_nearly_empty = |totals: &[f32]| median(totals) <= median(cells).sqrt();
    let is_ambient =
        hump.len() >= MANY_DROPLETS && median(hump) < MAX_AMBIENT_COUNTS.min(median(cells) / 10.0);
    sum(cells) >= MIN_SHARE_IN_CELLS * sum(sorted)
        && is_nearly_empty(below)
        && (is_nearly_empty(hump) || is_ambient)
}

struct Bin {
    /// The barcodes in lower bins.
    start: usize,
    barcodes: f64,
    /// On the logarithmic scale. It varies, since totals are whole numbers.
    width: f64,
}

impl Bin {
    fn density(&self) -> f64 {
        self.barcodes / self.width
    }

    /// Whether it is clearly denser than `other`, by more than chance would make it.
    fn exceeds(&self, other: &Self) -> bool {
        self.barcodes - 3.0 * self.barcodes.sqrt() > 1.25 * other.density() * self.width
    }
}

fn histogram(sorted: &[f32]) -> Vec<Bin> {
    let (mut bins, mut start, mut low) = (Vec::new(), 0, 1.0);
    while start < sorted.len() {
        let high = (low * f64::from(BIN_RATIO)).ceil();
        let end = sorted.partition_point(|&total| f64::from(total) < high);
        bins.push(Bin { start, barcodes: (end - start) as f64, width: ((high - 0.5) / (low - 0.5)).ln() });
        (start, low) = (end, high);
    }
    bins
}

/// How many barcodes lie below each valley. A flat valley is cut where it begins, which spares the smallest cells.
fn valleys(sorted: &[f32]) -> Vec<usize> {
    let (bins, mut found) = (histogram(sorted), Vec::new());
    let (mut peak, mut lowest) = (0, 0);
    for (at, bin) in bins.iter().enumerate() {
        if bins[peak].exceeds(&bins[lowest]) && bin.exceeds(&bins[lowest]) {
            let floor = bins[peak + 1..lowest].iter().find(|bin| !bin.exceeds(&bins[lowest]));
            found.push(floor.unwrap_or(&bins[lowest]).start);
            (peak, lowest) = (at, at);
        } else if bin.density() > bins[peak].density() {
            (peak, lowest) = (at, at);
        } else if bin.density() < bins[lowest].density() {
            lowest = at;
        }
    }
    found
}
