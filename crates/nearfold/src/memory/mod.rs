//! Estimates a call's memory before any work, and refuses one that would not fit.

mod estimate;
mod ledger;
#[cfg(target_os = "linux")]
mod linux;
mod placing;
#[cfg(target_os = "linux")]
mod ulimit;

pub(crate) use estimate::Estimate;
#[cfg(target_os = "linux")]
pub use ulimit::adapt_to_ulimit;

use crate::{Error, MemoryReport, Result, Stage};
use ledger::Peak;

/// The bytes that a call may take, and what sets that.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Room {
    Limit(u64),
    #[cfg_attr(not(any(target_os = "linux", target_os = "macos", windows)), expect(dead_code))]
    System(u64),
    #[cfg(target_os = "linux")]
    ControlGroup(u64),
    /// With the flag that sets it.
    #[cfg(target_os = "linux")]
    Ulimit(u64, char),
    Device(u64),
}

/// A streamed row is in a block, among the queries, and in the search's copies of both. That takes half of this
/// for each column, which leaves the rest to the shortlists.
const STREAMED_BYTES_PER_VALUE: u64 = 32;
const LEAST_BLOCK_ROWS: u64 = 256;
/// GPU kernels count a graph's edges, up to two for each neighbour, in 32 bits.
const MOST_DEVICE_NEIGHBORS: usize = 2_000_000_000;

impl<B> Estimate<'_, B> {
    /// Takes no more than `limit` of the device's memory to be free.
    #[must_use]
    pub fn within(mut self, limit: Option<u64>) -> Self {
        self.free_device_bytes = self.free_device_bytes.map(|free| free.min(limit.unwrap_or(u64::MAX)));
        self
    }

    /// How many rows can visit the device at a time, if not all can. It is a power of two, so that small changes
    /// in the free memory change nothing.
    pub fn block_rows(&self) -> Option<usize> {
        let (free, columns) = self.free_device_bytes.zip(self.given.columns)?;
        let spare = free.saturating_sub(self.ledger.peak(|load| load.layout).bytes);
        let rows = 1 << (spare / (STREAMED_BYTES_PER_VALUE * columns as u64)).max(LEAST_BLOCK_ROWS).ilog2();
        (self.ledger.peak(|load| load.input + load.layout).bytes > free && rows < self.given.rows)
            .then_some(rows)
    }

    /// The figures, if they fit. A `limit` stands in for what the host has free.
    pub fn check(&self, limit: Option<u64>) -> Result<MemoryReport> {
        let device = self.free_device_bytes.map(Room::Device);
        let (rows, k) = (self.given.rows, self.k);
        if device.is_some() && rows.saturating_mul(k) > MOST_DEVICE_NEIGHBORS {
            return Err(Error::Data(format!(
                "{rows} rows have {k} neighbours each, but a GPU takes at most {MOST_DEVICE_NEIGHBORS} in all; use \
                 fewer neighbours, landmarks, or the CPU back end"
            )));
        }
        let host = self.ledger.peak(|load| load.host + device.map_or(load.input + load.layout, |_| 0.0));
        let (input, layout) = (self.ledger.peak(|load| load.input), self.ledger.peak(|load| load.layout));
        // The input need not fit on the device all at once, so its share is no ground for a refusal.
        device.map_or(Ok(()), |room| room.admit(layout))?;
        Ok(MemoryReport {
            host_bytes: admit(host.stage, host.bytes as f64, limit)?,
            device_input_bytes: device.map(|_| input.bytes),
            device_layout_bytes: device.map(|_| layout.bytes),
        })
    }
}

/// Refuses a stage that needs more of the host's memory than `limit`, or else than is free. Returns the bytes.
pub(crate) fn admit(stage: Stage, bytes: f64, limit: Option<u64>) -> Result<u64> {
    let peak = Peak { bytes: bytes.ceil() as u64, stage };
    limit.map(Room::Limit).or_else(host_room).map_or(Ok(()), |room| room.admit(peak)).map(|()| peak.bytes)
}

impl Room {
    fn bytes(self) -> u64 {
        match self {
            Self::Limit(bytes) | Self::System(bytes) | Self::Device(bytes) => bytes,
            #[cfg(target_os = "linux")]
            Self::ControlGroup(bytes) | Self::Ulimit(bytes, _) => bytes,
        }
    }

    fn admit(self, peak: Peak) -> Result<()> {
        let overrule = "free some memory, or set memory_limit to run regardless";
        let available = self.bytes();
        let (bound, way_out) = match self {
            Self::Limit(_) => ("memory, but the limit is", "or raise memory_limit"),
            Self::System(_) => ("memory, but the system has only", overrule),
            #[cfg(target_os = "linux")]
            Self::ControlGroup(_) => {
                ("memory, but its container or control group leaves only", "or give that more memory")
            }
            #[cfg(target_os = "linux")]
            Self::Ulimit(_, flag) => {
                (&*format!("memory, but `ulimit -{flag}` leaves only"), "or raise that limit")
            }
            Self::Device(_) => ("the GPU's memory, but that has only", "or use the CPU back end"),
        };
        if peak.bytes <= available {
            return Ok(());
        }
        let less = match peak.stage {
            Stage::Prepare | Stage::Select => "use fewer rows or columns",
            Stage::Place => "place fewer rows at a time, on a model of fewer rows",
            Stage::Pca => "use fewer rows, columns or components",
            Stage::Neighbors => "use fewer rows or neighbours, reduce the columns by PCA first",
            _ => "use fewer rows or neighbours",
        };
        // Rounded apart, so that the two never read the same.
        let (needs, has) = (size(peak.bytes, f64::ceil), size(available, f64::floor));
        Err(Error::TooLarge {
            needed: peak.bytes,
            available,
            reason: format!("the {} stage would need about {needs} of {bound} {has}", peak.stage),
            advice: format!("{less}, {way_out}"),
        })
    }
}

fn size(bytes: u64, round: fn(f64) -> f64) -> String {
    match bytes.max(1).ilog2() / 10 {
        0 => format!("{bytes} bytes"),
        power => {
            let tenths = round(10.0 * bytes as f64 / (1u64 << (10 * power)) as f64);
            format!("{:.1} {}iB", tenths / 10.0, ["K", "M", "G", "T", "P", "E"][power as usize - 1])
        }
    }
}

#[cfg(target_os = "linux")]
fn host_room() -> Option<Room> {
    linux::room(&|path| std::fs::read_to_string(path).ok())
}

#[cfg(any(target_os = "macos", windows))]
fn host_room() -> Option<Room> {
    let mut system = sysinfo::System::new().ok()?;
    system.refresh_memory();
    // It gives 0 when it cannot tell.
    Some(system.available_memory()).filter(|&bytes| bytes > 0).map(Room::System)
}

/// Elsewhere, only a given limit applies.
#[cfg(not(any(target_os = "linux", target_os = "macos", windows)))]
fn host_room() -> Option<Room> {
    None
}
