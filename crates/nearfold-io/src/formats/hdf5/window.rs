//! Any range of a long array of numbers, for many threads at once.
//!
//! Plain arrays of the wanted type are read straight into the caller's buffer. Others are read in slabs of whole chunks,
//! of which the latest are kept, so that a pass decompresses each chunk about once.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::array::Array;
use crate::error::Parsed;
use crate::formats::array::{Element, Kind, index};

/// A slab has at least this many values.
const SLAB_VALUES: usize = 1 << 18;

/// A thread keeps one slab, or as many as make this many values: about what it reads at a time.
const KEPT_VALUES: usize = 1 << 20;

/// One thread fills it, and the others that need it wait.
type Slab = Arc<OnceLock<Parsed<Vec<u8>>>>;

pub(super) struct Window {
    array: Array,
    pub(super) element: Element,
    slab_values: usize,
    is_plain: bool,
    /// By number, the last used first.
    slabs: Mutex<VecDeque<(usize, Slab)>>,
}

/// Converts `$bytes` into `$into`: in a loop that is vectorised for each listed type, and by `$other` for the rest.
macro_rules! convert {
    ($element:ident, $bytes:ident, $into:ident, [$($kind:ident $type:ty),*], $cast:expr, $other:expr) => {
        match ($element.kind, $element.size) {
            $((Kind::$kind, size) if size == size_of::<$type>() && is_native($element) => {
                for (value, item) in $into.iter_mut().zip($bytes.as_chunks().0) {
                    *value = $cast(<$type>::from_ne_bytes(*item).into());
                }
            })*
            _ => {
                for (value, item) in $into.iter_mut().zip($bytes.chunks_exact($element.size)) {
                    *value = $other($element.number(item));
                }
            }
        }
    };
}

/// Whether the bytes are in this machine's order.
fn is_native(element: Element) -> bool {
    (element.bits(&1_u64.to_le_bytes()[..element.size]) == 1) == cfg!(target_endian = "little")
}

impl Window {
    /// `array` must be a column.
    pub(super) fn new(array: Array) -> Parsed<Self> {
        let (element, chunk_rows) = (array.numeric_element()?, array.chunk_rows());
        let slab_values = SLAB_VALUES.next_multiple_of(chunk_rows.unwrap_or(1));
        Ok(Self { array, element, slab_values, is_plain: chunk_rows.is_none(), slabs: Mutex::default() })
    }

    fn slab(&self, number: usize) -> Slab {
        let mut slabs = self.slabs.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = slabs.iter().position(|slab| slab.0 == number).and_then(|at| slabs.remove(at));
        let slab = kept.map_or_else(Slab::default, |slab| slab.1);
        slabs.truncate(rayon::current_num_threads() * KEPT_VALUES.div_ceil(self.slab_values));
        slabs.push_front((number, slab.clone()));
        slab
    }

    fn read<T>(&self, mut first: usize, mut into: &mut [T], convert: impl Fn(&[u8], &mut [T])) -> Parsed<()> {
        while !into.is_empty() {
            let (slab, skipped) = (self.slab(first / self.slab_values), first % self.slab_values);
            let rows = first - skipped..self.array.shape[0].min(first - skipped + self.slab_values);
            let bytes = slab.get_or_init(|| self.array.bytes(rows)).as_ref()?;
            let (own, rest) = into.split_at_mut(into.len().min(self.slab_values - skipped));
            convert(&bytes[skipped * self.element.size..], own);
            (first, into) = (first + own.len(), rest);
        }
        Ok(())
    }

    /// Fills `into` with the values from `first` on.
    pub(super) fn floats(&self, first: usize, into: &mut [f32]) -> Parsed<()> {
        let (element, round) = (self.element, |value: f64| value as f32);
        if self.is_plain && element.is_native_f32() {
            return self.array.read(first..first + into.len(), bytemuck::cast_slice_mut(into));
        }
        self.read(first, into, |bytes, into| {
            convert!(element, bytes, into, [Float f32, Float f64, Signed i32, Unsigned u32, Unsigned u16], round, round);
        })
    }

    pub(super) fn doubles(&self, first: usize, into: &mut [f64]) -> Parsed<()> {
        self.read(first, into, |bytes, into| {
            let items = into.iter_mut().zip(bytes.chunks_exact(self.element.size));
            items.for_each(|(value, item)| *value = self.element.number(item));
        })
    }

    /// A value that is not a valid index becomes one of 2^31 or more, which then fails the caller's range check.
    pub(super) fn indices(&self, first: usize, into: &mut [u32]) -> Parsed<()> {
        let element = self.element;
        if self.is_plain && element.size == 4 && element.kind != Kind::Float && is_native(element) {
            return self.array.read(first..first + into.len(), bytemuck::cast_slice_mut(into));
        }
        let narrow = |value: i64| u32::try_from(value).unwrap_or(u32::MAX);
        let other = |value| index(value).unwrap_or(u32::MAX);
        self.read(first, into, |bytes, into| {
            convert!(element, bytes, into, [Signed i32, Signed i64, Unsigned u32], narrow, other);
        })
    }
}
