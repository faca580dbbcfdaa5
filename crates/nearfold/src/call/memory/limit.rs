//! A limit on memory, and the refusal of a call that would exceed it.

use nearfold_core::memory::Peak;
use nearfold_core::{Error, Result, Stage};

/// The bytes that a call may take, and what sets that.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Limit {
    /// By the caller.
    Set(u64),
    #[cfg_attr(not(any(target_os = "linux", target_os = "macos", windows)), expect(dead_code))]
    System(u64),
    #[cfg(target_os = "linux")]
    ControlGroup(u64),
    /// With the flag that sets it.
    #[cfg(target_os = "linux")]
    Ulimit(u64, char),
    Device(u64),
}

impl Limit {
    pub fn bytes(self) -> u64 {
        match self {
            Self::Set(bytes) | Self::System(bytes) | Self::Device(bytes) => bytes,
            #[cfg(target_os = "linux")]
            Self::ControlGroup(bytes) | Self::Ulimit(bytes, _) => bytes,
        }
    }

    pub fn check_memory(self, peak: Peak) -> Result<()> {
        let overrule = "free some memory, or set memory_limit to run regardless";
        let available = self.bytes();
        let (bound, way_out) = match self {
            Self::Set(_) => ("memory, but the limit is", "or raise memory_limit"),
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
