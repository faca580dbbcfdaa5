//! What a Zarr array's metadata say of its type, its chunks and their encoding, in either version.

use serde_json::Value;

use super::codecs::Codec;
use crate::error::{Parsed, quoted};
use crate::formats::array::{Element, Kind};

/// Chunks that share a file, with a table of where each lies.
pub(super) struct Shards {
    /// How many chunks a shard has in each dimension.
    pub(super) chunks: Vec<usize>,
    pub(super) is_index_first: bool,
    pub(super) has_checksum: bool,
}

#[derive(Default)]
pub(super) struct Metadata {
    pub(super) shape: Vec<usize>,
    /// `None` for strings of varying length.
    pub(super) element: Option<Element>,
    is_big_endian: bool,
    /// What a chunk without a file is full of.
    pub(super) fill: Value,
    pub(super) chunk_shape: Vec<usize>,
    pub(super) is_column_major: bool,
    /// In the order in which they were applied.
    pub(super) codecs: Vec<Codec>,
    pub(super) shards: Option<Shards>,
    /// A file's name is this, if anything, and then its position in each dimension.
    pub(super) prefix: Option<&'static str>,
    pub(super) separator: &'static str,
}

fn lengths(list: &Value) -> Parsed<Vec<usize>> {
    serde_json::from_value(list.clone()).map_err(|_| "its metadata lack a valid shape".into())
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Version 3 gives a type or a codec as its name, or as an object with a name and a configuration.
fn name(value: &Value) -> &str {
    value.as_str().or(value["name"].as_str()).unwrap_or_default()
}

fn separator(value: &Value, default: &'static str) -> &'static str {
    [".", "/"].into_iter().find(|known| value == known).unwrap_or(default)
}

fn unread_type(name: &str) -> String {
    format!("values of type {} are not read", quoted(name))
}

impl Metadata {
    pub(super) fn of_version_2(json: &Value) -> Parsed<Self> {
        let dtype = json["dtype"].as_str().ok_or("it holds records; save the data with a recent anndata")?;
        let mut own = Self {
            shape: lengths(&json["shape"])?,
            is_big_endian: dtype.starts_with('>'),
            fill: json["fill_value"].clone(),
            chunk_shape: lengths(&json["chunks"])?,
            is_column_major: json["order"] == "F",
            separator: separator(&json["dimension_separator"], "."),
            ..Self::default()
        };
        let mut filters = list(&json["filters"]);
        match filters {
            [first, rest @ ..] if dtype == "|O" && first["id"] == "vlen-utf8" => filters = rest,
            _ => own.element = Some(own.numpy_type(dtype).ok_or_else(|| unread_type(dtype))?),
        }
        let codecs = filters.iter().chain([&json["compressor"]]).filter(|codec| !codec.is_null());
        own.codecs = codecs.map(|codec| Codec::named(codec["id"].as_str().unwrap_or_default())).collect();
        own.checked()
    }

    fn numpy_type(&self, dtype: &str) -> Option<Element> {
        let size: usize = dtype.get(2..)?.parse().ok()?;
        let (kind, size) = match dtype.get(1..2)? {
            "b" => (Kind::Bool, size),
            "i" => (Kind::Signed, size),
            "u" => (Kind::Unsigned, size),
            "f" => (Kind::Float, size),
            "S" => (Kind::Bytes, size),
            "U" => (Kind::Unicode, size.checked_mul(4)?),
            _ => return None,
        };
        Element::new(kind, size, self.is_big_endian)
    }

    pub(super) fn of_version_3(json: &Value) -> Parsed<Self> {
        if name(&json["chunk_grid"]) != "regular" || !list(&json["storage_transformers"]).is_empty() {
            return Err("its chunks are not on a regular grid".into());
        }
        let keys = &json["chunk_key_encoding"];
        let (prefix, usual) = if name(keys) == "v2" { (None, ".") } else { (Some("c"), "/") };
        let mut own = Self {
            shape: lengths(&json["shape"])?,
            fill: json["fill_value"].clone(),
            chunk_shape: lengths(&json["chunk_grid"]["configuration"]["chunk_shape"])?,
            prefix,
            separator: separator(&keys["configuration"]["separator"], usual),
            ..Self::default()
        };
        let mut codecs = list(&json["codecs"]);
        if let [only] = codecs
            && name(only) == "sharding_indexed"
        {
            own.take_shards(&only["configuration"])?;
            codecs = list(&only["configuration"]["codecs"]);
        }
        for codec in codecs {
            let settings = &codec["configuration"];
            match name(codec) {
                "bytes" => own.is_big_endian = settings["endian"] == "big",
                "transpose" => own.is_column_major ^= !lengths(&settings["order"])?.is_sorted(),
                "vlen-utf8" => {}
                other => own.codecs.push(Codec::named(other.trim_start_matches("numcodecs."))),
            }
        }
        let data_type = &json["data_type"];
        if name(data_type) != "string" {
            own.element = Some(own.named_type(data_type).ok_or_else(|| unread_type(name(data_type)))?);
        }
        own.checked()
    }

    fn named_type(&self, data_type: &Value) -> Option<Element> {
        let (name, length) = (name(data_type), data_type["configuration"]["length_bytes"].as_u64());
        let family = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let bytes = name[family.len()..].parse::<u64>().ok().map(|bits| bits / 8);
        let (kind, size) = match family {
            "bool" => (Kind::Bool, 1),
            "int" => (Kind::Signed, bytes?),
            "uint" => (Kind::Unsigned, bytes?),
            "float" => (Kind::Float, bytes?),
            "null_terminated_bytes" => (Kind::Bytes, length?),
            "fixed_length_utf" => (Kind::Unicode, length?),
            _ => return None,
        };
        Element::new(kind, size as usize, self.is_big_endian)
    }

    /// What was taken for the chunks' shape is that of the shards.
    fn take_shards(&mut self, settings: &Value) -> Parsed<()> {
        let inner = lengths(&settings["chunk_shape"])?;
        let count = |(outer, inner): (&usize, &usize)| {
            outer.checked_div(*inner).filter(|&count| count > 0 && count * inner == *outer)
        };
        let chunks = self.chunk_shape.iter().zip(&inner).map(count).collect::<Option<Vec<_>>>();
        let chunks = chunks.filter(|chunks| chunks.len() == inner.len() && fits(chunks, 32));
        let index_codecs = list(&settings["index_codecs"]);
        let is_little = index_codecs.iter().all(|codec| codec["configuration"]["endian"] != "big");
        let has_checksum = match Vec::from_iter(index_codecs.iter().map(name))[..] {
            ["bytes"] if is_little => false,
            ["bytes", "crc32c"] if is_little => true,
            _ => return Err("the index of its shards has an encoding that is not read".into()),
        };
        let chunks = chunks.ok_or("its shards do not hold whole chunks")?;
        self.shards =
            Some(Shards { chunks, is_index_first: settings["index_location"] == "start", has_checksum });
        self.chunk_shape = inner;
        Ok(())
    }

    fn checked(self) -> Parsed<Self> {
        let (shape, chunks) = (&self.shape, &self.chunk_shape);
        let is_tiled = shape.len() == chunks.len() && (!chunks.contains(&0) || shape.contains(&0));
        if !is_tiled || !fits(shape, self.item_bytes()) || !fits(chunks, self.item_bytes()) {
            return Err(format!("it claims a shape of {shape:?} in chunks of {chunks:?}"));
        }
        Ok(self)
    }

    pub(super) fn item_bytes(&self) -> usize {
        self.element.map_or(size_of::<String>(), |element| element.size)
    }

    /// The fill value as a chunk would store it.
    pub(super) fn fill_bytes(&self) -> Parsed<Vec<u8>> {
        let (fill, size) = (&self.fill, self.item_bytes());
        // NaN and the infinities are written as text.
        let number = fill.as_f64().or_else(|| fill.as_str()?.parse().ok());
        let bits = match (self.element.map(|element| element.kind), size) {
            _ if fill.is_null() || fill == "" || fill == false || fill == 0 => return Ok(vec![0; size]),
            (Some(Kind::Bool), _) => Some(1),
            (Some(Kind::Signed | Kind::Unsigned), _) => {
                fill.as_u64().or(fill.as_i64().map(i64::cast_unsigned))
            }
            (Some(Kind::Float), 2) => number.map(|value| half::f16::from_f64(value).to_bits().into()),
            (Some(Kind::Float), 4) => number.map(|value| (value as f32).to_bits().into()),
            (Some(Kind::Float), _) => number.map(f64::to_bits),
            _ => None,
        };
        let bits = bits.ok_or_else(|| format!("the fill value {} is not read", quoted(&fill.to_string())))?;
        Ok(if self.is_big_endian {
            bits.to_be_bytes()[8 - size..].into()
        } else {
            bits.to_le_bytes()[..size].into()
        })
    }
}

/// Whether an array of this shape has a size that an address can hold.
fn fits(shape: &[usize], item_bytes: usize) -> bool {
    let bytes = shape.iter().try_fold(item_bytes, |bytes, &length| bytes.checked_mul(length.max(1)));
    bytes.is_some_and(|bytes| isize::try_from(bytes).is_ok())
}
