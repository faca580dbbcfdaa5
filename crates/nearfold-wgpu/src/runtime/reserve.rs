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

/// The tiny buffers.
pub(super) fn reserve_blocks(adapter: &Adapter, device: &wgpu::Device) -> Vec<wgpu::Buffer> {
    let has_blocks = Api::NATIVE == Api::Vulkan && adapter.kind == Kind::Discrete;
    let room = if has_blocks { adapter.memory_bytes / MEMORY_SHARE } else { 0 };
    let create = |size: u64| {
        let usage = wgpu::BufferUsages::STORAGE;
        device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
    };
    let sizes = BLOCK_BYTES.into_iter().scan(room, |room, bytes| {
        *room = room.checked_sub(bytes)?;
        Some(bytes)
    });
    // All are alive together, so each large one takes a new block, and its pin the rest of that.
    let blocks = Vec::from_iter(sizes.map(|bytes| (create(bytes - (64 << 10)), create(PIN_BYTES))));
    blocks.into_iter().map(|(_, pin)| pin).collect()
}
