//! Starts an HDF5 file with its large arrays, each written as a stream.
//!
//! The library holds an array in memory before it writes it. So these go first, each followed by its header, and then
//! come the groups that lead to them. The library adds their attributes, and all else.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};

use hdf5_pure::{Datatype, DatatypeByteOrder, make_f32_type, make_f64_type};

use super::superblock::{SUPERBLOCK_BYTES, UNDEFINED, superblock, with_checksum};

const BUFFER_BYTES: usize = 1 << 20;

/// So that a reader can use an array where it is mapped.
const ALIGNMENT: u64 = 64;

/// The types of a header's messages.
const DATASPACE: u8 = 1;
const LINK_INFO: u8 = 2;
const DATATYPE: u8 = 3;
const FILL_VALUE: u8 = 5;
const LINK: u8 = 6;
const LAYOUT: u8 = 8;
const GROUP_INFO: u8 = 10;

/// A little-endian number.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Number {
    Single,
    Double,
    Integer { bytes: u8, is_signed: bool },
}

impl Number {
    pub(super) fn of(datatype: &Datatype) -> Option<Self> {
        match datatype {
            Datatype::FixedPoint {
                size: size @ ..=8,
                byte_order: DatatypeByteOrder::LittleEndian,
                layout,
            } => Some(Self::Integer { bytes: *size as u8, is_signed: layout.signed }),
            _ if *datatype == make_f32_type() => Some(Self::Single),
            _ => (*datatype == make_f64_type()).then_some(Self::Double),
        }
    }

    /// Its class, flags and size, and where its bits lie.
    fn message(self) -> Vec<u8> {
        let float = |bits: u8, exponent: u8| {
            let (mantissa, bias) = (bits - 1 - exponent, (1_u32 << (exponent - 1)) - 1);
            let head = [0x11, 0x20, bits - 1, 0, bits / 8, 0, 0, 0];
            [&head[..], &[0, 0, bits, 0, mantissa, exponent, 0, mantissa], &bias.to_le_bytes()].concat()
        };
        match self {
            Self::Single => float(32, 8),
            Self::Double => float(64, 11),
            Self::Integer { bytes, is_signed } => {
                vec![0x10, u8::from(is_signed) << 3, 0, 0, bytes, 0, 0, 0, 0, 0, 8 * bytes, 0]
            }
        }
    }
}

/// Write an array's bytes to `file`, and then [`end_array`](Self::end_array).
pub(super) struct ArrayWriter {
    pub(super) file: BufWriter<File>,
    /// Where the present array starts.
    start: u64,
    /// The path and the header's address of each array.
    arrays: Vec<(String, u64)>,
}

impl ArrayWriter {
    pub(super) fn new(file: File) -> io::Result<Self> {
        let mut writer =
            Self { file: BufWriter::with_capacity(BUFFER_BYTES, file), start: 0, arrays: Vec::new() };
        writer.structure(&[0; SUPERBLOCK_BYTES]).map(|_| writer)
    }

    pub(super) fn end_array(&mut self, path: &str, number: Number, shape: &[u64]) -> io::Result<()> {
        let size = self.file.stream_position()? - self.start;
        let place = [if size == 0 { UNDEFINED } else { self.start }, size].map(u64::to_le_bytes);
        let lengths = shape.iter().flat_map(|length| length.to_le_bytes());
        let address = self.header(vec![
            (DATASPACE, [2, shape.len() as u8, 0, 1].into_iter().chain(lengths).collect()),
            (DATATYPE, number.message()),
            (FILL_VALUE, vec![3, 0x0a]),
            (LAYOUT, [&[3, 1], place.as_flattened()].concat()),
        ])?;
        self.arrays.push((path.into(), address));
        Ok(())
    }

    /// Leaves a valid file, which is not yet on the disk for certain.
    pub(super) fn finish(mut self) -> io::Result<()> {
        let arrays = std::mem::take(&mut self.arrays);
        let root = self.group(arrays.iter().map(|(path, address)| (path.as_str(), *address)).collect())?;
        self.file.rewind()?;
        self.file.write_all(&superblock(root, self.start))?;
        self.file.flush()
    }

    /// Writes the group that has these arrays below it, and gives its address.
    fn group(&mut self, arrays: Vec<(&str, u64)>) -> io::Result<u64> {
        let (mut members, mut groups) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for (path, address) in arrays {
            match path.split_once('/') {
                Some((group, rest)) => groups.entry(group).or_default().push((rest, address)),
                None => members.push((path, address)),
            }
        }
        for (name, arrays) in groups {
            members.push((name, self.group(arrays)?));
        }
        let no_index = [UNDEFINED; 2].map(u64::to_le_bytes);
        let mut messages =
            vec![(LINK_INFO, [&[0, 0], no_index.as_flattened()].concat()), (GROUP_INFO, vec![0, 0])];
        for (name, address) in members {
            // The flags say that the name is UTF-8, and that its length takes two bytes.
            let length = (name.len() as u16).to_le_bytes();
            messages
                .push((LINK, [&[1, 0x11, 1][..], &length, name.as_bytes(), &address.to_le_bytes()].concat()));
        }
        self.header(messages)
    }

    fn header(&mut self, messages: Vec<(u8, Vec<u8>)>) -> io::Result<u64> {
        let mut body = Vec::new();
        for (kind, message) in messages {
            let [low, high] = u16::try_from(message.len()).map_err(io::Error::other)?.to_le_bytes();
            body.extend([kind, low, high, 0].into_iter().chain(message));
        }
        // Version 2, with a size of four bytes.
        self.structure(&with_checksum(
            [b"OHDR\x02\x02", &(body.len() as u32).to_le_bytes()[..], &body].concat(),
        ))
    }

    /// Writes the bytes and pads them, and gives their address.
    fn structure(&mut self, bytes: &[u8]) -> io::Result<u64> {
        let address = self.file.stream_position()?;
        self.start = (address + bytes.len() as u64).next_multiple_of(ALIGNMENT);
        let mut padded = bytes.to_vec();
        padded.resize((self.start - address) as usize, 0);
        self.file.write_all(&padded).map(|()| address)
    }
}
