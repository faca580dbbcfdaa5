//! What every call has: its settings, its back end, its memory limit and its report.

mod blocks;
mod delivery;
mod devices;
mod dispatch;
pub mod memory;
mod queues;
mod report;
mod run;
mod settings;
mod state;

pub use blocks::{Blocks, HELD_SHARDS, MOST_EARLY_SCORES};
pub use delivery::{to_device, to_host};
pub use devices::{Backend, DeviceInfo, devices};
pub use dispatch::AnyBackend;
pub(crate) use dispatch::on_backend;
pub use queues::on_queues;
pub use report::{
    BatchReport, ClusterReport, CountsReport, LandmarkReport, MemoryReport, PcaReport, Report, UpdateReport,
};
pub use run::Run;
pub use settings::{Settings, Snapshot, Snapshots};
pub use state::{Call, options_json};
