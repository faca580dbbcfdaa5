//! The type of a binary array's elements, and how one is read.

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Bool,
    Signed,
    Unsigned,
    Float,
    Bytes,
    Unicode,
}

#[derive(Clone, Copy)]
pub(crate) struct Element {
    pub(crate) kind: Kind,
    /// In bytes.
    pub(crate) size: usize,
    big_endian: bool,
}

impl Element {
    /// `None` if no such type is read.
    pub(crate) fn new(kind: Kind, size: usize, big_endian: bool) -> Option<Self> {
        let exists = matches!(
            (kind, size),
            (Kind::Bool, 1)
                | (Kind::Signed | Kind::Unsigned, 1..=8)
                | (Kind::Float, 2 | 4 | 8)
                | (Kind::Bytes | Kind::Unicode, 1..)
        );
        exists.then_some(Self { kind, size, big_endian })
    }

    pub(crate) fn is_text(self) -> bool {
        matches!(self.kind, Kind::Bytes | Kind::Unicode)
    }

    pub(crate) fn is_native_f32(self) -> bool {
        self.kind == Kind::Float && self.size == 4 && self.big_endian == cfg!(target_endian = "big")
    }

    /// Whether `f32` holds every number of the type.
    pub(crate) fn fits_f32(self) -> bool {
        self.size < 4 || (self.kind == Kind::Float && self.size == 4)
    }

    /// The type as NumPy names it.
    pub(crate) fn name(self) -> String {
        match self.kind {
            Kind::Bool => "bool".into(),
            Kind::Signed => format!("int{}", 8 * self.size),
            Kind::Unsigned => format!("uint{}", 8 * self.size),
            Kind::Float => format!("float{}", 8 * self.size),
            Kind::Bytes | Kind::Unicode => "text".into(),
        }
    }

    #[inline]
    pub(crate) fn bits(self, item: &[u8]) -> u64 {
        let little = match *item {
            [a] => u64::from(a),
            [a, b] => u64::from(u16::from_le_bytes([a, b])),
            [a, b, c, d] => u64::from(u32::from_le_bytes([a, b, c, d])),
            [a, b, c, d, e, f, g, h] => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
            _ => item.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)),
        };
        if self.big_endian { little.swap_bytes() >> (64 - 8 * item.len()) } else { little }
    }

    fn signed(self, bits: u64) -> i64 {
        let unused = 64 - 8 * self.size;
        (bits << unused) as i64 >> unused
    }

    /// An element that is not text.
    #[inline]
    pub(crate) fn number(self, item: &[u8]) -> f64 {
        let bits = self.bits(item);
        match (self.kind, self.size) {
            (Kind::Float, 2) => half::f16::from_bits(bits as u16).to_f64(),
            (Kind::Float, 4) => f64::from(f32::from_bits(bits as u32)),
            (Kind::Float, _) => f64::from_bits(bits),
            (Kind::Signed, _) => self.signed(bits) as f64,
            (Kind::Bool, _) => f64::from(bits != 0),
            _ => bits as f64,
        }
    }

    /// Any element, as text that loses nothing.
    pub(crate) fn text(self, item: &[u8]) -> String {
        let padded = match self.kind {
            Kind::Bytes => String::from_utf8_lossy(item).into_owned(),
            Kind::Unicode => item
                .chunks_exact(4)
                .map(|unit| char::from_u32(self.bits(unit) as u32).unwrap_or(char::REPLACEMENT_CHARACTER))
                .collect(),
            Kind::Bool => (item != [0]).to_string(),
            Kind::Signed => self.signed(self.bits(item)).to_string(),
            Kind::Unsigned => self.bits(item).to_string(),
            Kind::Float if self.size == 8 => self.number(item).to_string(),
            Kind::Float => (self.number(item) as f32).to_string(),
        };
        padded.trim_end_matches('\0').to_owned()
    }
}

/// A count or an index, from a file that may hold any number there.
pub(crate) fn index<T: TryFrom<u64>>(value: f64) -> Option<T> {
    let whole = value as u64;
    (whole as f64 == value).then(|| T::try_from(whole).ok())?
}
