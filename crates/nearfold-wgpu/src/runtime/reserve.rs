//! Keeps a little of a large GPU's memory from going back to the driver.
//!
//! On Vulkan, wgpu cuts buffers from blocks, and returns a block as soon as it is empty. Taking a block and returning it
//! costs milliseconds, which add up to a quarter of a short fit. A tiny buffer in a block keeps it for later buffers.

use super::adapter::{Adapter, Api, Kind};

/// As wgpu sizes its first blocks. Together they hold a fit of 70,000 × 784, and larger fits are not slowed.
const BLOCK_BYTES: [u64; 5] = [128 << 20, 256 << 20, 256 << 20, 256 << 20, 256 << 20];
/// They are of no use to a buffer that is larger than a block, so they take at most this share of the memory.
const MEMORY_SHARE: u64 = 32;
const PIN_BYTES: u64 = 256;
/// Room for a pin, however the driver aligns it.
const SPARE_BYTES: u64 = 64 << 10;

impl Adapter {
    /// The size of each block that is kept.
    pub(crate) fn reserved_blocks(&self) -> impl Iterator<Item = u64> {
        let has_blocks = Api::NATIVE == Api::Vulkan && self.kind == Kind::Discrete;
        let room = if has_blocks { self.memory_bytes / MEMORY_SHARE } else { 0 };
        BLOCK_BYTES.into_iter().scan(room, |room, bytes| {
            *room = room.checked_sub(bytes)?;
            Some(bytes)
        })
    }
}

/// The tiny buffers.
pub(super) fn reserve_blocks(adapter: &Adapter, device: &wgpu::Device) -> Vec<wgpu::Buffer> {
    let create = |size: u64| {
        let usage = wgpu::BufferUsages::STORAGE;
        device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
    };
    // All are alive together, so each large one takes a new block, and its pin the rest of that.
    let blocks = Vec::from_iter(
        adapter.reserved_blocks().map(|bytes| (create(bytes - SPARE_BYTES), create(PIN_BYTES))),
    );
    blocks.into_iter().map(|(_, pin)| pin).collect()
}
