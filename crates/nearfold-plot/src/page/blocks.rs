//! The page's arrays. Each is a block of deflated Base64, which the page unpacks when it needs it.

use std::io::{self, Write};

use base64::prelude::BASE64_STANDARD;
use base64::write::EncoderWriter;
use flate2::write::ZlibEncoder;
use flate2::{Compression, Crc};
use rayon::prelude::*;
use serde_json::Value;

/// Browsers limit the length of a string, so they could not read a longer block.
const LONGEST_BLOCK: usize = 400_000_000;

/// Blocks wait until they have this many bytes, and are then packed side by side.
const WAITING_BYTES: usize = 32 << 20;

pub(super) struct Blocks<'a> {
    out: &'a mut dyn Write,
    count: usize,
    waiting: Vec<(String, Vec<u8>)>,
    checksum: Crc,
}

impl<'a> Blocks<'a> {
    pub(super) fn new(out: &'a mut dyn Write) -> Self {
        Self { out, count: 0, waiting: Vec::new(), checksum: Crc::new() }
    }

    pub(super) fn floats(&mut self, values: impl Iterator<Item = f32>) -> io::Result<Value> {
        self.add(values.flat_map(f32::to_le_bytes).collect())
    }

    /// Each number as its difference from the one before, since those of rows mostly rise by one.
    pub(super) fn differences(&mut self, numbers: impl Iterator<Item = usize>) -> io::Result<Value> {
        let steps =
            numbers.scan(0, |last, number| Some(number as i32 - std::mem::replace(last, number as i32)));
        self.add(steps.flat_map(i32::to_le_bytes).collect())
    }

    /// Returns the block's id.
    pub(super) fn add(&mut self, bytes: Vec<u8>) -> io::Result<Value> {
        self.count += 1;
        let id = format!("block{}", self.count);
        self.checksum.update(&bytes);
        self.push(&id, bytes).map(|()| id.into())
    }

    /// Ends with the block that describes the others. Its `key` tells this page's saved view from another's.
    pub(super) fn finish(mut self, mut description: Value) -> io::Result<()> {
        self.checksum.update(description.to_string().as_bytes());
        description["key"] = format!("{:08x}", self.checksum.sum()).into();
        self.push("description", description.to_string().into_bytes())?;
        self.flush()
    }

    fn push(&mut self, id: &str, bytes: Vec<u8>) -> io::Result<()> {
        if bytes.len() > LONGEST_BLOCK {
            let megabytes = bytes.len() / 1_000_000;
            return Err(io::Error::other(format!(
                "a column of {megabytes} MB is more than a browser can read"
            )));
        }
        self.waiting.push((id.to_owned(), bytes));
        let is_full = self.waiting.iter().map(|block| block.1.len()).sum::<usize>() > WAITING_BYTES;
        if is_full { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        let packed = |(id, bytes): (String, Vec<u8>)| {
            let mut text = format!(r#"<script type="application/octet-stream" id="{id}">"#).into_bytes();
            let mut packer =
                ZlibEncoder::new(EncoderWriter::new(&mut text, &BASE64_STANDARD), Compression::new(2));
            packer.write_all(&bytes)?;
            packer.finish()?.finish()?;
            writeln!(text, "</script>").map(|()| text)
        };
        let blocks: Vec<_> = self.waiting.par_drain(..).map(packed).collect::<io::Result<_>>()?;
        blocks.iter().try_for_each(|text| self.out.write_all(text))
    }
}
