//! Blosc's first format, the default of Zarr version 2: a header, where each block starts, and the blocks.
//!
//! A block is shuffled so that like bytes, or bits, of its items lie together. It is then compressed, whole or as one
//! stream for each byte of an item.

use std::io::Read;

use crate::error::Parsed;

const HEADER_BYTES: usize = 16;

// The header's flags. The three highest bits name the compressor.
const BYTE_SHUFFLE: u8 = 1;
const STORED: u8 = 2;
const BIT_SHUFFLE: u8 = 4;
const NOT_SPLIT: u8 = 16;

/// Older writers lack the flag, and split a block only for items this small, and only if it has this many.
const SPLIT_ITEM_BYTES: usize = 16;
const SPLIT_ITEMS: usize = 128;

/// Fills its second argument, or fails.
type Inflate = fn(&[u8], &mut [u8]) -> bool;

fn number(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

/// `None` if the bytes are damaged, or claim to hold more than `most`.
pub(super) fn decompress(bytes: &[u8], most: usize) -> Parsed<Option<Vec<u8>>> {
    let (&[1 | 2, _, flags, item_bytes @ 1..=255, ..], true) =
        (bytes, number(bytes, 12) == Some(bytes.len()))
    else {
        return Ok(None);
    };
    let Some(length) = number(bytes, 4).filter(|&length| length <= most) else { return Ok(None) };
    if flags & STORED != 0 {
        return Ok(bytes[HEADER_BYTES..].get(..length).map(Vec::from));
    }
    let inflate: Inflate = match flags >> 5 {
        1 => |from, to| lz4_flex::block::decompress_into(from, to).is_ok_and(|length| length == to.len()),
        3 => |from, to| flate2::read::ZlibDecoder::new(from).read_exact(to).is_ok(),
        4 => |from, to| zstd::bulk::decompress_to_buffer(from, to).is_ok_and(|length| length == to.len()),
        _ => {
            return Err(
                "has Blosc with blosclz or snappy, which is not read; save the data with lz4 or zstd".into(),
            );
        }
    };
    Ok(blocks(bytes, length, flags, item_bytes.into(), inflate))
}

fn blocks(bytes: &[u8], length: usize, flags: u8, item_bytes: usize, inflate: Inflate) -> Option<Vec<u8>> {
    let block_bytes = number(bytes, 8).filter(|&bytes| bytes > 0)?;
    let may_split =
        flags & NOT_SPLIT == 0 && item_bytes <= SPLIT_ITEM_BYTES && block_bytes / item_bytes >= SPLIT_ITEMS;
    let (mut plain, mut shuffled) = (vec![0; length], vec![0; block_bytes.min(length)]);
    for (block, plain) in plain.chunks_mut(block_bytes).enumerate() {
        let streams = if may_split && plain.len() == block_bytes { item_bytes } else { 1 };
        let (shuffled, mut at) = (&mut shuffled[..plain.len()], number(bytes, HEADER_BYTES + 4 * block)?);
        for stream in shuffled.chunks_mut(plain.len() / streams) {
            let stored = bytes.get(at + 4..)?.get(..number(bytes, at)?)?;
            if stored.len() == stream.len() {
                stream.copy_from_slice(stored);
            } else if !inflate(stored, stream) {
                return None;
            }
            at += 4 + stored.len();
        }
        // What is left after the last whole item is not shuffled.
        plain.copy_from_slice(shuffled);
        let items = plain.len() / item_bytes;
        if flags & BYTE_SHUFFLE != 0 && items > 0 {
            unshuffle_bytes(shuffled, &mut plain[..items * item_bytes], item_bytes);
        } else if flags & BIT_SHUFFLE != 0 && items.is_multiple_of(8) {
            unshuffle_bits(shuffled, &mut plain[..items * item_bytes], item_bytes);
        }
    }
    Some(plain)
}

/// `shuffled` has the first byte of every item, then the second, and so on.
fn unshuffle_bytes(shuffled: &[u8], plain: &mut [u8], item_bytes: usize) {
    for (byte, plane) in shuffled.chunks_exact(plain.len() / item_bytes).take(item_bytes).enumerate() {
        plain.chunks_exact_mut(item_bytes).zip(plane).for_each(|(item, &value)| item[byte] = value);
    }
}

/// `shuffled` has the lowest bit of every item's first byte, eight items to a byte, then the next bit, and so on.
fn unshuffle_bits(shuffled: &[u8], plain: &mut [u8], item_bytes: usize) {
    let plane_bytes = plain.len() / item_bytes / 8;
    for (group, items) in plain.chunks_exact_mut(8 * item_bytes).enumerate() {
        for byte in 0..item_bytes {
            let planes: [u8; 8] = std::array::from_fn(|bit| shuffled[(8 * byte + bit) * plane_bytes + group]);
            for item in 0..8 {
                items[item * item_bytes + byte] = (0..8).map(|bit| (planes[bit] >> item & 1) << bit).sum();
            }
        }
    }
}
