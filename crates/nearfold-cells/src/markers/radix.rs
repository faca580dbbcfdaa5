//! A feature's values with their rows' groups, and their radix sort.

/// Three passes cover a value's 32 bits, and their counts stay in the first cache.
const DIGIT_BITS: u32 = 11;
const DIGITS: usize = 1 << DIGIT_BITS;
/// Fewer entries are sorted sooner by comparison than the counts are summed.
const FEW: usize = 256;

const SIGN: u32 = 1 << 31;

/// A value in the upper half, with its bits changed so that they rise with it, and a group in the lower.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry(u64);

impl Entry {
    #[inline]
    pub(super) fn new(value: f32, group: usize) -> Self {
        let bits = value.to_bits();
        let key = if bits & SIGN == 0 { bits | SIGN } else { !bits };
        Self(u64::from(key) << 32 | group as u64)
    }

    #[inline]
    pub(super) fn key(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline]
    pub(super) fn value(self) -> f32 {
        let key = self.key();
        f32::from_bits(if key & SIGN == 0 { !key } else { key & !SIGN })
    }

    #[inline]
    pub(super) fn group(self) -> usize {
        self.0 as u32 as usize
    }

    #[inline]
    fn digit(self, place: usize) -> usize {
        (self.key() >> (DIGIT_BITS * place as u32)) as usize % DIGITS
    }
}

/// The entries by rising value. They end up in either of the two arguments.
pub(super) fn sorted<'a>(entries: &'a mut [Entry], scratch: &'a mut Vec<Entry>) -> &'a [Entry] {
    if entries.len() < FEW {
        entries.sort_unstable();
        return entries;
    }
    let mut counts = [[0u32; DIGITS]; 3];
    for entry in &*entries {
        counts.iter_mut().enumerate().for_each(|(place, counts)| counts[entry.digit(place)] += 1);
    }
    scratch.resize(scratch.len().max(entries.len()), Entry::default());
    let (mut to, mut from) = (&mut scratch[..entries.len()], entries);
    for (place, next) in counts.iter_mut().enumerate() {
        // Small whole numbers all have the same low digits.
        if next[from[0].digit(place)] as usize == from.len() {
            continue;
        }
        next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        for &entry in &*from {
            let at = &mut next[entry.digit(place)];
            to[*at as usize] = entry;
            *at += 1;
        }
        std::mem::swap(&mut from, &mut to);
    }
    from
}
