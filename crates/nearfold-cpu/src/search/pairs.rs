//! Turns a few queries' shortlists round: for each candidate, the queries that list it.

use super::shortlist::Shortlist;

#[derive(Default)]
pub(super) struct Pairs {
    /// A hash table of places in `candidates`, counted from 1.
    places: Vec<u32>,
    /// In the order in which they were first met.
    candidates: Vec<u32>,
    /// Where each candidate's queries end.
    ends: Vec<u32>,
    /// Each pair's candidate, as a place, and its query.
    listed: Vec<(u32, u16)>,
    queries: Vec<u16>,
}

impl Pairs {
    /// For each pair, with arrays that double as they grow.
    pub const BYTES: f64 = 40.0;

    /// Empties the lists, of which there are at most 2¹⁶.
    pub fn group(&mut self, lists: &mut [Shortlist]) {
        let Self { places, candidates, ends, listed, queries } = self;
        let count: usize = lists.iter_mut().map(|list| list.trim().len()).sum();
        let size = (count + count / 2 + 2).next_power_of_two();
        places.clear();
        places.resize(size, 0);
        candidates.clear();
        ends.clear();
        listed.clear();
        for (list, query) in lists.iter_mut().zip(0..) {
            for row in list.take().map(|entry| entry as u32) {
                let mut slot =
                    (u64::from(row).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - size.ilog2())) as usize;
                while places[slot] != 0 && candidates[places[slot] as usize - 1] != row {
                    slot = (slot + 1) & (size - 1);
                }
                if places[slot] == 0 {
                    candidates.push(row);
                    ends.push(0);
                    places[slot] = candidates.len() as u32;
                }
                ends[places[slot] as usize - 1] += 1;
                listed.push((places[slot] - 1, query));
            }
        }
        // The counts become starts, and grow into ends.
        ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        queries.resize(count, 0);
        for &(place, query) in &*listed {
            queries[ends[place as usize] as usize] = query;
            ends[place as usize] += 1;
        }
    }

    pub fn candidates(&self) -> &[u32] {
        &self.candidates
    }

    /// For the candidate at this place.
    #[inline(always)]
    pub fn queries_of(&self, place: usize) -> &[u16] {
        let start = place.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.queries[start as usize..self.ends[place] as usize]
    }
}
