//! Sums of edge weights by the group at the far end.

/// So few slots stay in the fastest cache.
const MIN_SLOTS: usize = 1024;
/// Collisions are then rare enough for their branch to be predicted.
const SLOTS_PER_GROUP: usize = 8;
/// Odd, so that probing reaches every slot, and large, so that it leaves a run of consecutive groups.
const PROBE_STEP: usize = 0x9e37_79b9;

/// A hash table whose size follows the edges of one vertex, and not the size of the network.
#[derive(Default)]
pub(crate) struct WeightSums {
    /// A group and its sum, which is 0 in a free slot. Their number is a power of two.
    slots: Vec<(u32, f64)>,
    /// The slots in use, in the order that they were taken, and room for one more.
    taken: Vec<u32>,
    count: usize,
}

impl WeightSums {
    /// Makes room in an empty table for `edges` edges, whose groups are all below `groups`.
    #[inline]
    pub fn reserve(&mut self, edges: usize, groups: usize) {
        let slots = (SLOTS_PER_GROUP * edges).min(groups).max(MIN_SLOTS);
        if slots > self.slots.len() {
            self.slots = vec![(0, 0.0); slots.next_power_of_two()];
            self.taken = vec![0; self.slots.len() + 1];
        }
    }

    /// Adds edges, as groups and positive weights.
    #[inline]
    pub fn add(&mut self, edges: impl Iterator<Item = (u32, f32)>) {
        let (slots, taken, mut count) = (&mut self.slots[..], &mut self.taken[..], self.count);
        let mask = slots.len() - 1;
        for (group, weight) in edges {
            let mut at = group as usize & mask;
            // One test for "in use, and by another group", since each alone is hard to predict.
            while u64::from(slots[at].0 ^ group).min(slots[at].1.to_bits()) != 0 {
                at = at.wrapping_add(PROBE_STEP) & mask;
            }
            // For the same reason, the slot is always noted and only sometimes kept.
            taken[count] = at as u32;
            count += usize::from(slots[at].1.to_bits() == 0);
            slots[at] = (group, slots[at].1 + f64::from(weight));
        }
        self.count = count;
    }

    /// Visits every sum, in the order that the groups first came, and empties the table.
    #[inline]
    pub fn drain(&mut self, mut visit: impl FnMut(u32, f64)) {
        for &at in &self.taken[..std::mem::take(&mut self.count)] {
            let (group, sum) = &mut self.slots[at as usize];
            visit(*group, std::mem::take(sum));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_that_share_a_slot_keep_their_own_sums() {
        let (mut table, far) = (WeightSums::default(), 1 << 20);
        for _ in 0..2 {
            let mut sums = Vec::new();
            table.reserve(5, 3 * far as usize);
            table.add([(far, 1.0), (0, 2.0), (2 * far, 4.0), (0, 8.0), (far, 16.0)].into_iter());
            table.drain(|group, sum| sums.push((group, sum)));
            assert_eq!(sums, [(far, 17.0), (0, 10.0), (2 * far, 4.0)]);
        }
    }
}
