//! Finds how much memory a call may take, and refuses one that would not fit.

mod limit;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod proc;
#[cfg(target_os = "linux")]
mod ulimit;

use nearfold_core::memory::Peak;
use nearfold_core::{Result, Stage};

use limit::Limit;
#[cfg(target_os = "linux")]
pub use ulimit::adapt_to_ulimit;

/// Refuses a stage that needs more of the host's memory than `limit`, or else than is free.
pub(crate) fn check_memory(stage: Stage, bytes: f64, limit: Option<u64>) -> Result<()> {
    let peak = Peak { bytes: bytes.ceil() as u64, stage };
    limit.map(Limit::Set).or_else(host_limit).map_or(Ok(()), |available| available.check_memory(peak))
}

/// The `limit`, or else the host's free memory.
pub(crate) fn available(limit: Option<u64>) -> Option<u64> {
    limit.or_else(|| host_limit().map(Limit::bytes))
}

pub(super) fn check_device_memory(peak: Peak, free: u64) -> Result<()> {
    Limit::Device(free).check_memory(peak)
}

#[cfg(target_os = "linux")]
fn host_limit() -> Option<Limit> {
    linux::available(&|path| std::fs::read_to_string(path).ok())
}

#[cfg(any(target_os = "macos", windows))]
fn host_limit() -> Option<Limit> {
    let mut system = sysinfo::System::new().ok()?;
    system.refresh_memory();
    // It gives 0 when it cannot tell.
    Some(system.available_memory()).filter(|&bytes| bytes > 0).map(Limit::System)
}

/// Elsewhere, only a given limit applies.
#[cfg(not(any(target_os = "linux", target_os = "macos", windows)))]
fn host_limit() -> Option<Limit> {
    None
}
