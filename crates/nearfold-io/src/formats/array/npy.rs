//! The headers of NumPy's NPY and of IDX, the format of MNIST.

use std::io::{self, Write};

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::element::{Element, Kind};
use super::view::Array;
use crate::error::Parsed;
use crate::source::Source;

pub(crate) const NPY_MAGIC: &[u8] = b"\x93NUMPY";

/// NumPy's own limit on the headers that it reads.
pub(super) const LONGEST_HEADER: usize = 10_000;

/// Deeper than any header that is read. The parser's time doubles with each level.
const MAX_BRACKETS: usize = 3;

/// Written headers are all this long, so that one can be replaced once the rows are counted.
const WRITTEN_HEADER: usize = 128;

pub(super) struct Header {
    pub(super) element: Element,
    pub(super) shape: Vec<u64>,
    column_major: bool,
    length: usize,
}

impl Header {
    pub(super) fn parse(bytes: &[u8]) -> Parsed<Self> {
        let (start, length) = match bytes.strip_prefix(NPY_MAGIC) {
            Some(&[1, _, low, high, ..]) => (10, usize::from(u16::from_le_bytes([low, high]))),
            Some(&[_, _, a, b, c, d, ..]) => (12, u32::from_le_bytes([a, b, c, d]) as usize),
            _ => return Err("this is not an NPY array: the NPY header is missing".into()),
        };
        if length > LONGEST_HEADER {
            return Err(format!("the NPY header claims a length of {length} bytes"));
        }
        if bytes[start..].iter().take(length).filter(|byte| b"([{".contains(byte)).count() > MAX_BRACKETS {
            return Err(RECORDS.into());
        }
        // The header's parser multiplies the lengths unchecked.
        let mut numbers = bytes[start..bytes.len().min(start + length)].split(|byte| !byte.is_ascii_digit());
        let size = numbers.try_fold(1_u64, |size, digits| match std::str::from_utf8(digits) {
            Ok("") | Err(_) => Some(size),
            Ok(digits) => size.checked_mul(digits.parse::<u64>().ok()?.max(1)),
        });
        size.ok_or("the NPY header claims more values than a file can hold")?;
        let mut rest = bytes;
        let header = NpyHeader::from_reader(&mut rest)
            .map_err(|cause| format!("the NPY header is damaged: {cause}"))?;
        Ok(Self {
            element: element(&header.dtype())?,
            shape: header.shape().to_vec(),
            column_major: header.order() == Order::Fortran,
            length: bytes.len() - rest.len(),
        })
    }
}

const RECORDS: &str = "the array holds records with named fields; save it as a plain array";

fn element(dtype: &DType) -> Parsed<Element> {
    let DType::Plain(plain) = dtype else { return Err(RECORDS.into()) };
    let kind = match plain.type_char() {
        TypeChar::Bool => Some(Kind::Bool),
        TypeChar::Int => Some(Kind::Signed),
        TypeChar::Uint => Some(Kind::Unsigned),
        TypeChar::Float => Some(Kind::Float),
        TypeChar::ByteStr => Some(Kind::Bytes),
        TypeChar::UnicodeStr => Some(Kind::Unicode),
        TypeChar::Object => {
            return Err("the array holds Python objects; save it after .astype(float) or .astype(str)".into());
        }
        _ => None,
    };
    kind.and_then(|kind| Element::new(kind, plain.num_bytes()?, plain.endianness() == Endianness::Big))
        .ok_or_else(|| format!("values of type {plain} are not read; save them as float32 or float64"))
}

impl Array {
    pub(crate) fn of_npy(source: &Source) -> Parsed<Self> {
        let Header { element, shape, column_major, length } = Header::parse(source)?;
        Self::new(element, &shape, column_major, source, length)
    }

    /// Two zeros, the type, the number of dimensions, their lengths and the values, all big-endian.
    pub(crate) fn of_idx(source: &Source) -> Parsed<Self> {
        let cut_short = "the IDX header is cut short";
        let [_, _, code, dimensions, ..] = source[..] else { return Err(cut_short.into()) };
        let element = match code {
            0x08 => Element::new(Kind::Unsigned, 1, true),
            0x09 => Element::new(Kind::Signed, 1, true),
            0x0b => Element::new(Kind::Signed, 2, true),
            0x0c => Element::new(Kind::Signed, 4, true),
            0x0d => Element::new(Kind::Float, 4, true),
            0x0e => Element::new(Kind::Float, 8, true),
            _ => None,
        };
        let element = element.ok_or_else(|| format!("IDX has no type {code:#04x}"))?;
        let start = 4 + 4 * usize::from(dimensions);
        let (lengths, _) = source.get(4..start).ok_or(cut_short)?.as_chunks();
        let shape: Vec<_> = lengths.iter().map(|&length| u64::from(u32::from_be_bytes(length))).collect();
        Self::new(element, &shape, false, source, start)
    }
}

/// Starts a row-major array of the NumPy type `dtype`.
pub(crate) fn write_header(writer: &mut dyn Write, dtype: &str, shape: &[usize]) -> io::Result<()> {
    let shape: String = shape.iter().map(|length| format!("{length}, ")).collect();
    let fields = format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': ({shape}), }}");
    let length = WRITTEN_HEADER - NPY_MAGIC.len() - 4;
    writer.write_all(&[NPY_MAGIC, &[1, 0, length as u8, 0]].concat())?;
    writeln!(writer, "{fields:0$}", length - 1)
}
