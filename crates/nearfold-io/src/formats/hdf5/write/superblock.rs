//! HDF5's superblock in version 2, and the checksum that ends each structure of that version.

pub(super) const SUPERBLOCK_BYTES: usize = 48;

/// The address of nothing.
pub(super) const UNDEFINED: u64 = u64::MAX;

/// For a file of this `length`, with addresses of 8 bytes, whose root group's header is at `root`.
pub(super) fn superblock(root: u64, length: u64) -> Vec<u8> {
    let (base, extension) = (0, UNDEFINED);
    let addresses = [base, extension, length, root].map(u64::to_le_bytes);
    with_checksum([b"\x89HDF\r\n\x1a\n", &[2, 8, 8, 0][..], addresses.as_flattened()].concat())
}

/// Appends Jenkins's lookup3 hash of the bytes, of which there must be some.
pub(super) fn with_checksum(mut bytes: Vec<u8>) -> Vec<u8> {
    const MIXING: [u32; 6] = [4, 6, 8, 16, 19, 4];
    const CLOSING: [u32; 7] = [14, 11, 25, 16, 4, 14, 24];
    let mut state = [0xdead_beef_u32.wrapping_add(bytes.len() as u32); 3];
    for (number, block) in bytes.chunks(12).enumerate() {
        for (step, turn) in MIXING.into_iter().enumerate().filter(|_| number > 0) {
            let [own, next, last] = [step % 3, (step + 1) % 3, (step + 2) % 3];
            state[own] = state[own].wrapping_sub(state[last]) ^ state[last].rotate_left(turn);
            state[last] = state[last].wrapping_add(state[next]);
        }
        for (sum, word) in state.iter_mut().zip(block.chunks(4)) {
            *sum = sum.wrapping_add(word.iter().rfold(0, |value, &byte| value << 8 | u32::from(byte)));
        }
    }
    for (step, turn) in CLOSING.into_iter().enumerate() {
        let (own, other) = ((step + 2) % 3, state[(step + 1) % 3]);
        state[own] = (state[own] ^ other).wrapping_sub(other.rotate_left(turn));
    }
    bytes.extend(state[2].to_le_bytes());
    bytes
}
