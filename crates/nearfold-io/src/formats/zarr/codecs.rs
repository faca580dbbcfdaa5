//! Undoes the compression and checks the checksum of a Zarr chunk.

use std::io::Read;

use flate2::read::{MultiGzDecoder, ZlibDecoder};

use super::blosc;
use crate::error::{Parsed, quoted};

pub(super) enum Codec {
    Blosc,
    Zstd,
    Gzip,
    Zlib,
    Crc32c,
    /// An error only once a chunk is read, since most of a store's arrays never are.
    Other(String),
}

impl Codec {
    pub(super) fn named(name: &str) -> Self {
        match name {
            "blosc" => Self::Blosc,
            "zstd" => Self::Zstd,
            "gzip" => Self::Gzip,
            "zlib" => Self::Zlib,
            "crc32c" => Self::Crc32c,
            other => Self::Other(other.into()),
        }
    }

    /// Gives up beyond `most` bytes, so that a small file cannot fill the memory.
    pub(super) fn decode(&self, mut bytes: Vec<u8>, most: usize) -> Parsed<Vec<u8>> {
        let inflate = |decoder: &mut dyn Read| {
            let mut plain = Vec::new();
            decoder.take(most as u64).read_to_end(&mut plain).map(|_| plain).map_err(damaged)
        };
        match self {
            Self::Blosc => blosc::decompress(&bytes, most)?
                .ok_or_else(|| damaged("its Blosc blocks do not fit together")),
            Self::Zstd => inflate(&mut zstd::Decoder::with_buffer(&bytes[..]).map_err(damaged)?),
            Self::Gzip => inflate(&mut MultiGzDecoder::new(&bytes[..])),
            Self::Zlib => inflate(&mut ZlibDecoder::new(&bytes[..])),
            Self::Crc32c => match bytes.split_last_chunk() {
                Some((body, sum)) if crc32c(body) == u32::from_le_bytes(*sum) => {
                    bytes.truncate(body.len());
                    Ok(bytes)
                }
                _ => Err(damaged("its checksum is wrong")),
            },
            Self::Other(name) => {
                Err(format!("has the codec {}, which is not read; save the data with zstd", quoted(name)))
            }
        }
    }
}

/// The end of a sentence about a chunk.
pub(super) fn damaged(cause: impl std::fmt::Display) -> String {
    format!("is damaged or cut short: {cause}")
}

/// Each byte's remainder under Castagnoli's polynomial, least significant bit first.
const CRC_TABLE: [u32; 256] = {
    const POLYNOMIAL: u32 = 0x82f6_3b78;
    let (mut table, mut step) = ([0; 256], 0);
    while step < 8 * table.len() {
        let rest = if step % 8 == 0 { step as u32 / 8 } else { table[step / 8] };
        table[step / 8] = (rest >> 1) ^ (POLYNOMIAL * (rest & 1));
        step += 1;
    }
    table
};

fn crc32c(bytes: &[u8]) -> u32 {
    !bytes.iter().fold(!0, |sum: u32, &byte| (sum >> 8) ^ CRC_TABLE[usize::from(sum as u8 ^ byte)])
}
